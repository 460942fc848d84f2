/*
 * Replaces secrets in texts. What counts as a secret is told in docs/reference/privacy.md.
 *
 * A secret that has been seen once, in the environment or in a text, is also replaced wherever else
 * it turns up, as secret_values.h says. Each that is found in a path or a name gets a placeholder
 * of its own. Text may hold any bytes, and time is linear in its length.
 */
#pragma once

#include "model/text_filter.h"

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>

#define REDACT_PLACEHOLDER "[redacted]"

/* Not thread-safe. Every call takes NULL for a redactor that changes nothing. */
struct redactor;

/**
 * Returns a redactor that knows the secrets in @environment ("NAME=VALUE") and also replaces the
 * matches of @extra_regexes. Either may be NULL. Fails on a malformed expression. Make it before
 * the build starts: it tells files that were there from those made later.
 */
struct redactor *redactor_new(char **environment, char **extra_regexes, GError **error);
void redactor_free(struct redactor *redactor);

/** Returns @redactor as a filter, or NULL for NULL. */
struct text_filter *redactor_filter(struct redactor *redactor);

/** Remembers the secrets of one variable: all its value, or a part such as a URL's password. */
void redactor_learn(struct redactor *redactor, const char *name_equals_value);

enum secret_search {
    SEARCH_VALUES = 1 << 0,      /* those that have been seen so far */
    SEARCH_EXPRESSIONS = 1 << 1, /* the user's */
    SEARCH_FORMS = 1 << 2,       /* the built-in rules, which are the slowest */
};

/** Whether any of @searches finds a secret in @text, which is not stored. It learns nothing. */
bool redactor_finds(struct redactor *redactor, const char *text, unsigned searches);

/** Whether redactor_learn() is likely to find anything in a variable. Does not allocate. */
bool redact_suspects(const char *name_equals_value);

/** Says that relative paths may also start in @folder, which is borrowed, or NULL. */
void redactor_look_in(struct redactor *redactor, const char *folder);

/** Returns a copy of @texts, which may be NULL, with the secrets replaced; or NULL if it has none.
 */
char **redactor_apply(struct redactor *redactor, const char *const *texts, enum text_kind kind);

/** Returns a copy of one text with any secrets replaced. */
char *redactor_copy(struct redactor *redactor, const char *text, enum text_kind kind);

typedef struct redactor redactor;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(redactor, redactor_free)
