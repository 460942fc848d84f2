/*
 * The stack of a program that exec has loaded, but that has not run yet. Changing its arguments
 * here, rather than before exec, touches no memory of the parent's, needs no undoing if exec fails,
 * and leaves /proc/PID/cmdline as it was.
 */
#pragma once

#include "recorder/arch/arch.h"

#include <glib.h>

/* Strings that each end with a NUL, one after the other. */
struct texts {
    const char *start, *end;
};

#define FOR_TEXTS(text, texts) \
    for (const char *text = (texts).start; text < (texts).end; text += strlen(text) + 1)

/** Returns a copy of @texts, for the caller to free. */
char **texts_to_strv(struct texts texts);

/* From the stack pointer up lie argc, argv, NULL, the environment, NULL, the auxiliary vector, and
 * then the texts, starting with that of argv[0]. */
struct initial_stack {
    pid_t tid;
    struct arch_regs regs;
    GString *bytes; /* the caller's scratch space, which the rest points into */
    const uint64_t *auxiliary;
    struct texts arguments, environment;
};

/** Fills in @stack from its `tid`. Fails if it is unreadable, or not of the native ABI. */
bool initial_stack_read(struct initial_stack *stack);

/** Returns the value of @type, such as AT_BASE, or 0. */
uint64_t initial_stack_auxiliary(const struct initial_stack *stack, uint64_t type);

/**
 * Puts @words before argument @index, and adds @variables, which may be NULL. Both end with NULL.
 * Of @stack, only the registers follow the change. A failure changes nothing.
 */
bool initial_stack_add(struct initial_stack *stack, unsigned index, const char *const *words,
                       const char *const *variables);
