#include "recorder/arch/fast_path.h"
#include "recorder/arch/x86_64_sites.h"
#include "recorder/stub/x86_64_machine.h"
#include "recorder/sys/procfs.h"

#include <glib.h>
#include <sys/mman.h>

extern const uint8_t stub_image[], stub_image_end[], stub_boot[], stub_boot_end[];

/* Offsets in the image. x86_64_entry.S says what holds at each. */
struct stub_labels {
    uint16_t start, entry, trying, taken, saved, returned, left, released, end;
};

#define LABELS ((const struct stub_labels *)(stub_image + sizeof(struct stub_settings)))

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

static size_t divert(const uint8_t *call, uint64_t address, struct detour detour,
                     uint64_t trampoline, uint64_t stub, struct code_patch *patches)
{
    return site_divert(call, address, detour, trampoline, stub + LABELS->entry, patches);
}

static void boot(struct arch_regs *regs, const struct stub_boot *boot, struct code_patch *code)
{
    code->size = (uintptr_t)stub_boot_end - (uintptr_t)stub_boot;
    g_assert(code->size <= sizeof code->bytes);
    memcpy(code->bytes, stub_boot, code->size);
    struct user_regs_struct *r = &regs->user;
    r->rip = code->address;
    r->rdi = boot->address;
    r->rsi = STUB_CODE_SIZE + STUB_DATA_SIZE;
    r->rdx = PROT_READ | PROT_WRITE;
    r->r10 = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    r->r8 = UINT64_MAX;
    r->r12 = boot->image;
    r->r13 = boot->image_size;
    r->r14 = boot->address + LABELS->start;
}

static void redo(struct arch_regs *regs, uint64_t stub)
{
    arch_rewind_call(regs);
    regs->user.r11 = regs->user.rip;
    regs->user.rip = stub + LABELS->entry;
}

static void leave_call(struct arch_regs *regs, uint64_t stub, struct stub_frame *frame)
{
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
}

static enum stub_position step_out(struct arch_regs *regs, uint64_t stub, uint64_t *frame_address)
{
    enum {
        CARRY = 1
    };
    struct user_regs_struct *r = &regs->user;
    uint64_t at = r->rip - stub;
    if (at >= (uintptr_t)stub_image_end - (uintptr_t)stub_image ||
        (at >= LABELS->start && at < LABELS->end))
        return STUB_OUTSIDE;
    if (at < LABELS->saved || (at >= LABELS->left && at < LABELS->start)) {
        bool holds = at == LABELS->trying ? !(r->eflags & CARRY)
                                          : at >= LABELS->taken && at < LABELS->released;
        *frame_address = r->rcx;
        r->rip = r->r11;
        return holds ? STUB_HELD_FRAME : STUB_STEPPED;
    }
    *frame_address = r->rsp - (r->rsp - stub) % STUB_FRAME_SIZE;
    return STUB_IN_CALL;
}

const struct fast_path *const arch_fast_path = &(const struct fast_path){
    stub_image, stub_image_end, machine_ticks, distrust_ticks, site_plan,
    divert,     boot,           redo,          step_out,       leave_call,
};
