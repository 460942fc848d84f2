/* Samples the load of the whole build. */
#pragma once

#include "recorder/tracer/tracer.h"

void load_emit(struct tracer *tracer);
