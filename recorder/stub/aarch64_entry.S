/*
 * The way into the stub and out again. It changes no register that a system call does not, and none
 * of the flags. That leaves it none to work with, so a trampoline pushes x16 and x17, and pops them
 * on its two ways back. The tracer takes a thread out by the labels below, each of which says what
 * holds from there on.
 */
#include "recorder/stub/layout.h"

#include <asm/unistd.h>

#define ARG(n) FRAME_ARGS + 8 * n
#define KEPT(n) FRAME_KEPT + 8 * n

        /* The registers in the frame at x16, but for x0. */
        .macro MOVE_REGISTERS pair, one
        \one x8, [x16, #FRAME_NUMBER]
        \one x1, [x16, #ARG(1)]
        \pair x2, x3, [x16, #ARG(2)]
        \pair x4, x5, [x16, #ARG(4)]
        \pair x6, x7, [x16, #KEPT(0)]
        \pair x9, x10, [x16, #KEPT(2)]
        \pair x11, x12, [x16, #KEPT(4)]
        \pair x13, x14, [x16, #KEPT(6)]
        \pair x15, x18, [x16, #KEPT(8)]
        \pair x19, x20, [x16, #KEPT(10)]
        \pair x21, x22, [x16, #KEPT(12)]
        \pair x23, x24, [x16, #KEPT(14)]
        \pair x25, x26, [x16, #KEPT(16)]
        \pair x27, x28, [x16, #KEPT(18)]
        \pair x29, x30, [x16, #KEPT(20)]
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

        .balign 4
.Lentry: /* x17 is the way back to the site's own call; from the next instruction, the stack has it */
        str x17, [sp, #PUSHED_WAY]
        adr x16, stub_data
        ldrb w17, [x16, #DATA_STATE]
        cbnz w17, .Lreleased
1:      add x16, x16, #STUB_FRAME_SIZE
        ldr x17, stub_settings + SETTINGS_END
        sub x17, x17, x16
        cbz x17, .Lreleased
        mov w17, #1
        swpa w17, w17, [x16]
.Ltrying: /* the frame at x16 is ours if w17 is 0 */
        cbnz w17, 1b
.Ltaken: /* it is ours */
        mov x17, #STUB_NOT_MADE
        str x17, [x16, #FRAME_RESULT]
        str x0, [x16, #ARG(0)]
        MOVE_REGISTERS stp, str
        mrs x17, nzcv
        str x17, [x16, #KEPT(22)]
        ldr x17, [sp, #PUSHED_WAY]
        str x17, [x16, #FRAME_SITE]
        mov x17, sp
        str x17, [x16, #FRAME_STACK]
        add sp, x16, #STUB_FRAME_SIZE - 16
.Lsaved: /* the registers are in the frame that sp points into; so too in all the C */
        mov x0, x16
        bl stub_handle
        sub x16, sp, #STUB_FRAME_SIZE - 16
        ldp x1, x17, [x16, #FRAME_SITE]
        ldr x0, [x16, #FRAME_RESULT]
        add x2, x1, #WAY_SIZE
        ldr x3, [x16, #ARG(0)]
        cmn x0, #-STUB_NOT_MADE
        csel x0, x3, x0, eq
        csel x1, x1, x2, eq
        str x1, [x17, #PUSHED_WAY]
        ldr x1, [x16, #KEPT(22)]
        msr nzcv, x1
        MOVE_REGISTERS ldp, ldr
        mov sp, x17
.Lleft: /* the registers are the program's, the stack has the way on, and the frame is still ours */
        stlr wzr, [x16]
.Lreleased: /* no frame is ours */
        ldr x16, [sp, #PUSHED_WAY]
        br x16

/* Runs once, before the program. x19 and x20 are where the image lay on the stack, and its size. */
.Lstart:
        mov x21, sp
        adr x0, stub_data + 2 * STUB_FRAME_SIZE
        mov sp, x0
        bl stub_start
        mov sp, x21
1:      str xzr, [x19], #8
        sub x20, x20, #8
        cbnz x20, 1b
        .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 18, 19, 21, 22, 30
        mov x\n, #0
        .endr
        msr nzcv, xzr
        ldr x16, stub_settings + SETTINGS_ENTRY
        ret x16 /* unlike a jump, it needs no landing pad */
.Lend: /* the rest is like .Lsaved */

stub_perform:
        mov x9, x0
        ldr x8, [x9, #FRAME_NUMBER]
        ldp x0, x1, [x9, #ARG(0)]
        ldp x2, x3, [x9, #ARG(2)]
        ldr x4, [x9, #ARG(4)]
        ldr x5, stub_settings + SETTINGS_PASS
        svc #0
.Lreturned: /* the call was made, and only x0 has its result */
        str x0, [x9, #FRAME_RESULT]
        ret

stub_report:
        mov x8, #__NR_openat
        mov x1, #0
        mov x2, #0
        mov x5, #0
        svc #0
        ret

        .section .note.GNU-stack, "", %progbits
