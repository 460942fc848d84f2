/* What the kernel says of a file at one moment: enough to tell one version from another. */
#pragma once

#include "base/units.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

enum status_kind {
    STATUS_UNKNOWN = 0,
    STATUS_ABSENT,
    STATUS_PRESENT,
};

/* Unknown when zeroed. The other fields are 0 unless it is STATUS_PRESENT. */
struct file_status {
    enum status_kind kind;
    uint32_t mode;
    uint64_t dev, ino, size;
    int64_t mtime_ns, ctime_ns; /* Unix times */
};

/** Returns @time in nanoseconds. A file's time can be set to more than that holds. */
static inline int64_t file_time_ns(struct timespec time)
{
    if (time.tv_sec >= INT64_MAX / NS_PER_S || time.tv_sec <= INT64_MIN / NS_PER_S)
        return time.tv_sec > 0 ? INT64_MAX : INT64_MIN;
    return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline struct file_status file_status_of(const struct stat *info)
{
    return (struct file_status){STATUS_PRESENT,
                                info->st_mode,
                                info->st_dev,
                                info->st_ino,
                                (uint64_t)info->st_size,
                                file_time_ns(info->st_mtim),
                                file_time_ns(info->st_ctim)};
}

static inline bool file_status_is_regular(const struct file_status *status)
{
    return S_ISREG(status->mode);
}

/** Whether @now is the version @expected, in which a ctime of 0 stands for any. */
static inline bool file_status_matches(const struct file_status *expected,
                                       const struct file_status *now)
{
    return expected->kind == now->kind && expected->dev == now->dev && expected->ino == now->ino &&
           expected->size == now->size && expected->mtime_ns == now->mtime_ns &&
           (!expected->ctime_ns || expected->ctime_ns == now->ctime_ns);
}
