#include "cli/report/report.h"

#include "render/html.h"

enum {
    PLOT_STEPS = 600,
};

static void write_figures(const struct report *report, FILE *out)
{
    g_autoptr(GArray) figures = report_figures(report);
    g_autofree struct html_card *cards = g_new(struct html_card, figures->len);
    for (guint i = 0; i < figures->len; i++) {
        const struct figure *figure = &g_array_index(figures, struct figure, i);
        cards[i] = (struct html_card){figure->label, figure->value.text, figure->detail};
    }
    if (figures->len)
        html_cards(out, cards, figures->len);
}

static void write_findings(const struct report *report, FILE *out)
{
    html_section_begin(out, "Findings",
                       report->findings->len
                           ? "Ranked by the time that a fix would save; the savings overlap."
                           : "Nothing stands out.");
    for (guint i = 0; i < report->findings->len; i++) {
        const struct finding *finding = report->findings->pdata[i];
        fprintf(out, "<article><b class=\"%s\">%s<small>%s</small></b><div>\n",
                finding->kind->is_hazard ? "bad"
                : finding->cost_ns       ? "warn"
                                         : "muted",
                report_saving(finding).text, finding->cost_ns ? "to save" : "");
        html_wrap(out, "<p><b>", finding->message, "</b> ");
        html_wrap(out, "<code>", finding->kind->name, "</code></p>\n<ul>");
        for (guint k = 0; k < finding->evidence->len; k++)
            html_wrap(out, "<li>", finding->evidence->pdata[k], "</li>");
        html_wrap(out, "</ul>\n<p><b class=\"good\">Try</b> ", finding->advice,
                  "</p></div></article>\n");
    }
    html_section_end(out);
}

static void plot_jobs(const struct report *report, FILE *out)
{
    double values[PLOT_STEPS];
    concurrency_resample(report->concurrency, report->build->wall_ns, values, PLOT_STEPS);
    uint32_t cores = recording_cores(report->recording), top = report_plot_top(report);
    g_autofree char *top_label = g_strdup_printf("%u", top);
    g_autofree char *limit_label = g_strdup_printf("%u core%s", cores, cores == 1 ? "" : "s");
    html_plot(out, &(struct html_plot){"Jobs running", values, PLOT_STEPS, top, top_label, cores,
                                       limit_label, 0});
}

static void plot_load(const struct report *report, FILE *out)
{
    const GArray *load = report->recording->load;
    if (load->len < 3)
        return;
    double cpu[PLOT_STEPS] = {0}, memory[PLOT_STEPS] = {0};
    struct load_point before = {0};
    for (guint i = 0; i < load->len; i++) {
        const struct load_point *point = &g_array_index(load, struct load_point, i);
        if (point->ts_ns <= before.ts_ns)
            continue;
        double busy = (double)(point->sample.cpu_ns - before.sample.cpu_ns) /
                      (double)(point->ts_ns - before.ts_ns);
        concurrency_spread(cpu, PLOT_STEPS, report->build->wall_ns, before.ts_ns, point->ts_ns,
                           busy);
        concurrency_spread(memory, PLOT_STEPS, report->build->wall_ns, before.ts_ns, point->ts_ns,
                           (double)point->sample.rss_bytes);
        before = *point;
    }
    uint32_t cores = MAX(recording_cores(report->recording), 1);
    g_autofree char *cpu_label = g_strdup_printf("%u", cores);
    html_plot(out, &(struct html_plot){"Cores busy", cpu, PLOT_STEPS, cores, cpu_label,
                                       .colour = HTML_GREEN});
    struct short_text memory_label = units_bytes(report->memory.bytes);
    html_plot(out, &(struct html_plot){"Memory", memory, PLOT_STEPS, (double)report->memory.bytes,
                                       memory_label.text, .colour = 2});
}

/* Gives the costliest tools a colour each, and returns their names by colour. */
static void choose_colours(const struct report *report, const char **names)
{
    const struct tally *tools = g_array_index(report->rankings, struct ranking, 0).tally;
    for (guint i = 0; i < MIN(tools->rows->len, HTML_RED); i++)
        names[i] = tally_row(tools, i)->name;
    names[HTML_GREY] = tools->rows->len > HTML_RED ? "other" : NULL;
}

static void write_timeline(const struct report *report, FILE *out)
{
    const struct jobs *jobs = report->jobs;
    const char *tools[HTML_COLOURS] = {0};
    choose_colours(report, tools);
    g_autofree struct html_bar *bars = g_new(struct html_bar, jobs->count);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        unsigned colour = 0;
        while (colour < HTML_GREY && g_strcmp0(tools[colour], job->tool) != 0)
            colour++;
        bars[id - 1] = (struct html_bar){job->name, job->start_ns, job->end_ns, colour};
    }
    for (guint i = 0; i < report->graph->critical_path->len; i++)
        bars[g_array_index(report->graph->critical_path, uint32_t, i) - 1].marked = true;

    g_autofree char *account = report_account(report);
    g_autofree char *path_title = g_strdup_printf("Critical path: %s", account);
    html_section_begin(out, "Timeline", NULL);
    html_zoom_begin(out);
    plot_jobs(report, out);
    plot_load(report, out);
    html_timeline(out, bars, jobs->count, report->build->wall_ns,
                  report->build->has_processes ? path_title : NULL);
    html_zoom_end(out);
    html_legend(out, tools);
    html_section_end(out);
}

void report_write_html(const struct report *report, FILE *out)
{
    g_autofree char *title = report_title(report), *subtitle = report_subtitle(report);
    html_page_begin(out, title, subtitle);
    g_autoptr(GPtrArray) warnings = report_warnings(report);
    for (guint i = 0; i < warnings->len; i++)
        html_wrap(out, "<p class=\"note warn\">", warnings->pdata[i], "</p>\n");
    write_figures(report, out);
    if (report->jobs->count) {
        write_findings(report, out);
        write_timeline(report, out);
    }
    fputs("<div class=\"columns\">\n", out);
    g_autoptr(GPtrArray) sections = report_sections(report, report->top);
    for (guint i = 0; i < sections->len; i++) {
        const struct section *section = sections->pdata[i];
        html_section_begin(out, section->title, section->caption);
        html_table(out, section->table, &g_array_index(section->shares, double, 0));
        html_section_end(out);
    }
    fputs("</div>\n", out);
    html_page_end(out);
}
