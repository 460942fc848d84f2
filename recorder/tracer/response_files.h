/* Reads the @FILE arguments of a command as it starts, since builds soon delete those files. */
#pragma once

#include "recorder/tracer/task.h"

/**
 * Returns @argv with each response file replaced by its words, for the caller to free; or NULL if
 * it names none, or its program is not known to take them. Files are read as @task would. One
 * that is unreadable, not text, or past the limits (4 MB in all, 8 deep) stays as it is.
 */
char **response_files_expand(struct tracer *tracer, struct task *task, char **argv);
