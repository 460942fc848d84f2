/*
 * Hands one trace to the Perfetto UI, from a server on the loopback interface.
 *
 * The server's page holds the UI in a frame, fetches the trace from its own origin and posts it to
 * the frame. No other origin is therefore ever let in. Both addresses hold a random key, which
 * keeps out the other users of the machine.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct server {
    int port;
    char *url; /* for the browser */

    /* Private. */
    struct event_base *events;
    struct evhttp *http;
    GBytes *trace, *page;
    char *page_path, *trace_path;
    bool sent;
} server;

/** Listens on @port, or on any free one if that is 0. @name is the file name that the UI shows. */
struct server *server_new(GBytes *trace, const char *name, const char *ui_url, int port,
                          GError **error);
void server_free(struct server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(server, server_free)

/** Serves until the whole trace has been sent, or fails after @wait_seconds (0: never). */
bool server_serve(struct server *server, int wait_seconds, GError **error);
