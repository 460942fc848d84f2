/* Finds the secrets that a command gives away by its own form: by a name, an option or a shape. */
#pragma once

#include <glib.h>

/* Bytes [start, end) of the text with the index @text. Never empty. */
struct secret_span {
    size_t text, start, end;
};

struct secret_finds {
    GArray *spans; /* struct secret_span: in no order, and they may overlap */
    GHashTable
        *files; /* the set of values that have been seen to be files, and so are no secrets */
};

/** Adds a span for each secret in the arguments @argv, which may hold shell scripts. */
void secret_scan(const char *const *argv, struct secret_finds *finds);
