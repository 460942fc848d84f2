#include "base/tally.h"

#include "base/order.h"

struct tally *tally_new(void)
{
    struct tally *tally = g_new0(struct tally, 1);
    tally->rows = g_ptr_array_new_with_free_func(g_free);
    tally->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return tally;
}

void tally_free(struct tally *tally)
{
    g_hash_table_unref(tally->by_name);
    g_ptr_array_unref(tally->rows);
    g_free(tally);
}

static uint64_t add_capped(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

struct tally_row *tally_add(struct tally *tally, const char *name, uint64_t amount, uint64_t count)
{
    struct tally_row *row = g_hash_table_lookup(tally->by_name, name);
    if (!row) {
        size_t size = strlen(name) + 1;
        row = g_malloc0(sizeof *row + size);
        memcpy(row->name, name, size);
        g_hash_table_insert(tally->by_name, row->name, row);
        g_ptr_array_add(tally->rows, row);
    }
    row->amount = add_capped(row->amount, amount);
    row->count = add_capped(row->count, count);
    tally->total = add_capped(tally->total, amount);
    return row;
}

static int largest_first(gconstpointer a, gconstpointer b)
{
    const struct tally_row *left = *(struct tally_row *const *)a;
    const struct tally_row *right = *(struct tally_row *const *)b;
    if (left->amount != right->amount)
        return COMPARE(right->amount, left->amount);
    return strcmp(left->name, right->name);
}

struct tally *tally_rank(struct tally *tally)
{
    g_ptr_array_sort(tally->rows, largest_first);
    return tally;
}
