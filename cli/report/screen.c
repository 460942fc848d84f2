/* Lays the report out again and again, with less detail each time, until it fits the screen. */
#include "base/arrays.h"
#include "cli/report/report.h"

enum {
    MAX_WIDTH = 160,
    TWO_COLUMN_WIDTH = 76,
    GUTTER = 3,
    LEAST_NAME_WIDTH = 18,
    ALL = G_MAXINT,
};

struct detail {
    guint rows;      /* of each list; with 0, a list is one line */
    guint findings;  /* and warnings */
    guint explained; /* findings that also have their evidence */
    int plot_height;
    bool roomy; /* blank lines, advice for every finding, and long lines wrapped rather than cut */
};

static const struct detail details[] = {
    {7, ALL, ALL, 4, true}, {5, 6, 3, 4, true},  {5, 5, 1, 3, true},  {4, 4, 1, 3, true},
    {3, 4, 1, 3, true},     {3, 3, 0, 2, true},  {2, 3, 0, 2, true},  {3, 3, 0, 2, false},
    {2, 3, 0, 2, false},    {0, 3, 0, 2, false}, {0, 2, 0, 1, false}, {0, 1, 0, 1, false},
};

static void blank_line(struct document *document)
{
    if (!document->is_compact)
        terminal_end_line(&document->terminal);
}

static void draw_findings(struct document *document, const struct report *report,
                          struct detail detail)
{
    g_autoptr(GPtrArray) findings = g_ptr_array_new();
    FOR_ITEMS (struct finding, finding, report->findings)
        if (report->top_given || !finding->is_minor)
            g_ptr_array_add(findings, finding);
    struct terminal *terminal = &document->terminal;
    guint shown = MIN(findings->len, detail.findings), hazards = 0;
    for (guint i = shown; i < findings->len; i++)
        hazards += ((const struct finding *)findings->pdata[i])->kind->is_hazard;
    bool has_bound = false;
    for (guint i = 0; i < shown; i++)
        has_bound |= ((const struct finding *)findings->pdata[i])->is_upper_bound;

    blank_line(document);
    terminal_put(terminal, STYLE_STRONG, "Findings");
    if (report->pricing.cores)
        terminal_put(terminal, STYLE_STRONG,
                     units_printf(" on %s", units_count(report->pricing.cores, "core").text).text);
    terminal_put(terminal, STYLE_MUTED, findings->len ? ", by what a fix would save" : ": none");
    if (!findings->len && report->findings->len)
        terminal_put(terminal, STYLE_MUTED, " worth 2% (--top 10 shows the smaller ones)");
    if (has_bound)
        terminal_put(terminal, STYLE_MUTED, "; ≤ is at most");
    if (detail.explained < shown)
        terminal_put(terminal, STYLE_MUTED, " (--top 10 adds the evidence)");
    terminal_end_line(terminal);
    for (guint i = 0; i < shown; i++)
        report_add_finding(document, findings->pdata[i], i < detail.explained,
                           detail.roomy || i == 0);
    struct short_text races = units_printf(" (races: %u)", hazards);
    if (shown && shown < report->findings->len)
        document_addf(document, (struct block){BLOCK_ITEM, hazards ? STYLE_BAD : STYLE_MUTED},
                      "and %u more%s; --top 10 shows all", report->findings->len - shown,
                      hazards ? races.text : "");
    g_autofree char *savings = report_describe_savings(report);
    if (savings)
        document_add(document, (struct block){BLOCK_PARAGRAPH, .text = savings});
}

/* Draws the tables as panels, @across side by side. */
static void draw_panels(struct document *document, const GPtrArray *tables, guint across)
{
    struct terminal *terminal = &document->terminal;
    const struct table *const *all = (const struct table *const *)tables->pdata;
    for (guint first = 0, count; first < tables->len; first += count) {
        struct table_layout panels[2];
        int width = (terminal->width + GUTTER) / (all[first]->is_wide ? 1 : (int)across) - GUTTER;
        guint rows = 0;
        count = MIN(across, tables->len - first);
        count = all[first]->is_wide || all[first + count - 1]->is_wide ? 1 : count;
        for (guint i = 0; i < count; i++) {
            panels[i] = terminal_fit_table(all[first + i], width, true);
            rows = MAX(rows, panels[i].table->rows->len);
        }
        blank_line(document);
        for (guint line = 0; line <= rows; line++) {
            for (guint i = 0; i < count; i++) {
                terminal_move(terminal, (int)i * (width + GUTTER));
                terminal_put_row(terminal, &panels[i], line);
            }
            terminal_end_line(terminal);
        }
    }
}

static void draw_one_liner(struct terminal *terminal, const struct table *table)
{
    terminal_put(terminal, STYLE_STRONG, table->title);
    for (guint i = 0; i < table->rows->len; i++) {
        terminal_put(terminal, STYLE_PLAIN, i ? ", " : ": ");
        terminal_put_name(terminal, STYLE_PLAIN, table_row(table, i)->cells[0],
                          MAX(terminal->width / 3, LEAST_NAME_WIDTH));
        terminal_move(terminal, terminal->column + 1);
        terminal_put(terminal, STYLE_MUTED, table_row(table, i)->cells[1]);
    }
    terminal_end_line(terminal);
}

/* Writes the first @height lines, and returns how many there are. */
static int draw(const struct report *report, FILE *out, struct detail detail, int height)
{
    g_autoptr(document) document = document_new(out, RENDER_TEXT);
    struct terminal *terminal = &document->terminal;
    *terminal = terminal_on(out, MAX_WIDTH);
    terminal->height = height;
    terminal->clips = true;
    document->plot_height = detail.plot_height;
    document->is_compact = !detail.roomy;

    g_autofree char *title = report_title(report), *subtitle = report_subtitle(report);
    terminal_put(terminal, STYLE_STRONG, title);
    terminal_move(terminal, terminal->column + 2);
    terminal_put(terminal, STYLE_MUTED, subtitle);
    terminal_end_line(terminal);
    report_add_overview(document, report, MAX(detail.findings, 2));
    if (terminal->column > 0) /* after the last figure */
        terminal_end_line(terminal);
    report_add_causes(document, report, detail.roomy ? report->top : CLAMP(detail.findings, 2, 3),
                      detail.roomy);
    if (report->jobs->count) {
        report_add_timeline(document, report);
        if (detail.findings > 1)
            report_add_scaling(document, report);
        draw_findings(document, report, detail);
    }
    g_autoptr(GPtrArray) tables = report_tables(report, detail.rows ? detail.rows : 3);
    if (detail.rows)
        draw_panels(document, tables,
                    terminal->width >= TWO_COLUMN_WIDTH && report->jobs->count ? 2 : 1);
    for (guint i = 0; !detail.rows && i < tables->len; i++)
        draw_one_liner(terminal, tables->pdata[i]);
    return terminal->line;
}

void report_write_screen(const struct report *report, FILE *out)
{
    int height =
        report->top_given ? ALL : MAX(terminal_lines(out) - 1, 1); /* and one for the prompt */
    struct detail detail = {report->top, ALL, ALL, 5, true};
    for (size_t i = 0; i < G_N_ELEMENTS(details) && draw(report, out, detail, 0) > height; i++)
        detail = details[i];
    draw(report, out, detail, height);
}
