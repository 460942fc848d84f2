#include "recorder/arch/arch.h"

#include <elf.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
    NUMBER_REGISTER = 8,
    ARM_REGISTER_COUNT = 18, /* a 32-bit thread's, each of 4 bytes */
};

const uint32_t arch_compat_abis[] = {SCMP_ARCH_ARM, 0};
const uint8_t arch_call_instruction[] = {0x01, 0x00, 0x00, 0xd4}; /* svc #0 */
const size_t arch_call_instruction_size = sizeof arch_call_instruction;

uint32_t arch_abi(uint32_t audit_arch, uint64_t number)
{
    (void)number;
    return audit_arch;
}

unsigned arch_word_size(uint32_t abi)
{
    return abi == SCMP_ARCH_AARCH64 ? 8 : 4;
}

bool arch_get_regs(pid_t tid, struct arch_regs *regs)
{
    struct iovec set = {&regs->user, sizeof regs->user};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set) < 0)
        return false;
    regs->abi = set.iov_len == sizeof regs->user ? SCMP_ARCH_AARCH64 : SCMP_ARCH_ARM;
    return true;
}

bool arch_set_regs(pid_t tid, const struct arch_regs *regs)
{
    struct user_regs_struct user = regs->user;
    struct iovec set = {&user, regs->abi == SCMP_ARCH_ARM ? ARM_REGISTER_COUNT * 4 : sizeof user};
    return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &set) == 0;
}

static bool exchange_number(pid_t tid, enum __ptrace_request request, int *number)
{
    struct iovec set = {number, sizeof *number};
    return ptrace(request, tid, NT_ARM_SYSTEM_CALL, &set) == 0;
}

static bool cancel_call(pid_t tid)
{
    return exchange_number(tid, PTRACE_SETREGSET, &(int){-1});
}

bool arch_current_call(pid_t tid, struct arch_call *call)
{
    struct arch_regs regs;
    int number;
    if (!arch_get_regs(tid, &regs) || !exchange_number(tid, PTRACE_GETREGSET, &number))
        return false;
    *call = (struct arch_call){.abi = regs.abi, .number = number};
    size_t size = arch_word_size(regs.abi);
    for (size_t i = 0; i < 6; i++)
        memcpy(&call->args[i], (char *)regs.user.regs + i * size, size);
    return true;
}

bool arch_set_argument(pid_t tid, unsigned index, uint64_t value)
{
    struct arch_regs regs;
    if (!arch_get_regs(tid, &regs))
        return false;
    size_t size = arch_word_size(regs.abi);
    memcpy((char *)regs.user.regs + index * size, &value, size);
    return arch_set_regs(tid, &regs);
}

bool arch_replace_call(pid_t tid, const struct arch_call *call, unsigned count)
{
    struct arch_regs regs;
    if (!arch_get_regs(tid, &regs))
        return false;
    memcpy(regs.user.regs, call->args, count * sizeof *call->args);
    return arch_set_regs(tid, &regs) &&
           exchange_number(tid, PTRACE_SETREGSET, &(int){(int)call->number});
}

unsigned long long *arch_instruction_pointer(struct arch_regs *regs)
{
    return &regs->user.pc;
}

unsigned long long *arch_stack_pointer(struct arch_regs *regs)
{
    return &regs->user.sp;
}

bool arch_restore_argument(pid_t tid, unsigned index, uint64_t value)
{
    return index == 0 || arch_set_argument(tid, index, value); /* the first holds the result */
}

bool arch_skip_call(pid_t tid, long result)
{
    return cancel_call(tid) && arch_set_argument(tid, 0, (uint64_t)result);
}

/* The kernel goes on with the call until it is cancelled, as arch_begin_call() does. */
void arch_rewind_call(struct arch_regs *regs)
{
    regs->user.pc -= arch_call_instruction_size;
}

bool arch_begin_call(pid_t tid, const struct arch_regs *regs, uint64_t address,
                     const struct arch_call *call)
{
    struct arch_regs changed = *regs;
    changed.user.pc = address;
    changed.user.regs[NUMBER_REGISTER] = (uint64_t)call->number;
    memcpy(changed.user.regs, call->args, sizeof call->args);
    return cancel_call(tid) && arch_set_regs(tid, &changed);
}

/* By a signal's stop this kernel has forgotten the call and overwritten its first argument, so an
 * interrupted call cannot be restarted. Its own copy of that argument shows in /proc only once the
 * tracer has set the call's number again, and Linux 7.3 then overwrites the copy too. */
bool arch_interrupted_call(pid_t tid, struct arch_call *call)
{
    (void)tid, (void)call;
    return false;
}

bool arch_restart_interrupted_call(pid_t tid)
{
    (void)tid;
    return false;
}

bool arch_finish_interrupted_call(pid_t tid, long result)
{
    return arch_set_argument(tid, 0, (uint64_t)result);
}

bool arch_last_result(pid_t tid, long *result)
{
    struct arch_regs regs;
    if (!arch_get_regs(tid, &regs))
        return false;
    *result = (int)regs.user.regs[0];
    return true;
}
