/* A table of text, built once and shown in any format. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* How a piece of text stands out. Each format has its own way to show it. */
enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_MUTED,
    STYLE_ACCENT,
    STYLE_GOOD,
    STYLE_WARN,
    STYLE_BAD,
};

enum {
    TABLE_MAX_COLUMNS = 8,
};

struct table_column {
    const char *title;
    bool numeric;   /* aligned to the right */
    int expendable; /* a narrow terminal drops the highest first, from the right; never 0 */
};

struct table_row {
    const char *cells[TABLE_MAX_COLUMNS]; /* any bytes; those past the last column are ignored */
    double size;      /* HTML draws a bar behind the row, in proportion to the largest */
    enum style style; /* of its last cell */
};

typedef struct table {
    const char *title, *caption; /* of the section that the table fills; or NULL */
    struct table_column columns[TABLE_MAX_COLUMNS];
    guint column_count;
    GArray *rows; /* struct table_row */
    bool is_wide; /* no other table should stand beside it, and its last column may wrap */
} table;

/** Returns an empty table. @columns ends with a NULL title. Copies all but the columns' titles. */
struct table *table_new(const char *title, const char *caption, const struct table_column *columns);
void table_free(struct table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table, table_free)

/** Appends a copy of @row. */
void table_add(struct table *table, struct table_row row);
const struct table_row *table_row(const struct table *table, guint index);
