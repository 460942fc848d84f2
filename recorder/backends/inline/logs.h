/*
 * The shared memory that stubs write to; recorder/stub/stub.h has its format. It is System V
 * memory, since that needs no descriptor, and it vanishes with the last process that has it
 * attached.
 */
#pragma once

#include "recorder/stub/stub.h"
#include "recorder/sys/privileges.h"

enum {
    MAX_LOGS = 64
};

struct log {
    int id;
    struct lane *lanes;
    uint32_t taken[LOG_LANES]; /* how much of each lane has been read */
    unsigned users;            /* address spaces */
    bool retired;              /* its lanes stay closed */
};

struct logs {
    const struct account *run_as; /* or NULL */
    unsigned count;
    struct log each[MAX_LOGS];
};

/** Returns a log for a new program, which has it to itself unless there are very many; or NULL. */
struct log *logs_choose(struct logs *logs);

/**
 * Appends the new entries to @bytes, unchecked. With @reopen, every lane that no thread holds is
 * made empty and open. Returns false if a lane's state makes no sense.
 */
bool log_take(struct log *log, bool reopen, GByteArray *bytes);

/** Closes every lane, or only those that are held. A call under way then reports itself. */
void log_close(struct log *log, bool only_held);

/** Closes every lane for good. */
void log_retire(struct log *log);

/** Whether a call could begin. */
bool log_has_room(const struct log *log);

/** Returns the lane that thread @tid holds, or NULL. */
struct lane *log_lane_of(const struct log *log, pid_t tid);

/** Frees @lane for a holder that cannot, dropping the entry that it had begun. */
void lane_release(struct lane *lane);
