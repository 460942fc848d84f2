#include "base/string_table.h"

#include "base/hash.h"

struct string_table {
    const struct string_table *base; /* has the lowest ids, or NULL */
    GStringChunk *storage;
    GHashTable *ids;  /* text -> id */
    GPtrArray *texts; /* id -> text */
};

struct string_table *string_table_new(void)
{
    struct string_table *table = g_new0(struct string_table, 1);
    table->storage = g_string_chunk_new(1 << 16);
    table->ids = g_hash_table_new(hash_text, g_str_equal);
    table->texts = g_ptr_array_new();
    g_ptr_array_add(table->texts, NULL);
    return table;
}

struct string_table *string_table_new_over(const struct string_table *base)
{
    struct string_table *table = string_table_new();
    table->base = base;
    g_ptr_array_set_size(table->texts, 0);
    g_ptr_array_extend(table->texts, base->texts, NULL, NULL);
    return table;
}

void string_table_free(struct string_table *table)
{
    if (!table)
        return;
    g_ptr_array_unref(table->texts);
    g_hash_table_unref(table->ids);
    g_string_chunk_free(table->storage);
    g_free(table);
}

uint32_t string_table_intern(struct string_table *table, const char *text)
{
    uint32_t id = string_table_find(table, text);
    if (id)
        return id;
    char *copy = g_string_chunk_insert(table->storage, text);
    id = table->texts->len;
    g_ptr_array_add(table->texts, copy);
    g_hash_table_insert(table->ids, copy, GUINT_TO_POINTER(id));
    return id;
}

uint32_t string_table_find(const struct string_table *table, const char *text)
{
    uint32_t id = table->base ? string_table_find(table->base, text) : 0;
    return id ? id : GPOINTER_TO_UINT(g_hash_table_lookup(table->ids, text));
}

const char *string_table_get(const struct string_table *table, uint32_t id)
{
    return id < table->texts->len ? table->texts->pdata[id] : NULL;
}

uint32_t string_table_end(const struct string_table *table)
{
    return table->texts->len;
}
