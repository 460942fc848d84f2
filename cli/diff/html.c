#include "cli/diff/diff.h"

#include "render/html.h"

#include <math.h>

enum {
    GROUPS_SHOWN = 20,
    JOBS_SHOWN = 100,
    COLOUR_ADDED = 1,
    COLOUR_REMOVED = 2,
};

static const char style[] =
    "<style>\n"
    "article.change{grid-template-columns:96px minmax(0,1fr) minmax(60px,22%)}\n"
    "article.change code{white-space:normal}\n"
    ".size{height:10px;margin-top:6px;border-radius:5px;background:var(--c)}\n"
    ".note{color:var(--ink)}.note.bad{border-left-color:var(--bad)}"
    ".note.warn{border-left-color:var(--warn)}.note.good{border-left-color:var(--good)}\n"
    ".side{margin:14px 0 0;font-weight:600}.side span{font-weight:400}\n"
    ".trend{height:auto;font-size:11px;fill:var(--muted)}\n"
    ".trend line{stroke:var(--line)}.trend .step{stroke:var(--warn);stroke-dasharray:4 3}\n"
    ".trend polyline{fill:none;stroke:#7fb0f5;stroke-width:2}\n"
    ".trend circle{fill:var(--c)}.trend .label{fill:var(--warn);font-weight:600}\n"
    "</style>\n";

static const struct {
    const char *text_class;
    unsigned colour;
} looks[] = {
    [CHANGE_SAME] = {"", HTML_GREY},        [CHANGE_SLOWER] = {"bad", HTML_RED},
    [CHANGE_FASTER] = {"good", HTML_GREEN}, [CHANGE_INCONCLUSIVE] = {"warn", HTML_GREY},
    [CHANGE_ADDED] = {"bad", COLOUR_ADDED}, [CHANGE_REMOVED] = {"good", COLOUR_REMOVED},
};

static void write_sentence(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    g_auto(GStrv) parts = g_strsplit(text, "`", -1);
    for (size_t i = 0; parts[i]; i++)
        html_wrap(out, i % 2 ? "<code>" : "", parts[i], i % 2 ? "</code>" : "");
    fputs(after, out);
}

static void write_notes(FILE *out, const struct diff *diff)
{
    static const char *const openings[] = {
        [GATE_PASSED] = "<p class=\"note good\">",
        [GATE_UNSURE] = "<p class=\"note warn\">",
        [GATE_UNJUDGED] = "<p class=\"note bad\">",
        [GATE_TRIPPED] = "<p class=\"note bad\">",
    };
    for (guint i = 0; i < diff->warnings->len; i++)
        html_wrap(out, "<p class=\"note warn\"><b>Warning:</b> ", diff->warnings->pdata[i],
                  "</p>\n");
    for (guint i = 0; i < diff->gates->len; i++) {
        const struct gate *gate = &g_array_index(diff->gates, struct gate, i);
        g_autofree char *text = diff_gate_text(diff, gate);
        html_wrap(out, openings[gate->result], text, "</p>\n");
    }
    g_autofree char *schedule = diff_schedule_text(diff->comparison);
    if (schedule)
        write_sentence(out, "<p class=\"note\">", schedule, "</p>\n");
    g_autofree char *advice = diff_advice(diff);
    if (advice)
        write_sentence(out, "<p class=\"note warn\">", advice, "</p>\n");
}

static void write_cards(FILE *out, const struct comparison *comparison)
{
    struct html_card cards[METRIC_COUNT];
    struct short_text changes[METRIC_COUNT];
    g_autoptr(GPtrArray) details = g_ptr_array_new_with_free_func(g_free);
    for (enum metric_kind kind = 0; kind < METRIC_COUNT; kind++) {
        const struct metric *metric = &comparison->metrics[kind];
        if (!metric->known)
            continue;
        char *detail = g_strdup_printf("%s → %s", diff_metric_value(kind, metric->base.median).text,
                                       diff_metric_value(kind, metric->new.median).text);
        changes[kind] = diff_percent(metric->change.estimate);
        const char *class =
            metric->status == CHANGE_SAME ? "muted" : looks[metric->status].text_class;
        cards[details->len] =
            (struct html_card){diff_metric_title(kind), changes[kind].text, detail, class};
        g_ptr_array_add(details, detail);
    }
    html_cards(out, cards, details->len);
    g_autofree char *machine = diff_machine_text(comparison);
    html_wrap(out, "<p class=\"muted\" style=\"margin:-6px 4px 0\">", machine, "</p>\n");
}

static void write_group(FILE *out, const struct comparison *comparison,
                        const struct cause_group *group, double largest_ns)
{
    double change_ns = group->work_ns + group->wait_ns;
    enum change_status status = change_ns > 0 ? CHANGE_SLOWER : CHANGE_FASTER;
    g_autofree char *cost = diff_group_cost(comparison, group);
    g_autofree char *text = diff_group_text(group);
    g_autofree char *examples = diff_group_examples(group);
    char *unit = strrchr(cost, ' ');
    *unit++ = '\0';
    fprintf(out, "<article class=\"change\"><b class=\"%s\">%s<small>%s</small></b><div>",
            looks[status].text_class, cost, unit);
    write_sentence(out, "<p>", text, "</p>");
    if (examples)
        write_sentence(out, "<p class=\"muted\">", examples, "</p>");
    fprintf(out, "</div><div class=\"size c%u\" style=\"width:%.1f%%\"></div></article>\n",
            looks[status].colour, MAX(1, 100 * fabs(change_ns) / MAX(largest_ns, 1)));
}

static void write_groups(FILE *out, const struct comparison *comparison)
{
    const GPtrArray *groups = comparison->groups;
    html_section_begin(out, "What changed",
                       groups->len ? "Jobs that changed for one reason are one line."
                                   : "No job changed by more than the noise.");
    for (guint i = 0; i < MIN(groups->len, GROUPS_SHOWN); i++) {
        const struct cause_group *largest = groups->pdata[0];
        write_group(out, comparison, groups->pdata[i], fabs(largest->work_ns + largest->wait_ns));
    }
    if (groups->len > GROUPS_SHOWN)
        fprintf(out, "<p class=\"muted\">And %u smaller changes.</p>\n",
                groups->len - GROUPS_SHOWN);
    html_section_end(out);
}

/* Jobs take the colour of their change. */
static void write_timeline(FILE *out, const struct comparison *comparison, bool is_new,
                           int64_t end_ns)
{
    const struct snapshot *snapshot = side_latest(is_new ? comparison->new : comparison->base);
    g_autoptr(GHashTable) statuses = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < comparison->job_count; i++) {
        const struct job_change *job = &comparison->jobs[i];
        g_hash_table_insert(statuses, (void *)(is_new ? job->new : job->base),
                            GINT_TO_POINTER(job->status));
    }
    g_autofree struct html_bar *bars = g_new(struct html_bar, snapshot->job_count);
    size_t count = 0;
    for (const struct snapshot_job *job = snapshot->jobs; !job->is_drivers; job++) {
        enum change_status status = GPOINTER_TO_INT(g_hash_table_lookup(statuses, job));
        bars[count++] =
            (struct html_bar){snapshot_set_text(comparison->set, job->name), job->start_ns,
                              job->end_ns, looks[status].colour, job->is_critical};
    }
    fprintf(out, "<p class=\"side\">%s <span class=\"muted\">%s · ", is_new ? "New" : "Base",
            units_duration(snapshot->wall_ns).text);
    html_wrap(out, "", snapshot->file, "</span></p>\n");
    html_timeline(out, bars, count, end_ns, "Critical path");
}

static void write_timelines(FILE *out, const struct comparison *comparison)
{
    static const char *const names[HTML_COLOURS] = {
        [COLOUR_ADDED] = "added", [COLOUR_REMOVED] = "removed", [HTML_GREEN] = "faster",
        [HTML_RED] = "slower",    [HTML_GREY] = "same",
    };
    int64_t end_ns =
        MAX(side_latest(comparison->base)->wall_ns, side_latest(comparison->new)->wall_ns);
    html_section_begin(out, "Timelines", "As measured, on one scale.");
    html_zoom_begin(out);
    write_timeline(out, comparison, false, end_ns);
    write_timeline(out, comparison, true, end_ns);
    html_zoom_end(out);
    html_legend(out, names);
    html_section_end(out);
}

/* The trend's plot, in the units of its SVG. */
enum {
    PLOT_LEFT = 60,
    PLOT_RIGHT = 1180,
    PLOT_TOP = 24,
    PLOT_BOTTOM = 200,
};

static double plot_x(const struct trend *trend, uint32_t index)
{
    return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (index + 0.5) / trend->count;
}

static double plot_y(double ns, double top_ns)
{
    return PLOT_BOTTOM - (PLOT_BOTTOM - PLOT_TOP) * ns / top_ns;
}

static void write_dot(FILE *out, const struct trend *trend, uint32_t index, double ns,
                      double top_ns, unsigned colour)
{
    g_autofree char *name = diff_point_name(&trend->points[index]);
    fprintf(out, "<circle class=\"c%u\" cx=\"%.1f\" cy=\"%.1f\" r=\"%d\">", colour,
            plot_x(trend, index), plot_y(ns, top_ns),
            colour == HTML_GREY || trend->count > 100 ? 3 : 5);
    html_wrap(out, "<title>", name, ": ");
    fprintf(out, "%s</title></circle>\n", diff_metric_value(METRIC_CPU, ns).text);
}

static void write_point(FILE *out, const struct trend *trend, uint32_t index, double top_ns)
{
    const struct trend_point *point = &trend->points[index];
    if (point->step) {
        double x = (plot_x(trend, index - 1) + plot_x(trend, index)) / 2;
        fprintf(out,
                "<line class=\"step\" x1=\"%.1f\" x2=\"%.1f\" y1=\"16\" y2=\"%d\"/>"
                "<text class=\"label\" x=\"%.1f\" y=\"12\" text-anchor=\"middle\">%s</text>\n",
                x, x, PLOT_BOTTOM, x, diff_percent(trend_change(point->step)->estimate).text);
    }
    write_dot(out, trend, index, point->measured_ns, top_ns, HTML_GREY);
    if (point->comparable)
        write_dot(out, trend, index, point->steady_ns, top_ns, point->is_new ? COLOUR_ADDED : 0);
    if ((trend->count - 1 - index) % (trend->count / 9 + 1) == 0) {
        g_autofree char *name = diff_point_name(point);
        g_autofree char *brief = g_strndup(name, MIN(strcspn(name, "."), 18));
        fprintf(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">", plot_x(trend, index),
                PLOT_BOTTOM + 16);
        html_wrap(out, "", brief, "</text>\n");
    }
}

/* Returns a round step that gives two to five lines. */
static double grid_step(double top_ns)
{
    double unit_ns = top_ns > 120e9 ? 60e9 : 1;
    double step_ns = unit_ns * pow(10, floor(log10(top_ns / unit_ns)));
    return step_ns * (top_ns > 5 * step_ns ? 2 : top_ns > 2 * step_ns ? 1 : 0.5);
}

static void write_plot(FILE *out, const struct trend *trend)
{
    double top_ns = 1;
    for (uint32_t i = 0; i < trend->count; i++)
        top_ns = MAX(top_ns, 1.05 * MAX(trend->points[i].measured_ns, trend->points[i].steady_ns));
    fprintf(out, "<svg class=\"trend\" viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Trend\">\n",
            PLOT_RIGHT + 20, PLOT_BOTTOM + 22);
    double step_ns = grid_step(top_ns);
    for (int line = 0; line * step_ns <= top_ns; line++) {
        double ns = line * step_ns, y = plot_y(ns, top_ns);
        fprintf(out,
                "<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/>"
                "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
                PLOT_LEFT, PLOT_RIGHT, y, y, PLOT_LEFT - 8, y + 4,
                diff_metric_value(METRIC_CPU, ns).text);
    }
    fputs("<polyline points=\"", out);
    for (uint32_t i = 0; i < trend->count; i++) {
        if (trend->points[i].comparable)
            fprintf(out, "%.1f,%.1f ", plot_x(trend, i),
                    plot_y(trend->points[i].steady_ns, top_ns));
    }
    fputs("\"/>\n", out);
    for (uint32_t i = 0; i < trend->count; i++)
        write_point(out, trend, i, top_ns);
    fputs("</svg>\n", out);
}

static void write_trend(FILE *out, const struct trend *trend)
{
    static const char *const names[HTML_COLOURS] = {
        [0] = "at one machine's speed", [COLOUR_ADDED] = "new", [HTML_GREY] = "as measured"};
    html_section_begin(out, trend->has_cpu ? "Trend of CPU time" : "Trend of wall time",
                       "Oldest first. The base is the recordings since the last step.");
    write_plot(out, trend);
    html_legend(out, names);
    for (uint32_t i = 0; i < trend->count; i++) {
        g_autofree char *text = trend->points[i].step ? diff_step_text(&trend->points[i]) : NULL;
        if (text)
            write_sentence(out, "<p>Stepped ", text, "</p>\n");
    }
    html_section_end(out);
}

static void write_tables(FILE *out, const struct comparison *comparison)
{
    uint32_t changed = diff_changed_count(comparison);
    if (changed > 0) {
        g_autoptr(table) largest = diff_job_table(comparison, JOBS_SHOWN);
        g_autofree char *caption = g_strdup_printf("The largest %d of %u.", JOBS_SHOWN, changed);
        html_section_begin(out, "Changed jobs", changed > JOBS_SHOWN ? caption : NULL);
        html_table(out, largest, NULL);
        html_section_end(out);
    }
    g_autoptr(table) metrics = diff_metric_table(comparison);
    html_section_begin(out, "How sure this is",
                       "A change is sure if its interval is all on one side of zero.");
    html_table(out, metrics, NULL);
    html_section_end(out);
}

void diff_write_html(const struct diff *diff, FILE *out)
{
    const struct comparison *comparison = diff->comparison;
    g_autofree char *headline = diff_headline(diff);
    g_autofree char *base = diff_side_name(comparison->base);
    g_autofree char *new = diff_side_name(comparison->new);
    g_autofree char *subtitle =
        g_strdup_printf("%s → %s · %.200s", base, new, side_latest(comparison->new)->command);
    html_page_begin(out, headline, subtitle);
    fputs(style, out);
    write_notes(out, diff);
    write_cards(out, comparison);
    write_groups(out, comparison);
    if (diff->trend)
        write_trend(out, diff->trend);
    write_timelines(out, comparison);
    write_tables(out, comparison);
    html_page_end(out);
}
