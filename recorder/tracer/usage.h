/*
 * Works out what each program used by itself. The kernel's handy figures will not do: those of
 * wait4 and /proc/PID/io include children, and ru_maxrss survives fork and exec.
 */
#pragma once

#include "recorder/tracer/task.h"

#include <sys/resource.h>

/** Notes the peak memory of the present program, which exec and exit both wipe. */
void usage_read_peak(const struct task *task);

/** Notes what a thread in its exit stop has used. */
void usage_read_exiting(const struct task *task);

/** Adds what only the kernel's figures at death can tell. */
void usage_read_dead(const struct task *task, const struct rusage *usage);

/** Notes the CPU time of a thread group that lives on. */
void usage_read_running(struct thread_group *thread_group);

/** Returns the use of the present program, and starts the next one from zero. */
struct usage usage_settle(struct tracer *tracer, struct thread_group *thread_group);

/** Returns the CPU time of all the programs that @thread_group has run, or -1 if it is gone. */
int64_t usage_cpu_ns(const struct thread_group *thread_group);

/** The same outside the kernel alone, and only as exact as the timer's tick. */
int64_t usage_user_ns(const struct thread_group *thread_group);
