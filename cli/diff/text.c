#include "cli/diff/diff.h"

#include "render/page.h"
#include "render/terminal.h"

enum {
    GROUPS_SHOWN = 10,
    STEPS_SHOWN = 5,
    COST_COLUMNS = 14,
    MAX_WIDTH = 120,
};

static const char *style_of(enum change_status status)
{
    static const char *const styles[] = {
        [CHANGE_SAME] = PLAIN,
        [CHANGE_SLOWER] = RED,
        [CHANGE_FASTER] = GREEN,
        [CHANGE_INCONCLUSIVE] = YELLOW,
    };
    return styles[status];
}

static void put(const struct page *page, const char *style, const char *text)
{
    g_autofree char *safe = terminal_printable(text);
    page_put(page, style, safe);
}

/* Ends the line with @text, which starts at column @indent and is wrapped to there. */
static void put_paragraph(const struct page *page, const char *style, int indent, const char *text)
{
    g_autofree char *lines = terminal_wrap(text, indent, page->width);
    page_put(page, style, lines);
    fputc('\n', page->out);
}

/* Where the table is too wide, sets to 0 the widths of the columns that are least missed. */
static void narrow_metrics(int *widths, guint count, int available)
{
    static const guint expendable[] = {4 /* the interval */, 1 /* base */, 2 /* new */};
    int total = 0;
    for (guint column = 0; column < count; column++)
        total += 2 + widths[column];
    for (size_t i = 0; i < G_N_ELEMENTS(expendable) && total > available; i++) {
        total -= 2 + widths[expendable[i]];
        widths[expendable[i]] = 0;
    }
}

static void put_metrics(const struct page *page, const struct comparison *comparison)
{
    g_autoptr(table) metrics = diff_metric_table(comparison);
    guint last = metrics->column_count - 1;
    g_autofree int *widths = g_new0(int, metrics->column_count);
    for (guint column = 0; column <= last; column++) {
        widths[column] = terminal_width(metrics->columns[column].title);
        for (guint row = 0; row < table_row_count(metrics); row++)
            widths[column] = MAX(widths[column], terminal_width(table_cell(metrics, row, column)));
    }
    narrow_metrics(widths, metrics->column_count, page->width);
    enum metric_kind kind = 0;
    for (guint line = 0; line <= table_row_count(metrics); line++) {
        while (line > 0 && !comparison->metrics[kind].known)
            kind++;
        const char *style = line ? style_of(comparison->metrics[kind++].status) : DIM;
        for (guint column = 0; column <= last; column++) {
            if (!widths[column])
                continue;
            const char *cell =
                line ? table_cell(metrics, line - 1, column) : metrics->columns[column].title;
            int padding = MAX(0, widths[column] - terminal_width(cell));
            bool numeric = metrics->columns[column].numeric;
            fprintf(page->out, "  %*s", numeric ? padding : 0, "");
            put(page, line == 0 || column == last ? style : PLAIN, cell);
            fprintf(page->out, "%*s", numeric || column == last ? 0 : padding, "");
        }
        fputc('\n', page->out);
    }
}

static void put_heading(const struct page *page, const char *heading)
{
    fputc('\n', page->out);
    put_paragraph(page, BOLD, 0, heading);
}

static void put_groups(const struct page *page, const struct comparison *comparison)
{
    if (comparison->groups->len == 0)
        return;
    put_heading(page, "What changed");
    for (guint i = 0; i < MIN(comparison->groups->len, GROUPS_SHOWN); i++) {
        const struct cause_group *group = comparison->groups->pdata[i];
        g_autofree char *cost = diff_group_cost(comparison, group);
        g_autofree char *text = diff_group_text(group);
        g_autofree char *examples = diff_group_examples(group);
        fprintf(page->out, "%*s", MAX(0, COST_COLUMNS - terminal_width(cost)), "");
        put(page, cost[0] == '+' ? RED : GREEN, cost);
        fputs("  ", page->out);
        put_paragraph(page, PLAIN, COST_COLUMNS + 2, text);
        if (examples) {
            fprintf(page->out, "%*s", COST_COLUMNS + 2, "");
            put_paragraph(page, DIM, COST_COLUMNS + 2, examples);
        }
    }
    if (comparison->groups->len > GROUPS_SHOWN)
        fprintf(page->out, "%*sand %u smaller changes; --format json lists all\n", COST_COLUMNS + 2,
                "", comparison->groups->len - GROUPS_SHOWN);
}

static void put_trend(const struct page *page, const struct trend *trend)
{
    put_heading(page, trend->has_cpu ? "Trend of CPU time, oldest first"
                                     : "Trend of wall time, oldest first");
    g_autofree char *line = diff_sparkline(trend, MAX(page->width * 2 / 3, 1));
    fprintf(page->out, "  %s\n", line);
    guint left = trend->steps->len;
    for (const struct trend_point *point = trend->points; point < trend->points + trend->count;
         point++) {
        if (!point->step || left-- > STEPS_SHOWN)
            continue;
        g_autofree char *text = diff_step_text(point);
        fputs("  Stepped ", page->out);
        put_paragraph(page, PLAIN, 10, text);
    }
}

void diff_write_text(const struct diff *diff, FILE *out)
{
    const struct comparison *comparison = diff->comparison;
    struct page page = page_on(out, MAX_WIDTH);
    g_autofree char *headline = diff_headline(diff);
    g_autofree char *base = diff_side_name(comparison->base);
    g_autofree char *new = diff_side_name(comparison->new);
    g_autofree char *sides = g_strdup_printf("Verdict: %s. Base: %s. New: %s.",
                                             diff_status_name(diff->verdict), base, new);
    put_paragraph(&page, diff->verdict == CHANGE_SAME ? BOLD : style_of(diff->verdict), 0,
                  headline);
    put_paragraph(&page, DIM, 0, sides);
    for (guint i = 0; i < diff->warnings->len; i++) {
        put(&page, YELLOW, "Warning: ");
        put_paragraph(&page, PLAIN, 9, diff->warnings->pdata[i]);
    }
    put_groups(&page, comparison);
    g_autofree char *schedule = diff_schedule_text(comparison);
    if (schedule) {
        fputc('\n', out);
        put_paragraph(&page, PLAIN, 0, schedule);
    }
    fputc('\n', out);
    put_metrics(&page, comparison);
    if (diff->trend)
        put_trend(&page, diff->trend);

    fputc('\n', out);
    g_autofree char *machine = diff_machine_text(comparison);
    put_paragraph(&page, DIM, 0, machine);
    g_autofree char *advice = diff_advice(diff);
    if (advice)
        put_paragraph(&page, YELLOW, 0, advice);
    for (guint i = 0; i < diff->gates->len; i++) {
        const struct gate *gate = &g_array_index(diff->gates, struct gate, i);
        g_autofree char *text = diff_gate_text(diff, gate);
        put_paragraph(&page, gate->result >= GATE_UNJUDGED ? RED : PLAIN, 0, text);
    }
}
