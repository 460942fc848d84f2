#include "analysis/compare/matching.h"

/* Gives jobs that have no row yet the free rows with their @key; equal ones pair off in order. */
static uint32_t match_by(GArray *table, GPtrArray *latest, const struct snapshot *snapshot,
                         uint32_t column, enum match_key key, bool *placed)
{
    /* Free rows are chained by key. A link is a row number + 1. */
    g_autoptr(GHashTable) first = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autofree uint32_t *next = g_new(uint32_t, table->len);
    for (uint32_t row = table->len; row-- > 0;) {
        struct snapshot_job *job = latest->pdata[row];
        if (job->keys[key] && !matching_row(table, row)[column]) {
            next[row] = GPOINTER_TO_UINT(g_hash_table_lookup(first, &job->keys[key]));
            g_hash_table_insert(first, &job->keys[key], GUINT_TO_POINTER(row + 1));
        }
    }

    uint32_t matched = 0;
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        struct snapshot_job *job = &snapshot->jobs[i];
        uint32_t link =
            placed[i] ? 0 : GPOINTER_TO_UINT(g_hash_table_lookup(first, &job->keys[key]));
        if (!link)
            continue;
        g_hash_table_insert(first, &job->keys[key], GUINT_TO_POINTER(next[link - 1]));
        matching_row(table, link - 1)[column] = latest->pdata[link - 1] = job;
        placed[i] = true;
        matched++;
    }
    return matched;
}

static void add_column(GArray *table, GPtrArray *latest, const struct snapshot *snapshot,
                       uint32_t column)
{
    g_autofree bool *placed = g_new0(bool, snapshot->job_count);
    uint32_t left = MIN(snapshot->job_count, table->len);
    for (enum match_key key = 0; key < MATCH_KEY_COUNT && left > 0; key++)
        left -= match_by(table, latest, snapshot, column, key, placed);

    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        if (placed[i])
            continue;
        g_array_set_size(table, table->len + 1);
        matching_row(table, table->len - 1)[column] = &snapshot->jobs[i];
        g_ptr_array_add(latest, &snapshot->jobs[i]);
    }
}

GArray *matching_build(const struct snapshot *const *snapshots, uint32_t count)
{
    GArray *table = g_array_new(FALSE, TRUE, count * sizeof(struct snapshot_job *));
    /* A row is known by its latest run, so that it follows a job that changes step by step. */
    g_autoptr(GPtrArray) latest = g_ptr_array_new();
    for (uint32_t column = 0; column < count; column++)
        add_column(table, latest, snapshots[column], column);
    return table;
}

const struct snapshot_job **matching_partners(const struct snapshot *base,
                                              const struct snapshot *new)
{
    g_autoptr(GArray) table = matching_build((const struct snapshot *[]){base, new}, 2);
    const struct snapshot_job **partners = g_new0(const struct snapshot_job *, new->job_count);
    for (uint32_t row = 0; row < table->len; row++) {
        const struct snapshot_job **runs = matching_row(table, row);
        if (runs[1])
            partners[runs[1] - new->jobs] = runs[0];
    }
    return partners;
}
