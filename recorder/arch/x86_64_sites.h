/*
 * Recognises the code before a system call in the C libraries, and builds the detour from it.
 *
 * One five-byte instruction shortly before the call becomes a jump to a trampoline. That runs a
 * copy of the code from there up to the call, and enters the stub. No instruction boundary moves,
 * so a jump into the middle or a restarted call still finds the original code.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    JUMP_SIZE = 5,
    SYSCALL_SIZE = 2,
    MAX_LEAD = 24, /* bytes from the replaced instruction to the call */
};

struct trampoline {
    uint8_t code[55];
    uint8_t lead;  /* how much of the code is copied from the site */
    uint64_t site; /* the address of the replaced instruction */
};

/**
 * Returns how far before the call at @call the instruction to replace is, or 0 for an unknown site.
 * The MAX_LEAD bytes before @call must be readable.
 */
size_t site_find_lead(const uint8_t *call);

/** Returns the target of the jump that replaced that instruction, or 0. @address is that of @call.
 */
uint64_t site_find_jump(const uint8_t *call, uint64_t address, uint64_t low, uint64_t high);

/** Whether @call is, beyond doubt, another of glibc's opens, though it was never seen to run. */
bool site_is_twin(const uint8_t *call);

/** Fills in a trampoline that will lie at @address, for the @lead bytes of @code that are at @site.
 */
void site_make_trampoline(struct trampoline *trampoline, uint64_t address, const uint8_t *code,
                          size_t lead, uint64_t site, uint64_t stub);

/** Writes the jump from @from to @to into @code. Fails if they are too far apart. */
bool site_make_jump(uint8_t code[JUMP_SIZE], uint64_t from, uint64_t to);
