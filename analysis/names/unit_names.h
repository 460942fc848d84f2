/* The names that the users of a build tool have for its units: modules, packages and labels. */
#pragma once

#include "analysis/jobs/jobs.h"

/** Returns such a name for @job, which has its main process, for g_free(); or NULL if it has none.
 */
char *unit_names_find(const struct jobs *jobs, const struct job *job);

/** Returns the import path that one of Go's tools works on, or NULL. */
const char *unit_names_go_package(const struct program *program);

/** Returns the package that Go ran @job for, or NULL. One for a test has an addition in brackets.
 */
const char *unit_names_go_action(const struct jobs *jobs, const struct job *job);
