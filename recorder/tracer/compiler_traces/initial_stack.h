/*
 * The arguments and environment on the stack of a program that exec has loaded, but that has not
 * run yet. Changing them here, rather than before exec, touches no memory of the parent's, needs no
 * undoing if exec fails, and leaves /proc/PID/cmdline as it was.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/** Returns the environment, for the caller to free; NULL if unreadable or not of the native ABI. */
char **initial_stack_environment(pid_t tid);

/**
 * Puts @words before argument @index, and adds @variables, which may be NULL. Both end with NULL.
 * A failure changes nothing.
 */
bool initial_stack_add(pid_t tid, unsigned index, const char *const *words,
                       const char *const *variables);
