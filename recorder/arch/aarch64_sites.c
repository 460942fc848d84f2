#include "recorder/arch/aarch64_sites.h"

#include <glib.h>

enum {
    INSTRUCTION = 4,
    STACK_POINTER = 31,
    FRAME_POINTER = 29,
    BRANCH_REACH = 1 << 27,
    TRAMPOLINE_ENTRY = TRAMPOLINE_WAYS + 2 * WAY_SIZE + INSTRUCTION, /* the stub's address */
};

/* In units of their own, which are cut to the width of the field. */
#define FIELD(value, unit, width, shift) \
    ((uint32_t)((value) / (unit) & ((1 << (width)) - 1)) << (shift))

#define NOP 0xd503201f
#define BRANCH(distance) (0x14000000 | FIELD(distance, INSTRUCTION, 26, 0))
#define PUSH (0xa98047f0 | FIELD(-PUSHED_SIZE, 8, 7, 15)) /* stp x16, x17, [sp, #]! */
#define POP (0xa8c047f0 | FIELD(PUSHED_SIZE, 8, 7, 15))   /* ldp x16, x17, [sp], # */
#define POINT_X17(distance) (0x10000011 | FIELD(distance, INSTRUCTION, 19, 5)) /* adr */
#define LOAD_X16(distance) (0x58000010 | FIELD(distance, INSTRUCTION, 19, 5))  /* ldr */
#define JUMP_X16 0xd61f0200

static uint32_t instruction_at(const uint8_t *code)
{
    uint32_t instruction;
    memcpy(&instruction, code, sizeof instruction);
    return instruction;
}

/* Whether it does the same wherever it lies, cannot fault, and goes on to the next instruction. */
static bool is_movable(uint32_t instruction)
{
    unsigned base = instruction >> 5 & 31;
    bool with_constant = (instruction & 0x1c000000) == 0x10000000 &&
                         (instruction & 0x1f000000) != 0x10000000; /* but adr and adrp */
    bool with_registers = (instruction & 0x0e000000) == 0x0a000000 &&
                          (instruction & 0xffe00000) != 0xdac00000;    /* but to check a pointer */
    bool at_fixed_offset = (instruction & 0x3b000000) == 0x39000000 || /* ldr and str */
                           (instruction & 0x3b200c00) == 0x38000000 || /* ldur and stur */
                           (instruction & 0x3b800000) == 0x29000000;   /* ldp and stp */
    return instruction == NOP || with_constant || with_registers ||
           (at_fixed_offset && (base == STACK_POINTER || base == FRAME_POINTER));
}

/* Constants may lie between functions, and so before one that begins with its system call. */
static bool is_constant(const uint8_t *call)
{
    for (int at = -SITE_BEFORE; at < SITE_AFTER; at += INSTRUCTION) {
        uint32_t instruction = instruction_at(call + at);
        bool is_load = (instruction & 0x3b000000) == 0x18000000;
        bool is_address = (instruction & 0x9f000000) == 0x10000000;
        int target = at + ((int32_t)(instruction << 8) >> 13) * INSTRUCTION;
        if ((is_load || is_address) && target < 0 && target >= -4 * INSTRUCTION)
            return true;
    }
    return false;
}

struct detour site_plan(const uint8_t *call, uint64_t address)
{
    (void)address;
    bool can_divert = memcmp(call, arch_call_instruction, arch_call_instruction_size) == 0 &&
                      is_movable(instruction_at(call - INSTRUCTION)) && !is_constant(call);
    return can_divert ? (struct detour){INSTRUCTION, INSTRUCTION} : (struct detour){0};
}

/* The ways back are direct branches, since guarded code allows a jump only to a landing pad. */
size_t site_divert(const uint8_t *call, uint64_t address, struct detour detour, uint64_t trampoline,
                   uint64_t stub, struct code_patch *patches)
{
    uint64_t site = address - detour.lead;
    int64_t there = (int64_t)(trampoline - site);
    if (ABS(there) >= BRANCH_REACH - TRAMPOLINE_SIZE)
        return 0;
    int64_t back = (int64_t)(address - (trampoline + TRAMPOLINE_WAYS + INSTRUCTION));
    const uint32_t code[] = {
        instruction_at(call - detour.lead),
        PUSH,
        POINT_X17(TRAMPOLINE_WAYS - 2 * INSTRUCTION),
        LOAD_X16(TRAMPOLINE_ENTRY - 3 * INSTRUCTION),
        JUMP_X16,
        POP,
        BRANCH(back),
        POP,
        BRANCH(back - WAY_SIZE + INSTRUCTION),
        NOP,
        (uint32_t)stub,
        (uint32_t)(stub >> 32),
    };
    _Static_assert(sizeof code == TRAMPOLINE_SIZE, "it fills its slot");
    patches[0] = (struct code_patch){trampoline, sizeof code};
    memcpy(patches[0].bytes, code, sizeof code);
    patches[1] = (struct code_patch){site, INSTRUCTION};
    memcpy(patches[1].bytes, &(uint32_t){BRANCH(there)}, INSTRUCTION);
    return 2;
}
