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

typedef struct handover handover;

/** Listens on @port, or on any free one if that is 0. @name is the file name that the UI shows. */
struct handover *handover_new(GBytes *trace, const char *name, const char *ui_url, int port,
                              GError **error);
void handover_free(struct handover *handover);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(handover, handover_free)

int handover_port(const struct handover *handover);

/** Returns the address for the browser, which stays @handover's. */
const char *handover_url(const struct handover *handover);

/** Serves until the whole trace has been sent, or fails after @wait_seconds (0: never). */
bool handover_serve(struct handover *handover, int wait_seconds, GError **error);
