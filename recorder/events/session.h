/* What the recorder's processes share: one page of memory, and the tracer's notices to the caller.
 */
#pragma once

#include "recorder/pace/thread_board.h"
#include "recorder/recorder.h"
#include "recorder/states/hash_policy.h"

#include <signal.h>
#include <stdatomic.h>

struct session {
    /* Set by the caller before it forks. */
    const struct recorder_options *options;
    pid_t caller;
    sigset_t signal_mask;
    struct sigaction child_action; /* of SIGCHLD */
    struct hash_policy hash_policy;
    int held_files[2]; /* the writer's end and the tracer's */

    /* Set by the tracer and the command before NOTICE_STARTED or NOTICE_REFUSED. */
    pid_t command;
    int64_t start_ns, start_unix_ns;
    const char *backend; /* a constant, so the same in every process */
    bool file_events;
    uint32_t facts; /* enum fact */
    int filter_error, account_error;
    char shortfall[1024]; /* what could not be set up, or "" */

    atomic_int exec_error;
    atomic_bool command_stopped;
    atomic_bool command_died; /* as its parent saw */
    atomic_int command_status;
    atomic_int interrupt_signal;
    _Atomic int64_t interrupt_ns;
    _Atomic int64_t writer_cpu_ns;
    struct thread_board threads;
};

enum notice_kind {
    NOTICE_STARTED, /* the command runs once the caller has answered */
    NOTICE_REFUSED,
    NOTICE_STOPPED,  /* the command was stopped by the signal in value */
    NOTICE_EXITED,   /* value is the wait status */
    NOTICE_FINISHED, /* the recording is over; value is whether the tracer stays for leftovers */
};

struct notice {
    enum notice_kind kind;
    int value;
};

/** Returns a wait status as a shell reports it: the exit code, or 128+N for signal N. */
int session_exit_code(int status);

/**
 * Notes the first signal that asks the command to stop. Both the caller and the tracer say so,
 * since either may get to it only after the jobs have died.
 */
void session_note_signal(struct session *session, int signal);

/** Puts /dev/null, closed on exec, in place of any standard descriptor that is closed. */
void session_reserve_descriptors(void);

/**
 * Closes the descriptors that this process inherited, but for standard error and any
 * that one of @paths names, so that they close, and their locks go, when the command closes them.
 */
void session_close_inherited(char *const *paths);

/** Closes every descriptor but the @count in @keep, and points the standard ones at /dev/null. */
void session_close_descriptors(const int *keep, size_t count);
