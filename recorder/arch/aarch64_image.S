/* The stub's image, which is built apart, and the code that puts it in a program. */
#include "recorder/stub/layout.h"

#include <asm/mman.h>
#include <asm/unistd.h>

#define LABEL(name) .globl name; .hidden name; name:

        .section .rodata
        .balign 8
LABEL(stub_image)
        .incbin STUB_IMAGE
        .balign 8
LABEL(stub_image_end)

/* The tracer has set the arguments of mmap, but exec's own result, 0, takes the place of the first,
 * which is in x21. x19 is the image on the stack, x20 its size, and x22 where it starts once it is
 * copied. The kernel brings the instruction cache up to date as the pages become executable. */
LABEL(stub_boot)
        mov x0, x21
        svc #0
        cmp x0, x21
        b.ne 2f
1:      ldr x1, [x19, x5]
        str x1, [x0, x5]
        add x5, x5, #8
        cmp x5, x20
        b.lo 1b
        mov x1, #STUB_CODE_SIZE
        mov x2, #(PROT_READ | PROT_EXEC)
        mov x8, #__NR_mprotect
        svc #0
        cbnz x0, 2f
        br x22
2:      mov x8, #__NR_openat
        svc #0
LABEL(stub_boot_end)

        .section .note.GNU-stack, "", %progbits
