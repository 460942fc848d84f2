#include "base/arrays.h"
#include "cli/report/report.h"

#include "analysis/tools/path_class.h"
#include "base/shell_quote.h"
#include "cli/cause_text.h"
#include "cli/failure_text.h"
#include "model/profile/profile.h"

enum {
    OPEN_TABLES = 2, /* the rest are folded */
    SCREEN_COMMAND_BYTES = 600,
    MAX_NOTES = 5, /* on profiles */
};

char *report_title(const struct report *report)
{
    const struct recording *recording = report->recording;
    return recording->has_build ? shell_quote_command(recording->start.argv, 200)
                                : g_strdup(path_base(report->file));
}

char *report_subtitle(const struct report *report)
{
    const struct recording *recording = report->recording;
    if (!recording->has_build)
        return g_strdup(units_count(recording->profiles->len, "imported profile").text);
    GString *line = g_string_new(units_count(recording->process_count, "process").text);
    bool is_dated = !recording_is_converted(recording);
    if (is_dated)
        g_string_append_printf(line, " on %s",
                               units_count(recording_cores(recording), "core").text);
    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_utc(recording->start.start_unix_ns / NS_PER_S);
    g_autofree char *date =
        start && is_dated ? g_date_time_format(start, " · %Y-%m-%d %H:%M UTC") : g_strdup("");
    g_string_append_printf(line, "%s · %s", date, recording->start.cwd);
    for (char **label = recording->start.labels; *label; label++)
        g_string_append_printf(line, " · %.*s", /* a commit is cut to 12 digits, as git does */
                               g_str_has_prefix(*label, "commit=") ? 19 : INT_MAX, *label);
    return g_string_free(line, FALSE);
}

/* One sentence for each kind of gap, with the detail of its first. */
static void add_gaps(GPtrArray *warnings, const struct recording *recording)
{
    g_autoptr(tally) kinds = tally_new();
    g_autoptr(GPtrArray) details = g_ptr_array_new();
    /* The last gap of a running build says only that. */
    FOR_FIRST_ROWS (const struct gap, gap, recording->gaps,
                    recording->gaps->len - recording->is_live)
        if (tally_add(kinds, gap->kind, 0, 1)->count == 1)
            g_ptr_array_add(details, gap->detail);
    for (guint i = 0; i < details->len; i++) {
        const struct tally_row *kind = tally_row(kinds, i);
        const char *detail = details->pdata[i];
        if (kind->count == 1)
            texts_add(warnings, "Gap (%s): %s", kind->name, detail);
        else
            texts_add(warnings, "%u gaps (%s), the first: %s", (guint)kind->count, kind->name,
                      detail);
    }
}

static void add_profile_notes(GPtrArray *warnings, const GPtrArray *profiles)
{
    guint count = 0;
    FOR_ITEMS (const struct profile, profile, profiles) {
        FOR_ROWS (const uint32_t, note, profile->notes)
            if (++count <= MAX_NOTES)
                texts_add(warnings, "%s: %s", path_base(profile_text(profile, profile->source)),
                          profile_text(profile, *note));
    }
    if (count > MAX_NOTES)
        texts_add(warnings, "%u more notes on profiles.", count - MAX_NOTES);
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

/* Returns sentences on unjudged gates and on what the recording lacks; none if it is whole. */
static GPtrArray *list_warnings(const struct report *report)
{
    const struct recording *recording = report->recording;
    GPtrArray *warnings = report_unjudged(report);
    if (recording->is_live)
        texts_add(warnings, "The build is still running, and all figures stop at %s.",
                  units_duration(recording->wall_ns).text);
    else if (!recording->complete)
        g_ptr_array_add(
            warnings,
            g_strdup("The recording is incomplete: it was cut short, and all figures stop there."));
    if (recording->end.interrupt_signal)
        texts_add(warnings, "The build was interrupted at %s.",
                  units_duration(recording->end.interrupt_ns).text);
    else if (recording->end.exit_code)
        texts_add(warnings, "The build failed with status %d.", recording->end.exit_code);
    add_gaps(warnings, recording);
    if (report->build->has_processes && !report->build->has_files)
        g_ptr_array_add(warnings, g_strdup("No file events were recorded, so the critical path and "
                                           "the findings lack the needs between jobs."));
    if (report->build->has_processes && !report->jobs->count && !warnings->len)
        g_ptr_array_add(warnings, g_strdup("The build ran no jobs; if it was up to date, record a "
                                           "clean build."));
    if (!report->build->has_processes && report->jobs->count)
        g_ptr_array_add(warnings, g_strdup("A Ninja log has no dependencies, CPU time or memory; "
                                           "record the build to see them."));
    if (!(recording->start.facts & FACT_DESCRIPTORS) && jobs_have_shell_driver(report->jobs))
        texts_add(warnings, "Pipes and redirections were not recorded, so each stage of a pipeline "
                            "may count as a job.");
    FOR_ITEMS (const char, sentence, report->jobs->limits)
        texts_add(warnings, "%s", sentence);
    add_profile_notes(warnings, recording->profiles);
    return warnings;
}

static struct block figure(const char *label, const char *value)
{
    return (struct block){BLOCK_FIGURE, .label = label, .value = value};
}

void report_add_overview(struct document *document, const struct report *report, guint limit)
{
    bool is_screen = document->format == RENDER_TEXT && !report->top_given;
    failure_text_add(document, report->build, report->failures,
                     is_screen ? SCREEN_COMMAND_BYTES : G_MAXSIZE);
    g_autoptr(GPtrArray) warnings = list_warnings(report);
    for (guint i = 0; i < MIN(warnings->len, limit); i++)
        document_add(document,
                     (struct block){BLOCK_NOTE, STYLE_WARN, warnings->pdata[i], .is_whole = true});

    const struct jobs *jobs = report->jobs;
    if (!report->recording->has_build && !jobs->count)
        return;
    double wall_ns = (double)MAX(report->build->wall_ns, 1);
    int64_t path_ns = report->graph->critical_path_ns;
    struct short_text mean = units_printf("%.1f", report->concurrency->work_ns / wall_ns);
    document_addf(document, figure("Wall time", units_duration(report->build->wall_ns).text), "%s",
                  units_count(jobs->count, "job").text);
    if (report->build->has_cpu)
        document_addf(document, figure("CPU time", units_duration(report->cpu_ns).text),
                      "%.1f cores busy", (double)report->cpu_ns / wall_ns);
    if (report->build->has_processes) {
        document_addf(document, figure("Critical path", units_duration(path_ns).text),
                      "%.0f%% of the wall time", 100 * (double)path_ns / wall_ns);
    }
    document_addf(document, figure("Jobs at once", mean.text), "on average; at most %u",
                  jobs->lane_count);
    if (report->memory.bytes)
        document_addf(document, figure("Memory peak", units_bytes(report->memory.bytes).text),
                      "at %s", units_duration(report->memory.ts_ns).text);
}

void report_add_causes(struct document *document, const struct report *report, guint limit,
                       bool in_full)
{
    const struct root_causes *causes = report->causes;
    if (causes->is_clean || causes->obstacle)
        return;
    /* Of a script, all that can be said is that it always runs. */
    bool is_scheduled = report->driver_time->len;
    if (causes->all->len && is_scheduled)
        cause_text_add(document, report->jobs, causes, limit, in_full);
    if (cause_text_drivers_matter(report->build, report->driver_time))
        cause_text_add_driver_time(document, report->driver_time, limit);
}

void report_add_finding(struct document *document, const struct finding *finding,
                        bool with_evidence, bool with_advice)
{
    struct short_text saving = units_duration(finding->cost_ns);
    bool is_text = document->format == RENDER_TEXT; /* a screen has no room for words */
    if (finding->is_upper_bound)
        saving = units_printf(is_text ? "≤%s" : "at most %s", saving.text);
    struct block item = {BLOCK_ITEM, STYLE_MUTED, finding->message, .value = "note",
                         .tag = finding->kind->name};
    if (finding->kind->is_hazard) {
        item.style = STYLE_BAD;
        item.value = "hazard";
    } else if (finding->cost_ns > 0) {
        item.style = STYLE_WARN;
        item.value = saving.text;
        item.label = is_text ? NULL : "to save";
    }
    document_add(document, item);
    for (guint i = 0; with_evidence && i < finding->evidence->len; i++)
        document_add(document,
                     (struct block){BLOCK_DETAIL, STYLE_MUTED, finding->evidence->pdata[i]});
    if (with_advice)
        document_add(document, (struct block){BLOCK_DETAIL, STYLE_ACCENT, finding->advice, "Try:"});
}

static void sample_jobs(const void *data, double *values, size_t count)
{
    const struct report *report = data;
    concurrency_resample(report->concurrency, report->build->wall_ns, values, count);
}

/* Which of the build's measured loads to plot. */
struct load_plot {
    const struct build *build;
    bool is_memory;
};

static void sample_load(const void *data, double *values, size_t count)
{
    const struct load_plot *plot = data;
    const GArray *load = plot->build->recording->load;
    struct load_point before = {0};
    FOR_ROWS (const struct load_point, point, load) {
        if (point->ts_ns <= before.ts_ns)
            continue;
        double busy = (double)(point->sample.cpu_ns - before.sample.cpu_ns) /
                      (double)(point->ts_ns - before.ts_ns);
        concurrency_spread(values, count, plot->build->wall_ns, before.ts_ns, point->ts_ns,
                           plot->is_memory ? (double)point->sample.rss_bytes : busy);
        before = *point;
    }
}

static void add_plots(struct document *document, const struct report *report)
{
    const struct build *build = report->build;
    uint32_t cores = recording_cores(report->recording);
    uint32_t top = MAX(report->jobs->lane_count, MAX(cores, 1)); /* so that idle cores show */
    const struct chart_plot plots[] = {
        {"Jobs running", build->wall_ns, sample_jobs, report, top, units_count(top, "job"), cores,
         units_count(cores, "core")},
        {"Cores busy", build->wall_ns, sample_load, &(struct load_plot){build, false}, cores,
         units_count(cores, "core"), .colour = CHART_GREEN},
        {"Memory", build->wall_ns, sample_load, &(struct load_plot){build, true},
         (double)report->memory.bytes, units_bytes(report->memory.bytes), .colour = CHART_VIOLET},
    };
    bool has_load = document->format == RENDER_HTML && report->recording->load->len >= 3;
    for (size_t i = 0; i < (has_load ? G_N_ELEMENTS(plots) : 1); i++)
        document_add(document, (struct block){BLOCK_PLOT, .plot = &plots[i]});
}

/* The costliest tools get a colour each. */
static void add_bars(struct document *document, const struct report *report)
{
    const struct tally *tools = g_array_index(report->rankings, struct ranking, 0).tally;
    const char *legend[CHART_COLOURS] = {[CHART_GREY] =
                                             tools->rows->len > CHART_RED ? "other" : NULL};
    for (guint i = 0; i < MIN(tools->rows->len, CHART_RED); i++)
        legend[i] = tally_row(tools, i)->name;

    const struct jobs *jobs = report->jobs;
    g_autofree struct chart_bar *bars = g_new(struct chart_bar, jobs->count);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        enum chart_colour colour = 0;
        while (colour < CHART_GREY && g_strcmp0(legend[colour], job->tool) != 0)
            colour++;
        bars[id - 1] = (struct chart_bar){job->name, job->start_ns, job->end_ns, colour};
    }
    const GArray *path = report->graph->critical_path;
    for (guint i = 0; report->build->has_processes && i < path->len; i++)
        bars[g_array_index(path, uint32_t, i) - 1].is_critical = true;
    struct chart_timeline timeline = {bars, jobs->count, report->build->wall_ns};
    document_add(document, (struct block){BLOCK_TIMELINE, .timeline = &timeline});
    document_add(document, (struct block){BLOCK_LEGEND, .legend = legend});
}

void report_add_timeline(struct document *document, const struct report *report)
{
    add_plots(document, report);
    if (document->format == RENDER_HTML)
        add_bars(document, report);
    static const char *const places[WALL_USE_COUNT] = {
        [WALL_WORKING] = "on the critical path (the longest chain of jobs)",
        [WALL_SLOT] = "waiting for a job slot",
        [WALL_DRIVER] = "in the build tool",
        [WALL_IDLE] = "idle",
    };
    g_autoptr(GString) uses = g_string_new(NULL);
    for (int use = 0; use < WALL_USE_COUNT; use++) {
        int64_t ns = report->account->total_ns[use];
        if (ns > 0 && ns >= report->build->wall_ns / 1000)
            g_string_append_printf(uses, "%s%s %s", uses->len ? ", " : "", units_duration(ns).text,
                                   places[use]);
    }
    if (report->build->has_processes)
        document_addf(document, (struct block){BLOCK_PARAGRAPH}, "Wall time: %s", uses->str);
}

void report_write_document(const struct report *report, FILE *out, enum render_format format)
{
    g_autoptr(document) document = document_new(out, format);
    g_autofree char *title = report_title(report), *subtitle = report_subtitle(report);
    document_addf(document, (struct block){BLOCK_TITLE, .caption = subtitle}, "Build report: %s",
                  title);
    report_add_overview(document, report, G_MAXUINT);
    report_add_causes(document, report, report->top, true);
    if (report->jobs->count) {
        const char *caption = report->findings->len
                                  ? "Ranked by the time that a fix would save; the savings overlap."
                                  : "Nothing stands out.";
        document_add(document,
                     (struct block){BLOCK_HEADING, .text = "Findings", .caption = caption});
        g_autofree char *savings = report_describe_savings(report);
        if (savings)
            document_add(document, (struct block){BLOCK_PARAGRAPH, .text = savings});
        for (guint i = 0; i < report->findings->len; i++)
            report_add_finding(document, report->findings->pdata[i], true, true);
        document_add(document, (struct block){BLOCK_HEADING, .text = "Timeline"});
        report_add_timeline(document, report);
        report_add_scaling(document, report);
    }
    g_autoptr(GPtrArray) tables = report_tables(report, report->top);
    for (guint i = 0; i < tables->len; i++) {
        const struct table *table = tables->pdata[i];
        document_add_table(document, table,
                           (table->is_wide ? 0 : SECTION_NARROW) |
                               (i < OPEN_TABLES ? 0 : SECTION_FOLDED));
    }
}
