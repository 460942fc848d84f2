/* The two things that the stub's C cannot say by itself. */
#pragma once

#include <stdint.h>

static inline long machine_call(long number, long first, long second, long third, long fourth)
{
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}

/** Returns the clock of the log's entries. */
static inline uint64_t machine_ticks(void)
{
    return __builtin_ia32_rdtsc();
}
