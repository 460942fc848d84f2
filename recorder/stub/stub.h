/*
 * The stub is code that runs inside traced programs. It makes their frequent calls on files, and
 * logs them with no stop. This header is what the stub and the tracer agree on.
 *
 * A call that the stub declines goes back to the program's own system call instruction, and stops
 * as under the ptrace back end. A call that it made but cannot log is followed by a stop of its
 * own, at which the tracer reads the frame. The tracer does the same when a signal finds a thread
 * in the stub, so no handler ever runs on top of it.
 */
#pragma once

#include "model/event.h"
#include "recorder/stub/layout.h"
#include "recorder/sys/file_status.h"

#include <asm/unistd.h>
#include <stdatomic.h>
#include <stddef.h>

/* The calls that the stub takes. Every open is a FILE_READ here, and every exec a FILE_EXEC_MISS.
 */
struct stub_call_spec {
    uint16_t number;
    uint8_t op;     /* enum file_op */
    bool has_dirfd; /* before each path */
    uint8_t flags;  /* which argument they are, or 0 for none */
};

static inline const struct stub_call_spec *stub_find_call(uint64_t number)
{
    static const struct stub_call_spec calls[] = {
        {__NR_openat, FILE_READ, true, 2},
        {__NR_execve, FILE_EXEC_MISS},
        {__NR_unlinkat, FILE_UNLINK, true, 2},
        {__NR_mkdirat, FILE_MKDIR, true},
        {__NR_renameat, FILE_RENAME, true},
        {__NR_renameat2, FILE_RENAME, true, 4},
#ifdef __NR_open
        {__NR_open, FILE_READ, false, 1},
        {__NR_unlink, FILE_UNLINK},
        {__NR_mkdir, FILE_MKDIR},
        {__NR_rename, FILE_RENAME},
#endif
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        if (calls[i].number == number)
            return &calls[i];
    }
    return NULL;
}

/*
 * A log is shared memory, so it outlives the processes that write to it. It is a row of lanes, and
 * a thread holds one lane for the length of a call. Any process of the build can overwrite a log,
 * so neither side takes an address or a size from it unchecked.
 */
enum {
    LOG_LANES = 8,
    LANE_SIZE = 32768,
    LANE_ROOM = LANE_SIZE - sizeof(uint64_t),
    LANE_FULL = LANE_ROOM - 2048, /* past this, no entry is begun */
};

/* The parts of a lane's state. One exchange both ends an entry and frees the lane. */
#define LANE_HEAD(state) ((uint32_t)(state) & ~LANE_CLOSED) /* bytes of whole entries */
#define LANE_CLOSED UINT32_C(0x80000000)              /* by the tracer: no entry may begin or end */
#define LANE_HOLDER(state) ((int32_t)((state) >> 32)) /* a thread id, or 0 */

struct lane {
    _Atomic uint64_t state;
    char entries[LANE_ROOM];
};

/*
 * One call. After it come, for a rename, the struct file_status of the new name, and then texts
 * that each end with a NUL: the directory and the path, for each path. The directory is "" if the
 * path is absolute. An exec ends with its first argument.
 */
struct log_entry {
    uint16_t size; /* of it all; a multiple of 8 */
    uint8_t op;
    int32_t tid;
    int32_t result;
    int32_t flags; /* of an exec, the number of arguments */
    uint64_t entered_ticks, returned_ticks;
    struct file_status found; /* as in struct file_call */
};

/* Where a thread keeps its registers while it is in the stub. The rest of the frame is its stack.
 */
struct stub_frame {
    uint32_t busy;
    int32_t exec_tid; /* while it is in exec; a vfork child that succeeds leaves its frame busy */
    int64_t result;   /* or STUB_NOT_MADE */
    uint64_t number, args[6];
    uint64_t site; /* the way to the program's own system call instruction */
    uint64_t stack, kept[FRAME_KEPT_COUNT];

    /* These hold once the call has been made. */
    struct log_entry entry;
    struct file_status replaced;
    struct stub_path {
        int dirfd;
        const char *text;
    } paths[2];
};

/* The tracer sets it, and only ever raises it. */
enum stub_state {
    STUB_ACTIVE,
    STUB_WITHDRAWN, /* it declines every call, and does not even leave the program's stack */
    STUB_MUTED,     /* and after a call that is under way, it makes none to log or report it */
};

/* It takes the place of the first frame. */
struct stub_data {
    struct lane *lanes;    /* NULL if the log could not be attached */
    int32_t pid;           /* of the process that the stub was given to */
    _Atomic uint8_t state; /* enum stub_state */
};

/* Part of the image, and filled in by the tracer. */
struct stub_settings {
    uint64_t pass;  /* as the sixth argument, it lets a call through the filter */
    uint64_t entry; /* of the program */
    uint64_t end;   /* of the data */
    int64_t build_start_unix_ns;
    int32_t log_id; /* for shmat() */
};

_Static_assert(offsetof(struct stub_frame, result) == FRAME_RESULT &&
                   offsetof(struct stub_frame, number) == FRAME_NUMBER &&
                   offsetof(struct stub_frame, args) == FRAME_ARGS &&
                   offsetof(struct stub_frame, site) == FRAME_SITE &&
                   offsetof(struct stub_frame, stack) == FRAME_STACK &&
                   offsetof(struct stub_frame, kept) == FRAME_KEPT &&
                   offsetof(struct stub_data, state) == DATA_STATE &&
                   offsetof(struct stub_settings, entry) == SETTINGS_ENTRY &&
                   offsetof(struct stub_settings, end) == SETTINGS_END &&
                   sizeof(struct stub_settings) == SETTINGS_SIZE,
               "layout.h must describe these structures");
