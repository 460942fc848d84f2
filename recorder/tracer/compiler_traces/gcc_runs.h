/*
 * Samples each run of GCC for as long as it parses. That is done for every recording, at the
 * tracer's ticks, since nothing else shows how long cc1plus took over its headers: it opens them
 * all before it parses any. For --compiler-traces it is done often, and for C too.
 */
#pragma once

#include "base/units.h"
#include "recorder/tracer/initial_stack.h"
#include "recorder/tracer/task.h"

/** The CPU time of another process may move only with the kernel's tick, so less would not help. */
#define GCC_TRACE_INTERVAL_NS (4 * NS_PER_MS)

struct gcc_runs *gcc_runs_new(void);

/** Starts on the new program of @task, @exe, if that is GCC's compiler proper and is to parse. */
void gcc_runs_on_exec(struct tracer *tracer, struct task *task, const struct initial_stack *stack,
                      const char *exe, const struct file_status *status, char **argv);

/** Takes a sample of each if that is due. Returns whether traces need one every interval now. */
bool gcc_runs_sample(struct tracer *tracer);

/**
 * Ends the run of @thread_group, if it has one, as it exits, and sets its headers_cpu_ns. Returns
 * its trace if traces are collected, for the caller to free; else NULL.
 */
char *gcc_runs_on_exit(struct tracer *tracer, struct thread_group *thread_group);

/** Takes NULL. */
void gcc_run_free(struct gcc_run *run);
