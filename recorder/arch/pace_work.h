/*
 * The work by which the machine's speed is measured. It is written in assembly, so that no compiler
 * or flag can change it. Like a compiler, it is long code with loads, stores and branches that
 * cannot be predicted. Any change to it needs a new PACE_VERSION.
 */
#pragma once

#define PACE_TABLE_WORDS 4096
#define PACE_ROUND_STEPS 512

#ifndef __ASSEMBLER__
#include <stdint.h>

/** Stirs @table for @rounds, at least 1, and returns the seed with which to go on. */
uint64_t arch_pace_work(uint64_t table[PACE_TABLE_WORDS], uint64_t seed, uint64_t rounds);
#endif
