/*
 * Collects the time traces of Clang and LLD. As one starts, a flag is added to its arguments, and
 * when it creates its trace it is handed a file in memory instead. So nothing is written among the
 * build's files, and a full disk cannot fail a compiler. At its exit the trace is copied to the
 * spool (recorder.h). Call these only if there is a tracer->compiler_traces.
 */
#pragma once

#include "recorder/tracer/initial_stack.h"
#include "recorder/tracer/task.h"

#include <fcntl.h>

/** LLVM creates a trace with these flags, and the filter stops every open that has them all. */
#define COMPILER_TRACE_FLAGS (O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC)

/** Returns NULL if this system has no files in memory. */
struct compiler_traces *compiler_traces_new(int spool);

/** Call it at every exec, even after the recording: a driver passes our flag on to its child. */
void compiler_traces_on_exec(struct tracer *tracer, struct task *task);

/**
 * Then has the new program, @exe, write a trace if it can; not if @stack is NULL. Removes from
 * @argv and @expanded (which may be NULL) a flag that was passed on.
 */
void compiler_traces_request(struct tracer *tracer, struct task *task, struct initial_stack *stack,
                             const char *exe, char **argv, char **expanded);

/** Whether the open that @task is stopped at is for compiler_traces_take_open(). */
bool compiler_traces_wants_open(const struct task *task);

/** Returns false if the open has yet to be recorded, at its return. */
bool compiler_traces_take_open(struct tracer *tracer, struct task *task);

/**
 * A thread is exiting, so the trace of its process, if it has made one, is as whole as it gets.
 * @gcc_trace is the one that gcc_runs.h has made for it, or NULL.
 */
void compiler_traces_on_exit(struct tracer *tracer, struct task *task, const char *gcc_trace);

/** Takes NULL. */
void compiler_run_free(struct compiler_run *run);
