/* Describes the machine that a build runs on, as far as this process may use it. */
#pragma once

#include "model/event.h"

/** Fills in the names, the CPUs and the memory of @start. machine_clear() frees the names. */
void machine_describe(struct build_start *start);
void machine_clear(struct build_start *start);

/** Returns the canonical working directory, or "" if it is gone, for the caller to free. */
char *machine_current_directory(void);
