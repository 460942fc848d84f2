/*
 * Lines are appended as commands end, so a run has ended where the end time falls. That misses a
 * run whose first command outlasts the whole run before it. Such a run shows later, when an output
 * comes again or a file time is too late for the run so far.
 *
 * It then remains to find where it began. Ninja starts a command either at once or when another
 * ends, so no run begins between a command and one that took over from it.
 */
#include "importers/ninja/runs.h"

#include "importers/ninja/rewritten.h"

enum {
    CLOCK_SLACK_MS = 10,    /* file times come from a clock that ticks at 100 Hz or more */
    COARSE_SLACK_MS = 2000, /* for times in whole seconds */
    HANDOVER_MS = 100,      /* from the end of one command to the start of the next, at most */
    DAY_MS = 24 * 3600 * 1000,
};

/* What the lines after one say of a run that would begin with it. */
struct outlook {
    bool is_bridged;          /* one of them, or itself, took over from an earlier line */
    bool is_repeated;         /* one of them has its output */
    int64_t latest_origin_ms; /* INT64_MAX if unknown */
};

/* Divides a stretch of lines whose end times never fall. */
struct divider {
    const struct ninja_log *log;
    struct outlook *outlooks; /* by line */
    guint *same_output;       /* by line: 1 + the last earlier line with its output, or 0 */
    struct ninja_runs *runs;
    guint first;                       /* of the current run */
    guint settled;                     /* no run is begun before this line any more */
    const struct ninja_entry *witness; /* the line that tells that run's origin best, or NULL */
    int64_t idle_since_ms;             /* when an earlier run was over; 0 if unknown */
};

/* Returns the first line from @from on that ended after @ms. */
static guint first_after(const struct ninja_log *log, guint from, guint to, int64_t ms)
{
    while (from < to) {
        guint middle = from + (to - from) / 2;
        if (log->entries[middle].end_ms <= ms)
            from = middle + 1;
        else
            to = middle;
    }
    return from;
}

static void look_ahead(struct divider *self, guint from, guint to)
{
    const struct ninja_entry *entries = self->log->entries;
    guint bridged_from = to;
    int64_t latest_ms = INT64_MAX;
    for (guint i = to; i-- > from;) {
        guint next = first_after(self->log, from, i, entries[i].start_ms);
        if (next > from && entries[i].start_ms - entries[next - 1].end_ms <= HANDOVER_MS)
            bridged_from = MIN(bridged_from, next);
        if (entries[i].mtime_ms)
            latest_ms = MIN(latest_ms, ninja_latest_origin(&entries[i]));
        self->outlooks[i].is_bridged = i >= bridged_from;
        self->outlooks[i].latest_origin_ms = latest_ms;
        if (self->same_output[i] > from)
            self->outlooks[self->same_output[i] - 1].is_repeated = true;
    }
}

static int64_t origin_of_run(const struct divider *self)
{
    return (self->log->stamps_start ? ninja_latest_origin : ninja_earliest_origin)(self->witness);
}

static void note_time(struct divider *self, const struct ninja_entry *entry)
{
    /* A time from before the run could begin is a kept one. */
    if (!entry->mtime_ms || ninja_latest_origin(entry) + self->log->slack_ms < self->idle_since_ms)
        return;
    if (!self->witness ||
        (self->log->stamps_start ? ninja_latest_origin(entry) < origin_of_run(self)
                                 : ninja_earliest_origin(entry) > origin_of_run(self)))
        self->witness = entry;
}

/* Begins a run with line @first, when the lines before @next have been seen. */
static void begin_run(struct divider *self, guint first, guint next)
{
    struct ninja_entry *entries = self->log->entries;
    const struct ninja_entry *witness = self->witness;
    if (witness && witness < &entries[first])
        self->idle_since_ms = ninja_earliest_origin(witness) + entries[first - 1].end_ms;
    self->witness = NULL;
    self->first = first;
    self->settled = MAX(next, first + 1);
    self->runs->count++;
    for (guint i = first; i < next; i++) {
        entries[i].run = self->runs->count;
        note_time(self, &entries[i]);
    }
}

/*
 * Returns the line from @from to @to that most likely begins a run: one that is not bridged, then
 * one that leaves no output to come twice, then the earliest. For a run with nothing to do has only
 * the commands that every run has.
 */
static guint choose_first(const struct divider *self, guint from, guint to)
{
    const struct ninja_entry *entries = self->log->entries;
    guint best = to;
    int best_score = 0;
    bool repeats = false;
    for (guint i = to; i >= MAX(from, self->settled); i--) {
        repeats |= i < to && self->outlooks[i].is_repeated;
        int score = 2 * !self->outlooks[i].is_bridged + !repeats;
        if (score >= best_score && !ninja_same_command(&entries[i - 1], &entries[i])) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

/* Returns 1 + the last line whose file time puts it in the current run, if that of line @i is too
 * late for that run; else 0. */
static guint find_time_conflict(const struct divider *self, guint i)
{
    const struct ninja_log *log = self->log;
    if (!log->entries[i].mtime_ms)
        return 0;
    int64_t limit_ms = ninja_earliest_origin(&log->entries[i]) - log->slack_ms;
    if (ninja_latest_origin(self->witness) >= limit_ms)
        return 0;
    for (guint line = i; line > self->settled; line--) {
        const struct ninja_entry *entry = &log->entries[line - 1];
        if (entry->mtime_ms && ninja_latest_origin(entry) < limit_ms &&
            ninja_latest_origin(entry) + log->slack_ms >= ninja_earliest_origin(self->witness))
            return line;
    }
    return self->settled;
}

/* Whether a run that begins with line @first, at @origin_ms, can follow the current one. */
static bool can_follow(const struct divider *self, guint first, int64_t origin_ms)
{
    const struct ninja_entry *entry = &self->log->entries[first];
    return !self->outlooks[first].is_bridged && !ninja_same_command(entry - 1, entry) &&
           origin_ms + self->log->slack_ms >= origin_of_run(self) + entry[-1].end_ms;
}

/* A start's time may be a restat rule's output's, but then a later line seldom bears it out. */
static bool starts_later(const struct divider *self, guint i)
{
    const struct ninja_entry *entry = &self->log->entries[i];
    int64_t origin_ms = self->outlooks[i].latest_origin_ms;
    return self->log->stamps_start && self->witness && entry->mtime_ms &&
           origin_ms > origin_of_run(self) + self->log->slack_ms &&
           !ninja_written_at_end(self->log, entry, origin_of_run(self)) &&
           can_follow(self, i, origin_ms);
}

/* In version 5, what looks like an earlier run may be the first commands of this one, if they kept
 * old times. That is likelier than a log that began with so short a run, and then rested a day. */
static void weigh_kept_times(struct divider *self, guint first, guint i)
{
    int64_t origin_ms = ninja_latest_origin(&self->log->entries[i]);
    if (!can_follow(self, first, origin_ms) ||
        (self->runs->count == 1 && origin_ms - origin_of_run(self) > DAY_MS))
        return;
    begin_run(self, first, i);
    g_array_append_val(self->runs->doubtful, self->runs->count);
}

static void add_line(struct divider *self, guint i)
{
    guint by_output = self->same_output[i] > self->first ? self->same_output[i] : 0;
    guint by_time = self->witness ? find_time_conflict(self, i) : 0;
    if (by_output || (by_time && self->log->stamps_start))
        begin_run(self, choose_first(self, MAX(by_output, by_time), i), i);
    else if (by_time)
        weigh_kept_times(self, choose_first(self, by_time, i), i);
    else if (starts_later(self, i))
        begin_run(self, i, i);
    self->log->entries[i].run = self->runs->count;
    note_time(self, &self->log->entries[i]);
}

static guint *link_outputs(const struct ninja_log *log)
{
    g_autoptr(GHashTable) last = g_hash_table_new(NULL, NULL);
    guint *links = g_new(guint, log->count);
    for (guint i = 0; i < log->count; i++) {
        void *output = GUINT_TO_POINTER(log->entries[i].output);
        links[i] = GPOINTER_TO_UINT(g_hash_table_lookup(last, output));
        g_hash_table_insert(last, output, GUINT_TO_POINTER(i + 1));
    }
    return links;
}

/* Where some file times are fine, one in whole seconds was set by hand or from an archive. */
static void find_precision(struct ninja_log *log)
{
    bool is_fine = false;
    for (guint i = 0; i < log->count; i++)
        is_fine |= log->entries[i].mtime_ms && !log->entries[i].whole_seconds;
    for (guint i = 0; i < log->count && is_fine; i++)
        if (log->entries[i].whole_seconds)
            log->entries[i].mtime_ms = 0;
    log->slack_ms = is_fine ? CLOCK_SLACK_MS : COARSE_SLACK_MS;
}

struct ninja_runs ninja_runs_find(GArray *entries, int log_version)
{
    struct ninja_log log = {(struct ninja_entry *)entries->data, entries->len, log_version >= 6};
    find_precision(&log);
    guint restored = ninja_restore_order(&log);
    uint32_t rewritten = restored ? log.entries[restored - 1].run : 0;
    struct ninja_runs runs = {rewritten, rewritten, g_array_new(FALSE, FALSE, sizeof(uint32_t))};

    g_autofree struct outlook *outlooks = g_new0(struct outlook, log.count);
    g_autofree guint *same_output = link_outputs(&log);
    struct divider divider = {&log, outlooks, same_output, &runs};
    /* The last restored run may go on: its first outputs may be new, and only a later one not. */
    guint from = restored;
    while (from > 0 && log.entries[from - 1].run == rewritten)
        from--;
    runs.count -= restored > 0;
    for (guint to; from < log.count; from = to) {
        for (to = from + 1; to < log.count; to++)
            if (log.entries[to].end_ms < log.entries[to - 1].end_ms)
                break;
        look_ahead(&divider, from, to);
        guint next = MAX(from + 1, restored);
        begin_run(&divider, from, next);
        for (guint i = next; i < to; i++)
            add_line(&divider, i);
    }
    return runs;
}
