/*
 * Keeps the tracer off filesystems that the build serves, such as FUSE. Their server stops for the
 * tracer like any other process, so a tracer that waited for an answer would wait for ever.
 *
 * Ask here before every look at a file or at a thread's memory. Until the build mounts such a
 * filesystem the answer is always yes, at no cost.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/** Whether a filesystem of @type on @source may be served by a process. Either may be "". */
bool served_is_possible(const char *type, const char *source);

/** Says that the build is about to mount one. There is no way back. */
void served_begin(void);
bool served_has_begun(void);

/** Counts the calls under way that may attach a mount: @step is 1 at the entry and -1 after. */
void served_count_mounting(int step);

/** For a canonical path as seen by thread @tid, whose root is @root; or for NULL, by the tracer. */
bool served_allows_path(pid_t tid, const char *root, const char *path);

/** For the file behind a link in /proc that belongs to thread @tid. */
bool served_allows_link(pid_t tid, const char *link);

/** For memory, whose pages may first have to be read from the file that they map. */
bool served_allows_memory(pid_t tid, uint64_t address, size_t size);
