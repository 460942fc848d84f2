/*
 * Follows each file from version to version, in the writer, and turns the tracer's sightings into
 * FILE_STATE events. docs/reference/file-states.md tells why a hash can be trusted.
 */
#pragma once

#include "recorder/recorder.h"
#include "recorder/states/hash_policy.h"

struct versions;

struct versions_setup {
    const struct recorder_options *options;
    struct hash_policy policy;
    int held_files;                  /* the socket of held_files.h, which the tracker takes over */
    int64_t start_ns, start_unix_ns; /* when the build began, by either clock */
};

/** Returns a tracker that passes its events to @sink. */
struct versions *versions_new(struct versions_setup setup, const struct recorder_sink *sink);

void versions_see(struct versions *versions, const struct sighting *sighting);

/** Says that @process has ended, so that what it wrote is likely to be complete. */
void versions_process_ended(struct versions *versions, uint32_t process);

/**
 * Has the text of @path passed to @read, if the file still has @status when no hash is waiting. The
 * call comes on any thread, one at a time, and before versions_finish() returns.
 */
void versions_read(struct versions *versions, const char *path, const struct file_status *status,
                   void (*read)(void *data, const char *text), void *data);

/** Asks for the hashes that are needed, and takes in those that are ready. */
void versions_collect(struct versions *versions);

/** Looks at the outputs a last time, emits all that is left, and frees @versions. Returns what
 * unopened_edit_find() found. */
int64_t versions_finish(struct versions *versions);
