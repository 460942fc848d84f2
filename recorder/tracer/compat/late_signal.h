/*
 * Lets a signal interrupt a call that the tracer has moved. An aarch64 kernel rewinds an
 * interrupted call before the signal's stop, and makes it fail with EINTR only if it then finds the
 * thread where it left it. So the signal is held back while the thread enters the call at its new
 * place, and is sent again. The kernel then does all that it would have done.
 */
#pragma once

#include "recorder/tracer/task.h"

/**
 * At the stop for @signal, which has a handler, with @task about to make a call. Returns true if
 * the signal will come again, and is to be dropped now.
 */
bool late_signal_hold(struct tracer *tracer, struct task *task, int signal);

/** At the stop for any signal. Gives one that was sent again its true sender and value. */
void late_signal_on_stop(struct task *task, int signal);
