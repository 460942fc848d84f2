/*
 * What each path named at each moment of the build, where each file ended up, and who looked at it.
 * It follows writes, hard links, deletions, and renames and exchanges of files and directories.
 * Devices and /proc have no history. Paths are ids for jobs_path().
 */
#pragma once

#include "analysis/jobs/jobs.h"

/* The content that one open for writing left. A symbolic link is a version too, and so is a file
 * from before the build once it is renamed or linked. */
struct file_version {
    uint32_t process; /* the opener */
    uint32_t job;     /* the opener's job, or the job that a shell redirected into it; or 0 */
    uint32_t path;    /* the name it was written under */
    uint32_t target;  /* what a symbolic link points to; else 0 */
    uint8_t flags;    /* enum file_flag, of the open */
    int64_t start_ns, end_ns;        /* from the open until the writer ended or it was renamed */
    const struct file_version *base; /* what it changed in place or appended to, or NULL */
    const struct file_version *original; /* the first of which this is a patched form, or NULL */
};

/* From ts_ns on, a path names another version, or none. */
struct file_change {
    int64_t ts_ns;
    const struct file_version *version; /* NULL: deleted, or renamed away */
    uint32_t process, job;              /* who made the change; job may be 0 */
    uint8_t op; /* enum file_op: WRITE, RENAME (to or from this path), LINK, SYMLINK or UNLINK */
};

/* A job wrote, linked or renamed a file, and when the recording ended that file was at @path. */
struct file_destination {
    uint32_t job;
    uint32_t path; /* 0 if it had been deleted */
};

/* A read of a path, or a failed look-up. */
struct file_use {
    int64_t ts_ns;
    uint32_t process;
    uint8_t op, flags; /* as in struct file_access */
};

struct file_history;

/**
 * Returns the history of the recording of @jobs, which must outlive it. It adds to their paths the
 * names that files got when a directory was renamed. @has_open_flags is as in build.h.
 */
struct file_history *file_history_build(struct jobs *jobs, bool has_open_flags);
void file_history_free(struct file_history *history);

/** Returns the changes of @path in order of time. A path that the build left alone has none. */
const struct file_change *file_history_changes(const struct file_history *history, uint32_t path,
                                               uint32_t *count);

/** Returns the last change of @path at or before @ts_ns, or NULL if it was still untouched. */
const struct file_change *file_history_at(const struct file_history *history, uint32_t path,
                                          int64_t ts_ns);

/** Returns the first change that gave @path a version, or NULL. */
const struct file_change *file_history_first_write(const struct file_history *history,
                                                   uint32_t path);

/** Whether the last change that @access could see of its path was made by @job. */
bool file_history_is_by(const struct file_history *history, const struct file_access *access,
                        uint32_t job);

/** Returns the version that the build left at @path, or NULL if it left none of its own there. */
const struct file_version *file_history_final(const struct file_history *history, uint32_t path);

/** Whether the last thing that the build did to @path was to delete it or rename it away. */
bool file_history_is_gone(const struct file_history *history, uint32_t path);

/** Returns a struct file_destination for each such change that a job made, in order of time. */
const GArray *file_history_destinations(const struct file_history *history);

/**
 * Returns the reads and misses of @path, changed or not, in order of process id. The first call
 * indexes every access of the recording.
 */
const struct file_use *file_history_uses(struct file_history *history, uint32_t path,
                                         uint32_t *count);
