#include "importers/ninja/rewritten.h"

#include "base/order.h"

enum {
    SHUFFLED_ONE_IN = 8, /* a rewritten log has about one line in two out of order */
    HANDOVER_MS = 3,     /* from the end of one command to the start of the next, as a rule */
};

/* The likeliest origin, or 0 if the line has no file time. */
static int64_t origin_of(const struct ninja_log *log, const struct ninja_entry *entry)
{
    if (!entry->mtime_ms)
        return 0;
    return log->stamps_start ? ninja_latest_origin(entry) : ninja_earliest_origin(entry);
}

static int compare_origins(const void *a, const void *b, void *log)
{
    return COMPARE(origin_of(log, a), origin_of(log, b));
}

/* Copies of one file share its time, and so bear each other out in nothing. */
static bool agree(const struct ninja_log *log, const struct ninja_entry *a,
                  const struct ninja_entry *b)
{
    bool is_copy = a->mtime_ms == b->mtime_ms && ABS(a->end_ms - b->end_ms) > log->slack_ms;
    return a->mtime_ms && b->mtime_ms && !is_copy && !ninja_same_command(a, b) &&
           ninja_earliest_origin(a) <= ninja_latest_origin(b) + log->slack_ms &&
           ninja_earliest_origin(b) <= ninja_latest_origin(a) + log->slack_ms;
}

/* Returns the set of outputs whose file time is missing, or may be a kept one, as no other command
 * bears it out. The @count lines of @sorted are in order of origin. */
static GHashTable *find_strays(const struct ninja_log *log, const struct ninja_entry *sorted,
                               guint count)
{
    GHashTable *strays = g_hash_table_new(NULL, NULL);
    for (guint first = 0, end = 0; first < count; first = end) {
        const struct ninja_entry *entry = &sorted[first];
        while (end < count && ninja_same_command(entry, &sorted[end]))
            end++;
        bool is_sound = (log->stamps_start && entry->mtime_ms) ||
                        (first > 0 && agree(log, entry, entry - 1)) ||
                        (end < count && agree(log, entry, &sorted[end]));
        for (guint i = first; i < end && !is_sound; i++)
            g_hash_table_add(strays, GUINT_TO_POINTER(sorted[i].output));
    }
    return strays;
}

static bool is_stray(GHashTable *strays, const struct ninja_entry *entry)
{
    return g_hash_table_contains(strays, GUINT_TO_POINTER(entry->output));
}

static guint count_before_repeat(const struct ninja_log *log)
{
    g_autoptr(GHashTable) outputs = g_hash_table_new(NULL, NULL);
    guint count = 0;
    while (count < log->count &&
           g_hash_table_add(outputs, GUINT_TO_POINTER(log->entries[count].output)))
        count++;
    return count;
}

static bool is_shuffled(const struct ninja_log *log, guint count, GHashTable *strays)
{
    const struct ninja_entry *before = NULL;
    guint seen = 0, disordered = 0;
    for (const struct ninja_entry *entry = log->entries; entry < log->entries + count; entry++) {
        if (is_stray(strays, entry))
            continue;
        /* If it were the first of a new run, it would have been written later. */
        if (before && entry->end_ms < before->end_ms && entry->mtime_ms != before->mtime_ms &&
            origin_of(log, entry) < origin_of(log, before) + before->end_ms / 2 &&
            ++disordered * SHUFFLED_ONE_IN >= seen)
            return true;
        before = entry;
        seen++;
    }
    return false;
}

/* Starts a run at each line whose origin is after the end of the run before. */
static void group_by_origin(const struct ninja_log *log, guint count)
{
    int64_t origin_ms = 0, end_ms = 0;
    uint32_t run = 1;
    for (struct ninja_entry *entry = log->entries; entry < log->entries + count; entry++) {
        if (origin_ms && !ninja_written_at_end(log, entry, origin_ms) &&
            origin_of(log, entry) > origin_ms + end_ms + log->slack_ms) {
            origin_ms = end_ms = 0;
            run++;
        }
        if (!origin_ms || !log->stamps_start)
            origin_ms = origin_of(log, entry);
        end_ms = origin_ms ? MAX(end_ms, entry->end_ms) : 0;
        entry->run = run;
    }
}

static int compare_ends(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    const struct ninja_entry *a = left, *b = right;
    if (a->end_ms != b->end_ms)
        return COMPARE(a->end_ms, b->end_ms);
    return a->start_ms != b->start_ms ? COMPARE(a->start_ms, b->start_ms)
                                      : COMPARE(a->hash, b->hash);
}

static int compare_runs(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    return COMPARE(((const struct ninja_entry *)left)->run,
                   ((const struct ninja_entry *)right)->run);
}

static uint32_t run_at(GHashTable *runs, int64_t ms)
{
    return ms < 0 ? 0 : GPOINTER_TO_UINT(g_hash_table_lookup(runs, GUINT_TO_POINTER(ms)));
}

/*
 * Ninja starts a command when another ends. So a stray moves to the latest run that has a command
 * just before it, or if @backwards just after it. The lines are in order of end.
 */
static void adopt_strays(const struct ninja_log *log, guint count, GHashTable *strays,
                         bool backwards)
{
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL); /* an end or start -> latest run */
    for (guint i = 0; i < count; i++) {
        struct ninja_entry *entry = &log->entries[backwards ? count - 1 - i : i];
        for (int64_t gap = 0; gap <= HANDOVER_MS && is_stray(strays, entry); gap++)
            entry->run = MAX(entry->run,
                             run_at(runs, backwards ? entry->end_ms + gap : entry->start_ms - gap));
        int64_t ms = backwards ? entry->start_ms : entry->end_ms;
        if (entry->run > run_at(runs, ms))
            g_hash_table_insert(runs, GUINT_TO_POINTER(ms), GUINT_TO_POINTER(entry->run));
    }
}

static void close_up_numbers(const struct ninja_log *log, guint count)
{
    uint32_t old = 0, run = 0;
    for (struct ninja_entry *entry = log->entries; entry < log->entries + count; entry++) {
        run += entry->run != old;
        old = entry->run;
        entry->run = run;
    }
}

guint ninja_restore_order(struct ninja_log *log)
{
    guint count = count_before_repeat(log);
    if (!count)
        return 0;
    size_t size = sizeof *log->entries;
    g_autofree struct ninja_entry *sorted = g_memdup2(log->entries, count * size);
    g_qsort_with_data(sorted, count, size, compare_origins, log);
    g_autoptr(GHashTable) strays = find_strays(log, sorted, count);
    if (!is_shuffled(log, count, strays))
        return 0;
    memcpy(log->entries, sorted, count * size);
    group_by_origin(log, count);
    g_qsort_with_data(log->entries, count, size, compare_ends, NULL);
    adopt_strays(log, count, strays, false);
    adopt_strays(log, count, strays, true);
    g_qsort_with_data(log->entries, count, size, compare_runs, NULL); /* stable */
    close_up_numbers(log, count);
    return count;
}
