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

struct server_options {
    const char *name; /* of the file, which the UI shows */
    const char *ui_url;
    int port;         /* 0 for any free one */
    int wait_seconds; /* 0 for ever */
    /* Called once the server listens, with the address for the browser. */
    void (*announce)(const char *url, int port, void *data);
    void *data;
};

/** Serves until the whole of @trace has been sent, or fails when the wait is over. */
bool server_hand_over(GBytes *trace, const struct server_options *options, GError **error);
