/* Writes a document for a terminal. */
#include "render/document.h"
#include "render/writers.h"

#include <math.h>

enum {
    MARGIN = 2,
    FIGURE_GAP = 3,
    VALUE_EDGE = 8, /* of an item */
    VALUE_AND_UNIT_EDGE = 14,
};

static const char *const eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

/* Ends the line with @text, which goes on below its own start. */
static void finish_line(struct document *document, enum style style, const char *text)
{
    struct terminal *terminal = &document->terminal;
    if (document->is_compact)
        terminal_put(terminal, style, text);
    else
        terminal_wrap(terminal, style, text, terminal->column);
    terminal_end_line(terminal);
}

static void finish_block(struct document *document, const struct block *block)
{
    struct terminal *terminal = &document->terminal;
    if (!block->is_whole) {
        finish_line(document, block->style, block->text);
        return;
    }
    terminal_wrap(terminal, block->style, block->text, terminal->column);
    terminal_end_line(terminal);
}

/* Starts with the block's label, or else with @mark. */
static void write_marked(struct document *document, const struct block *block, int indent,
                         const char *mark)
{
    struct terminal *terminal = &document->terminal;
    terminal_move(terminal, indent);
    if (block->label) {
        terminal_entry(terminal, block->style, block->label,
                       indent + terminal_width(block->label) + 1, "%s", block->text);
        return;
    }
    terminal_put(terminal, block->style, mark);
    finish_block(document, block);
}

/* Leaves the line open for the next figure. */
static void write_figure(struct document *document, const struct block *block)
{
    struct terminal *terminal = &document->terminal;
    bool is_first = document->previous != BLOCK_FIGURE;
    g_autofree char *detail =
        is_first || !document->is_compact ? g_strdup_printf(" (%s)", block->text) : g_strdup("");
    int width =
        terminal_width(block->label) + 1 + terminal_width(block->value) + terminal_width(detail);
    if (!is_first && FIGURE_GAP + width > terminal->width - terminal->column)
        terminal_end_line(terminal);
    else if (!is_first)
        terminal_move(terminal, terminal->column + FIGURE_GAP);
    terminal_put(terminal, STYLE_PLAIN, block->label);
    terminal_move(terminal, terminal->column + 1);
    terminal_put(terminal, block->style ? block->style : STYLE_STRONG, block->value);
    terminal_put(terminal, STYLE_MUTED, detail);
}

static void write_item(struct document *document, const struct block *block)
{
    if (block->value) {
        g_autofree char *figure = g_strjoin(" ", block->value, block->label, NULL);
        int edge = block->label ? VALUE_AND_UNIT_EDGE : VALUE_EDGE;
        terminal_put_right(&document->terminal, block->style, figure, edge);
        document->indent = MAX(edge, document->terminal.column) + MARGIN;
    }
    g_autofree char *tagged =
        block->tag ? g_strdup_printf("%s [%s]", block->text, block->tag) : NULL;
    terminal_move(&document->terminal, document->indent);
    finish_line(document, block->value ? STYLE_PLAIN : block->style, tagged ? tagged : block->text);
}

static void write_command(struct terminal *terminal, const struct block *block)
{
    bool clips = terminal->clips;
    terminal->clips = false;
    terminal_move(terminal, MARGIN);
    if (block->label) {
        terminal_put(terminal, block->style, block->label);
        terminal_move(terminal, DOCUMENT_FIELD_INDENT);
    }
    terminal_put(terminal, STYLE_PLAIN, block->text);
    terminal->line += MAX(terminal->column - 1, 0) / terminal->width; /* the terminal folds it */
    terminal_end_line(terminal);
    terminal->clips = clips;
}

static void write_table(struct terminal *terminal, const struct table *table)
{
    struct table_layout layout = terminal_fit_table(table, terminal->width - MARGIN, false);
    for (guint line = 0; line <= table->rows->len; line++) {
        terminal_move(terminal, MARGIN);
        terminal_put_row(terminal, &layout, line);
        terminal_end_line(terminal);
    }
}

static void draw_plot(struct terminal *terminal, const struct chart_plot *plot, long height)
{
    int axis = terminal_width(plot->top_label.text) + 1, width = MAX(terminal->width - axis - 1, 1);
    g_autofree double *values = g_new0(double, width);
    plot->sample(plot->data, values, width);
    for (long row = height - 1; row >= 0; row--) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (int x = 0; x < width; x++) {
            long level = MAX(lround(values[x] / MAX(plot->top, 1) * height * 8), values[x] > 0);
            g_string_append(line, eighths[CLAMP(level - 8 * row, 0, 8)]);
        }
        terminal_put(terminal, STYLE_MUTED, row == height - 1 ? plot->top_label.text : "");
        terminal_put_right(terminal, STYLE_MUTED, "│", axis + 1);
        terminal_put(terminal, STYLE_ACCENT, g_strchomp(line->str));
        terminal_end_line(terminal);
    }
    struct short_text end = units_duration(plot->end_ns);
    int title_width = terminal_width(plot->title);
    terminal_put_right(terminal, STYLE_MUTED, "0", axis + 1);
    if (title_width + 2 * (terminal_width(end.text) + 1) <= width)
        terminal_put_right(terminal, STYLE_MUTED, plot->title, axis + (width + title_width) / 2);
    terminal_put_right(terminal, STYLE_MUTED, end.text, terminal->width);
    terminal_end_line(terminal);
}

/* What one bar of a trend stands for: the last of some points, and any step among them. */
static struct chart_point bar_of(const struct chart_trend *trend, size_t bar, size_t bars)
{
    struct chart_point last = {0};
    for (size_t i = bar * trend->count / bars; i < (bar + 1) * trend->count / bars; i++) {
        const struct chart_point *point = &trend->points[i];
        last.steady_ns = point->comparable ? point->steady_ns : last.steady_ns;
        last.comparable |= point->comparable;
        last.is_new |= point->is_new;
        last.step = *point->step.text ? point->step : last.step;
    }
    return last;
}

/* Draws a row of bars, and then what the lowest and the highest stand for. */
static void draw_trend(struct terminal *terminal, const struct chart_trend *trend)
{
    enum {
        SCALE_COLUMNS = 28
    };
    double low = INFINITY, high = 0;
    size_t steps = 0, room = (size_t)MAX(terminal->width - MARGIN - SCALE_COLUMNS, 2);
    for (const struct chart_point *point = trend->points; point < trend->points + trend->count;
         point++) {
        low = point->comparable ? MIN(low, point->steady_ns) : low;
        high = point->comparable ? MAX(high, point->steady_ns) : high;
        steps += *point->step.text != '\0';
    }
    /* A range of at least a fifth keeps a flat history flat. */
    double range = MAX(high - low, high / 5 + 1);
    size_t bars = MIN(trend->count, room - MIN(steps, room / 2));
    bool was_new = false;
    terminal_move(terminal, MARGIN);
    for (size_t bar = 0; bar < bars; bar++) {
        struct chart_point point = bar_of(trend, bar, bars);
        if (*point.step.text || (point.is_new && !was_new))
            terminal_put(terminal, STYLE_PLAIN, *point.step.text ? "│" : " ");
        was_new = point.is_new;
        terminal_put(terminal, STYLE_PLAIN,
                     point.comparable ? eighths[1 + lround(7 * (point.steady_ns - low) / range)]
                                      : "·");
    }
    if (low <= high) {
        g_autofree char *scale =
            g_strdup_printf("   %s %s  %s %s", eighths[1], units_duration(low).text, eighths[8],
                            units_duration(low + range).text);
        terminal_put(terminal, STYLE_MUTED, scale);
    }
    terminal_end_line(terminal);
}

void text_chart(struct document *document, const struct block *block)
{
    if (block->kind == BLOCK_PLOT)
        draw_plot(&document->terminal, block->plot, document->plot_height);
    else
        draw_trend(&document->terminal, block->trend);
}

static bool needs_blank_line(enum block_kind previous, enum block_kind kind)
{
    if (previous == BLOCK_NONE || previous == BLOCK_HEADING || kind == BLOCK_NONE)
        return false;
    bool follows_list = block_group(previous) == BLOCK_ITEM || previous == BLOCK_FIELD;
    return kind == BLOCK_HEADING || kind == BLOCK_TABLE || kind == BLOCK_PLOT ||
           previous == BLOCK_TABLE || (follows_list && kind == BLOCK_PARAGRAPH);
}

void text_write(struct document *document, const struct block *block)
{
    struct terminal *terminal = &document->terminal;
    if (terminal->column > 0 && block->kind != BLOCK_FIGURE)
        terminal_end_line(terminal);
    if (!document->is_compact && needs_blank_line(document->previous, block->kind))
        terminal_end_line(terminal);
    switch (block->kind) {
    case BLOCK_TITLE:
    case BLOCK_HEADING:
        finish_line(document, block->style ? block->style : STYLE_STRONG, block->text);
        if (block->kind == BLOCK_TITLE && block->caption)
            finish_line(document, STYLE_MUTED, block->caption);
        break;
    case BLOCK_PARAGRAPH:
        finish_block(document, block);
        break;
    case BLOCK_NOTE:
        write_marked(document, block, 0, block->style >= STYLE_WARN ? "! " : "");
        break;
    case BLOCK_FIGURE:
        write_figure(document, block);
        break;
    case BLOCK_BULLET:
        write_marked(document, block, MARGIN, "- ");
        break;
    case BLOCK_FIELD:
        terminal_move(terminal, MARGIN);
        terminal_entry(terminal, block->style, block->label ? block->label : "",
                       DOCUMENT_FIELD_INDENT, "%s", block->text);
        break;
    case BLOCK_COMMAND:
        write_command(terminal, block);
        break;
    case BLOCK_ITEM:
        write_item(document, block);
        break;
    case BLOCK_DETAIL:
        write_marked(document, block, document->indent, "- ");
        break;
    case BLOCK_TABLE:
        write_table(terminal, block->table);
        break;
    case BLOCK_PLOT:
    case BLOCK_TREND:
        text_chart(document, block);
        break;
    default:
        break;
    }
}
