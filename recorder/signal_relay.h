/*
 * Lets the caller stand in for the command: a signal meant for it reaches the command exactly once.
 * All signals must be blocked.
 */
#pragma once

#include "recorder/events/session.h"

#include <sys/signalfd.h>

struct signal_relay {
    struct session *session;
    pid_t tracer, witness;
    int witness_socket;
};

/** Returns the set that holds only @signal. */
sigset_t signal_relay_signals(int signal);

void signal_relay_start(struct signal_relay *relay, struct session *session, pid_t tracer);
void signal_relay_stop(struct signal_relay *relay);

/** Passes on a signal that the caller received, unless the command got it too. */
void signal_relay_pass_on(const struct signal_relay *relay, const struct signalfd_siginfo *info);

/** Stops the caller by @signal as the command was, so that a shell sees its job stop. */
void signal_relay_mirror_stop(const struct signal_relay *relay, int signal);
