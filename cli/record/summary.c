#include "cli/record/summary.h"

#include "base/tally.h"
#include "cli/command.h"
#include "render/page.h"
#include "render/terminal.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum {
    SLOWEST_JOBS = 5,
    MAX_GAP_DETAILS = 2,
    MAX_NAMES = 3,
    MAX_WIDTH = 100,
    TIME_WIDTH = 7,
    MIN_BAR_WIDTH = 10,
    MAX_BAR_WIDTH = 40,
};

/* In a paragraph, this stands for a space at which no line may break. */
#define TIE "\xc2\xa0"

/* Breaks lines at spaces. A longer word, such as a path, stays whole so that it can be copied. */
G_GNUC_PRINTF(4, 5)
static void paragraph(const struct page *page, const char *style, const char *lead,
                      const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *raw = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *text = terminal_printable(raw);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);

    page_put(page, style, lead);
    int column = terminal_width(lead);
    for (char **word = words; *word; word++) {
        g_autoptr(GString) untied = g_string_new(*word);
        g_string_replace(untied, TIE, " ", 0);
        int width = terminal_width(untied->str);
        if (column + 1 + width > page->width)
            column = fprintf(page->out, "\n ") - 1;
        fprintf(page->out, " %s", untied->str);
        column += 1 + width;
    }
    fputc('\n', page->out);
}

static struct short_text tied(struct short_text value)
{
    g_autoptr(GString) text = g_string_new(value.text);
    g_string_replace(text, " ", TIE, 0);
    g_strlcpy(value.text, text->str, sizeof value.text);
    return value;
}

static void print_totals(const struct page *page, struct build *build)
{
    const struct jobs *jobs = build_jobs(build);
    const struct recording *recording = jobs->recording;
    int64_t cpu_ns = recording_cpu_ns(recording);
    double busy_ns = 0, wall_ns = (double)MAX(recording->wall_ns, 1);
    for (uint32_t id = 1; id <= jobs->count; id++)
        busy_ns += (double)MAX(
            MIN(jobs->jobs[id].end_ns, recording->wall_ns) - jobs->jobs[id].start_ns, 0);

    g_autofree char *outcome =
        !recording->complete              ? g_strdup("cut short after")
        : recording->end.interrupt_signal ? g_strdup("interrupted after")
        : recording->end.exit_code
            ? g_strdup_printf("failed with status" TIE "%d after", recording->end.exit_code)
            : g_strdup("finished in");
    bool succeeded = recording->complete && !recording->end.exit_code;
    paragraph(page, succeeded ? BOLD : RED, "buildprof:", "%s %s" TIE "wall time, %s" TIE "CPU",
              outcome, tied(units_duration(recording->wall_ns)).text,
              tied(units_duration(cpu_ns)).text);
    if (!build->has_processes)
        return;
    paragraph(page, PLAIN, " ",
              "%u" TIE "job%s, %u" TIE "process%s; parallelism" TIE "%.1f (peak" TIE "%u), "
              "%.1f" TIE "of" TIE "%g" TIE "core%s busy",
              jobs->count, jobs->count == 1 ? "" : "s", recording->process_count,
              recording->process_count == 1 ? "" : "es", busy_ns / wall_ns, jobs->lane_count,
              (double)cpu_ns / wall_ns, recording->start.cpu_millicores / 1000.0,
              recording->start.cpu_millicores == 1000 ? "" : "s");
}

/* Shows when in the build the job ran. */
static void print_bar(const struct page *page, const struct job *job, int64_t end_ns, int width)
{
    double scale = width / (double)MAX(end_ns, 1);
    int first = MIN((int)((double)job->start_ns * scale + 0.5), width - 1);
    int end = CLAMP((int)((double)job->end_ns * scale + 0.5), first + 1, width);
    const struct {
        const char *style, *mark;
        int count;
    } parts[] = {{DIM, "·", first}, {CYAN, "━", end - first}, {DIM, "·", width - end}};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autoptr(GString) run = g_string_new(NULL);
        for (int k = 0; k < parts[i].count; k++)
            g_string_append(run, parts[i].mark);
        page_put(page, parts[i].style, run->str);
    }
}

static void print_slowest(const struct page *page, const struct jobs *jobs)
{
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(jobs->count);
    for (uint32_t id = 1; id <= jobs->count; id++)
        g_ptr_array_add(order, &jobs->jobs[id]);
    g_ptr_array_sort(order, job_compare_longest);
    g_ptr_array_set_size(order, MIN(jobs->count, SLOWEST_JOBS));

    int room = MAX(page->width - TIME_WIDTH - 4, 1), name_width = 1;
    for (guint i = 0; i < order->len; i++) {
        const struct job *job = order->pdata[i];
        name_width = MIN(MAX(name_width, terminal_width(job->name)), room);
    }
    int bar_width = MIN(room - name_width - 2, MAX_BAR_WIDTH);
    if (order->len)
        page_put(page, BOLD, "Slowest jobs\n");
    for (guint i = 0; i < order->len; i++) {
        const struct job *job = order->pdata[i];
        g_autofree char *name = terminal_fit(job->name, name_width);
        bool has_bar = bar_width >= MIN_BAR_WIDTH && jobs->count > 1;
        fprintf(page->out, "  %*s  %s%s", TIME_WIDTH, units_duration(job_duration_ns(job)).text,
                has_bar ? name : g_strchomp(name), has_bar ? "  " : "");
        if (has_bar)
            print_bar(page, job, jobs->recording->end_ns, bar_width);
        fputc('\n', page->out);
    }
}

/* Prints the first @limit names of @tally as one list, unless there are none. */
static void print_list(const struct page *page, const char *style, const char *lead,
                       const struct tally *tally, guint limit)
{
    g_autoptr(GString) list = g_string_new(NULL);
    uint64_t others = tally->total;
    for (guint i = 0; i < MIN(tally->rows->len, limit); i++) {
        const struct tally_row *row = tally_row(tally, i);
        g_string_append_printf(list, "%s%s", i ? ", " : "", row->name);
        if (row->count > 1)
            g_string_append_printf(list, " (%" PRIu64 TIE "times)", row->count);
        others -= row->count;
    }
    if (others)
        g_string_append_printf(list, ", and %" PRIu64 TIE "more", others);
    if (tally->total)
        paragraph(page, style, lead, "%s", list->str);
}

static void print_unfinished(const struct page *page, const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    g_autoptr(tally) failed = tally_new();
    g_autoptr(tally) interrupted = tally_new();
    g_autoptr(tally) leftovers = tally_new();
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        if (job_was_interrupted(jobs, job))
            tally_add(interrupted, job->name, 1, 1);
        else if (recording->end.exit_code && job->driver && job_failed(jobs, job))
            tally_add(failed, job->name, 1, 1);
    }
    for (uint32_t id = 1; recording->complete && id <= recording->process_count; id++) {
        if (recording->processes[id].end != PROCESS_RUNNING)
            continue;
        g_autofree char *text = g_strdup_printf("%s (pid" TIE "%d)", jobs->programs[id].name,
                                                recording->processes[id].pid);
        tally_add(leftovers, text, 1, 1);
    }
    print_list(page, RED, "Failed:", failed, MAX_NAMES);
    print_list(page, YELLOW, "Interrupted:", interrupted, MAX_NAMES);
    print_list(page, YELLOW, "Still running:", leftovers, MAX_NAMES);
}

/* Every kind gets a line, with its first few details. */
static void print_gaps(const struct page *page, const struct recording *recording)
{
    g_autoptr(string_table) kinds = string_table_new();
    g_autoptr(GPtrArray) details = g_ptr_array_new_with_free_func((GDestroyNotify)tally_free);
    for (guint i = 0; i < recording->gaps->len; i++) {
        const struct gap *gap = &g_array_index(recording->gaps, struct gap, i);
        uint32_t index = string_table_intern(kinds, gap->kind) - 1;
        if (index == details->len)
            g_ptr_array_add(details, tally_new());
        tally_add(details->pdata[index], gap->detail, 1, 1);
    }
    for (guint i = 0; i < details->len; i++) {
        g_autofree char *kind = terminal_printable(string_table_get(kinds, i + 1));
        g_autofree char *lead = g_strdup_printf("Gap (%s):", kind);
        print_list(page, YELLOW, lead, details->pdata[i], MAX_GAP_DETAILS);
    }
}

static void print_file(const struct page *page, const struct build *build, const char *path)
{
    const struct recording *recording = build->recording;
    if (path) { /* on one line, whatever its length and its spaces */
        struct stat file;
        g_autofree char *printable = message_printable(path);
        page_put(page, BOLD, "Trace:");
        fprintf(page->out, " %s", printable);
        if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
            fprintf(page->out, " (%s)", units_bytes(file.st_size).text);
        fputc('\n', page->out);
    }
    if (recording->complete && build->has_processes)
        paragraph(page, PLAIN, " ", "the recorder (%s) used %s" TIE "CPU", recording->start.backend,
                  tied(units_duration(recording->end.recorder_cpu_ns)).text);
}

void summary_print(FILE *out, struct build *build, const char *output_path)
{
    const struct jobs *jobs = build_jobs(build);
    struct page page = page_on(out, MAX_WIDTH);
    print_totals(&page, build);
    print_slowest(&page, jobs);
    print_unfinished(&page, jobs);
    print_gaps(&page, jobs->recording);
    print_file(&page, build, output_path);
}
