#include "render/html.h"

#include "render/terminal.h"

void html_text(FILE *out, const char *raw)
{
    g_autofree char *printable = terminal_printable(raw);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    fputs(escaped, out);
}

void html_wrap(FILE *out, const char *before, const char *raw, const char *after)
{
    fputs(before, out);
    html_text(out, raw);
    fputs(after, out);
}

void html_page_begin(FILE *out, const char *title, const char *subtitle)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
          out);
    html_wrap(out, "<title>", title, "</title>\n");
    fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n<header>\n", html_style);
    html_wrap(out, "<h1>", title, "</h1>\n");
    if (subtitle)
        html_wrap(out, "<p class=\"muted\">", subtitle, "</p>\n");
    fputs("</header>\n<main>\n", out);
}

void html_page_end(FILE *out)
{
    fputs("</main>\n<footer>buildprof " BUILDPROF_VERSION "</footer>\n</body>\n</html>\n", out);
}

void html_section_begin(FILE *out, const char *heading, const char *caption)
{
    html_wrap(out, "<section>\n<h2>", heading, "</h2>\n");
    if (caption)
        html_wrap(out, "<p class=\"muted\">", caption, "</p>\n");
}

void html_section_end(FILE *out)
{
    fputs("</section>\n", out);
}

void html_cards(FILE *out, const struct html_card *cards, size_t count)
{
    fputs("<div class=\"cards\">\n", out);
    for (const struct html_card *card = cards; card < cards + count; card++) {
        html_wrap(out, "<div><span>", card->label, "</span>");
        html_wrap(out, "<b class=\"", card->style ? card->style : "", "\">");
        html_text(out, card->value);
        html_wrap(out, "</b><small>", card->detail ? card->detail : "", "</small></div>\n");
    }
    fputs("</div>\n", out);
}

void html_table(FILE *out, const struct table *table, const double *shares)
{
    fputs("<div class=\"scroll\"><table>\n<thead><tr>", out);
    for (guint column = 0; column < table->column_count; column++)
        html_wrap(out, table->columns[column].numeric ? "<th class=\"n\">" : "<th>",
                  table->columns[column].title, "</th>");
    fputs("</tr></thead>\n<tbody>\n", out);
    for (guint row = 0; row < table_row_count(table); row++) {
        if (shares)
            fprintf(out, "<tr style=\"--share:%.1f%%\">", 100 * CLAMP(shares[row], 0, 1));
        else
            fputs("<tr>", out);
        for (guint column = 0; column < table->column_count; column++)
            html_wrap(out, table->columns[column].numeric ? "<td class=\"n\">" : "<td>",
                      table_cell(table, row, column), "</td>");
        fputs("</tr>\n", out);
    }
    fputs("</tbody>\n</table></div>\n", out);
}
