/* Values on their way to or from a database, row by row. They never become part of a statement. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The letters of a row's types. */
enum {
    TYPE_NUMBER = 'i',
    TYPE_REAL = 'd',
    TYPE_TEXT = 's',
    TYPE_BYTES = 'b',
};

struct value {
    union {
        int64_t number;
        double real;
        const char *text; /* also bytes; a NUL follows the last */
    };
    size_t size; /* of text or bytes */
};

typedef struct rows {
    const char *types; /* a letter for each column; borrowed */
    guint width;
    GArray *values;
    GStringChunk *texts;
} rows;

struct rows *rows_new(const char *types);
void rows_free(struct rows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rows, rows_free)

/* Each adds the next value, which must have the type of its column. Texts are copied. */
void rows_put_number(struct rows *rows, int64_t number);
void rows_put_real(struct rows *rows, double real);
void rows_put_text(struct rows *rows, const char *text);
void rows_put_bytes(struct rows *rows, const void *bytes, size_t size);

/** Returns the type of the value that comes next. */
static inline char rows_next_type(const struct rows *rows)
{
    return rows->types[rows->values->len % rows->width];
}

/** Returns how many rows are whole. */
static inline guint rows_count(const struct rows *rows)
{
    return rows->values->len / rows->width;
}

static inline const struct value *rows_at(const struct rows *rows, guint index)
{
    return &g_array_index(rows->values, struct value, (size_t)index * rows->width);
}
