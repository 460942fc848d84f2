/* Finds where x86-64 instructions begin and end. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    MAX_INSTRUCTION = 15
};

struct instruction {
    uint8_t size; /* 0 if the bytes are no instruction */
    uint8_t map;  /* 0 for the one-byte opcodes, 1 for those after 0F, and so on */
    uint8_t opcode;
    uint8_t prefixes; /* how many come before it, REX aside */
    uint8_t rex;
    uint8_t modrm, sib; /* 0 where it has none */
};

/** Decodes the instruction at @code, of which MAX_INSTRUCTION bytes must be readable. */
struct instruction instruction_decode(const uint8_t *code);

/**
 * Returns how far before @known, where an instruction is known to begin, the one before it does.
 * Code cannot be decoded backwards, so this tries every way to read the @reach bytes before @known,
 * and returns 0 unless all that arrive there agree.
 */
size_t instruction_before(const uint8_t *known, size_t reach);
