/*
 * What a processor must provide for the inline back end: a stub that makes an open and logs it with
 * no stop, and a way to divert a call site to it. Whatever the stub declines goes back to the
 * site's own system call instruction, which is never overwritten, and stops as usual.
 */
#pragma once

#include "recorder/arch/arch.h"
#include "recorder/arch/fast_open_layout.h"

struct fast_header {
    uint32_t enabled, lock, head, ready;
};

struct fast_entry {
    uint64_t entered_ticks, returned_ticks;
    int32_t result, flags;
};

enum {
    FAST_MAX_SITES = 12
};

struct fast_site_record {
    uint64_t address;
    uint8_t code[8]; /* as it was */
};

/* The stub in one address space. */
struct fast_region {
    uint64_t address;
    unsigned site_count;
    struct fast_site_record sites[FAST_MAX_SITES];
};

/* An open that the stub made and has not finished logging. */
struct fast_unlogged {
    bool present;
    bool committed; /* it is the last entry of the log, but may have come too late to be read */
    uint64_t path_address;
    struct fast_entry entry; /* without returned_ticks */
};

enum fast_site {
    FAST_SITE_UNKNOWN,
    FAST_SITE_KNOWN,
    FAST_SITE_DIVERTED,
};

/* A thread is at the entry of an open, and @next is the address of the instruction after it. */
struct fast_open {
    /** Returns the clock of the log's entries. */
    uint64_t (*ticks)(void);
    /** Returns why that clock cannot be trusted here, or NULL. */
    const char *(*distrust_ticks)(void);

    /** Whether the stub takes this call at all. */
    bool (*takes)(const char *name, const uint64_t args[6]);
    enum fast_site (*examine)(pid_t tid, uint64_t next, const struct fast_region *region);

    /** Turns the open into the mmap of a region. @saved gets the registers as they were. */
    bool (*map)(pid_t tid, uint64_t next, struct arch_regs *saved);
    /** At that call's exit: fills in the region, diverts the site and redoes the open in the stub.
     */
    bool (*install)(pid_t tid, const struct arch_regs *saved, struct fast_region *region,
                    uint64_t pass);

    /** Diverts a known site. No other thread may be running in the address space. */
    bool (*divert)(pid_t tid, uint64_t next, struct fast_region *region);
    /** Skips the open, and has the stub make it instead. */
    bool (*redo)(pid_t tid, const struct fast_region *region);

    /**
     * If the stopped thread is in the region, moves it to where it would be without the stub, and
     * returns true. The caller must then record @unlogged.
     */
    bool (*step_out)(pid_t tid, const struct fast_region *region, struct fast_unlogged *unlogged);
    /** If the thread has faulted on arriving in the region, restores every site and sends it back.
     */
    bool (*abandon)(pid_t tid, const struct fast_region *region);
};

/** NULL where the processor has no stub. */
extern const struct fast_open *const arch_fast_open;
