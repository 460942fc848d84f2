/* Describes the machine that a build runs on, as far as this process may use it. */
#pragma once

#include "model/event.h"

/** Fills in the names, the CPUs and the memory of @start. machine_clear() frees the names. */
void machine_describe(struct build_start *start);
void machine_clear(struct build_start *start);

/**
 * Lowers the CPUs and memory of @start to the limits of a cgroup and of those above it. @membership
 * is the text of /proc/PID/cgroup, and @mount the folder where cgroups are mounted.
 */
void machine_apply_cgroups(struct build_start *start, const char *membership, const char *mount);

/** Returns the canonical working directory, or "" if it is gone, for the caller to free. */
char *machine_current_directory(void);
