/*
 * All that the tracer needs to know about the processor: where a system call's number, arguments
 * and result are kept. Every function takes a thread that is in a ptrace stop, and one that returns
 * false has usually met a thread that was killed meanwhile.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

/** The libseccomp names of the other ABIs that this machine can run, ending with 0. */
extern const uint32_t arch_compat_abis[];

/** The machine code of a native system call. */
extern const uint8_t arch_call_instruction[];
extern const size_t arch_call_instruction_size;

struct arch_call {
    uint32_t abi; /* as libseccomp names it */
    long number;
    uint64_t args[6];
};

struct arch_regs {
    struct user_regs_struct user;
    uint32_t abi;
};

/** Returns the ABI of call @number, given the audit architecture that the kernel reported. */
uint32_t arch_abi(uint32_t audit_arch, uint64_t number);

/** Returns the size of a pointer in @abi. */
unsigned arch_word_size(uint32_t abi);

bool arch_get_regs(pid_t tid, struct arch_regs *regs);
bool arch_set_regs(pid_t tid, const struct arch_regs *regs);

/** These return where in @regs, of the native ABI, that register is. */
unsigned long long *arch_instruction_pointer(struct arch_regs *regs);
unsigned long long *arch_stack_pointer(struct arch_regs *regs);

/** Gets the call that a thread is in, at any stop between its entry and its exit. */
bool arch_current_call(pid_t tid, struct arch_call *call);

/** At a call's entry, replaces argument @index. */
bool arch_set_argument(pid_t tid, unsigned index, uint64_t value);

/** At a native call's entry, makes it @call instead. Sets only the first @count arguments. */
bool arch_replace_call(pid_t tid, const struct arch_call *call, unsigned count);

/** After a call, puts argument @index back, if its register is one that the program may reuse. */
bool arch_restore_argument(pid_t tid, unsigned index, uint64_t value);

/** At a call's entry, skips the call and gives the program @result instead. */
bool arch_skip_call(pid_t tid, long result);

/** Changes @regs, taken at a call's entry, so that resuming from them makes the call afresh. */
void arch_rewind_call(struct arch_regs *regs);

/** Makes the thread run @call from the instruction at @address once it is resumed. */
bool arch_begin_call(pid_t tid, const struct arch_regs *regs, uint64_t address,
                     const struct arch_call *call);

/** At a signal's stop, gets the call that is about to fail with EINTR, if there is one. */
bool arch_interrupted_call(pid_t tid, struct arch_call *call);

/** Makes that call start again, unless a signal handler runs first. */
bool arch_restart_interrupted_call(pid_t tid);

/** Makes that call return @result. */
bool arch_finish_interrupted_call(pid_t tid, long result);

/** Gets the register that holds a call's result. */
bool arch_last_result(pid_t tid, long *result);
