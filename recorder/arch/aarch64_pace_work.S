/* tests/unit/recorder/test_pace.c has the same steps in C. */
#include "recorder/arch/pace_work.h"

        .text
        .globl arch_pace_work
        .hidden arch_pace_work
        .type arch_pace_work, %function
        .balign 4096
arch_pace_work:
        ldr x8, =6364136223846793005
        mov x7, #1
        mov x10, #0
        mov x11, #0
1:      .rept PACE_ROUND_STEPS
        madd x1, x1, x8, x7
        lsr x3, x1, #32
        and x3, x3, #(PACE_TABLE_WORDS - 1)
        ldr x9, [x0, x3, lsl #3]
        add x10, x10, x9
        eor x11, x11, x10
        .rept 3
        add x9, x9, x9, lsl #1
        add x9, x9, #5
        add x10, x10, x3
        eor x11, x11, x1
        .endr
        str x11, [x0, x3, lsl #3]
        lsr x3, x1, #61
        cbnz x3, 2f
        ror x11, x11, #57
        add x11, x11, x9
2:
        .endr
        subs x2, x2, #1
        b.ne 1b
        mov x0, x1
        ret
        .ltorg
        .size arch_pace_work, . - arch_pace_work

        .section .note.GNU-stack, "", %progbits
