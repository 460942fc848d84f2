/*
 * Finds the jobserver of each program. Its environment names one that it was given, and that of its
 * children shows one that it made.
 */
#pragma once

#include "recorder/tracer/task.h"

/** Sets the jobserver of the program that @task is about to start, and perhaps of its parent. */
void jobserver_on_exec(struct tracer *tracer, struct task *task, char **variables);
