#include "cli/report/report.h"

#include "analysis/tools/path_class.h"
#include "base/shell_quote.h"
#include "model/profile/profile.h"

#include <math.h>

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

char *report_title(const struct report *report)
{
    const struct recording *recording = report->recording;
    return recording->has_build ? shell_quote_command(recording->start.argv, 200)
                                : g_strdup(path_base(report->file));
}

char *report_subtitle(const struct report *report)
{
    const struct recording *recording = report->recording;
    guint profiles = recording->profiles->len;
    if (!recording->has_build)
        return g_strdup_printf("%u imported profile%s", profiles, plural(profiles));
    GString *line = g_string_new(NULL);
    uint32_t cores = recording_cores(recording);
    g_string_append_printf(line, "%u process%s on %u core%s", recording->process_count,
                           recording->process_count == 1 ? "" : "es", cores, plural(cores));
    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_utc(recording->start.start_unix_ns / 1000000000);
    g_autofree char *date =
        start ? g_date_time_format(start, " · %Y-%m-%d %H:%M UTC") : g_strdup("");
    g_string_append_printf(line, "%s · %s", date, recording->start.cwd);
    for (char **label = recording->start.labels; *label; label++)
        g_string_append_printf(line, " · %s", *label);
    return g_string_free(line, FALSE);
}

/* One sentence for each kind of gap, with the detail of its first. */
static void add_gaps(GPtrArray *warnings, const GArray *gaps)
{
    g_autoptr(tally) kinds = tally_new();
    g_autoptr(GPtrArray) details = g_ptr_array_new();
    for (guint i = 0; i < gaps->len; i++) {
        const struct gap *gap = &g_array_index(gaps, struct gap, i);
        if (tally_add(kinds, gap->kind, 0, 1)->count == 1)
            g_ptr_array_add(details, gap->detail);
    }
    for (guint i = 0; i < details->len; i++) {
        const struct tally_row *kind = tally_row(kinds, i);
        const char *detail = details->pdata[i];
        if (kind->count == 1)
            g_ptr_array_add(warnings, g_strdup_printf("Gap (%s): %s", kind->name, detail));
        else
            g_ptr_array_add(warnings, g_strdup_printf("%u gaps (%s), the first: %s",
                                                      (guint)kind->count, kind->name, detail));
    }
}

static void add_profile_notes(GPtrArray *warnings, const GPtrArray *profiles)
{
    enum {
        MAX_NOTES = 5
    };
    guint count = 0;
    for (guint i = 0; i < profiles->len; i++) {
        const struct profile *profile = profiles->pdata[i];
        for (guint k = 0; k < profile->notes->len; k++) {
            if (++count <= MAX_NOTES)
                g_ptr_array_add(
                    warnings,
                    g_strdup_printf(
                        "%s: %s", path_base(profile_text(profile, profile->source)),
                        profile_text(profile, g_array_index(profile->notes, uint32_t, k))));
        }
    }
    if (count > MAX_NOTES)
        g_ptr_array_add(warnings, g_strdup_printf("%u more notes on profiles.", count - MAX_NOTES));
}

GPtrArray *report_unjudged(const struct report *report)
{
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    const struct finding_gate *gates = (const struct finding_gate *)report->gates->data;
    for (guint i = 0; i < report->gates->len; i++) {
        if (!gates[i].obstacle || !g_hash_table_add(told, gates[i].obstacle))
            continue;
        GString *text = g_string_new("Gate ");
        for (guint k = i; k < report->gates->len; k++) {
            if (g_strcmp0(gates[k].obstacle, gates[i].obstacle) == 0)
                g_string_append_printf(text, "%s%s", k > i ? ", " : "", gates[k].kind->name);
        }
        g_string_append_printf(text, " could not be judged: %s.", gates[i].obstacle);
        g_ptr_array_add(sentences, g_string_free(text, FALSE));
    }
    return sentences;
}

GPtrArray *report_warnings(const struct report *report)
{
    const struct recording *recording = report->recording;
    GPtrArray *warnings = report_unjudged(report);
    if (!recording->complete)
        g_ptr_array_add(
            warnings,
            g_strdup("The recording is incomplete: it was cut short, and all figures stop there."));
    if (recording->end.interrupt_signal)
        g_ptr_array_add(warnings,
                        g_strdup_printf("The build was interrupted at %s.",
                                        units_duration(recording->end.interrupt_ns).text));
    else if (recording->end.exit_code)
        g_ptr_array_add(warnings, g_strdup_printf("The build failed with status %d.",
                                                  recording->end.exit_code));
    add_gaps(warnings, recording->gaps);
    if (report->build->has_processes && !report->build->has_files)
        g_ptr_array_add(warnings, g_strdup("No file events were recorded, so the critical path and "
                                           "the findings lack the needs between jobs."));
    if (report->build->has_processes && !report->jobs->count && !warnings->len)
        g_ptr_array_add(warnings, g_strdup("The build ran no jobs; if it was up to date, record a "
                                           "clean build."));
    if (!report->build->has_processes && report->jobs->count)
        g_ptr_array_add(warnings, g_strdup("A Ninja log has no dependencies, CPU time or memory; "
                                           "record the build to see them."));
    add_profile_notes(warnings, recording->profiles);
    return warnings;
}

G_GNUC_PRINTF(4, 5)
static void add_figure(GArray *figures, const char *label, struct short_text value,
                       const char *format, ...)
{
    struct figure figure = {label, value};
    va_list args;
    va_start(args, format);
    g_vsnprintf(figure.detail, sizeof figure.detail, format, args);
    va_end(args);
    g_array_append_val(figures, figure);
}

GArray *report_figures(const struct report *report)
{
    GArray *figures = g_array_new(FALSE, FALSE, sizeof(struct figure));
    const struct jobs *jobs = report->jobs;
    if (!report->recording->has_build && !jobs->count)
        return figures;
    double wall_ns = (double)MAX(report->build->wall_ns, 1);
    struct short_text mean;
    g_snprintf(mean.text, sizeof mean.text, "%.1f×", report->concurrency->work_ns / wall_ns);
    add_figure(figures, "Wall time", units_duration(report->build->wall_ns), "%u job%s",
               jobs->count, plural(jobs->count));
    if (report->build->has_processes) {
        add_figure(figures, "CPU time", units_duration(report->cpu_ns), "%.1f cores busy",
                   (double)report->cpu_ns / wall_ns);
        add_figure(figures, "Critical path", units_duration(report->graph->critical_path_ns),
                   "%.0f%% of the wall time",
                   100 * (double)report->graph->critical_path_ns / wall_ns);
    }
    add_figure(figures, "Parallelism", mean, "at most %u at once", jobs->lane_count);
    if (report->memory.bytes)
        add_figure(figures, "Memory peak", units_bytes(report->memory.bytes), "at %s",
                   units_duration(report->memory.ts_ns).text);
    return figures;
}

struct short_text report_saving(const struct finding *finding)
{
    if (finding->kind->is_hazard)
        return (struct short_text){"hazard"};
    return finding->cost_ns > 0 ? units_duration(finding->cost_ns) : (struct short_text){"note"};
}

char *report_account(const struct report *report)
{
    GString *line = g_string_new(NULL);
    for (int use = 0; use < WALL_USE_COUNT; use++) {
        int64_t ns = report->account->total_ns[use];
        if (ns > 0 && ns >= report->build->wall_ns / 1000)
            g_string_append_printf(line, "%s%s %s", line->len ? ", " : "", units_duration(ns).text,
                                   wall_use_name(use));
    }
    return g_string_free(line, FALSE);
}

uint32_t report_plot_top(const struct report *report)
{
    uint32_t cores = recording_cores(report->recording);
    return MAX(report->jobs->lane_count, cores ? cores : 1);
}

GPtrArray *report_plot(const struct report *report, guint width, guint height)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    g_autofree double *means = g_new(double, width);
    concurrency_resample(report->concurrency, report->build->wall_ns, means, width);
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    for (long row = (long)height - 1; row >= 0; row--) {
        GString *line = g_string_new(NULL);
        for (guint x = 0; x < width; x++) {
            long eighths =
                MAX(lround(means[x] / report_plot_top(report) * height * 8), means[x] > 0);
            g_string_append(line, blocks[CLAMP(eighths - 8 * row, 0, 8)]);
        }
        g_ptr_array_add(lines, g_string_free(line, FALSE));
    }
    return lines;
}
