#include "recorder/arch/x86_64_sites.h"

#include "recorder/arch/x86_64_decode.h"

#include <glib.h>

enum {
    JUMP = 0xe9,
    JUMP_SIZE = 5,
    SHORT_JUMP = 0xeb,
    SHORT_JUMP_SIZE = 2,
    NOP = 0x90,
    BREAKPOINT = 0xcc,
    FUNCTION_ALIGNMENT = 16,
    SMALLEST_PAGE = 4096,
};

/* Whether its operand is a register or lies on the stack, so that reaching it cannot fault. */
static bool stays_near(const struct instruction *instruction)
{
    unsigned mode = instruction->modrm >> 6, base = instruction->modrm & 7;
    bool is_low = !(instruction->rex & 3); /* neither the base nor the index is %r8 or above */
    return mode == 3 || (is_low && base == 4 && instruction->sib == 0x24) ||
           (is_low && base == 5 && mode != 0);
}

/* Whether it does the same wherever it lies, and always goes on to the next instruction. */
static bool is_movable(const struct instruction *instruction)
{
    uint8_t opcode = instruction->opcode;
    if (instruction->prefixes || instruction->map > 1)
        return false;
    if (instruction->map == 1) /* cmov, movzx and movsx */
        return ((opcode & 0xf0) == 0x40 || (opcode & 0xf6) == 0xb6) && stays_near(instruction);
    if (opcode == 0x8d) /* lea, unless it is relative to the instruction pointer */
        return (instruction->modrm & 0xc7) != 5;
    bool is_arithmetic = opcode < 0x40 && (opcode & 7) < 6;
    if ((opcode & 0xf0) == 0xb0 || opcode == NOP || opcode == 0x98 ||
        (is_arithmetic && (opcode & 7) >= 4))
        return true; /* these have no operand in memory */
    bool is_move = opcode == 0x63 || (opcode >= 0x88 && opcode <= 0x8b) ||
                   (opcode == 0xc7 && !(instruction->modrm & 0x38));
    return (is_move || is_arithmetic || opcode == 0x81 || opcode == 0x83) &&
           stays_near(instruction);
}

static bool never_goes_on(const struct instruction *instruction)
{
    uint8_t opcode = instruction->opcode;
    return instruction->map == 0 && (opcode == 0xc3 || opcode == JUMP || opcode == SHORT_JUMP);
}

static bool is_filler(const struct instruction *instruction)
{
    if (instruction->map == 1)
        return instruction->opcode == 0x1f;
    return instruction->map == 0 && !instruction->rex &&
           (instruction->opcode == NOP || instruction->opcode == BREAKPOINT);
}

/* The stub does not keep the flags, as a system call does. Only assembly can rely on that. */
static bool reads_flags_after(const uint8_t *call)
{
    for (size_t at = arch_call_instruction_size; at + MAX_INSTRUCTION <= SITE_AFTER;) {
        struct instruction instruction = instruction_decode(call + at);
        uint8_t opcode = instruction.opcode, row = opcode & 0xf0;
        unsigned operation = (row == 0x80 ? instruction.modrm : opcode) >> 3 & 7;
        if (instruction.map) /* cmov, a branch or set */
            return instruction.map == 1 && (row == 0x40 || row == 0x80 || row == 0x90);
        if (opcode < 0x40 || (row == 0x80 && opcode <= 0x83)) /* adc or sbb */
            return operation == 2 || operation == 3;
        bool is_move = row == 0x50 || row == 0xb0 || (opcode >= 0x86 && opcode <= NOP);
        if (!is_move || !instruction.size) /* a branch, pushf or lahf */
            return row == 0x70 || opcode == 0x9c || opcode == 0x9f;
        at += instruction.size;
    }
    return true;
}

/* Finds room for a jump among the filler that aligns what follows a return. It must be on the page
 * of the jump to it, so that the two come and go together. */
static struct detour add_padding(const uint8_t *call, uint64_t address, struct detour detour)
{
    size_t furthest = MIN(INT8_MAX - detour.lead, SITE_AFTER - 2 * MAX_INSTRUCTION);
    size_t run = 0;
    for (size_t at = 0; at + MAX_INSTRUCTION <= SITE_AFTER && run <= furthest;) {
        struct instruction instruction = instruction_decode(call + at);
        if (!instruction.size)
            break;
        at += instruction.size;
        if (!run || !is_filler(&instruction))
            run = never_goes_on(&instruction) ? at : 0;
        if (!run || (address + at) % FUNCTION_ALIGNMENT)
            continue;
        detour.bypass = call[run] == BREAKPOINT ? 0 : at - run;
        detour.padding = run + (detour.bypass ? SHORT_JUMP_SIZE : 0);
        if (detour.padding + (size_t)JUMP_SIZE <= at &&
            (address - detour.lead) / SMALLEST_PAGE == (address + at - 1) / SMALLEST_PAGE)
            return detour;
        run = 0;
    }
    return (struct detour){0};
}

struct detour site_plan(const uint8_t *call, uint64_t address)
{
    struct detour nearest = {0};
    if (memcmp(call, arch_call_instruction, arch_call_instruction_size) != 0 ||
        reads_flags_after(call))
        return nearest;
    for (size_t lead = 0, size; (size = instruction_before(call - lead, SITE_BEFORE - lead));) {
        lead += size;
        struct instruction instruction = instruction_decode(call - lead);
        if (lead > MAX_LEAD || !is_movable(&instruction))
            break;
        if (size >= JUMP_SIZE)
            return (struct detour){lead, size};
        if (size >= SHORT_JUMP_SIZE && !nearest.lead)
            nearest = (struct detour){lead, size};
    }
    return nearest.lead ? add_padding(call, address, nearest) : nearest;
}

static void put(struct code_patch *patch, const void *bytes, size_t size)
{
    memcpy(patch->bytes + patch->size, bytes, size);
    patch->size += size;
}

/* The rest of a replaced instruction becomes filler, so that the code around it still decodes. */
static void fill(struct code_patch *patch, size_t size)
{
    while (patch->size < size)
        put(patch, &(uint8_t){NOP}, 1);
}

size_t site_divert(const uint8_t *call, uint64_t address, struct detour detour, uint64_t trampoline,
                   uint64_t stub, struct code_patch *patches)
{
    uint64_t site = address - detour.lead;
    uint64_t jump = detour.padding ? address + detour.padding : site;
    int64_t distance = (int64_t)(trampoline - (jump + JUMP_SIZE));
    if (distance != (int32_t)distance)
        return 0;

    struct code_patch *patch = patches;
    *patch = (struct code_patch){trampoline};
    put(patch, call - detour.lead, detour.lead);
    put(patch, "\x49\xbb", 2); /* movabs $address, %r11 */
    put(patch, &address, sizeof address);
    put(patch, "\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
    put(patch, &stub, sizeof stub);

    *++patch = (struct code_patch){jump};
    if (detour.bypass)
        *patch = (struct code_patch){
            jump - SHORT_JUMP_SIZE, SHORT_JUMP_SIZE, {SHORT_JUMP, detour.bypass - SHORT_JUMP_SIZE}};
    put(patch, &(uint8_t){JUMP}, 1);
    put(patch, &(int32_t){(int32_t)distance}, sizeof(int32_t));
    if (detour.padding)
        *++patch =
            (struct code_patch){site, SHORT_JUMP_SIZE, {SHORT_JUMP, jump - site - SHORT_JUMP_SIZE}};
    fill(patch, detour.size);
    return (size_t)(patch + 1 - patches);
}
