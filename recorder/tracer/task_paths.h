/*
 * Names the files that a stopped thread means, whatever its directory, root and mounts. Each call
 * looks afresh, and returns a node of tracer->resolver whose type is up to date, or NULL if /proc
 * does not say enough. A name that may not be the file's only one raises a gap.
 */
#pragma once

#include "recorder/tracer/task.h"

/** Names @path, as a call with @dirfd would find it. @flags are enum resolve_flag. */
struct path_node *task_paths_resolve(struct tracer *tracer, struct task *task, int dirfd,
                                     const char *path, unsigned flags);

/** Names what a symbolic link at @path would point to, if its text were @target. */
struct path_node *task_paths_target(struct tracer *tracer, struct task *task, int dirfd,
                                    const char *path, const char *target);

/** Names the file behind one of the thread's links in /proc. */
struct path_node *task_paths_of_link(struct tracer *tracer, struct task *task, const char *link);

/** Returns the path, "pipe:N" or "socket:N" of descriptor @fd, for the caller to free; or NULL. */
char *task_paths_descriptor(struct tracer *tracer, struct task *task, int fd);

/** Names its working directory. The type is not looked up. */
struct path_node *task_paths_directory(struct tracer *tracer, struct task *task);

/** Opens the regular file at @path for reading, with the thread's rights. Returns -1 on failure. */
int task_paths_open(struct tracer *tracer, struct task *task, const char *path);
