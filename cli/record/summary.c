#include "cli/record/summary.h"

#include "analysis/races/races.h"
#include "base/arrays.h"
#include "base/tally.h"
#include "cli/command.h"
#include "cli/failure_text.h"

#include <inttypes.h>
#include <sys/stat.h>

enum {
    SLOWEST_JOBS = 5,
    MAX_GAP_DETAILS = 2,
    MAX_NAMES = 3,
    MAX_WIDTH = 100,
    MAX_COMMAND_BYTES = 2000,
    INDENT = 2,
    TIME_EDGE = 9,
    NAME_COLUMN = TIME_EDGE + 2,
    MIN_BAR_WIDTH = 10,
    MAX_BAR_WIDTH = 40,
};

static void print_totals(struct terminal *terminal, struct build *build)
{
    const struct jobs *jobs = build_jobs(build);
    const struct recording *recording = jobs->recording;
    int64_t cpu_ns = recording_cpu_ns(recording);
    double busy_ns = 0, wall_ns = (double)MAX(recording->wall_ns, 1);
    for (uint32_t id = 1; id <= jobs->count; id++)
        busy_ns += (double)MAX(
            MIN(jobs->jobs[id].end_ns, recording->wall_ns) - jobs->jobs[id].start_ns, 0);

    struct short_text failure =
        units_printf("failed with status %d after", recording->end.exit_code);
    const char *outcome = !recording->complete              ? "cut short after"
                          : recording->end.interrupt_signal ? "interrupted after"
                          : recording->end.exit_code        ? failure.text
                                                            : "finished in";
    bool succeeded = recording->complete && !recording->end.exit_code;
    terminal_entry(terminal, succeeded ? STYLE_STRONG : STYLE_BAD, "buildprof:", INDENT,
                   "%s %s wall time, %s CPU", outcome, units_duration(recording->wall_ns).text,
                   units_duration(cpu_ns).text);
    if (!build->has_processes)
        return;
    terminal_entry(terminal, STYLE_PLAIN, "", INDENT,
                   "%s, %s; parallelism %.1f (peak %u), %.1f of %g core%s busy",
                   units_count(jobs->count, "job").text,
                   units_count(recording->process_count, "process").text, busy_ns / wall_ns,
                   jobs->lane_count, (double)cpu_ns / wall_ns,
                   recording->start.cpu_millicores / 1000.0,
                   recording->start.cpu_millicores == 1000 ? "" : "s");
}

/* Shows when in the build the job ran. */
static void print_bar(struct terminal *terminal, const struct job *job, int64_t end_ns, int width)
{
    double scale = width / (double)MAX(end_ns, 1);
    int first = MIN((int)((double)job->start_ns * scale + 0.5), width - 1);
    int end = CLAMP((int)((double)job->end_ns * scale + 0.5), first + 1, width);
    for (int x = 0; x < width; x++) {
        bool is_running = x >= first && x < end;
        terminal_put(terminal, is_running ? STYLE_ACCENT : STYLE_MUTED, is_running ? "━" : "·");
    }
}

static void print_slowest(struct terminal *terminal, const struct jobs *jobs)
{
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(jobs->count);
    for (uint32_t id = 1; id <= jobs->count; id++)
        g_ptr_array_add(order, &jobs->jobs[id]);
    g_ptr_array_sort(order, job_compare_longest);
    g_ptr_array_set_size(order, MIN(jobs->count, SLOWEST_JOBS));

    int bar_column = 0;
    FOR_ITEMS (const struct job, job, order)
        bar_column = MAX(bar_column, NAME_COLUMN + terminal_width(job->name) + 2);
    int bar_width = MIN(terminal->width - bar_column, MAX_BAR_WIDTH);
    if (order->len)
        terminal_entry(terminal, STYLE_STRONG, "Slowest jobs", 0, "%s", "");
    FOR_ITEMS (const struct job, job, order) {
        terminal_put_right(terminal, STYLE_PLAIN, units_duration(job_duration_ns(job)).text,
                           TIME_EDGE);
        terminal_move(terminal, NAME_COLUMN);
        terminal_put_name(terminal, STYLE_PLAIN, job->name, MAX(terminal->width - NAME_COLUMN, 1));
        terminal_move(terminal, bar_column);
        if (bar_width >= MIN_BAR_WIDTH && jobs->count > 1)
            print_bar(terminal, job, jobs->recording->end_ns, bar_width);
        terminal_end_line(terminal);
    }
}

/* Prints the first @limit names of @tally as one list, unless there are none. */
static void print_list(struct terminal *terminal, enum style style, const char *lead,
                       const struct tally *tally, guint limit)
{
    g_autoptr(GString) list = g_string_new(NULL);
    uint64_t others = tally->total;
    for (guint i = 0; i < MIN(tally->rows->len, limit); i++) {
        const struct tally_row *row = tally_row(tally, i);
        g_string_append_printf(list, "%s%s", i ? ", " : "", row->name);
        if (row->count > 1)
            g_string_append_printf(list, " (%" PRIu64 " times)", row->count);
        others -= row->count;
    }
    if (others)
        g_string_append_printf(list, ", and %" PRIu64 " more", others);
    if (tally->total)
        terminal_entry(terminal, style, lead, INDENT, "%s", list->str);
}

static void print_failures(FILE *out, struct build *build)
{
    const struct jobs *jobs = build_jobs(build);
    g_autoptr(GArray) failures = failures_find(jobs);
    const struct failure *first = (const struct failure *)failures->data;
    /* Of a command that is one job, the first line has said all but why it was killed. */
    if (!failures->len || (first->job && !jobs->jobs[first->job].driver &&
                           !failure_victim(jobs, first->job, first->process)))
        return;
    g_autoptr(document) document = document_new(out, RENDER_TEXT);
    document->terminal = terminal_on(out, MAX_WIDTH);
    failure_text_add(document, build, failures, MAX_COMMAND_BYTES);
}

static void print_unfinished(struct terminal *terminal, const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    g_autoptr(tally) interrupted = tally_new();
    g_autoptr(tally) leftovers = tally_new();
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        if (job_was_interrupted(jobs, job))
            tally_add(interrupted, job->name, 1, 1);
    }
    for (uint32_t id = 1; recording->complete && id <= recording->process_count; id++) {
        if (recording->processes[id].end != PROCESS_RUNNING)
            continue;
        g_autofree char *text =
            g_strdup_printf("%s (pid %d)", jobs->programs[id].name, recording->processes[id].pid);
        tally_add(leftovers, text, 1, 1);
    }
    print_list(terminal, STYLE_WARN, "Interrupted:", interrupted, MAX_NAMES);
    print_list(terminal, STYLE_WARN, "Still running:", leftovers, MAX_NAMES);
}

static void print_races(struct terminal *terminal, struct build *build)
{
    g_autoptr(GArray) races = races_find(build);
    if (!races->len)
        return;
    g_autofree char *text = race_describe(build_jobs(build), (const struct race *)races->data);
    struct short_text more = units_printf(", and %u more", races->len - 1);
    terminal_entry(terminal, STYLE_BAD, "Race:", INDENT, "%s%s; 'buildprof report' has the fix",
                   text, races->len > 1 ? more.text : "");
}

/* Every kind gets a line, with its first few details. */
static void print_gaps(struct terminal *terminal, const struct recording *recording)
{
    g_autoptr(string_table) kinds = string_table_new();
    g_autoptr(GPtrArray) details = g_ptr_array_new_with_free_func((GDestroyNotify)tally_free);
    FOR_ROWS (const struct gap, gap, recording->gaps) {
        uint32_t index = string_table_intern(kinds, gap->kind) - 1;
        if (index == details->len)
            g_ptr_array_add(details, tally_new());
        tally_add(details->pdata[index], gap->detail, 1, 1);
    }
    for (guint i = 0; i < details->len; i++) {
        g_autofree char *lead = g_strdup_printf("Gap (%s):", string_table_get(kinds, i + 1));
        print_list(terminal, STYLE_WARN, lead, details->pdata[i], MAX_GAP_DETAILS);
    }
}

static uint64_t count_opens(const struct recording *recording)
{
    uint64_t count = 0;
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        FOR_ACCESSES (access, &recording->processes[id]) {
            if (access->op <= FILE_MISS && !(access->flags & FILE_EXECUTED))
                count += access->count;
        }
    }
    return count;
}

static void print_cost(struct terminal *terminal, const struct recording *recording)
{
    uint64_t slow = recording->end.slow_opens;
    g_autofree char *missed =
        slow && strcmp(recording->start.backend, "inline") == 0
            ? g_strdup_printf("; %" PRIu64 " of %s missed its fast path", slow,
                              units_count(MAX(count_opens(recording), slow), "open").text)
            : NULL;
    terminal_entry(terminal, STYLE_PLAIN, "", INDENT, "the recorder (%s) used %s CPU%s",
                   recording->start.backend, units_duration(recording->end.recorder_cpu_ns).text,
                   missed ? missed : "");
}

static void print_file(struct terminal *terminal, const struct build *build, const char *path)
{
    const struct recording *recording = build->recording;
    if (path) { /* on one line, whatever its length and its spaces */
        struct stat file;
        g_autofree char *printable = message_printable(path);
        terminal_put(terminal, STYLE_STRONG, "Trace: ");
        terminal_put(terminal, STYLE_PLAIN, printable);
        if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
            terminal_put(terminal, STYLE_PLAIN,
                         units_printf(" (%s)", units_bytes(file.st_size).text).text);
        terminal_end_line(terminal);
    }
    if (recording->complete && build->has_processes)
        print_cost(terminal, recording);
}

void summary_print(FILE *out, struct build *build, const char *output_path)
{
    const struct jobs *jobs = build_jobs(build);
    struct terminal terminal = terminal_on(out, MAX_WIDTH);
    print_totals(&terminal, build);
    print_failures(out, build);
    print_slowest(&terminal, jobs);
    print_unfinished(&terminal, jobs);
    print_races(&terminal, build);
    print_gaps(&terminal, jobs->recording);
    print_file(&terminal, build, output_path);
}
