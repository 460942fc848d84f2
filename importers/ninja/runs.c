/*
 * Lines are appended as commands end, so a run has ended when the end time falls or an output comes
 * again. That misses a run whose first command outlasts the whole run before it, which the
 * modification times reveal: each gives an estimate of its run's origin, the wall clock at time 0.
 *
 * In version 5 the time is the output's, so the estimate is right or too early (the output was
 * written early, or left alone). Later it is the command's start, or for a restat rule the
 * output's, so the estimate is right or too late.
 */
#include "importers/ninja/runs.h"

#include "base/order.h"

enum {
    CLOCK_SLACK_MS = 10,    /* file times come from a clock that ticks at 100 Hz or more */
    COARSE_SLACK_MS = 2000, /* for times in whole seconds */
    SHUFFLED_ONE_IN = 8,    /* a rewritten log has about one line in two out of order */
};

struct log {
    struct ninja_entry *entries;
    guint count;
    bool stamps_start; /* version 6 and later */
};

/* What the lines of a run have shown so far. */
struct run {
    int64_t origin_ms; /* 0 if unknown */
    int64_t end_ms;
};

bool ninja_same_command(const struct ninja_entry *a, const struct ninja_entry *b)
{
    return a->start_ms == b->start_ms && a->end_ms == b->end_ms && a->hash == b->hash;
}

static int64_t origin_of(const struct log *log, const struct ninja_entry *entry)
{
    if (!entry->mtime_ms)
        return 0;
    return entry->mtime_ms - (log->stamps_start ? entry->start_ms : entry->end_ms);
}

static int64_t earlier_known(int64_t a, int64_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

static void run_add(const struct log *log, struct run *run, int64_t origin_ms, int64_t end_ms)
{
    run->origin_ms = log->stamps_start ? earlier_known(run->origin_ms, origin_ms)
                                       : MAX(run->origin_ms, origin_ms);
    run->end_ms = MAX(run->end_ms, end_ms);
}

/* Whether @entry, taken to have @origin_ms, belongs to a run that began after @run had ended. */
static bool begins_after(const struct run *run, const struct ninja_entry *entry, int64_t origin_ms)
{
    int64_t slack_ms = entry->whole_seconds ? COARSE_SLACK_MS : CLOCK_SLACK_MS;
    bool written_at_its_end = ABS(entry->mtime_ms - entry->end_ms - run->origin_ms) <= slack_ms;
    return run->origin_ms && !written_at_its_end &&
           origin_ms > run->origin_ms + run->end_ms + slack_ms;
}

/* Returns how many lines to reorder: none, or those before the first output that comes again. */
static guint count_rewritten(const struct log *log)
{
    g_autoptr(GHashTable) outputs = g_hash_table_new(NULL, NULL);
    guint count = 0, disordered = 0;
    bool shuffled = false;
    for (; count < log->count; count++) {
        const struct ninja_entry *entry = &log->entries[count];
        if (!g_hash_table_add(outputs, GUINT_TO_POINTER(entry->output)))
            break;
        const struct ninja_entry *before = count ? entry - 1 : entry;
        /* If it were the first of a new run, it would have been written later. */
        if (entry->end_ms < before->end_ms && entry->mtime_ms &&
            origin_of(log, entry) < origin_of(log, before) + before->end_ms / 2 &&
            entry->mtime_ms != before->mtime_ms)
            shuffled |= ++disordered * SHUFFLED_ONE_IN >= count;
    }
    return shuffled ? count : 0;
}

static int compare_origins(const void *a, const void *b, void *log)
{
    return COMPARE(origin_of(log, a), origin_of(log, b));
}

static int compare_completion(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    const struct ninja_entry *a = left, *b = right;
    if (a->run != b->run)
        return COMPARE(a->run, b->run);
    if (a->end_ms != b->end_ms)
        return COMPARE(a->end_ms, b->end_ms);
    return a->start_ms != b->start_ms ? COMPARE(a->start_ms, b->start_ms)
                                      : COMPARE(a->hash, b->hash);
}

/* Puts the first @count lines back in the order in which they were written, as far as their origins
 * tell it. */
static void restore_order(struct log *log, guint count)
{
    g_qsort_with_data(log->entries, count, sizeof *log->entries, compare_origins, log);
    struct run run = {0};
    uint32_t number = 1;
    for (guint i = 0; i < count; i++) {
        struct ninja_entry *entry = &log->entries[i];
        if (begins_after(&run, entry, origin_of(log, entry))) {
            run = (struct run){0};
            number++;
        }
        run_add(log, &run, origin_of(log, entry), entry->end_ms);
        entry->run = number;
    }
    g_qsort_with_data(log->entries, count, sizeof *log->entries, compare_completion, NULL);
}

/* Returns, for each line, the best estimate of the origin of a run that would start with it. */
static int64_t *estimate_origins(const struct log *log)
{
    int64_t *origins = g_new(int64_t, log->count);
    for (guint i = log->count; i-- > 0;) {
        origins[i] = origin_of(log, &log->entries[i]);
        if (log->stamps_start && origins[i] && i + 1 < log->count)
            origins[i] = earlier_known(origins[i], origins[i + 1]);
    }
    return origins;
}

/* Numbers the runs. The first @restored lines have been grouped already. */
static uint32_t number_runs(const struct log *log, guint restored)
{
    g_autofree int64_t *origins = estimate_origins(log);
    g_autoptr(GHashTable) run_of_output = g_hash_table_new(NULL, NULL);
    struct run run = {0};
    int64_t earlier_origin_ms = 0;
    uint32_t number = 1;
    for (guint i = 0; i < log->count; i++) {
        struct ninja_entry *entry = &log->entries[i];
        gpointer output = GUINT_TO_POINTER(entry->output);
        bool starts_run;
        if (i < restored)
            starts_run = entry->run > number;
        else
            starts_run = entry->end_ms < run.end_ms ||
                         g_hash_table_lookup(run_of_output, output) == GUINT_TO_POINTER(number) ||
                         (i > 0 && !ninja_same_command(entry - 1, entry) &&
                          begins_after(&run, entry, origins[i]));
        if (starts_run) {
            earlier_origin_ms = MAX(earlier_origin_ms, run.origin_ms);
            run = (struct run){0};
            number++;
        }
        /* An estimate from before an earlier run comes from an output that was left alone. */
        int64_t origin_ms = origin_of(log, entry);
        run_add(log, &run, origin_ms > earlier_origin_ms ? origin_ms : 0, entry->end_ms);
        entry->run = number;
        g_hash_table_insert(run_of_output, output, GUINT_TO_POINTER(number));
    }
    return log->count ? number : 0;
}

struct ninja_runs ninja_runs_find(GArray *entries, int log_version)
{
    struct log log = {(struct ninja_entry *)entries->data, entries->len, log_version >= 6};
    guint rewritten = count_rewritten(&log);
    if (rewritten)
        restore_order(&log, rewritten);
    uint32_t count = number_runs(&log, rewritten);
    return (struct ninja_runs){count, rewritten ? log.entries[rewritten - 1].run : 0};
}
