/*
 * The way into the stub and out again. It touches nothing of the program's stack, and changes no
 * register that a system call does not, but for the flags. The tracer takes a thread out by the
 * labels below, each of which says what holds from there on.
 */
#include "recorder/stub/layout.h"

#include <asm/unistd.h>

#define FRAMES (stub_data + STUB_FRAME_SIZE)
#define ARG(n) FRAME_ARGS + 8 * n
#define KEPT(n) FRAME_KEPT + 8 * n

        .macro LOAD_CALL frame
        mov FRAME_NUMBER(\frame), %rax
        mov ARG(0)(\frame), %rdi
        mov ARG(1)(\frame), %rsi
        mov ARG(2)(\frame), %rdx
        mov ARG(3)(\frame), %r10
        mov ARG(4)(\frame), %r8
        .endm

        .globl stub_settings, stub_perform, stub_report
        .hidden stub_settings, stub_perform, stub_report, stub_data, stub_start, stub_handle

        .section .head, "ax"
stub_settings:
        .skip SETTINGS_SIZE
        /* struct stub_labels */
        .irp label, STUB_LABELS
        .short .L\label - stub_settings
        .endr

.Lentry: /* %r11 is the site's own system call instruction; nothing else has changed */
        cmpb $0, stub_data + DATA_STATE(%rip)
        jne .Lreleased
        lea FRAMES(%rip), %rcx
1:      lock btsl $0, FRAME_BUSY(%rcx)
.Ltrying: /* the frame at %rcx is ours if the carry is clear */
        jc 3f
.Ltaken: /* it is ours */
        movq $STUB_NOT_MADE, FRAME_RESULT(%rcx)
        mov %rax, FRAME_NUMBER(%rcx)
        mov %rdi, ARG(0)(%rcx)
        mov %rsi, ARG(1)(%rcx)
        mov %rdx, ARG(2)(%rcx)
        mov %r10, ARG(3)(%rcx)
        mov %r8, ARG(4)(%rcx)
        mov %r9, ARG(5)(%rcx)
        mov %r11, FRAME_SITE(%rcx)
        mov %rsp, FRAME_STACK(%rcx)
        mov %rbx, KEPT(0)(%rcx)
        mov %rbp, KEPT(1)(%rcx)
        mov %r12, KEPT(2)(%rcx)
        mov %r13, KEPT(3)(%rcx)
        mov %r14, KEPT(4)(%rcx)
        mov %r15, KEPT(5)(%rcx)
        lea STUB_FRAME_SIZE - 16(%rcx), %rsp
.Lsaved: /* the registers are in the frame that %rsp points into; so too in all the C */
        mov %rcx, %rdi
        call stub_handle
        lea 16 - STUB_FRAME_SIZE(%rsp), %rcx
        LOAD_CALL %rcx
        mov ARG(5)(%rcx), %r9
        mov FRAME_SITE(%rcx), %r11
        cmpq $STUB_NOT_MADE, FRAME_RESULT(%rcx)
        je 2f
        mov FRAME_RESULT(%rcx), %rax
        add $2, %r11
2:      mov FRAME_STACK(%rcx), %rsp
.Lleft: /* the registers are the program's, %r11 is where to go on, and the frame is still ours */
        movl $0, FRAME_BUSY(%rcx)
.Lreleased: /* no frame is ours */
        notrack jmp *%r11
3:      add $STUB_FRAME_SIZE, %rcx
        cmp stub_settings + SETTINGS_END(%rip), %rcx
        jb 1b
        notrack jmp *%r11

/* Runs once, before the program. %r12 and %r13 are where the image lay on the stack, and its size. */
.Lstart:
        mov %rsp, %rbx
        lea FRAMES + STUB_FRAME_SIZE(%rip), %rsp
        call stub_start
        mov %rbx, %rsp
        mov %r12, %rdi
        mov %r13, %rcx
        xor %eax, %eax
        rep stosb
        .irp register, ebx, edx, esi, edi, r8d, r9d, r10d, r11d, r12d, r13d, r14d
        mov %eax, %\register
        .endr
        notrack jmp *stub_settings + SETTINGS_ENTRY(%rip)
.Lend: /* the rest is like .Lsaved */

stub_perform:
        push %rbx
        mov %rdi, %rbx
        LOAD_CALL %rbx
        mov stub_settings + SETTINGS_PASS(%rip), %r9
        syscall
.Lreturned: /* the call was made, and only %rax has its result */
        mov %rax, FRAME_RESULT(%rbx)
        pop %rbx
        ret

stub_report:
        mov $__NR_openat, %eax
        xor %esi, %esi
        xor %edx, %edx
        xor %r9d, %r9d
        syscall
        ret

        .section .note.GNU-stack, "", @progbits
