/*
 * What a processor must provide for the inline back end: the stub's image, and ways to start it, to
 * divert a call site to it, and to take a thread out of it. recorder/stub/stub.h describes the
 * stub.
 *
 * A site is diverted by replacing one instruction shortly before its system call with a jump to a
 * trampoline. That runs a copy of the code from there up to the call, and enters the stub. No
 * instruction boundary moves and the system call instruction stays, so a jump into the middle or a
 * restarted call still finds the original code.
 */
#pragma once

#include "recorder/arch/arch.h"
#include "recorder/stub/stub.h"
#include "recorder/sys/tracee_memory.h"

enum {
    SITE_BEFORE = 96, /* bytes of code before a call that are looked at */
    SITE_AFTER = 144, /* and from it on */
    MAX_LEAD = 24,
    TRAMPOLINE_SIZE = 48,
    MAX_DETOUR_PATCHES = 3,
    MAX_PATCH_SIZE = 72,
};

/* How one site is diverted. The distances are from its system call instruction. */
struct detour {
    uint8_t lead; /* back to the instruction that is replaced; 0 if the site cannot be diverted */
    uint8_t size; /* of that instruction */
    uint8_t padding; /* on to unused bytes that hold the real jump, if it has no room; else 0 */
    uint8_t bypass;  /* their size, if a branch might lead to them and must be taken past; else 0 */
};

struct code_patch {
    uint64_t address;
    size_t size;
    uint8_t bytes[MAX_PATCH_SIZE];
};

/* How the stub gets into a program that exec has loaded, but that has not run yet. */
struct stub_boot {
    uint64_t address; /* where it is to be mapped */
    uint64_t image;   /* a copy on the stack */
    uint64_t image_size;
    uint64_t code; /* where the boot code lies */
};

enum stub_position {
    STUB_OUTSIDE,    /* or starting up, or where it can be left because its memory is hidden */
    STUB_STEPPED,    /* the thread held nothing */
    STUB_HELD_FRAME, /* which is the caller's to free, and is not filled in */
    STUB_IN_CALL,    /* likewise, but it is filled in, and has the thread's registers */
};

struct fast_path {
    /** It begins with a blank struct stub_settings. */
    const uint8_t *image, *image_end;
    /** What maps and starts the stub. If that fails, it stops at its end, at the entry of an open.
     */
    const uint8_t *boot_code, *boot_code_end;

    /** Returns the clock of the log's entries. */
    uint64_t (*ticks)(void);
    /** Returns why the stub cannot run on this machine, or NULL. */
    const char *(*obstacle)(void);

    /** @call points to the system call instruction, which is at @address, within its site's code.
     */
    struct detour (*plan)(const uint8_t *call, uint64_t address);

    /**
     * Makes the patches for a site, in the order in which they may be written: the trampoline
     * first. Returns their number, which is 0 if a jump cannot reach from @address to @trampoline.
     */
    size_t (*divert)(const uint8_t *call, uint64_t address, struct detour detour,
                     uint64_t trampoline, uint64_t stub, struct code_patch *patches);

    /** Makes @regs run the boot code. */
    void (*boot)(struct arch_regs *regs, const struct stub_boot *boot);

    /**
     * Takes @regs out of the stub at @stub, to the site or its trampoline, and gives the address of
     * the thread's frame. For STUB_IN_CALL, the former is left to leave_call().
     */
    enum stub_position (*step_out)(struct stopped_thread thread, struct arch_regs *regs,
                                   uint64_t stub, uint64_t *frame_address);

    /**
     * Completes @frame too. A call that the stub had not made yet is left to be made at its site.
     * If the thread is @at_entry of a call, it goes on only if it is the program's. Returns true if
     * a signal may have interrupted the call, and the kernel will not now make it fail with EINTR.
     */
    bool (*leave_call)(pid_t tid, struct arch_regs *regs, uint64_t stub, struct stub_frame *frame,
                       bool at_entry);

    /**
     * Takes @regs to the site whose system call instruction is at @call, from @offset in its
     * trampoline, which is past the copied code. Returns false if it cannot.
     */
    bool (*leave_trampoline)(struct stopped_thread thread, struct arch_regs *regs, uint64_t offset,
                             uint64_t call);
};

extern const struct fast_path arch_fast_path;
