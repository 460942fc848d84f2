/* What a recording shows about each job's last run, and about what it read in this one. */
#pragma once

#include "analysis/build.h"
#include "analysis/causes/contents.h"

struct job_evidence {
    bool is_candidate;     /* a scheduler decided to run it, if the build has one */
    bool is_chore;         /* it made no file, and ran only the likes of echo and mkdir */
    bool lists_folder;     /* it opened a folder of the project */
    bool has_other_result; /* an output or its list of dependencies came out different */
    /* Of its recipe, as far as jobs go on with each other's files; next_line may be 0. */
    uint32_t first_line, next_line;
    uint32_t
        script; /* the node of the shell or script that a scheduler ran and that ran it, or 0 */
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
    bool is_compiler; /* it was run, and is a part of the toolchain */
};

struct dated_file {
    uint32_t path; /* 0 for none */
    int64_t mtime_ns;
};

typedef struct evidence {
    const struct graph *graph;
    struct contents *contents;
    struct job_evidence *jobs; /* by id */
    GArray *inputs;            /* struct input */
    bool *is_compared;         /* by path: see files/comparing.h */
    /* The newest files of the project that may have been edited since the build before: one that a
     * candidate read, and one that none did. */
    struct dated_file newest_input, newest_unused;
    uint32_t lost_record; /* a file of a scheduler's own state that was not there, or 0 */
    bool regenerates;     /* the build rewrote a file of commands, such as build.ninja */
    bool is_partial;      /* the recording missed some work or files */
    bool is_mostly_new;   /* of many outputs, next to none was there before */
    bool is_clean;        /* nothing shows that there was a build before */
} evidence;

/**
 * Returns the evidence of @build, for the caller to free. Inputs that are no newer than the job's
 * last run are left out, unless @keeps_all, and a large clean build has none.
 */
struct evidence *evidence_gather(struct build *build, bool keeps_all);
void evidence_free(struct evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(evidence, evidence_free)

/** Returns whether the output of @job is as it was before the build. */
enum likeness evidence_output_likeness(const struct evidence *evidence, uint32_t job);
