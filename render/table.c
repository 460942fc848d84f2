#include "render/table.h"

struct table *table_new(const struct table_column *columns)
{
    struct table *table = g_new0(struct table, 1);
    while (columns[table->column_count].title)
        table->column_count++;
    table->columns = g_memdup2(columns, table->column_count * sizeof *columns);
    table->cells = g_ptr_array_new_with_free_func(g_free);
    return table;
}

void table_free(struct table *table)
{
    g_ptr_array_unref(table->cells);
    g_free(table->columns);
    g_free(table);
}

void table_add(struct table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_ptr_array_add(table->cells, g_strdup_vprintf(format, args));
    va_end(args);
}

guint table_row_count(const struct table *table)
{
    return table->cells->len / table->column_count;
}

const char *table_cell(const struct table *table, guint row, guint column)
{
    return g_ptr_array_index(table->cells, row * table->column_count + column);
}
