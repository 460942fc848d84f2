#include "render/table.h"

struct table *table_new(const char *title, const char *caption, const struct table_column *columns)
{
    struct table *table = g_new0(struct table, 1);
    table->rows = g_array_new(FALSE, FALSE, sizeof(struct table_row));

    table->title = g_intern_string(title);
    table->caption = g_intern_string(caption);
    for (; columns->title; columns++) {
        g_assert(table->column_count < TABLE_MAX_COLUMNS);
        table->columns[table->column_count++] = *columns;
    }
    return table;
}

void table_free(struct table *table)
{
    g_array_unref(table->rows);

    g_free(table);
}

void table_add(struct table *table, struct table_row row)
{
    for (guint column = 0; column < table->column_count; column++)
        row.cells[column] = g_intern_string(row.cells[column]);
    g_array_append_val(table->rows, row);
}

const struct table_row *table_row(const struct table *table, guint index)
{
    return &g_array_index(table->rows, struct table_row, index);
}
