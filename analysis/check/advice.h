/* Says how to mend a problem, in the language that the build's maintainers write. */
#pragma once

#include "analysis/check/checker.h"

/* The targets of one problem whose rules are mended by one edit. */
struct edit {
    const struct checker *checker;
    const struct problem *problem;
    const struct affected *first;
    const struct declared_graph *graph;
    GArray *rules;    /* uint32_t targets, each once */
    const char *file; /* the problem's, for people */
};

/** Each of these returns whole sentences, for the caller to free. */
char *advice_for_cmake(const struct edit *edit);
char *advice_for_meson(const struct edit *edit);

/** Returns the kind of the job that has the problem, or JOB_OTHER if it is an outer rule's. */
static inline enum job_kind edit_job_kind(const struct edit *edit)
{
    const struct job *job = &edit->checker->jobs->jobs[edit->first->job];
    return job->id && edit->first->rule == edit->first->target ? job->kind : JOB_OTHER;
}
