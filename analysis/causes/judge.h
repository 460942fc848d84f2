/* What the rules of roots.c and habits.c share: the evidence, and the causes so far. */
#pragma once

#include "analysis/causes/build_files.h"
#include "analysis/causes/cause.h"
#include "analysis/causes/earlier.h"

/* The cause that a newer file was last blamed under. A header may be blamed for every job. */
struct blamed_input {
    const struct file_state *state;
    bool is_compiler;
    struct root_cause *cause;
};

struct judge {
    const struct evidence *evidence;
    const struct earlier *earlier; /* or NULL */
    const struct jobs *jobs;
    GPtrArray *causes;
    GArray *handovers;
    GHashTable *by_message;      /* jobs with one message have one cause */
    GHashTable *build_files;     /* driver -> what build_files_find() returns */
    uint32_t *used_output;       /* by job: one that another job read, or 0 */
    struct blamed_input *blamed; /* by path */
};

/** Adds @job to the cause with this message, which is made from @what if it is new. Returns that
 * cause, which is never NULL. */
G_GNUC_PRINTF(4, 5)
struct root_cause *judge_blame(const struct judge *judge, uint32_t job, struct root_cause what,
                               const char *format, ...);

/** Blames @input, which is newer than the last run of @job. */
void judge_blame_newer(const struct judge *judge, uint32_t job, const struct input *input);

/**
 * Blames @path, which @maker wrote though no file that it read was newer. Returns false if the
 * content does not tell. With @has_doubt, something else may have set @maker off.
 */
bool judge_blame_product(const struct judge *judge, uint32_t job, uint32_t path, const char *maker,
                         bool has_doubt);

/** Returns the build file of @job's scheduler that is newer than @since_ns, or NULL. */
const struct build_file *judge_newer_build_file(const struct judge *judge, const struct job *job,
                                                int64_t since_ns);

static inline const char *judge_name(const struct judge *judge, uint32_t path)
{
    return jobs_short_path(judge->jobs, path);
}

static inline bool judge_driver_has(const struct judge *judge, const struct job *job,
                                    unsigned traits)
{
    return tool_has(judge->jobs->programs[job->driver].tool, traits);
}
