/*
 * Replaces secrets in command lines, paths and labels, before anything is written. What counts as
 * a secret is told in docs/privacy.md.
 *
 * A secret that has been seen once, in the environment or in a command, is also replaced wherever
 * it turns up later, if it has 8 bytes or more and is not an existing path. Text may hold any
 * bytes. Time is linear in its length, and text without secrets costs no allocation.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>

#define REDACT_PLACEHOLDER "[redacted]"

/* Not thread-safe. Every call takes NULL for a redactor that changes nothing. */
struct redactor;

/**
 * Returns a redactor that knows the secrets in @environment ("NAME=VALUE") and also replaces the
 * matches of @extra_regexes. Either may be NULL. Fails on a malformed expression.
 */
struct redactor *redactor_new(char **environment, char **extra_regexes, GError **error);
void redactor_free(struct redactor *redactor);

/** Remembers the secrets of one variable: all its value, or a part such as a URL's password. */
void redactor_learn(struct redactor *redactor, const char *name_equals_value);

/** Whether the @length bytes at @name look like the name of a secret. Does not allocate. */
bool redact_name_is_secret(const char *name, size_t length);

/**
 * Redacts the arguments of a command, and returns whether any changed. One that changes is freed
 * with g_free() and replaced by a new string. The vector may be NULL.
 */
bool redactor_apply_argv(struct redactor *redactor, char **owned_vector);

/** As redactor_apply_argv(), for one path, label or variable. The text may be NULL. */
bool redactor_apply_text(struct redactor *redactor, char **owned_text);

typedef struct redactor redactor;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(redactor, redactor_free)
