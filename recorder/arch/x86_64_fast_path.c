#include "recorder/arch/stub_image.h"
#include "recorder/arch/x86_64_sites.h"
#include "recorder/stub/x86_64_machine.h"
#include "recorder/sys/procfs.h"

#include <glib.h>
#include <sys/mman.h>

/* The kernel withdraws this source when it finds that the counters of the CPUs disagree. */
static const char *obstacle(void)
{
    char sources[256];
    bool withdrawn =
        proc_read_path("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                       sources, sizeof sources) &&
        !strstr(sources, "tsc");
    return withdrawn ? "the kernel does not trust this machine's time stamp counter" : NULL;
}

static size_t divert(const uint8_t *call, uint64_t address, struct detour detour,
                     uint64_t trampoline, uint64_t stub, struct code_patch *patches)
{
    return site_divert(call, address, detour, trampoline, stub + LABELS->entry, patches);
}

static void boot(struct arch_regs *regs, const struct stub_boot *boot)
{
    struct user_regs_struct *r = &regs->user;
    r->rip = boot->code;
    r->rdi = boot->address;
    r->rsi = STUB_CODE_SIZE + STUB_DATA_SIZE;
    r->rdx = PROT_READ | PROT_WRITE;
    r->r10 = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    r->r8 = UINT64_MAX;
    r->r12 = boot->image;
    r->r13 = boot->image_size;
    r->r14 = boot->address + LABELS->start;
}

static bool leave_call(pid_t tid, struct arch_regs *regs, uint64_t stub, struct stub_frame *frame,
                       bool at_entry)
{
    (void)tid, (void)at_entry;
    struct user_regs_struct *r = &regs->user;
    /* An interrupted call keeps its result and number, so the kernel restarts it at the site. */
    if (r->rip - stub == LABELS->returned)
        frame->result = (int64_t)r->rax;
    else
        r->orig_rax = UINT64_MAX;
    unsigned long long *args[] = {&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9};
    unsigned long long *kept[] = {&r->rbx, &r->rbp, &r->r12, &r->r13, &r->r14, &r->r15};
    for (size_t i = 0; i < G_N_ELEMENTS(args); i++) {
        *args[i] = frame->args[i];
        *kept[i] = frame->kept[i];
    }
    bool made = frame->result != STUB_NOT_MADE;
    r->rsp = frame->stack;
    r->rax = made ? (uint64_t)frame->result : frame->number;
    r->rip = frame->site + (made ? arch_call_instruction_size : 0);
    return false;
}

static enum stub_position step_out(struct stopped_thread thread, struct arch_regs *regs,
                                   uint64_t stub, uint64_t *frame_address)
{
    enum {
        CARRY = 1
    };
    (void)thread;
    struct user_regs_struct *r = &regs->user;
    enum stub_position position = stub_image_position(r->rip - stub, !(r->eflags & CARRY));
    *frame_address = position == STUB_IN_CALL ? stub_image_frame(stub, r->rsp) : r->rcx;
    if (position == STUB_STEPPED || position == STUB_HELD_FRAME)
        r->rip = r->r11;
    return position;
}

static bool leave_trampoline(struct stopped_thread thread, struct arch_regs *regs, uint64_t offset,
                             uint64_t call)
{
    (void)thread, (void)offset;
    regs->user.rip = call;
    return true;
}

const struct fast_path arch_fast_path = {
    .image = stub_image,
    .image_end = stub_image_end,
    .boot_code = stub_boot,
    .boot_code_end = stub_boot_end,
    .ticks = machine_ticks,
    .obstacle = obstacle,
    .plan = site_plan,
    .divert = divert,
    .boot = boot,
    .step_out = step_out,
    .leave_call = leave_call,
    .leave_trampoline = leave_trampoline,
};
