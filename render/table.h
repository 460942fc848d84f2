/* A table of text, built once and shown at a terminal, as Markdown or as HTML. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct table_column {
    const char *title;
    bool numeric; /* aligned to the right, and never cut */
};

typedef struct table {
    struct table_column *columns;
    guint column_count;
    GPtrArray *cells; /* char *, any bytes, row by row */
} table;

/** Returns an empty table. @columns ends with a NULL title; it is copied, its titles are not. */
struct table *table_new(const struct table_column *columns);
void table_free(struct table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table, table_free)

/** Appends the next cell; a row ends when it has one for each column. */
void table_add(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

guint table_row_count(const struct table *table);
const char *table_cell(const struct table *table, guint row, guint column);
