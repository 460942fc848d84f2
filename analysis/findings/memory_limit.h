/* How many jobs the machine's memory allows at once. */
#pragma once

#include "analysis/findings/context.h"

/** Returns @wanted, or the fewer slots with which no jobs that can run together fill the memory. */
uint32_t memory_limit_slots(const struct finding_context *context, uint32_t wanted);
