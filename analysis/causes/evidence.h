/* What a recording shows about each job's last run, and about what it read in this one. */
#pragma once

#include "analysis/build.h"
#include "analysis/causes/contents.h"

struct job_evidence {
    bool is_candidate;   /* a scheduler decided to run it, if the build has one */
    bool is_chore;       /* it made no file, and ran only the likes of echo and mkdir */
    bool has_inputs;     /* it read a file of the project */
    uint32_t stamps;     /* the job before it in a recipe, if it only writes the stamp; or 0 */
    uint32_t output;     /* the one that stands for it, or 0 */
    uint32_t missing;    /* an output that was not there before, or 0 */
    bool had_output;     /* the one that stands for it was there */
    int64_t last_run_ns; /* the Unix time of its old outputs; 0 if unknown */
    uint32_t first_input, input_count; /* in evidence.inputs */
};

/* A file that a job read, and that may be why it ran. */
struct input {
    uint32_t path;
    uint32_t maker; /* the process that wrote or touched it in this build, or 0 */
    uint32_t job;   /* the job of that change, or 0 */
    const struct file_state *state;
    bool is_system;
};

typedef struct evidence {
    const struct graph *graph;
    struct contents *contents;
    struct job_evidence *jobs; /* by id */
    GArray *inputs;            /* struct input */
    uint32_t newest_path;      /* the newest project file from before the build that a job read */
    int64_t newest_ns;
    bool is_clean; /* next to no output was there before */
} evidence;

/**
 * Returns the evidence of @build, for the caller to free. Inputs that are no newer than the job's
 * last run are left out, unless @keeps_all, and a clean build has none.
 */
struct evidence *evidence_gather(struct build *build, bool keeps_all);
void evidence_free(struct evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(evidence, evidence_free)

/** Returns whether the output of @job is as it was before the build. */
enum likeness evidence_output_likeness(const struct evidence *evidence, uint32_t job);
