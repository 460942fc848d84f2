/* Starts the command under as much tracing as this machine allows. */
#pragma once

#include "recorder/tracer.h"

/**
 * Forks the command, traces and filters it, and lets it run. On the way the tracer leaves the
 * caller's session and closes all descriptors but its own, among them the two of @pipes. Fails,
 * with the reason in session.shortfall, if the options allow no less than was asked for.
 */
bool launch_command(struct tracer *tracer, const int pipes[2]);
