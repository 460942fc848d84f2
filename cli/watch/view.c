#include "cli/watch/view.h"

#include "base/arrays.h"

#include <math.h>

enum {
    LABEL_WIDTH = 10,
    MAX_BAR_WIDTH = 30,
    FIGURES_WIDTH = 48, /* beside a bar, which takes what is left */
    MAX_NAME_WIDTH = 60,
    JOBS_IN_A_LINE = 3,
};

static void put(struct terminal *terminal, enum style style, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static void put(struct terminal *terminal, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    terminal_put(terminal, style, text);
}

static char *command_of(const struct build_status *status)
{
    GString *text = g_string_new(NULL);
    for (char **word = status->start.argv; word && *word; word++) {
        g_autofree char *quoted = terminal_shell_word(*word);
        g_string_append_printf(text, "%s%s", text->len ? " " : "", quoted);
    }
    return g_string_free(text, FALSE);
}

static double cores_of(const struct build_status *status)
{
    return status->start.cpu_millicores / 1000.0;
}

static bool has_time_left(const struct build_status *status)
{
    return status->outlook.kind == OUTLOOK_ABOUT || status->outlook.kind == OUTLOOK_AT_MOST;
}

static double part_done(const struct build_status *status)
{
    double now_ns = (double)status->now_ns;
    return MIN(now_ns / MAX(now_ns + (double)status->outlook.left_ns, 1), 0.99);
}

static void put_time_left(struct terminal *terminal, const struct build_status *status)
{
    double seconds = ceil((double)MAX(status->outlook.left_ns, 1) / NS_PER_S);
    put(terminal, STYLE_PLAIN, "%.0f%%, %s %s left", floor(100 * part_done(status)),
        status->outlook.kind == OUTLOOK_ABOUT ? "about" : "at most",
        seconds < 60 ? units_printf("%.0f s", seconds).text
                     : units_duration(seconds * NS_PER_S).text);
}

static void put_counts(struct terminal *terminal, const struct build_status *status)
{
    put(terminal, STYLE_PLAIN, "%u running, %u done", status->running->len, status->done);
    if (has_time_left(status))
        put(terminal, STYLE_PLAIN, ", %u to come", status->outlook.jobs_left);
    if (status->failures->len)
        put(terminal, STYLE_BAD, ", %u failed", status->failures->len);
}

static void put_label(struct terminal *terminal, const char *label)
{
    terminal_put(terminal, STYLE_STRONG, label);
    terminal_move(terminal, LABEL_WIDTH);
}

static void put_bar(struct terminal *terminal, const char *label, enum style style, double part)
{
    put_label(terminal, label);
    int width = MIN(terminal->width - LABEL_WIDTH - FIGURES_WIDTH, MAX_BAR_WIDTH);
    if (width < LABEL_WIDTH)
        return;
    int full = (int)lround(CLAMP(part, 0, 1) * width);
    g_autofree char *marks = g_strnfill(full, '#'), *rest = g_strnfill(width - full, '.');
    terminal_put(terminal, style, marks);
    terminal_put(terminal, STYLE_MUTED, rest);
    terminal_move(terminal, terminal->column + 2);
}

static void draw_figures(struct terminal *terminal, const struct build_status *status)
{
    if (has_time_left(status)) {
        put_bar(terminal, "Progress", STYLE_ACCENT, part_done(status));
        put_time_left(terminal, status);
        terminal_end_line(terminal);
    } else if (status->outlook.kind == OUTLOOK_UNLIKE) {
        put_label(terminal, "Progress");
        terminal_put(terminal, STYLE_MUTED, "unknown: most jobs are not in the earlier recording");
        terminal_end_line(terminal);
    }
    put_bar(terminal, "Cores", STYLE_GOOD, status->busy_cores / MAX(cores_of(status), 0.001));
    put(terminal, STYLE_PLAIN, "%.1f of %g busy", status->busy_cores, cores_of(status));
    terminal_end_line(terminal);
    double used = (double)status->bytes / (double)MAX(status->start.memory_bytes, 1);
    put_bar(terminal, "Memory", used > 0.9 ? STYLE_BAD : STYLE_GOOD, used);
    put(terminal, STYLE_PLAIN, "%s of %s, peak %s", units_bytes(status->bytes).text,
        units_bytes(status->start.memory_bytes).text, units_bytes(status->peak_bytes).text);
    terminal_end_line(terminal);
    put_label(terminal, "Jobs");
    put_counts(terminal, status);
    terminal_end_line(terminal);
}

static void draw_failures(struct terminal *terminal, const struct build_status *status, int lines)
{
    guint count = status->failures->len;
    guint shown = count <= (guint)lines ? count : (guint)MAX(lines - 1, 1);
    FOR_FIRST_ROWS (const struct failed_job, failed, status->failures, shown) {
        terminal_put(terminal, STYLE_BAD, "Failed");
        terminal_move(terminal, LABEL_WIDTH);
        terminal_put(terminal, STYLE_PLAIN, failed->text);
        terminal_end_line(terminal);
    }
    if (shown < count && lines > 1) {
        terminal_move(terminal, LABEL_WIDTH);
        put(terminal, STYLE_MUTED, "and %u more", count - shown);
        terminal_end_line(terminal);
    }
}

static void draw_jobs(struct terminal *terminal, const struct build_status *status, int lines)
{
    guint count = status->running->len;
    if (!count || lines < 2)
        return;
    if (lines > 4) {
        terminal_end_line(terminal);
        lines--;
    }
    const struct table_column columns[] = {
        {"Job"},
        {"Running for", true},
        {"Memory", true, .expendable = 1},
        {status->outlook.kind ? "Last time" : NULL, true, .expendable = 2},
        {0},
    };
    g_autoptr(table) table = table_new(NULL, NULL, columns);
    guint shown = count < (guint)lines ? count : (guint)MAX(lines - 2, 1);
    FOR_FIRST_ROWS (const struct running_job, job, status->running, shown) {
        g_autofree char *name = terminal_cut(job->name, MAX_NAME_WIDTH);
        struct short_text bytes = units_bytes(job->bytes);
        struct short_text earlier = units_duration((double)job->earlier_ns);
        table_add(table, (struct table_row){{name, units_duration((double)job->ran_ns).text,
                                             job->bytes ? bytes.text : "",
                                             job->earlier_ns >= 0 ? earlier.text : ""}});
    }
    struct table_layout layout = terminal_fit_table(table, terminal->width, false);
    for (guint line = 0; line <= shown; line++) {
        terminal_put_row(terminal, &layout, line);
        terminal_end_line(terminal);
    }
    if (shown < count) {
        put(terminal, STYLE_MUTED, "and %u more", count - shown);
        terminal_end_line(terminal);
    }
}

void view_draw(struct terminal *terminal, const struct build_status *status, const GPtrArray *notes)
{
    g_autofree char *command = command_of(status);
    put_label(terminal, units_duration((double)status->now_ns).text);
    terminal_put(terminal, STYLE_STRONG, command);
    put(terminal, STYLE_MUTED, "  in %s", status->start.cwd);
    terminal_end_line(terminal);
    draw_figures(terminal, status);
    if (status->gap) {
        put_label(terminal, "Gap");
        put(terminal, STYLE_WARN, "the recording may miss some work (%s)", status->gap);
        terminal_end_line(terminal);
    }
    draw_failures(terminal, status, MAX((terminal->height - terminal->line) / 3, 1));
    int left = terminal->height - terminal->line, foot = (int)notes->len + 1;
    foot = left >= foot + 6 ? foot : 0;
    draw_jobs(terminal, status, left - foot);
    if (!foot)
        return;
    while (terminal->line < terminal->height - (int)notes->len)
        terminal_end_line(terminal);
    FOR_ITEMS (char, note, notes) {
        terminal_put(terminal, STYLE_MUTED, note);
        terminal_end_line(terminal);
    }
}

void view_put_title(struct terminal *terminal, const struct build_status *status)
{
    g_autofree char *command = command_of(status);
    put(terminal, STYLE_PLAIN, "Watching %s in %s", command, status->start.cwd);
    terminal_end_line(terminal);
}

void view_put_progress(struct terminal *terminal, const struct build_status *status)
{
    put(terminal, STYLE_PLAIN, "%s: ", units_duration((double)status->now_ns).text);
    if (has_time_left(status)) {
        put_time_left(terminal, status);
        terminal_put(terminal, STYLE_PLAIN, "; ");
    } else if (status->outlook.kind == OUTLOOK_UNLIKE) {
        terminal_put(terminal, STYLE_PLAIN, "progress unknown; ");
    }
    put_counts(terminal, status);
    put(terminal, STYLE_PLAIN, "; %.1f of %g cores busy; %s of memory", status->busy_cores,
        cores_of(status), units_bytes(status->bytes).text);
    const char *separator = ";";
    FOR_FIRST_ROWS (const struct running_job, job, status->running, JOBS_IN_A_LINE) {
        g_autofree char *name = terminal_cut(job->name, MAX_NAME_WIDTH);
        put(terminal, STYLE_PLAIN, "%s %s (%s)", separator, name,
            units_duration((double)job->ran_ns).text);
        separator = ",";
    }
    terminal_end_line(terminal);
}

void view_put_failure(struct terminal *terminal, const struct failed_job *failed)
{
    terminal_put(terminal, STYLE_BAD, "Failed:");
    put(terminal, STYLE_PLAIN, " %s", failed->text);
    terminal_end_line(terminal);
}

void view_put_end(struct terminal *terminal, const struct build_status *status)
{
    if (!status->has_ended)
        terminal_put(terminal, STYLE_WARN, "The recording stopped before the build ended,");
    else if (status->is_interrupted)
        terminal_put(terminal, STYLE_WARN, "The build was interrupted");
    else if (status->exit_code)
        put(terminal, STYLE_BAD, "The build failed with status %d", status->exit_code);
    else
        terminal_put(terminal, STYLE_GOOD, "The build succeeded");
    put(terminal, STYLE_PLAIN, " after %s: %s, memory peak %s",
        units_duration((double)status->now_ns).text, units_count(status->done, "job").text,
        units_bytes(status->peak_bytes).text);
    terminal_end_line(terminal);
}
