/* Sorts what the kernel reports about a thread, has it handled, and lets the thread go on. */
#pragma once

#include "recorder/sys/waiter.h"
#include "recorder/tracer/tracer.h"

void stops_handle(struct tracer *tracer, const struct wait_event *event);
