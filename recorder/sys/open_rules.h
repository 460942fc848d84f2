/* What the flags and the result of a call mean for the recording. The stub uses these too. */
#pragma once

#include "model/event.h"

#include <errno.h>
#include <fcntl.h>

/** Whether a call with this result is an event at all. Every open has the @op FILE_READ. */
static inline bool call_is_event(enum file_op op, int64_t result)
{
    bool look_up_failed =
        result == -ENOENT || result == -ENOTDIR || result == -EACCES || result == -ELOOP;
    if (op == FILE_EXEC_MISS)
        return look_up_failed || result == -ENOEXEC || result == -ETXTBSY || result == -E2BIG;
    return result >= 0 || (op == FILE_READ && look_up_failed);
}

/** Whether an open with these @flags may change the file. */
static inline bool open_is_write(int flags)
{
    return !(flags & O_PATH) && flags & (O_ACCMODE | O_TRUNC);
}
