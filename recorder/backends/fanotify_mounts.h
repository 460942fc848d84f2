/* Watches every mounted filesystem, and turns the directory handles in its events into paths. */
#pragma once

#include "recorder/tracer/tracer.h"

#include <sys/fanotify.h>

/**
 * Marks the filesystems on the fanotify group @fd for @mask, and proves for each that events arrive
 * and can be resolved. One that fails becomes a gap; that of the working directory, an error.
 */
struct fanotify_mounts *fanotify_mounts_new(struct tracer *tracer, int fd, uint64_t mask,
                                            GError **error);

/**
 * Returns the path of the directory in @info (valid until the next call), or NULL. Sets @moved if
 * it had another when it was last asked for.
 */
const char *fanotify_mounts_resolve(struct fanotify_mounts *mounts,
                                    const struct fanotify_event_info_fid *info, bool *moved);

/** Has each directory's path checked again, when it is next asked for. */
void fanotify_mounts_refresh(struct fanotify_mounts *mounts);

/** Says that the build has renamed a directory. */
void fanotify_mounts_forget(struct fanotify_mounts *mounts);

/** Returns the bytes that identify the file of @info on this machine, without copying them. */
GBytes *fanotify_identity(const struct fanotify_event_info_fid *info);

/** Returns the name that follows the handle in @info. */
const char *fanotify_name(const struct fanotify_event_info_fid *info);
