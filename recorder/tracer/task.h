/* The tracer's picture of the live threads, and of what they share. */
#pragma once

#include "recorder/arch/arch.h"
#include "recorder/sys/file_status.h"
#include "recorder/sys/path_resolver.h"
#include "recorder/tracer/tracer.h"

#include <sched.h>
#include <signal.h>

/* A working directory and root, as shared by CLONE_FS. */
struct fs_context {
    unsigned users;
    bool foreign;    /* the root or the mounts may differ from the tracer's */
    unsigned moving; /* changes of directory that are under way */
    char *cwd, *root;
    bool known;      /* no thread has changed directory since cwd was read */
    int64_t read_ns; /* the time of the stop at which it was */
};

/* An address space, as shared by CLONE_VM. */
struct address_space {
    unsigned thread_groups;
    struct stub *stub; /* the inline back end's, or NULL */
};

struct jobserver {
    char *name; /* as in struct process_exit */
    bool is_own;
    uint64_t given, handed_on; /* hashes of the variables that could name one */
};

/* What resident.c knows of the memory of one program or fork. */
struct resident {
    uint32_t family;  /* the process that ran the program, of which this may be a fork */
    bool is_borrowed; /* its address space is its parent's, as after vfork */
    int64_t read_cpu_ns, walked_ns;
    uint64_t bytes, anonymous_bytes;
    uint64_t inherited_bytes; /* of the anonymous ones: those that it still shares */
    uint64_t told_bytes;      /* in the last event */
};

/* A thread group. Each program that it runs is a new process in the recording. */
struct thread_group {
    int64_t born_ns;
    pid_t pid, ppid;
    uint32_t id; /* of the present process */
    char *name;  /* of the present program, for messages */
    bool execed;
    bool has_children, has_threads; /* or ever had; a leader alone does not count */
    bool unreadable;                /* its memory could not be read, and a gap says so */
    bool uring_reported;
    GQueue tasks;
    unsigned exiting;
    struct address_space *address_space;
    struct compiler_run *compiler; /* collect.c */
    struct gcc_run *gcc;           /* gcc_runs.c, as is the next */
    int64_t headers_cpu_ns;
    struct jobserver jobserver; /* jobserver.c */

    /* exec_signals.c */
    int fatal_signal;       /* was passed to one of several threads */
    bool stop_in_doubt;     /* a stop signal was pending as a thread ended */
    uint64_t start_address; /* where the program began, if a stop was in doubt then */

    struct usage spent; /* by earlier programs; the kernel's counters run on through exec */
    struct usage known; /* the latest totals; I/O and queueing are of ended threads only */
    int64_t sampled_cpu_ns;
    struct resident resident;
};

struct task;

/* The namespaces that set task.own_namespace. */
#define ID_NAMESPACES (CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUSER)

/* A system call that is stopped at its entry. */
struct call {
    const struct call_spec *spec;
    uint32_t abi;
    uint64_t number;
    uint64_t args[6];
    uint64_t address; /* of the instruction after it */
    int64_t entered_ns;
    struct file_status found, replaced; /* file_calls.c: what it is about to change */
};

typedef void (*return_handler)(struct tracer *tracer, struct task *task, int64_t result);

struct task {
    pid_t tid;
    struct thread_group *thread_group;
    GList link; /* in thread_group.tasks */
    struct fs_context *fs_context;
    bool exiting;
    bool held;          /* the present stop is not to be ended yet */
    bool own_filter;    /* it has a seccomp filter of its own, which might forbid our calls */
    bool own_namespace; /* its ids of threads, users or shared memory may not be ours */

    struct call call;
    return_handler on_return;          /* if set, the call stops again at its exit */
    struct path_change *change;        /* file_calls.c */
    struct mount_table *former_mounts; /* fs_context_calls.c */
    struct exec_request *exec;         /* exec.c */

    /* syscall_restart.c: a call that was restarted after a signal */
    bool restarting;
    struct arch_call restarted;
    int64_t deadline_ns;

    siginfo_t *late_signal; /* late_signal.c */

    /* nested_ptrace.c */
    bool born_untraced, release_refused;
    pid_t wanted_by, frozen_by;
    int64_t wanted_ns;
};

struct task *task_find(const struct tracer *tracer, pid_t tid);

/** Adds a thread group with no threads yet, in @address_space or, if that is NULL, a new one. */
struct thread_group *thread_group_add(struct tracer *tracer, pid_t pid,
                                      struct address_space *address_space);

/** Gives @thread_group a new address space, as exec does. */
void thread_group_renew_address_space(struct tracer *tracer, struct thread_group *thread_group);

/** Adds a thread, which takes over one use of @fs_context. */
struct task *task_add(struct tracer *tracer, pid_t tid, struct thread_group *thread_group,
                      struct fs_context *fs_context);

/** Frees @task, and its thread group if it was the last thread. */
void task_remove(struct tracer *tracer, struct task *task);

/** Ends the stop that @task is in, delivering @signal unless that is 0. */
void task_resume(struct tracer *tracer, struct task *task, int signal);

/** Says, once a program, that something of @task's could not be read; unless it is just dying. */
void task_unreadable(struct tracer *tracer, struct task *task);

/** Returns a context with one use: a copy of @other, or if that is NULL the tracer's own. */
struct fs_context *fs_context_new(const struct fs_context *other);
struct fs_context *fs_context_share(struct fs_context *fs_context);
void fs_context_release(struct fs_context *fs_context);

/** Returns where @task resolves paths from, valid until the next call. The directory may be NULL.
 */
struct path_origin task_origin(const struct tracer *tracer, const struct task *task);

/** Returns the mounts that @task sees, or NULL if they cannot be read. */
struct mount_table *task_mounts(const struct tracer *tracer, const struct task *task);
