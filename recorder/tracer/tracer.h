/*
 * The tracer: a small process that forks the command and serves the ptrace stops of all its
 * descendants. It never waits for the writer, and it stays until the last descendant is gone,
 * because a filtered system call fails once there is no tracer. tracer.c has its loop, stops.c
 * sorts the stops, and syscalls.c has the table of the system calls that cause them.
 */
#pragma once

#include "recorder/events/emitter.h"
#include "recorder/events/session.h"

#include <linux/filter.h>

/** Asks the tracer not to wait for leftover processes any longer. */
#define TRACER_HURRY_SIGNAL SIGUSR1

struct tracer {
    struct session *session;
    int notices;
    pid_t parent;   /* of the command, while it is there; see parent.h */
    int64_t now_ns; /* when the present stop was seen, from the start of the recording */

    const struct backend *const *backends_to_try; /* best first, ending with NULL */
    const struct backend *backend;                /* never NULL */
    void *backend_data;
    int backend_fd; /* a descriptor that the back end needs kept, or -1 */
    bool flooded;   /* the back end asks to be drained far more often than usual */
    bool traced, filtered, has_proc;
    bool caller_leads_terminal;
    struct sock_fprog filter; /* as installed in the command */

    struct waiter *waiter;
    GHashTable *tasks;         /* tid -> struct task */
    GHashTable *thread_groups; /* set of struct thread_group */
    GHashTable *early;         /* tid -> a stop that came before the parent's report of the fork */
    unsigned exiting;          /* threads between their exit stop and their death */
    unsigned renaming;         /* calls under way that change where paths lead */
    unsigned wanted;           /* threads that another tracer waits for */

    struct emitter *emitter;
    struct path_resolver *resolver;
    struct path_resolver *foreign_resolver; /* for threads with another root or other mounts */
    GHashTable *rings;                      /* uring_calls.c */
    GPtrArray *polled_rings;                /* likewise */
    struct exec_cache *programs;
    struct external_work *external_work;
    struct gcc_runs *gcc_runs;
    struct compiler_traces *compiler_traces; /* NULL unless they are collected */
    int64_t ended_cpu_ns;                    /* used by the programs that have ended */
    int64_t walk_due_ns;                     /* resident.c */
    struct load *load;

    bool command_ended;
    int64_t command_end_ns;
    struct build_end end;
};

/** Is the whole life of the tracer process. Takes its ends of the two channels. */
_Noreturn void tracer_main(struct session *session, const struct backend *const *backends_to_try,
                           int notices, int events);

/** Tells the caller that the command was stopped by @signal, or with 0 that it runs again. */
void tracer_command_stopped(struct tracer *tracer, int signal);

/** Tells the caller that the command has ended with the wait status @status. */
void tracer_command_ended(struct tracer *tracer, int status);
