/* Finds the secrets that a command gives away by its own form: by a name, an option or a shape. */
#pragma once

#include <glib.h>

/* Bytes [start, end) of the text with the index @text. Never empty. */
struct secret_span {
    size_t text, start, end;
};

/**
 * Appends a struct secret_span to @spans for each secret in the arguments @argv, which may hold
 * shell scripts. Spans come in no order and may overlap.
 */
void secret_scan(const char *const *argv, GArray *spans);
