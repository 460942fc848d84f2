#include "cli/report/report.h"

#include "render/markdown.h"

enum {
    PLOT_WIDTH = 72,
    PLOT_HEIGHT = 4,
    OPEN_SECTIONS = 2, /* the rest are folded, to keep a CI summary short */
};

static void write_figures(const struct report *report, FILE *out)
{
    g_autoptr(GArray) figures = report_figures(report);
    if (!figures->len)
        return;
    g_autofree struct table_column *columns = g_new0(struct table_column, figures->len + 1);
    for (guint i = 0; i < figures->len; i++)
        columns[i].title = g_array_index(figures, struct figure, i).label;
    g_autoptr(table) table = table_new(columns);
    for (guint i = 0; i < figures->len; i++) {
        const struct figure *figure = &g_array_index(figures, struct figure, i);
        table_add(table, "%s (%s)", figure->value.text, figure->detail);
    }
    markdown_table(out, table);
}

static void write_plot(const struct report *report, FILE *out)
{
    g_autoptr(GPtrArray) lines = report_plot(report, PLOT_WIDTH, PLOT_HEIGHT);
    fprintf(out, "Jobs running, from 0 to %u:\n\n```text\n", report_plot_top(report));
    for (guint i = 0; i < lines->len; i++)
        fprintf(out, "%s\n", g_strchomp(lines->pdata[i]));
    fprintf(out, "0%*s\n```\n\n", PLOT_WIDTH - 1, units_duration(report->build->wall_ns).text);
    g_autofree char *account = report_account(report);
    if (report->build->has_processes)
        markdown_wrap(out, "Along the critical path: ", account, ".\n\n");
}

static void write_findings(const struct report *report, FILE *out)
{
    fputs(report->findings->len ? "### Findings\n\n" : "### Findings\n\nNone.\n\n", out);
    for (guint i = 0; i < report->findings->len; i++) {
        const struct finding *finding = report->findings->pdata[i];
        markdown_wrap(out, "- **", finding->message, "**");
        fprintf(out, " (`%s`, %s%s)\n", finding->kind->name, finding->cost_ns ? "would save " : "",
                report_saving(finding).text);
        for (guint k = 0; k < finding->evidence->len; k++)
            markdown_wrap(out, "  - ", finding->evidence->pdata[k], "\n");
        markdown_wrap(out, "  - **Try:** ", finding->advice,
                      i + 1 < report->findings->len ? "\n" : "\n\n");
    }
}

void report_write_markdown(const struct report *report, FILE *out)
{
    g_autofree char *title = report_title(report), *subtitle = report_subtitle(report);
    markdown_wrap(out, "## Build report: ", title, "\n\n");
    markdown_wrap(out, "", subtitle, "\n\n");
    g_autoptr(GPtrArray) warnings = report_warnings(report);
    for (guint i = 0; i < warnings->len; i++)
        markdown_wrap(out, "> ", warnings->pdata[i], "\n\n");
    write_figures(report, out);
    if (report->jobs->count) {
        write_plot(report, out);
        write_findings(report, out);
    }
    g_autoptr(GPtrArray) sections = report_sections(report, report->top);
    for (guint i = 0; i < sections->len; i++) {
        const struct section *section = sections->pdata[i];
        bool folded = i >= OPEN_SECTIONS;
        fprintf(out, folded ? "<details><summary>%s</summary>\n\n" : "### %s\n\n", section->title);
        markdown_wrap(out, "", section->caption, "\n\n");
        markdown_table(out, section->table);
        fputs(folded ? "</details>\n\n" : "", out);
    }
}
