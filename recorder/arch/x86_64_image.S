/* The stub's image, which is built apart, and the code that puts it in a program. */
#include "recorder/stub/layout.h"

#include <asm/mman.h>
#include <asm/unistd.h>

#define LABEL(name) .globl name; .hidden name; name:

        .section .rodata
        .balign 8
LABEL(stub_image)
        .incbin STUB_IMAGE
LABEL(stub_image_end)

/* The tracer has set the arguments of mmap, but exec's own result, 0, takes the place of its number.
 * %r12 is the image on the stack, %r13 its size, and %r14 where it starts once it is copied. */
LABEL(stub_boot)
        mov $__NR_mmap, %al
        syscall
        cmp %rax, %rdi
        jne 1f
        mov %r12, %rsi
        mov %r13d, %ecx
        rep movsb
        xchg %rax, %rdi
        mov $STUB_CODE_SIZE, %esi
        mov $(PROT_READ | PROT_EXEC), %dl
        mov $__NR_mprotect, %eax
        syscall
        test %eax, %eax
        jnz 1f
        jmp *%r14
1:      mov $__NR_openat, %eax
        syscall
LABEL(stub_boot_end)

        .section .note.GNU-stack, "", @progbits
