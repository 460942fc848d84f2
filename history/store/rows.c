#include "history/store/rows.h"

#include <string.h>

struct rows *rows_new(const char *types)
{
    struct rows rows = {types, (guint)strlen(types),
                        g_array_new(FALSE, FALSE, sizeof(struct value)),
                        g_string_chunk_new(1 << 14)};
    return g_memdup2(&rows, sizeof rows);
}

void rows_free(struct rows *rows)
{
    g_array_unref(rows->values);
    g_string_chunk_free(rows->texts);
    g_free(rows);
}

void rows_put_number(struct rows *rows, int64_t number)
{
    g_assert(rows_next_type(rows) == TYPE_NUMBER);
    g_array_append_vals(rows->values, &(struct value){.number = number}, 1);
}

void rows_put_real(struct rows *rows, double real)
{
    g_assert(rows_next_type(rows) == TYPE_REAL);
    g_array_append_vals(rows->values, &(struct value){.real = real}, 1);
}

void rows_put_text(struct rows *rows, const char *text)
{
    rows_put_bytes(rows, text, strlen(text));
}

void rows_put_bytes(struct rows *rows, const void *bytes, size_t size)
{
    g_assert(rows_next_type(rows) == TYPE_TEXT || rows_next_type(rows) == TYPE_BYTES);
    const char *copy = g_string_chunk_insert_len(rows->texts, size ? bytes : "", (gssize)size);
    g_array_append_vals(rows->values, &(struct value){.text = copy, .size = size}, 1);
}
