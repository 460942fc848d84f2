/*
 * Finds the places from which a program makes its calls on files, and diverts them to its stub.
 *
 * A site is known only once a call has stopped there, so nothing but code is ever changed. It is
 * then remembered for the program. In the program's later processes, the sites in the file where it
 * starts are diverted at exec, and those in any other file all together, at the first stop in that
 * file.
 */
#pragma once

#include "recorder/arch/fast_path.h"
#include "recorder/tracer/task.h"

#include <unistd.h>

#define PAGE ((size_t)getpagesize())

enum {
    MAX_SITES = 32,
    /* Nothing of ours fits below a file that is lower, as Go's on Arm is. */
    LOWEST_WITH_ROOM = 2 << 20,
};

/* What has been learnt of one program. It is a GRcBox. */
struct program *program_new(void);

struct diversion {
    const struct site *site;
    uint64_t address; /* of the system call instruction */
    uint64_t trampoline;
};

/* Room for trampolines. */
struct slots {
    uint64_t next, end;
};

/* The sites of one address space. A fork copies it. */
struct sites {
    struct program *program;
    uint64_t stub, entry;   /* where the stub lies, and where the program began */
    struct slots near, far; /* beside the stub, and beside code that cannot reach it */
    unsigned seen;          /* how many of the program's sites were known at the last look */
    bool frozen;            /* no more are diverted */
    unsigned count;
    struct diversion diversions[MAX_SITES];
};

/** Appends to @patches, of struct code_patch, what diverts the sites in the file of the entry
 * point. */
void sites_plan_first(struct sites *sites, pid_t tid, GArray *patches);

enum divert_result {
    DIVERT_NOTHING, /* it was diverted already, or cannot be */
    DIVERT_DONE,
    DIVERT_AFRESH, /* the thread had to help, and will make its call again */
};

/** Diverts the site at which @task is stopped. @alone is whether no other thread shares its memory.
 */
enum divert_result sites_divert(struct sites *sites, struct tracer *tracer, struct task *task,
                                bool alone);

/** Returns where to go for the stub to make the call at @address, or 0 if it is not diverted. */
uint64_t sites_way_in(const struct sites *sites, uint64_t address);

/** Diverts the sites that other processes have shown since. Nothing may be running in this memory.
 */
void sites_catch_up(struct sites *sites, pid_t tid);

/** If @regs are in code that a diversion added, takes them to the original and returns true. */
bool sites_step_out(const struct sites *sites, struct stopped_thread thread,
                    struct arch_regs *regs);

/** Puts the original code back. */
void sites_restore(struct sites *sites, pid_t tid);

/** Writes @patches, of struct code_patch, in order. */
bool patches_write(const GArray *patches, pid_t tid);
