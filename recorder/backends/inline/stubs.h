/* Puts a stub in a new program, and looks after that copy of it. */
#pragma once

#include "recorder/backends/inline/logs.h"
#include "recorder/backends/inline/sites.h"
#include "recorder/tracer/initial_stack.h"

/* The stub of one address space. */
struct stub {
    struct sites sites;
    struct log *log;
    pid_t pid;                /* as in struct stub_data */
    uint64_t boot_end;        /* where it stops if it cannot start */
    struct arch_regs at_exec; /* to go back to then */
    unsigned abandoned;       /* frames that children left busy, by exec */
    enum stub_state state;
    int memory;    /* a descriptor by which frames are read once the process may hide them, or -1 */
    bool restored; /* no site leads to it any more */
};

/** Whether this kernel gives programs a place for the code that starts a stub. */
bool stubs_can_start(void);

/**
 * Gives a stub to the program that exec has just loaded in @task. It starts by itself, with no
 * stop. Returns NULL, and changes nothing that shows, if it cannot. The tracer's part of @settings
 * is filled in.
 */
struct stub *stub_install(struct task *task, const struct initial_stack *stack,
                          struct stub_settings settings, struct program *program, struct log *log);

/** Lets the program start without its stub, which stopped at boot_end. */
void stub_uninstall(struct stub *stub, pid_t tid);

/** Returns the stub that a fork has copied. */
struct stub *stub_copy(const struct stub *stub);
void stub_free(struct stub *stub);

/** Returns false if the stub could not be told of its new @state. */
bool stub_set_state(struct stub *stub, pid_t tid, enum stub_state state);

/** Keeps the frames readable, in case the process hides its memory while a thread is in a call. */
void stub_keep_readable(struct stub *stub, pid_t tid);

/** Reads the frame at @address. Returns false if that fails, or no thread has taken it. */
bool stub_read_frame(struct stopped_thread thread, uint64_t address, struct stub_frame *frame);

void stub_free_frame(pid_t tid, uint64_t frame);

/** Frees the frames of children that have left the address space of @task. */
void stub_free_abandoned_frames(struct stub *stub, const struct tracer *tracer,
                                const struct task *task);
