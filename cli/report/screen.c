/* Lays the report out again and again, with less detail each time, until it fits the screen. */
#include "cli/report/report.h"

#include "render/page.h"
#include "render/terminal.h"

enum {
    MAX_WIDTH = 160,
    TWO_COLUMN_WIDTH = 76,
    GUTTER = 3,
    LEAST_NAME_WIDTH = 18,
    SAVING_WIDTH = 9,
    ALL = G_MAXINT,
};

struct detail {
    guint rows;      /* of each list; with 0, a list is one line */
    guint findings;  /* and warnings */
    guint explained; /* findings that also have their evidence */
    guint plot_height;
    bool roomy; /* blank lines, advice for every finding, and long lines wrapped rather than cut */
};

static const struct detail details[] = {
    {7, ALL, ALL, 4, true}, {5, 6, 3, 4, true},  {5, 5, 1, 3, true},  {4, 4, 1, 3, true},
    {3, 4, 1, 3, true},     {3, 3, 0, 2, true},  {2, 3, 0, 2, true},  {3, 3, 0, 2, false},
    {2, 3, 0, 2, false},    {0, 3, 0, 2, false}, {0, 2, 0, 1, false}, {0, 1, 0, 1, false},
};

struct screen {
    const struct report *report;
    struct detail detail;
    int width;
    bool colour;
    GPtrArray *lines; /* GString * */
    GString *line;    /* the last of those */
    int used;         /* cells of it */
};

static void line_free(gpointer line)
{
    g_string_free(line, TRUE);
}

static void new_line(struct screen *screen)
{
    screen->line = g_string_new(NULL);
    screen->used = 0;
    g_ptr_array_add(screen->lines, screen->line);
}

static void blank_line(struct screen *screen)
{
    if (screen->detail.roomy)
        new_line(screen);
}

/* Adds @text to the line, cut at the edge of the screen. */
static void put(struct screen *screen, const char *style, const char *text)
{
    int cells = MIN(terminal_width(text), screen->width - screen->used);
    g_autofree char *fitted = terminal_fit(text, cells);
    bool styled = screen->colour && *style;
    g_string_append_printf(screen->line, "%s%s%s", styled ? style : "", fitted,
                           styled ? STYLE_END : "");
    screen->used += cells;
}

static void pad_to(struct screen *screen, int column)
{
    for (; screen->used < MIN(column, screen->width); screen->used++)
        g_string_append_c(screen->line, ' ');
}

static void put_right(struct screen *screen, const char *style, const char *text, int edge)
{
    pad_to(screen, edge - terminal_width(text));
    put(screen, style, text);
}

/* Adds @text, going on below its start. */
static void put_whole(struct screen *screen, const char *style, const char *text)
{
    int indent = screen->used;
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++) {
        if (word > words && screen->used + 1 + terminal_width(*word) > screen->width) {
            new_line(screen);
            pad_to(screen, indent);
        } else if (word > words) {
            pad_to(screen, screen->used + 1);
        }
        put(screen, style, *word);
    }
}

static void put_wrapped(struct screen *screen, const char *style, const char *text)
{
    (screen->detail.roomy ? put_whole : put)(screen, style, text);
}

/* Adds @name in at most @cells. Of a path that is too long, the end says more than the start. */
static void put_name(struct screen *screen, const char *style, const char *name, int cells)
{
    const char *tail = name;
    while (!strchr(name, ' ') && terminal_width(tail) + (tail > name) > cells && *tail &&
           strchr(tail + 1, '/'))
        tail = strchr(tail + 1, '/');
    g_autofree char *marked = g_strconcat(tail > name ? "…" : "", tail, NULL);
    g_autofree char *fitted = terminal_fit(marked, MAX(cells, 0));
    put(screen, style, g_strchomp(fitted));
}

static void draw_heading(struct screen *screen)
{
    g_autofree char *title = report_title(screen->report),
                    *subtitle = report_subtitle(screen->report);
    new_line(screen);
    put(screen, BOLD, title);
    pad_to(screen, screen->used + 2);
    put(screen, DIM, subtitle);

    g_autoptr(GPtrArray) warnings = report_warnings(screen->report);
    for (guint i = 0; i < MIN(warnings->len, MAX(screen->detail.findings, 2)); i++) {
        new_line(screen);
        put(screen, YELLOW, "! ");
        put_wrapped(screen, YELLOW, warnings->pdata[i]);
    }

    g_autoptr(GArray) figures = report_figures(screen->report);
    for (guint i = 0; i < figures->len; i++) {
        const struct figure *figure = &g_array_index(figures, struct figure, i);
        g_autofree char *detail =
            g_strdup_printf(screen->detail.roomy || i == 0 ? " (%s)" : "%.0s", figure->detail);
        int cells = terminal_width(figure->label) + 1 + terminal_width(figure->value.text) +
                    terminal_width(detail);
        if (i == 0 || screen->used + GUTTER + cells > screen->width)
            new_line(screen);
        else
            pad_to(screen, screen->used + GUTTER);
        put(screen, PLAIN, figure->label);
        pad_to(screen, screen->used + 1);
        put(screen, BOLD, figure->value.text);
        put(screen, DIM, detail);
    }
}

static void draw_plot(struct screen *screen)
{
    const struct report *report = screen->report;
    g_autofree char *peak = g_strdup_printf("%u job%s ", report_plot_top(report),
                                            report_plot_top(report) == 1 ? "" : "s");
    int margin = terminal_width(peak);
    g_autoptr(GPtrArray) rows =
        report_plot(report, MAX(screen->width - margin - 1, 1), screen->detail.plot_height);
    blank_line(screen);
    for (guint i = 0; i < rows->len; i++) {
        new_line(screen);
        put_right(screen, DIM, i == 0 ? peak : "", margin);
        put(screen, DIM, "│");
        put(screen, CYAN, rows->pdata[i]);
    }
    new_line(screen);
    put_right(screen, DIM, "0", margin + 1);
    put_right(screen, DIM, units_duration(report->build->wall_ns).text, screen->width);
    if (!report->build->has_processes)
        return;
    g_autofree char *account = report_account(report);
    new_line(screen);
    put(screen, PLAIN, "Critical path: ");
    put_wrapped(screen, PLAIN, account);
}

static void draw_finding(struct screen *screen, const struct finding *finding, bool explained)
{
    int indent = SAVING_WIDTH + 1;
    g_autofree char *message = g_strdup_printf("%s [%s]", finding->message, finding->kind->name);
    new_line(screen);
    put_right(screen, finding->kind->is_hazard ? RED : YELLOW, report_saving(finding).text,
              indent - 2);
    pad_to(screen, indent);
    put_wrapped(screen, PLAIN, message);
    for (guint i = 0; explained && i < finding->evidence->len; i++) {
        new_line(screen);
        put_right(screen, DIM, "- ", indent + 2);
        put_wrapped(screen, DIM, finding->evidence->pdata[i]);
    }
    if (screen->detail.roomy || finding == screen->report->findings->pdata[0]) {
        new_line(screen);
        put_right(screen, CYAN, "Try: ", indent + 5);
        put_whole(screen, PLAIN, finding->advice);
    }
}

static void draw_findings(struct screen *screen)
{
    const GPtrArray *findings = screen->report->findings;
    guint shown = MIN(findings->len, screen->detail.findings), hazards = 0;
    for (guint i = shown; i < findings->len; i++)
        hazards += ((const struct finding *)findings->pdata[i])->kind->is_hazard;

    blank_line(screen);
    new_line(screen);
    put(screen, BOLD, "Findings");
    put(screen, DIM, findings->len ? ", by the time a fix would save" : ": none");
    if (screen->detail.explained < shown)
        put(screen, DIM, " (--top 10 adds the evidence)");
    for (guint i = 0; i < shown; i++)
        draw_finding(screen, findings->pdata[i], i < screen->detail.explained);
    if (shown == findings->len)
        return;
    g_autofree char *races = hazards ? g_strdup_printf(" (races: %u)", hazards) : g_strdup("");
    g_autofree char *rest =
        g_strdup_printf("and %u more%s; --top 10 shows all", findings->len - shown, races);
    new_line(screen);
    pad_to(screen, SAVING_WIDTH + 1);
    put(screen, hazards ? RED : DIM, rest);
}

static int column_width(const struct table *table, guint column)
{
    int width = terminal_width(table->columns[column].title);
    for (guint row = 0; row < table_row_count(table); row++)
        width = MAX(width, terminal_width(table_cell(table, row, column)));
    return width + 2;
}

/* A list, with as many of its figures as leave room for its names. */
struct panel {
    const struct section *section;
    int name_width;
    guint column_count;
    int widths[8];
};

static struct panel measure_panel(const struct section *section, int width)
{
    const struct table *table = section->table;
    struct panel panel = {section, width, 1};
    int wanted = MAX(terminal_width(section->title),
                     MIN(column_width(table, 0), MAX(LEAST_NAME_WIDTH, width / 2)));
    for (guint column = 1; column < MIN(table->column_count, G_N_ELEMENTS(panel.widths));
         column++) {
        panel.widths[column] = column_width(table, column);
        if (column > 1 && panel.name_width - panel.widths[column] < wanted)
            break;
        panel.name_width -= panel.widths[column];
        panel.column_count++;
    }
    return panel;
}

/* Line 0 is the heading. */
static void draw_panel_line(struct screen *screen, const struct panel *panel, guint line)
{
    const struct table *table = panel->section->table;
    if (line > table_row_count(table))
        return;
    int edge = screen->used + panel->name_width;
    put_name(screen, line ? PLAIN : BOLD,
             line ? table_cell(table, line - 1, 0) : panel->section->title, panel->name_width);
    for (guint column = 1; column < panel->column_count; column++) {
        edge += panel->widths[column];
        put_right(screen, line && column == 1 ? PLAIN : DIM,
                  line ? table_cell(table, line - 1, column) : table->columns[column].title, edge);
    }
}

static void draw_panels(struct screen *screen, const GPtrArray *sections)
{
    guint across = screen->width >= TWO_COLUMN_WIDTH && screen->report->jobs->count ? 2 : 1;
    int width = (screen->width + GUTTER) / (int)across - GUTTER;
    for (guint first = 0; first < sections->len; first += across) {
        struct panel panels[2];
        guint count = MIN(across, sections->len - first), rows = 0;
        for (guint i = 0; i < count; i++) {
            panels[i] = measure_panel(sections->pdata[first + i], width);
            rows = MAX(rows, table_row_count(panels[i].section->table));
        }
        blank_line(screen);
        for (guint line = 0; line <= rows; line++) {
            new_line(screen);
            for (guint i = 0; i < count; i++) {
                pad_to(screen, (int)i * (width + GUTTER));
                draw_panel_line(screen, &panels[i], line);
            }
        }
    }
}

static void draw_one_liner(struct screen *screen, const struct section *section)
{
    new_line(screen);
    put(screen, BOLD, section->title);
    for (guint row = 0; row < table_row_count(section->table); row++) {
        put(screen, PLAIN, row ? ", " : ": ");
        put_name(screen, PLAIN, table_cell(section->table, row, 0),
                 MAX(screen->width / 3, LEAST_NAME_WIDTH));
        pad_to(screen, screen->used + 1);
        put(screen, DIM, table_cell(section->table, row, 1));
    }
}

static void draw(struct screen *screen, struct detail detail)
{
    screen->detail = detail;
    g_ptr_array_set_size(screen->lines, 0);
    draw_heading(screen);
    if (screen->report->jobs->count) {
        draw_plot(screen);
        draw_findings(screen);
    }
    g_autoptr(GPtrArray) sections = report_sections(screen->report, detail.rows ? detail.rows : 3);
    if (detail.rows)
        draw_panels(screen, sections);
    for (guint i = 0; !detail.rows && i < sections->len; i++)
        draw_one_liner(screen, sections->pdata[i]);
}

void report_write_text(const struct report *report, FILE *out)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(line_free);
    struct screen screen = {report, .width = MIN(terminal_columns(out), MAX_WIDTH),
                            terminal_wants_colour(out), lines};
    guint height =
        report->top_given ? ALL : MAX(terminal_lines(out) - 1, 1); /* and one for the prompt */
    draw(&screen, (struct detail){report->top, ALL, ALL, 5, true});
    for (size_t i = 0; lines->len > height && i < G_N_ELEMENTS(details); i++)
        draw(&screen, details[i]);
    for (guint i = 0; i < MIN(lines->len, height); i++)
        fprintf(out, "%s\n", g_strchomp(((GString *)lines->pdata[i])->str));
}
