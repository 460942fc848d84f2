/* What the viewer shows when a slice is clicked. */
#pragma once

#include "analysis/jobs/jobs.h"
#include "model/timeline_sink.h"

typedef struct slice_args slice_args;

/** Returns a builder of args that is used for one slice after another. It looks at the paths
 * of @jobs in the background, so none may be added while it lasts. */
struct slice_args *slice_args_new(const struct jobs *jobs);
void slice_args_free(struct slice_args *args);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(slice_args, slice_args_free)

/* Each of these sets the args of @slice, which hold until the next call. */

/** The root process also gets what is known of the whole recording. */
void slice_args_of_process(struct slice_args *args, uint32_t id, struct timeline_slice *slice);

/** These have other names than a process's, so that no sum over args counts anything twice. */
void slice_args_of_job(struct slice_args *args, uint32_t id, struct timeline_slice *slice);
