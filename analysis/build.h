/*
 * A recording together with all that is worked out from it. Subcommands, findings and the timeline
 * start here. Each stage runs once, when it is first asked for, and reads only those before it:
 *
 *     processes -> jobs -> file history -> outputs -> names -> graph -> concurrency
 *
 * No stage changes the recording. What the functions return belongs to the build. They are not
 * thread-safe, but several threads may read what they have returned.
 */
#pragma once

#include "analysis/metrics/concurrency.h"
#include "analysis/metrics/header_parse.h"

typedef struct build {
    const struct recording *recording;
    bool has_processes;  /* false for imported profiles alone, even if a .ninja_log gives jobs */
    bool has_cpu;        /* it has processes, and their CPU times */
    bool has_files;      /* file accesses were recorded, so it is known which job needs which */
    bool has_open_flags; /* writes say whether they truncated, appended or also read */
    int64_t wall_ns;     /* how long the command took, or the jobs of an imported .ninja_log */
    enum own_scope own_scope; /* may be narrowed before the first stage runs */

    /* Private: the stages that have run so far. */
    struct jobs *jobs;
    struct file_history *history;
    struct graph *graph;
    struct concurrency *concurrency;
    struct header_parse *header_parse;
} build;

/** Returns a build for @recording, which must outlive it. This analyses nothing yet. */
struct build *build_new(const struct recording *recording);
void build_free(struct build *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(build, build_free)

/** Returns the jobs, with their outputs and names. */
const struct jobs *build_jobs(struct build *build);
struct file_history *build_history(struct build *build);
const struct graph *build_graph(struct build *build);
const struct concurrency *build_concurrency(struct build *build);
const struct header_parse *build_header_parse(struct build *build);
