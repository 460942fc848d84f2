/* Runs one function on another core while the caller does something else. */
#pragma once

#include <glib.h>

/* Starts as {0}. It must stay where it is until it has been waited for. */
struct background {
    GThread *thread;
    void (*work)(void *data);
    void *data;
};

/**
 * Waits for the work before, then starts @work. Where no thread can be had, as under a limit on
 * processes, @work is done before this returns.
 */
void background_start(struct background *background, void (*work)(void *data), void *data);

/** Returns once the work, if any, is done. */
void background_wait(struct background *background);
