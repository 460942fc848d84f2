/*
 * The code that the inline back end copies into a process. It uses no stack, and changes no register
 * that a system call does not. No signal handler ever runs on top of it: the tracer sees each signal
 * first and moves the thread out, by the labels below, each of which says what holds from there on.
 */
#include "recorder/arch/fast_open_layout.h"

#include <asm/errno.h>
#include <asm/mman.h>
#include <asm/unistd.h>

#define AT_FDCWD -100
#define TMPFILE_BIT 0x400000
#define MISSES ((1 << ENOENT) | (1 << ENOTDIR) | (1 << EACCES) | (1 << ELOOP))

#define LABEL(name) .globl name; .hidden name; name:
#define DATA(offset) .Lstub + FAST_CODE_SIZE + offset(%rip)
/* The fields of struct stub_registers. */
#define RAX 0
#define RDX 8
#define RSI 16
#define RDI 24
#define R9 32
#define SITE 40
#define RESULT 48
#define TICKS 56
#define SAVED(field) DATA(FAST_SAVED + field)

/* A call that stops, so that the tracer records the open at once. */
        .macro REPORT
        mov $__NR_openat, %eax
        xor %esi, %esi
        xor %r9d, %r9d
        syscall
        nop /* keeps the stop before the next label */
        .endm

        .section .rodata
.Lstub:
LABEL(stub_entry) /* %r11 is the site's own syscall instruction; nothing else is changed */
        cmp $__NR_open, %rax
        je 1f
        cmp $__NR_openat, %rax
        jne .Lleave
        cmp $AT_FDCWD, %edi
        jne .Lleave
1:      cmpl $0, DATA(FAST_ENABLED)
        je .Lleave
        mov $1, %ecx
        xchg %ecx, DATA(FAST_LOCK)
LABEL(stub_locking) /* the lock is held if %ecx is 0 */
        test %ecx, %ecx
        jnz .Lleave
        cmpl $0, DATA(FAST_ENABLED)
        je 2f
        cmpl $FAST_FULL, DATA(FAST_HEAD)
        jbe 3f
2:      jmp .Lunlock
3:      mov %rax, SAVED(RAX)
        mov %rdx, SAVED(RDX)
        mov %rsi, SAVED(RSI)
        mov %rdi, SAVED(RDI)
        mov %r9, SAVED(R9)
        mov %r11, SAVED(SITE)
LABEL(stub_saved) /* the lock is held and the registers are saved */
        rdtsc
        mov %eax, SAVED(TICKS)
        mov %edx, SAVED(TICKS + 4)
        mov SAVED(RAX), %rax
        mov SAVED(RDX), %rdx
        mov .Lpass(%rip), %r9
        syscall
LABEL(stub_returned) /* the call was made, and %rax is its result */
        mov %rax, SAVED(RESULT)
LABEL(stub_logging) /* the result is saved */
        /* Only a success or a miss is an event, and proves that the path can be read. */
        neg %rax
        jle 4f
        cmp $63, %rax
        ja .Llogged
        movabs $MISSES, %rcx
        bt %rax, %rcx
        jnc .Llogged
4:      cmpl $__NR_open, SAVED(RAX)
        jne 5f
        mov %esi, %edx
        mov %rdi, %rsi
5:      test $TMPFILE_BIT, %edx
        jnz .Lreport
        lea DATA(FAST_ENTRIES), %r9
        mov DATA(FAST_HEAD), %edi
        add %r9, %rdi
        mov %edx, FAST_ENTRY_FLAGS(%rdi)
        mov SAVED(RESULT), %eax
        mov %eax, FAST_ENTRY_RESULT(%rdi)
        mov SAVED(TICKS), %rax
        mov %rax, FAST_ENTRY_ENTERED(%rdi)
        rdtsc
        mov %eax, FAST_ENTRY_RETURNED(%rdi)
        mov %edx, FAST_ENTRY_RETURNED + 4(%rdi)
        xor %ecx, %ecx
        xor %edx, %edx /* the last four bytes */
6:      movzbl (%rsi,%rcx), %eax
        mov %al, FAST_ENTRY_PATH(%rdi,%rcx)
        inc %ecx
        test %eax, %eax
        jz 7f
        shl $8, %edx
        or %eax, %edx
        cmp $0x2f66642f, %edx /* "/fd/" and "v/st" (/dev/stdout) lead through a descriptor, */
        je .Lreport           /* which may be closed by the time the log is read */
        cmp $0x762f7374, %edx
        je .Lreport
        cmp $FAST_MAX_PATH, %ecx
        jb 6b
.Lreport:
        REPORT
        jmp .Llogged
7:      sub %r9, %rdi
        lea FAST_ENTRY_PATH + 7(%rdi,%rcx), %edi
        and $-8, %edi
        xchg %edi, DATA(FAST_HEAD)
LABEL(stub_committed) /* the entry is in the log */
        /* If the log was switched off meanwhile, the tracer may have read it for the last time. */
        cmpl $0, DATA(FAST_ENABLED)
        jne .Llogged
        REPORT
.Llogged:
LABEL(stub_logged) /* nothing is left to record */
        mov SAVED(RESULT), %rax
        mov SAVED(RDX), %rdx
        mov SAVED(RSI), %rsi
        mov SAVED(RDI), %rdi
        mov SAVED(R9), %r9
        mov SAVED(SITE), %r11
        add $2, %r11
.Lunlock:
LABEL(stub_unlocking) /* the lock is held, and %r11 is where to go on */
        movl $0, DATA(FAST_LOCK)
.Lleave:
LABEL(stub_leaving) /* only the jump is left */
        notrack jmp *%r11

LABEL(stub_start) /* runs once; the tracer has put the registers at stub_first_call */
        lea DATA(0), %rdi
        mov $FAST_DATA_SIZE, %esi
        mov $MADV_WIPEONFORK, %edx
        mov $__NR_madvise, %eax
        syscall
        test %rax, %rax
        jnz 8f
        mov $(PROT_READ | PROT_WRITE), %edx
        mov $__NR_mprotect, %eax
        syscall
        test %rax, %rax
        jnz 8f
        movl $1, DATA(FAST_READY)
        movl $1, DATA(FAST_ENABLED)
8:      mov .Lfirst + RAX(%rip), %rax
        mov .Lfirst + RDX(%rip), %rdx
        mov .Lfirst + RSI(%rip), %rsi
        mov .Lfirst + RDI(%rip), %rdi
        mov .Lfirst + R9(%rip), %r9
        mov .Lfirst + SITE(%rip), %r11
        jmp .Lstub

.Lpass:
LABEL(stub_pass)
        .skip 8
.Lfirst:
LABEL(stub_first_call)
        .skip 64
LABEL(stub_end)

        .section .note.GNU-stack, "", @progbits
