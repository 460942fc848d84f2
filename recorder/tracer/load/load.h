/* Samples the load of the whole build, and what kept it from the CPUs and from memory. */
#pragma once

#include "recorder/tracer/tracer.h"

/** Notes where the machine's counters stand. Returns the facts (enum fact) that it has. */
uint32_t load_start(struct tracer *tracer);

void load_emit(struct tracer *tracer);

/** Whether a process that has just died of SIGKILL was killed for lack of memory. Ask once. */
bool load_claim_oom_kill(struct tracer *tracer);
