/*
 * Lets the caller stand in for the command: a signal meant for it reaches the command exactly once.
 * All signals must be blocked.
 */
#pragma once

#include "recorder/events/session.h"

#include <sys/signalfd.h>

struct relay {
    struct session *session;
    pid_t tracer, witness;
    int witness_socket;
};

/** Returns the set that holds only @signal. */
sigset_t relay_signal_set(int signal);

void relay_start(struct relay *relay, struct session *session, pid_t tracer);
void relay_stop(struct relay *relay);

/** Passes on a signal that the caller received, unless the command got it too. */
void relay_signal(const struct relay *relay, const struct signalfd_siginfo *info);

/** Stops the caller by @signal as the command was, so that a shell sees its job stop. */
void relay_mirror_stop(const struct relay *relay, int signal);
