#include "recorder/arch/fast_open.h"
#include "recorder/arch/x86_64_sites.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <x86intrin.h>

extern const uint8_t stub_entry[], stub_locking[], stub_saved[], stub_returned[], stub_logging[],
    stub_committed[], stub_logged[], stub_unlocking[], stub_leaving[], stub_start[], stub_pass[],
    stub_first_call[], stub_end[];

#define OFFSET(label) ((uint64_t)((uintptr_t)(label) - (uintptr_t)stub_entry))

enum {
    TRAMPOLINES = 1024, /* their offset in the page of code */

    /* glibc has a second call for processes with threads, when it is too late to divert it. */
    TWIN_REACH = 192,
    MAX_DIVERTED = 2,
};

G_STATIC_ASSERT(TRAMPOLINES + FAST_MAX_SITES * sizeof(struct trampoline) <= FAST_CODE_SIZE);

struct stub_registers {
    uint64_t rax, rdx, rsi, rdi, r9, site, result, ticks;
};

struct window {
    uint8_t bytes[MAX_LEAD + TWIN_REACH];
    size_t reach; /* of the bytes from the call on */
};

struct diversion {
    struct trampoline trampolines[MAX_DIVERTED];
    uint8_t jumps[MAX_DIVERTED][JUMP_SIZE];
    size_t count;
};

static uint64_t ticks(void)
{
    return __rdtsc();
}

/* The kernel withdraws this source when it finds that the counters of the CPUs disagree. */
static const char *distrust_ticks(void)
{
    char sources[256];
    bool withdrawn =
        proc_read_path("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                       sources, sizeof sources) &&
        !strstr(sources, "tsc");
    return withdrawn ? "the kernel does not trust this machine's time stamp counter" : NULL;
}

static bool takes(const char *name, const uint64_t args[6])
{
    return strcmp(name, "open") == 0 || (strcmp(name, "openat") == 0 && (int)args[0] == AT_FDCWD);
}

static bool read_window(pid_t tid, uint64_t call, struct window *window)
{
    window->reach = TWIN_REACH;
    if (tracee_read(tid, call - MAX_LEAD, window->bytes, sizeof window->bytes))
        return true;
    window->reach = SYSCALL_SIZE;
    return tracee_read(tid, call - MAX_LEAD, window->bytes, MAX_LEAD + SYSCALL_SIZE);
}

static enum fast_site examine(pid_t tid, uint64_t next, const struct fast_region *region)
{
    uint64_t call = next - SYSCALL_SIZE;
    struct window window;
    if (!read_window(tid, call, &window))
        return FAST_SITE_UNKNOWN;
    const uint8_t *code = window.bytes + MAX_LEAD;
    if (region &&
        site_find_jump(code, call, region->address + TRAMPOLINES, region->address + FAST_CODE_SIZE))
        return FAST_SITE_DIVERTED;
    /* Code that the program can write is its own to move or to share, so it is left alone. */
    bool known = site_find_lead(code) && !tracee_write(tid, call, code, 1);
    return known ? FAST_SITE_KNOWN : FAST_SITE_UNKNOWN;
}

static void plan_site(struct diversion *plan, const struct fast_region *region, const uint8_t *code,
                      uint64_t call)
{
    size_t lead = site_find_lead(code), slot = region->site_count + plan->count;
    uint64_t address = region->address + TRAMPOLINES + slot * sizeof(struct trampoline);
    if (lead && slot < FAST_MAX_SITES && plan->count < MAX_DIVERTED &&
        site_make_jump(plan->jumps[plan->count], call - lead, address))
        site_make_trampoline(&plan->trampolines[plan->count++], address, code - lead, lead,
                             call - lead, region->address);
}

/* Writes @first, if not NULL, then the trampolines, and only then the jumps to them. */
static bool write_diversion(pid_t tid, uint64_t call, struct fast_region *region,
                            const struct tracee_patch *first)
{
    enum {
        TWIN_SIZE = 8
    };
    struct window window;
    struct diversion plan = {0};
    if (!read_window(tid, call, &window))
        return false;
    plan_site(&plan, region, window.bytes + MAX_LEAD, call);
    for (size_t at = SYSCALL_SIZE + JUMP_SIZE; plan.count && at + TWIN_SIZE <= window.reach; at++) {
        if (site_is_twin(window.bytes + MAX_LEAD + at))
            plan_site(&plan, region, window.bytes + MAX_LEAD + at, call + at);
    }
    if (!plan.count)
        return false;

    struct tracee_patch patches[2 + MAX_DIVERTED];
    size_t count = 0;
    if (first)
        patches[count++] = *first;
    patches[count++] = (struct tracee_patch){
        region->address + TRAMPOLINES + region->site_count * sizeof(struct trampoline),
        plan.trampolines, plan.count * sizeof(struct trampoline)};
    for (size_t i = 0; i < plan.count; i++) {
        const struct trampoline *trampoline = &plan.trampolines[i];
        struct fast_site_record *record = &region->sites[region->site_count++];
        record->address = trampoline->site;
        memcpy(record->code, trampoline->code, JUMP_SIZE);
        patches[count++] = (struct tracee_patch){trampoline->site, plan.jumps[i], JUMP_SIZE};
    }
    return tracee_force(tid, patches, count);
}

static bool divert(pid_t tid, uint64_t next, struct fast_region *region)
{
    return write_diversion(tid, next - SYSCALL_SIZE, region, NULL);
}

/* A jump reaches 2 GB. Libraries lie where the kernel maps anyway. A static program lies low, and
 * the room above it is its heap's. One that was linked at an unusual address has plans of its own
 * for the low addresses, as Valgrind has, so it is left out of reach. */
static uint64_t choose_address(uint64_t site)
{
    enum {
        LLD_BASE = 0x200000,
        GNU_BASE = 0x400000,
        USUAL_END = 0x10000000
    };
    if (site < LLD_BASE || site >= USUAL_END)
        return 0;
    return (site < GNU_BASE ? LLD_BASE : GNU_BASE) - FAST_CODE_SIZE - FAST_DATA_SIZE;
}

static bool map(pid_t tid, uint64_t next, struct arch_regs *saved)
{
    if (ptrace(PTRACE_GETREGS, tid, 0, &saved->user) < 0)
        return false;
    struct user_regs_struct regs = saved->user;
    regs.orig_rax = SYS_mmap;
    regs.rdi = choose_address(next);
    regs.rsi = FAST_CODE_SIZE + FAST_DATA_SIZE;
    regs.rdx = PROT_READ | PROT_EXEC;
    regs.r10 = MAP_PRIVATE | MAP_ANONYMOUS;
    regs.r8 = UINT64_MAX;
    regs.r9 = 0;
    return ptrace(PTRACE_SETREGS, tid, 0, &regs) == 0;
}

static bool install(pid_t tid, const struct arch_regs *saved, struct fast_region *region,
                    uint64_t pass)
{
    struct arch_regs regs = *saved;
    arch_rewind_call(&regs);
    const struct user_regs_struct *r = &regs.user;
    struct stub_registers first = {r->rax, r->rdx, r->rsi, r->rdi, r->r9, r->rip};
    uint8_t code[TRAMPOLINES];
    g_assert(OFFSET(stub_end) <= sizeof code);
    memcpy(code, stub_entry, OFFSET(stub_end));
    memcpy(code + OFFSET(stub_pass), &pass, sizeof pass);
    memcpy(code + OFFSET(stub_first_call), &first, sizeof first);
    regs.user.rip = region->address + OFFSET(stub_start);
    return write_diversion(tid, first.site, region,
                           &(struct tracee_patch){region->address, code, OFFSET(stub_end)}) &&
           arch_set_regs(tid, &regs);
}

static bool redo(pid_t tid, const struct fast_region *region)
{
    struct arch_regs regs;
    if (ptrace(PTRACE_GETREGS, tid, 0, &regs.user) < 0)
        return false;
    arch_rewind_call(&regs);
    regs.user.r11 = regs.user.rip;
    regs.user.rip = region->address;
    return arch_set_regs(tid, &regs);
}

static void restore(struct user_regs_struct *regs, const struct stub_registers *saved)
{
    regs->rax = saved->rax;
    regs->rdx = saved->rdx;
    regs->rsi = saved->rsi;
    regs->rdi = saved->rdi;
    regs->r9 = saved->r9;
    regs->rip = saved->site;
}

static bool leave_trampoline(pid_t tid, const struct fast_region *region,
                             struct user_regs_struct *regs)
{
    struct trampoline trampoline;
    uint64_t within = (regs->rip - region->address - TRAMPOLINES) % sizeof trampoline;
    if (!tracee_read(tid, regs->rip - within, &trampoline, sizeof trampoline))
        return false;
    /* At its very start this is the jump, which leads back here once the signal is dealt with. */
    regs->rip = trampoline.site + MIN(within, trampoline.lead);
    return true;
}

/* From stub_saved to stub_unlocking. */
static bool leave_call(pid_t tid, const struct fast_region *region, struct user_regs_struct *regs,
                       struct fast_unlogged *unlogged)
{
    uint64_t at = regs->rip - region->address;
    struct stub_registers saved;
    if (!tracee_read(tid, region->address + FAST_CODE_SIZE + FAST_SAVED, &saved, sizeof saved))
        return false;
    /* An interrupted call keeps its result and number, so the kernel restarts it at the site. */
    uint64_t result = at < OFFSET(stub_logging) ? regs->rax : saved.result;
    if (at != OFFSET(stub_returned))
        regs->orig_rax = UINT64_MAX;
    restore(regs, &saved);
    if (at < OFFSET(stub_returned))
        return true;
    regs->rax = result;
    regs->rip += SYSCALL_SIZE;
    bool plain = saved.rax == SYS_open;
    *unlogged = (struct fast_unlogged){
        .present = at < OFFSET(stub_logged),
        .committed = at >= OFFSET(stub_committed),
        .path_address = plain ? saved.rdi : saved.rsi,
        .entry = {saved.ticks, 0, (int32_t)result, (int32_t)(plain ? saved.rsi : saved.rdx)},
    };
    return true;
}

static bool step_out(pid_t tid, const struct fast_region *region, struct fast_unlogged *unlogged)
{
    struct user_regs_struct regs;
    if (ptrace(PTRACE_GETREGS, tid, 0, &regs) < 0 || regs.rip - region->address >= FAST_CODE_SIZE)
        return false;
    uint64_t at = regs.rip - region->address;
    bool locked = at >= OFFSET(stub_locking) && at < OFFSET(stub_leaving) &&
                  (at >= OFFSET(stub_saved) || (uint32_t)regs.rcx == 0);
    if (at >= TRAMPOLINES) {
        if (!leave_trampoline(tid, region, &regs))
            return false;
    } else if (at >= OFFSET(stub_start)) {
        struct stub_registers first;
        if (!tracee_read(tid, region->address + OFFSET(stub_first_call), &first, sizeof first))
            return false;
        restore(&regs, &first);
        regs.orig_rax = UINT64_MAX;
    } else if (at >= OFFSET(stub_saved) && at < OFFSET(stub_unlocking)) {
        if (!leave_call(tid, region, &regs, unlogged))
            return false;
    } else {
        regs.rip = regs.r11;
    }
    if (locked)
        tracee_write(tid, region->address + FAST_CODE_SIZE + FAST_LOCK, &(uint32_t){0}, 4);
    return ptrace(PTRACE_SETREGS, tid, 0, &regs) == 0;
}

static bool abandon(pid_t tid, const struct fast_region *region)
{
    struct arch_regs regs;
    if (ptrace(PTRACE_GETREGS, tid, 0, &regs.user) < 0)
        return false;
    uint64_t offset = regs.user.rip - region->address - TRAMPOLINES;
    uint64_t slot = offset / sizeof(struct trampoline);
    if (offset % sizeof(struct trampoline) || slot >= region->site_count)
        return false;
    struct tracee_patch patches[FAST_MAX_SITES];
    for (unsigned i = 0; i < region->site_count; i++)
        patches[i] =
            (struct tracee_patch){region->sites[i].address, region->sites[i].code, JUMP_SIZE};
    regs.user.rip = region->sites[slot].address;
    return tracee_force(tid, patches, region->site_count) && arch_set_regs(tid, &regs);
}

const struct fast_open *const arch_fast_open = &(const struct fast_open){
    ticks, distrust_ticks, takes, examine, map, install, divert, redo, step_out, abandon,
};
