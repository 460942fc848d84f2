/* One reason why jobs ran, which no other job of the build is behind. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define WRITE_IF_CHANGED                                                                           \
    "Write it to a temporary file, and move that into place only if 'cmp -s' finds a difference. " \
    "With Ninja, also set 'restat = 1'."

enum cause_kind {
    CAUSE_CHANGED, /* or only newer, where the old content is unknown */
    CAUSE_TOUCHED,
    CAUSE_REWRITTEN_SAME,
    CAUSE_VOLATILE,
    CAUSE_COMMAND_CHANGED,
    CAUSE_MISSING_OUTPUT,
    CAUSE_ALWAYS_RUNS,
    CAUSE_UNKNOWN,
};

struct root_cause {
    enum cause_kind kind;
    uint32_t path;    /* for jobs_path(); may be 0 */
    char *message;    /* one sentence, with no full stop */
    char *advice;     /* whole sentences, or NULL */
    bool is_needless; /* the build files could prevent it, and a second build would have it again */
    GArray *jobs;     /* uint32_t ids: first those that it set off directly, then the rest */
    guint direct;     /* how many the first are */
    int64_t cpu_ns, work_ns; /* of all those; work is the sum of their durations */
};

/* The last step of one chain from a cause to a job. */
struct cause_link {
    const struct root_cause *cause; /* NULL if the job was not judged: a chore, or a $(shell ...) */
    uint32_t from; /* the job whose file it read, or 0 if the cause set it off directly */
    uint32_t path; /* that file, or 0 */
};

/** "changed", "rewritten-same" and so on. */
const char *cause_kind_name(enum cause_kind kind);
