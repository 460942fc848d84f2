/* Works out how to divert a system call site, by what its instructions are. See fast_path.h. */
#pragma once

#include "recorder/arch/fast_path.h"

/* Offsets in a trampoline. */
enum {
    TRAMPOLINE_PUSH = 4,
    TRAMPOLINE_WAYS = 20, /* back to the call and past it; each is a pop and a branch */
};

struct detour site_plan(const uint8_t *call, uint64_t address);
size_t site_divert(const uint8_t *call, uint64_t address, struct detour detour, uint64_t trampoline,
                   uint64_t stub, struct code_patch *patches);
