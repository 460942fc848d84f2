/* Shows a recording in the user's browser. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/**
 * For the end of a recording: prints, on standard error, the command that opens @trace_path. On a
 * terminal that has a browser, outside CI and unless @no_open, it also runs that command in the
 * background, where it gives up after @wait_seconds (0: never). Never waits, and the background
 * processes hold none of the caller's descriptors.
 */
void browser_offer(const char *trace_path, int wait_seconds, bool no_open);

/** Starts $BROWSER, or the desktop's browser, on @url, and does not wait for it. */
bool browser_start(const char *url, GError **error);
