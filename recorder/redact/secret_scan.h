/* Finds the secrets that a command gives away by its own form: by a name, an option or a shape. */
#pragma once

#include "recorder/redact/secret_text.h"

/** Adds a span for each secret in the arguments @argv, which may hold shell scripts. */
void secret_scan(const char *const *argv, struct secret_finds *finds);

/* Its passes, each in the file of its name. secret_command.h has one more. */

/**
 * Finds secrets that can be told by their look alone: well-known tokens and private keys. Returns
 * the start of the first in @text and sets @end, or returns NULL.
 */
const char *secret_shape_find(const char *text, const char **end);

/** Finds secrets by the punctuation around them: assignments, URLs, headers, JSON, YAML and XML. */
void secret_syntax_scan(const struct scan *scan);

/** Finds what sed or Perl is told to fill in: s/__API_KEY__/X/, s/^password=.+/password=X/. */
void secret_substitution_scan(const struct scan *scan);

/**
 * Finds the secrets that a script feeds to a command or a file: through a pipe from echo, a
 * here-string, a here-document or the format of printf.
 */
void secret_input_scan(const struct scan *scan);

/**
 * Whether a macro named like a secret is defined as code: -DTOKEN=int, and not
 * -DTOKEN=abc123def456. @value is not a string literal.
 */
bool secret_macro_is_code(const char *name, const char *value);
