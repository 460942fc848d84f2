#include "render/terminal.h"

#include "base/error.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    COLUMN_GAP = 2,
    LEAST_NAME_WIDTH = 18,
    LONGEST_UNIT = 10,
};

char *terminal_printable(const char *raw)
{
    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c == '\n')
            g_string_append(out, "\\n");
        else if (g_unichar_iscntrl(c))
            g_string_append_printf(out, "\\x%02x", c);
        else if (g_unichar_type(c) == G_UNICODE_FORMAT) /* such as those that reverse the text */
            g_string_append_printf(out, "\\u%04x", c);
        else
            g_string_append_unichar(out, c);
    }
    return g_string_free(out, FALSE);
}

char *terminal_shell_word(const char *raw)
{
    if (*raw && !raw[strspn(raw, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+./:,@")])
        return g_strdup(raw);
    g_autofree char *printable = terminal_printable(raw);
    if (strcmp(printable, raw) == 0)
        return g_shell_quote(raw);
    g_autofree char *escaped = g_strescape(raw, "\"");
    g_autoptr(GString) body = g_string_new(escaped);
    g_string_replace(body, "'", "\\'", 0);
    return g_strconcat("$'", body->str, "'", NULL);
}

static int cells(gunichar c)
{
    return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

int terminal_width(const char *raw)
{
    g_autofree char *safe = terminal_printable(raw);
    int width = 0;
    for (const char *at = safe; *at; at = g_utf8_next_char(at))
        width += cells(g_utf8_get_char(at));
    return width;
}

char *terminal_cut(const char *raw, int width)
{
    g_autofree char *safe = terminal_printable(raw);
    if (terminal_width(safe) <= width)
        return g_steal_pointer(&safe);
    char *end = safe;
    for (int used = 1; *end && (used += cells(g_utf8_get_char(end))) <= width;)
        end = g_utf8_next_char(end);
    *end = '\0';
    return g_strconcat(safe, width > 0 ? "…" : "", NULL);
}

static struct winsize window_of(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size : (struct winsize){0};
}

static int choose_size(const char *variable, int of_terminal, int otherwise)
{
    guint64 size;
    const char *asked = getenv(variable);
    if (asked && g_ascii_string_to_unsigned(asked, 10, 1, 1000, &size, NULL))
        return (int)size;
    return of_terminal ? of_terminal : otherwise;
}

int terminal_lines(FILE *stream)
{
    return choose_size("LINES", window_of(stream).ws_row, 40);
}

static bool wants_colour(FILE *stream)
{
    const char *refused = getenv("NO_COLOR");
    const char *forced = getenv("CLICOLOR_FORCE");
    if (refused && *refused)
        return false;
    if (forced && *forced && strcmp(forced, "0") != 0)
        return true;
    return isatty(fileno(stream)) && g_strcmp0(getenv("TERM"), "dumb") != 0;
}

struct terminal terminal_on(FILE *out, int max_width)
{
    int width = choose_size("COLUMNS", window_of(out).ws_col, 100);
    return (struct terminal){out, MIN(width, max_width), G_MAXINT, wants_colour(out)};
}

struct terminal terminal_fixed(FILE *out, int width)
{
    return (struct terminal){out, width, G_MAXINT};
}

void terminal_put(struct terminal *terminal, enum style style, const char *raw)
{
    static const char *const codes[] = {
        [STYLE_STRONG] = "1",  [STYLE_MUTED] = "2", [STYLE_ACCENT] = "36",
        [STYLE_GOOD] = "1;32", [STYLE_WARN] = "33", [STYLE_BAD] = "1;31",
    };
    g_autofree char *safe =
        terminal_cut(raw, terminal->clips ? terminal->width - terminal->column : G_MAXINT);
    if (!*safe)
        return;
    bool is_shown = terminal->line < terminal->height;
    if (is_shown && terminal->colour && style != STYLE_PLAIN)
        fprintf(terminal->out, "%*s\033[%sm%s\033[0m", terminal->padding, "", codes[style], safe);
    else if (is_shown)
        fprintf(terminal->out, "%*s%s", terminal->padding, "", safe);
    terminal->padding = 0;
    terminal->column += terminal_width(safe);
}

void terminal_end_line(struct terminal *terminal)
{
    if (terminal->line++ < terminal->height)
        fputc('\n', terminal->out);
    terminal->column = terminal->padding = 0;
}

void terminal_move(struct terminal *terminal, int column)
{
    int distance = MAX(column - terminal->column, 0);
    terminal->padding += distance;
    terminal->column += distance;
}

void terminal_put_right(struct terminal *terminal, enum style style, const char *raw, int edge)
{
    terminal_move(terminal, edge - terminal_width(raw));
    terminal_put(terminal, style, raw);
}

void terminal_put_name(struct terminal *terminal, enum style style, const char *raw, int width)
{
    const char *tail = raw;
    while (!strchr(raw, ' ') && terminal_width(tail) + (tail > raw) > width && *tail &&
           strchr(tail + 1, '/'))
        tail = strchr(tail + 1, '/');
    g_autofree char *marked = g_strconcat(tail > raw ? "…" : "", tail, NULL);
    g_autofree char *cut = terminal_cut(marked, width);
    terminal_put(terminal, style, cut);
}

/* Returns the length of what no line may break in: a word, or a number and its unit. */
static size_t unbroken_length(const char *text)
{
    size_t length = strcspn(text, " ");
    if (!length || !text[length] || !g_ascii_isdigit(text[length - 1]))
        return length;
    const char *unit = text + length + 1;
    size_t unit_length = strcspn(unit, " ");
    bool is_unit = g_ascii_isalpha(*unit) && unit_length <= LONGEST_UNIT;
    return is_unit ? length + 1 + unit_length : length;
}

void terminal_wrap(struct terminal *terminal, enum style style, const char *raw, int indent)
{
    for (const char *at = raw; *at;) {
        g_autofree char *word = g_strndup(at, unbroken_length(at));
        if (terminal->column > indent &&
            terminal_width(word) > terminal->width - terminal->column) {
            terminal_end_line(terminal);
            terminal_move(terminal, indent);
        }
        terminal_put(terminal, style, word);
        for (at += strlen(word); *at == ' '; at++)
            terminal_move(terminal, terminal->column + 1);
    }
}

void terminal_entry(struct terminal *terminal, enum style style, const char *lead, int indent,
                    const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    terminal_put(terminal, style, lead);
    terminal_move(terminal, MAX(terminal->column + (*lead != '\0'), indent));
    terminal_wrap(terminal, STYLE_PLAIN, text, indent);
    terminal_end_line(terminal);
}

static const char *cell_at(const struct table_layout *layout, guint line, guint column)
{
    const struct table *table = layout->table;
    if (line > 0)
        return table_row(table, line - 1)->cells[column];
    return column == 0 && layout->is_panel ? table->title : table->columns[column].title;
}

/* Returns the column to drop next, or 0 if none is left. */
static guint most_expendable(const struct table_layout *layout)
{
    const struct table_column *columns = layout->table->columns;
    guint found = 0;
    for (guint column = 1; column < layout->table->column_count; column++) {
        if (layout->widths[column] &&
            columns[column].expendable >= MAX(columns[found].expendable, 1))
            found = column;
    }
    return found;
}

struct table_layout terminal_fit_table(const struct table *table, int width, bool is_panel)
{
    struct table_layout layout = {table, is_panel};
    int *widths = layout.widths, left = width;
    for (guint column = 0; column < table->column_count; column++) {
        for (guint line = 0; line <= table->rows->len; line++) {
            int cell_width = terminal_width(cell_at(&layout, line, column));
            widths[column] = MAX(widths[column], cell_width);
        }
        left -= column > 0 ? COLUMN_GAP + widths[column] : 0;
    }
    int wanted = MAX(terminal_width(cell_at(&layout, 0, 0)),
                     MIN(widths[0], MAX(LEAST_NAME_WIDTH, width / 2)));
    int *last = &widths[table->column_count - 1];
    int spare = table->is_wide ? CLAMP(wanted - left, 0, MAX(*last - LEAST_NAME_WIDTH, 0)) : 0;
    *last -= spare;
    left += spare;
    for (guint column; left < wanted && (column = most_expendable(&layout)); widths[column] = 0)
        left += COLUMN_GAP + widths[column];
    widths[0] = is_panel ? MAX(left, 1) : CLAMP(left, wanted, widths[0]);
    return layout;
}

/* In a panel, only the first figure stands out. */
static enum style cell_style(const struct table_layout *layout, guint line, guint column)
{
    if (line == 0)
        return layout->is_panel && column == 0 ? STYLE_STRONG : STYLE_MUTED;
    if (layout->is_panel && column > 1)
        return STYLE_MUTED;
    bool is_last = column + 1 == layout->table->column_count;
    return is_last ? table_row(layout->table, line - 1)->style : STYLE_PLAIN;
}

void terminal_put_row(struct terminal *terminal, const struct table_layout *layout, guint line)
{
    const struct table *table = layout->table;
    int start = terminal->column;
    for (guint column = 0; line <= table->rows->len && column < table->column_count; column++) {
        int width = layout->widths[column];
        if (!width)
            continue;
        const char *cell = cell_at(layout, line, column);
        enum style style = cell_style(layout, line, column);
        terminal_move(terminal, start);
        if (table->columns[column].numeric)
            terminal_put_right(terminal, style, cell, start + width);
        else if (column > 0 && column + 1 == table->column_count)
            terminal_wrap(terminal, style, cell, start);
        else
            terminal_put_name(terminal, style, cell, width);
        start += width + COLUMN_GAP;
    }
}
