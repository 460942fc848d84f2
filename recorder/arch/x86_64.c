#include "recorder/arch/arch.h"

#include <errno.h>
#include <seccomp.h>
#include <sys/ptrace.h>

enum {
    X32_CALL_BIT = 0x40000000,
    ERESTARTNOHAND = 514, /* the kernel's own: restart, or EINTR if a handler runs */
};

const uint32_t arch_compat_abis[] = {SCMP_ARCH_X86, SCMP_ARCH_X32, 0};
const uint8_t arch_call_instruction[] = {0x0f, 0x05};
const size_t arch_call_instruction_size = sizeof arch_call_instruction;

uint32_t arch_abi(uint32_t audit_arch, uint64_t number)
{
    bool x32 = audit_arch == SCMP_ARCH_X86_64 && number >> 30 == X32_CALL_BIT >> 30;
    return x32 ? SCMP_ARCH_X32 : audit_arch;
}

unsigned arch_word_size(uint32_t abi)
{
    return abi == SCMP_ARCH_X86_64 ? 8 : 4;
}

/* A 64-bit program can make 32-bit calls, so the code segment does not tell the ABI. */
static bool read_abi(pid_t tid, struct arch_regs *regs)
{
    struct __ptrace_syscall_info info;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) <= 0)
        return false;
    regs->abi = arch_abi(info.arch, regs->user.orig_rax);
    return true;
}

bool arch_get_regs(pid_t tid, struct arch_regs *regs)
{
    enum {
        CODE_SEGMENT_32 = 0x23
    };
    if (ptrace(PTRACE_GETREGS, tid, 0, &regs->user) < 0 || !read_abi(tid, regs))
        return false;
    if (regs->user.cs == CODE_SEGMENT_32)
        regs->abi = SCMP_ARCH_X86;
    return true;
}

bool arch_set_regs(pid_t tid, const struct arch_regs *regs)
{
    return ptrace(PTRACE_SETREGS, tid, 0, &regs->user) == 0;
}

static unsigned long long *argument(struct arch_regs *regs, unsigned index)
{
    struct user_regs_struct *r = &regs->user;
    unsigned long long *native[] = {&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9};
    unsigned long long *compat[] = {&r->rbx, &r->rcx, &r->rdx, &r->rsi, &r->rdi, &r->rbp};
    return regs->abi == SCMP_ARCH_X86 ? compat[index] : native[index];
}

static void decode(struct arch_regs *regs, struct arch_call *call)
{
    call->abi = regs->abi;
    call->number = (int)regs->user.orig_rax;
    for (unsigned i = 0; i < 6; i++) {
        uint64_t value = *argument(regs, i);
        call->args[i] = regs->abi == SCMP_ARCH_X86 ? (uint32_t)value : value;
    }
}

bool arch_current_call(pid_t tid, struct arch_call *call)
{
    struct arch_regs regs;
    if (!arch_get_regs(tid, &regs))
        return false;
    decode(&regs, call);
    return true;
}

bool arch_set_argument(pid_t tid, unsigned index, uint64_t value)
{
    struct arch_regs regs;
    if (!arch_get_regs(tid, &regs))
        return false;
    *argument(&regs, index) = value;
    return arch_set_regs(tid, &regs);
}

bool arch_replace_call(pid_t tid, const struct arch_call *call, unsigned count)
{
    struct arch_regs regs;
    if (!arch_get_regs(tid, &regs))
        return false;
    regs.user.orig_rax = call->number;
    for (unsigned i = 0; i < count; i++)
        *argument(&regs, i) = call->args[i];
    return arch_set_regs(tid, &regs);
}

unsigned long long *arch_instruction_pointer(struct arch_regs *regs)
{
    return &regs->user.rip;
}

unsigned long long *arch_stack_pointer(struct arch_regs *regs)
{
    return &regs->user.rsp;
}

bool arch_restore_argument(pid_t tid, unsigned index, uint64_t value)
{
    return arch_set_argument(tid, index, value);
}

static bool set_result(pid_t tid, long result)
{
    return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), result) == 0;
}

bool arch_skip_call(pid_t tid, long result)
{
    return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.orig_rax), -1L) == 0 &&
           set_result(tid, result);
}

void arch_rewind_call(struct arch_regs *regs)
{
    regs->user.rip -= arch_call_instruction_size;
    regs->user.rax = regs->user.orig_rax;
    regs->user.orig_rax = -1;
}

bool arch_begin_call(pid_t tid, const struct arch_regs *regs, uint64_t address,
                     const struct arch_call *call)
{
    struct arch_regs changed = *regs;
    changed.user.rip = address;
    changed.user.rax = call->number;
    changed.user.orig_rax = -1;
    for (unsigned i = 0; i < 6; i++)
        *argument(&changed, i) = call->args[i];
    return arch_set_regs(tid, &changed);
}

bool arch_interrupted_call(pid_t tid, struct arch_call *call)
{
    struct arch_regs regs;
    if (ptrace(PTRACE_GETREGS, tid, 0, &regs.user) < 0 || (int)regs.user.orig_rax < 0 ||
        (int)regs.user.rax != -EINTR || !read_abi(tid, &regs))
        return false;
    decode(&regs, call);
    return true;
}

bool arch_restart_interrupted_call(pid_t tid)
{
    return set_result(tid, -ERESTARTNOHAND);
}

bool arch_finish_interrupted_call(pid_t tid, long result)
{
    return set_result(tid, result);
}

bool arch_last_result(pid_t tid, long *result)
{
    errno = 0;
    *result = ptrace(PTRACE_PEEKUSER, tid, offsetof(struct user, regs.rax), 0);
    return errno == 0;
}
