#include "recorder/arch/aarch64_sites.h"
#include "recorder/arch/stub_image.h"
#include "recorder/stub/aarch64_machine.h"

#include <glib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* Parts of the processor's state. */
#define FLAGS UINT64_C(0xf0000000)
/* While this is set, the next instruction must be a landing pad. */
#define JUMP_KIND UINT64_C(0xc00)

/* The registers in stub_frame.kept, after which come the flags. */
static const uint8_t kept_registers[FRAME_KEPT_COUNT - 1] = {
    6, 7, 9, 10, 11, 12, 13, 14, 15, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30};

/* The older way to take a frame needs a third register. */
static const char *obstacle(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ATOMICS ? NULL : "it needs the atomics of Armv8.1";
}

static size_t divert(const uint8_t *call, uint64_t address, struct detour detour,
                     uint64_t trampoline, uint64_t stub, struct code_patch *patches)
{
    return site_divert(call, address, detour, trampoline, stub + LABELS->entry, patches);
}

static void boot(struct arch_regs *regs, const struct stub_boot *boot)
{
    unsigned long long *x = regs->user.regs;
    regs->user.pc = boot->code;
    x[1] = STUB_CODE_SIZE + STUB_DATA_SIZE;
    x[2] = PROT_READ | PROT_WRITE;
    x[3] = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    x[4] = UINT64_MAX;
    x[8] = __NR_mmap;
    x[19] = boot->image;
    x[20] = boot->image_size;
    x[21] = boot->address;
    x[22] = boot->address + LABELS->start;
}

static enum stub_position step_out(struct stopped_thread thread, struct arch_regs *regs,
                                   uint64_t stub, uint64_t *frame_address)
{
    struct user_regs_struct *r = &regs->user;
    uint64_t at = r->pc - stub, way = r->regs[17];
    enum stub_position position = stub_image_position(at, !(uint32_t)r->regs[17]);
    *frame_address = position == STUB_IN_CALL ? stub_image_frame(stub, r->sp) : r->regs[16];
    if (position == STUB_OUTSIDE || position == STUB_IN_CALL)
        return position;
    if (at != LABELS->entry && !tracee_read_hidden(thread, r->sp + PUSHED_WAY, &way, sizeof way))
        return STUB_OUTSIDE;
    r->pc = way;
    return position;
}

static bool leave_call(pid_t tid, struct arch_regs *regs, uint64_t stub, struct stub_frame *frame,
                       bool at_entry)
{
    struct user_regs_struct *r = &regs->user;
    bool is_past = r->pc - stub == LABELS->returned;
    bool is_rewound = r->pc - stub == LABELS->returned - arch_call_instruction_size;
    if (at_entry && !is_past)
        arch_skip_call(tid, 0);
    if (is_past && !at_entry)
        frame->result = (int64_t)r->regs[0];
    memcpy(r->regs, frame->args, sizeof frame->args);
    r->regs[8] = frame->number;
    for (size_t i = 0; i < G_N_ELEMENTS(kept_registers); i++)
        r->regs[kept_registers[i]] = frame->kept[i];
    r->pstate = (r->pstate & ~FLAGS) | (frame->kept[FRAME_KEPT_COUNT - 1] & FLAGS);
    bool made = frame->result != STUB_NOT_MADE;
    if (made)
        r->regs[0] = (uint64_t)frame->result;
    r->sp = frame->stack;
    r->pc = frame->site + (made || is_past ? WAY_SIZE : 0);
    return is_rewound;
}

static bool leave_trampoline(struct stopped_thread thread, struct arch_regs *regs, uint64_t offset,
                             uint64_t call)
{
    struct user_regs_struct *r = &regs->user;
    bool has_popped = offset > TRAMPOLINE_WAYS && (offset - TRAMPOLINE_WAYS) % WAY_SIZE;
    if (offset > TRAMPOLINE_PUSH && !has_popped) {
        unsigned long long pushed[2];
        if (!tracee_read_hidden(thread, r->sp, pushed, sizeof pushed))
            return false;
        memcpy(&r->regs[16], pushed, sizeof pushed);
        r->sp += PUSHED_SIZE;
    }
    r->pc = call + (offset >= TRAMPOLINE_WAYS + WAY_SIZE ? arch_call_instruction_size : 0);
    r->pstate &= ~JUMP_KIND;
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
