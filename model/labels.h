/* The labels of a recording that mean something to buildprof. A label is "KEY=VALUE". */
#pragma once

#include <glib.h>

#define LABEL_COMMIT "commit"
#define LABEL_BRANCH "branch"
#define LABEL_TARGET_BRANCH "target-branch" /* of a pull request */
#define LABEL_PROJECT "project"
#define LABEL_JOB "job" /* in CI's sense */
#define LABEL_RUNNER "runner"
#define LABEL_RUN "run" /* one run of a pipeline */
#define LABEL_SHARD "shard"

/** Whether @branch has a name that default branches usually have. */
static inline gboolean label_is_usual_default(const char *branch)
{
    return g_strv_contains((const char *const[]){"main", "master", "trunk", NULL}, branch);
}

/** Returns the value of the last of @labels with @key, or "". @labels may be NULL. */
static inline const char *label_get(char **labels, const char *key)
{
    const char *value = "";
    for (; labels && g_environ_getenv(labels, key); labels++)
        value = g_environ_getenv(labels, key);
    return value;
}
