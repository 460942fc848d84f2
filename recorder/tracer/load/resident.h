/* Samples the memory that each process holds, and counts what a fork shares with its parent once.
 */
#pragma once

#include "recorder/tracer/tracer.h"

/** Emits a RESIDENT for each process whose memory has moved. Returns the sum over all of them. */
uint64_t resident_sample(struct tracer *tracer);
