/*
 * Compares what make and Ninja declared with what their jobs did. docs/internals/checking.md gives
 * the rules. In doubt there is no problem, and what could not be judged is listed.
 */
#pragma once

#include "analysis/build.h"
#include "analysis/check/problem.h"

/** Whether the user has accepted this kind of problem with @path for the target at @target. */
typedef bool check_filter(void *data, enum problem_kind kind, const char *path, const char *target);

/** Checks @build, which must outlive the result. @accepts may be NULL. */
struct check *check_run(struct build *build, check_filter *accepts, void *data);
void check_free(struct check *check);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(check, check_free)

/** Whether @check found a problem that makes the build wrong, and not only slow. */
bool check_fails(const struct check *check);
