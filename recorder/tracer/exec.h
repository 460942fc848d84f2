/* Finds out what a process runs when it calls exec, and emits that. */
#pragma once

#include "recorder/tracer/task.h"

struct exec_cache *exec_cache_new(void);

/** Keeps the arguments as they are passed; the kernel rewrites those of a script. */
void exec_on_entry(struct tracer *tracer, struct task *task);
/** Returns the request of an exec that made no stop at its entry, for task->exec. @path is
 * absolute. */
struct exec_request *exec_request_new(const char *path, unsigned argc, const char *first_argument);
void exec_request_free(struct exec_request *request);

/** Emits the EXEC of @task, which is stopped before the new program's first instruction. */
void exec_on_success(struct tracer *tracer, struct task *task);
