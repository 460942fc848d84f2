#include "render/terminal.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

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

char *terminal_fit(const char *raw, int columns)
{
    g_autofree char *safe = terminal_printable(raw);
    bool cut = terminal_width(safe) > columns && columns > 0;
    GString *out = g_string_new(NULL);
    int used = cut;
    for (const char *at = safe; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (used + cells(c) > columns)
            break;
        used += cells(c);
        g_string_append_unichar(out, c);
    }
    if (cut)
        g_string_append(out, "…");
    for (; used < columns; used++)
        g_string_append_c(out, ' ');
    return g_string_free(out, FALSE);
}

char *terminal_wrap(const char *raw, int indent, int columns)
{
    g_autofree char *safe = terminal_printable(raw);
    g_auto(GStrv) words = g_strsplit(safe, " ", -1);
    GString *out = g_string_new(NULL);
    int used = indent;
    for (char **word = words; *word; word++) {
        int width = terminal_width(*word);
        if (word > words && used + 1 + width > columns) {
            g_string_append_printf(out, "\n%*s", indent, "");
            used = indent;
        } else if (word > words) {
            g_string_append_c(out, ' ');
            used++;
        }
        g_string_append(out, *word);
        used += width;
    }
    return g_string_free(out, FALSE);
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

int terminal_columns(FILE *stream)
{
    return choose_size("COLUMNS", window_of(stream).ws_col, 100);
}

int terminal_lines(FILE *stream)
{
    return choose_size("LINES", window_of(stream).ws_row, 40);
}

bool terminal_wants_colour(FILE *stream)
{
    const char *refused = getenv("NO_COLOR");
    const char *forced = getenv("CLICOLOR_FORCE");
    if (refused && *refused)
        return false;
    if (forced && *forced && strcmp(forced, "0") != 0)
        return true;
    return isatty(fileno(stream)) && g_strcmp0(getenv("TERM"), "dumb") != 0;
}
