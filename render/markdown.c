#include "render/markdown.h"

#include "render/terminal.h"

/* Whether the character at @at could be markup. Escaping only these keeps the source readable. */
static bool is_markup(const char *text, const char *at)
{
    size_t offset = at - text;
    switch (*at) {
    case '_':
        return offset == 0 || !g_ascii_isalnum(at[-1]) || !g_ascii_isalnum(at[1]);
    case '-':
    case '+':
    case '=':
        return offset == 0;
    case ':':
        return at[1] == '/';
    case '.':
    case ')':
        if (offset >= 3 && g_ascii_strncasecmp(at - 3, "www", 3) == 0)
            return true;
        return (at[1] == ' ' || !at[1]) && strspn(text, "0123456789") == offset; /* a list item */
    default:
        return strchr("\\`*[]|#~$!@", *at) != NULL;
    }
}

void markdown_text(FILE *out, const char *raw)
{
    g_autofree char *text = terminal_printable(raw);
    for (const char *at = text; *at; at++) {
        if (*at == '<')
            fputs("&lt;", out);
        else if (*at == '>')
            fputs("&gt;", out);
        else if (*at == '&')
            fputs("&amp;", out);
        else if (*at == ' ' && (at == text || !at[1])) /* would indent, or undo an emphasis */
            fputs("&#32;", out);
        else if (is_markup(text, at))
            fprintf(out, "\\%c", *at);
        else
            fputc(*at, out);
    }
}

void markdown_wrap(FILE *out, const char *before, const char *raw, const char *after)
{
    fputs(before, out);
    markdown_text(out, raw);
    fputs(after, out);
}

void markdown_table(FILE *out, const struct table *table)
{
    for (guint column = 0; column < table->column_count; column++)
        markdown_wrap(out, "| ", table->columns[column].title, " ");
    fputs("|\n", out);
    for (guint column = 0; column < table->column_count; column++)
        fputs(table->columns[column].numeric ? "| ---: " : "| :--- ", out);
    fputs("|\n", out);
    for (guint row = 0; row < table_row_count(table); row++) {
        for (guint column = 0; column < table->column_count; column++)
            markdown_wrap(out, "| ", table_cell(table, row, column), " ");
        fputs("|\n", out);
    }
    fputc('\n', out);
}
