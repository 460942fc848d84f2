/* tests/unit/recorder/test_pace.c has the same steps in C. */
#include "recorder/arch/pace_work.h"

        .text
        .globl arch_pace_work
        .hidden arch_pace_work
        .type arch_pace_work, @function
        .balign 4096
arch_pace_work:
        mov %rsi, %rax
        mov %rdx, %rcx
        movabs $6364136223846793005, %r8
        xor %r10d, %r10d
        xor %r11d, %r11d
1:      .rept PACE_ROUND_STEPS
        imul %r8, %rax
        inc %rax
        mov %rax, %rdx
        shr $32, %rdx
        and $(PACE_TABLE_WORDS - 1), %edx
        mov (%rdi,%rdx,8), %r9
        add %r9, %r10
        xor %r10, %r11
        .rept 3
        lea 5(%r9,%r9,2), %r9
        add %rdx, %r10
        xor %rax, %r11
        .endr
        mov %r11, (%rdi,%rdx,8)
        mov %rax, %rdx
        shr $61, %rdx
        jnz 2f
        rol $7, %r11
        add %r9, %r11
2:
        .endr
        dec %rcx
        jnz 1b
        ret
        .size arch_pace_work, . - arch_pace_work

        .section .note.GNU-stack, "", @progbits
