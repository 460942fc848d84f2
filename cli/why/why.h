/* What `buildprof why` was asked about, and the facts that its document and its JSON share. */
#pragma once

#include "analysis/causes/causes.h"
#include "cli/cache_miss_text.h"

struct why {
    struct build *build;
    const struct graph *graph;
    const GArray *paths, *jobs; /* uint32_t ids: all that the user's word names */
    const GArray *failures;     /* struct failure: of the whole build */
    const struct root_causes *causes;
    const struct cache_misses *misses; /* NULL without --since */
    const GPtrArray *names;            /* of all jobs, for those */
    bool is_overview;                  /* no file or job was named */
    bool all;                          /* lists and commands are not shortened */
};

void why_write_document(const struct why *why, FILE *out, enum render_format format);
void why_write_json(const struct why *why, FILE *out);

enum start_delay {
    DELAY_NONE,
    DELAY_SLOT,   /* it waited for a job slot */
    DELAY_DRIVER, /* its driver was slow to start it */
};

/* Why a job started when it did. */
struct job_start {
    uint32_t awaited_path; /* what it needed from the last job that it waited for; or 0 */
    enum start_delay delay;
    int64_t delay_ns;  /* from when it was ready */
    uint32_t freed_by; /* for DELAY_SLOT, the job whose end made room; else 0 */
};

struct job_start why_job_start(const struct graph *graph, uint32_t id);

/* The first time that a job, or a process outside all jobs, used a file. */
struct first_use {
    uint32_t job, process;
    int64_t ts_ns;
};

/** Returns the struct first_use of all that did @op to @path, for the caller to free. */
GArray *why_first_uses(const struct graph *graph, uint32_t path, enum file_op op);

/** Returns the job that made the last version of @path, or 0. */
uint32_t why_maker(const struct graph *graph, uint32_t path);
