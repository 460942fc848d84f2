#include "render/document.h"

#include "render/writers.h"

static const char *const classes[] = {
    [STYLE_PLAIN] = "",      [STYLE_STRONG] = "strong", [STYLE_MUTED] = "muted",
    [STYLE_ACCENT] = "good", [STYLE_GOOD] = "good",     [STYLE_WARN] = "warn",
    [STYLE_BAD] = "bad",
};

/* The markup around a run of blocks of one group. */
static const struct {
    const char *open, *close;
} groups[BLOCK_TREND + 1] = {
    [BLOCK_FIGURE] = {"<div class=\"cards\">\n", "</div>\n"},
    [BLOCK_BULLET] = {"<ul>\n", "</ul>\n"},
    [BLOCK_FIELD] = {"<dl>\n", "</dl>\n"},
    [BLOCK_ITEM] = {"<article>", "</article>\n"},
    [BLOCK_PLOT] =
        {"<form class=\"zoom\"><span class=\"muted\">Zoom</span>"
         "<input type=\"radio\" name=\"zoom\" value=\"1\" aria-label=\"1 times\" checked>"
         "<input type=\"radio\" name=\"zoom\" value=\"4\" aria-label=\"4 times\">"
         "<input type=\"radio\" name=\"zoom\" value=\"16\" aria-label=\"16 times\">\n"
         "<div class=\"scroll\"><div>\n",
         "</div></div></form>\n"},
};

void html_wrap(FILE *out, const char *before, const char *raw, const char *after)
{
    if (!raw)
        return;
    g_autofree char *printable = terminal_printable(raw);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    fprintf(out, "%s%s%s", before, escaped, after);
}

static void open_styled(FILE *out, const char *tag, enum style style)
{
    fprintf(out, style ? "<%s class=\"%s\">" : "<%s>", tag, classes[style]);
}

static void write_text(FILE *out, const char *before, const struct block *block, const char *after)
{
    g_auto(GStrv) parts = g_strsplit(block->text, "`", block->quotes_names ? -1 : 1);
    fputs(before, out);
    for (size_t i = 0; parts[i]; i++)
        html_wrap(out, i % 2 ? "<code>" : "", parts[i], i % 2 ? "</code>" : "");
    fputs(after, out);
}

static void write_head(FILE *out, const char *title)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
          out);
    html_wrap(out, "<title>", title, "</title>\n");
    fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n<main>\n", html_style);
}

static void write_item(FILE *out, const struct block *block)
{
    if (block->value) {
        open_styled(out, "b", block->style);
        html_wrap(out, "", block->value, "");
        html_wrap(out, "<small>", block->label, "</small>");
        fputs("</b>", out);
    }
    open_styled(out, "p", block->value ? STYLE_PLAIN : block->style);
    write_text(out, "", block, "");
    html_wrap(out, " <code>", block->tag, "</code>");
    fputs("</p>\n", out);
    if (block->share > 0)
        fprintf(out, "<div class=\"size %s\" style=\"--share:%.1f%%\"></div>\n",
                classes[block->style], CLAMP(100 * block->share, 1, 100));
}

static void write_detail(FILE *out, const struct block *block)
{
    fprintf(out, block->label ? "<p><b class=\"%s\">" : "<p class=\"detail %s\">",
            classes[block->style]);
    html_wrap(out, "", block->label, "</b> ");
    write_text(out, "", block, "</p>\n");
}

static void write_table(FILE *out, const struct table *table)
{
    double largest = 0;
    for (guint i = 0; i < table->rows->len; i++)
        largest = MAX(largest, table_row(table, i)->size);
    fputs("<div class=\"scroll\"><table>\n<thead><tr>", out);
    for (guint column = 0; column < table->column_count; column++)
        html_wrap(out, table->columns[column].numeric ? "<th class=\"n\">" : "<th>",
                  table->columns[column].title, "</th>");
    fputs("</tr></thead>\n<tbody>\n", out);
    for (guint i = 0; i < table->rows->len; i++) {
        const struct table_row *row = table_row(table, i);
        if (row->size > 0)
            fprintf(out, "<tr style=\"--share:%.1f%%\">", 100 * row->size / largest);
        else
            fputs("<tr>", out);
        for (guint column = 0; column < table->column_count; column++) {
            if (table->columns[column].numeric)
                fputs("<td class=\"n\">", out);
            else
                open_styled(out, "td",
                            column + 1 == table->column_count ? row->style : STYLE_PLAIN);
            html_wrap(out, "", row->cells[column], "</td>");
        }
        fputs("</tr>\n", out);
    }
    fputs("</tbody>\n</table></div>\n", out);
}

/* Closes what @block does not continue, and opens what it needs. */
static void change_containers(struct document *document, const struct block *block)
{
    FILE *out = document->out;
    enum block_kind previous = block_group(document->previous), group = block_group(block->kind);
    bool continues = group == previous && block->kind != BLOCK_ITEM;
    if (previous == BLOCK_NONE)
        write_head(out, block->kind == BLOCK_TITLE ? block->text : "buildprof");
    if (!continues && groups[previous].close)
        fputs(groups[previous].close, out);
    if (document->is_in_section && (group == BLOCK_HEADING || group == BLOCK_NONE))
        fputs("</section>\n", out);
    document->is_in_section |= group == BLOCK_HEADING;
    if (!continues && groups[group].open)
        fputs(groups[group].open, out);
}

void html_write(struct document *document, const struct block *block)
{
    FILE *out = document->out;
    change_containers(document, block);
    switch (block->kind) {
    case BLOCK_NONE:
        fputs("</main>\n<footer>buildprof " BUILDPROF_VERSION "</footer>\n</body>\n</html>\n", out);
        break;
    case BLOCK_TITLE:
        write_text(out, "<header>\n<h1>", block, "</h1>\n");
        html_wrap(out, "<p class=\"muted\">", block->caption, "</p>\n");
        fputs("</header>\n", out);
        break;
    case BLOCK_HEADING:
        fputs(block->flags & SECTION_NARROW ? "<section class=\"narrow\">\n" : "<section>\n", out);
        write_text(out, "<h2>", block, "</h2>\n");
        html_wrap(out, "<p class=\"muted\">", block->caption, "</p>\n");
        break;
    case BLOCK_PARAGRAPH:
        open_styled(out, "p", block->style);
        write_text(out, "", block, "</p>\n");
        break;
    case BLOCK_NOTE:
        fprintf(out, "<p class=\"note %s\">", classes[block->style]);
        html_wrap(out, "<b>", block->label, "</b> ");
        write_text(out, "<span>", block, "</span></p>\n");
        break;
    case BLOCK_FIGURE:
        html_wrap(out, "<div><span>", block->label, "</span>");
        open_styled(out, "b", block->style);
        html_wrap(out, "", block->value, "</b>");
        write_text(out, "<small>", block, "</small></div>\n");
        break;
    case BLOCK_BULLET:
        write_text(out, "<li>", block, "</li>\n");
        break;
    case BLOCK_FIELD:
        html_wrap(out, "<dt>", block->label, "</dt>");
        write_text(out, "<dd>", block, "</dd>\n");
        break;
    case BLOCK_COMMAND:
        html_wrap(out, "<div class=\"scroll\"><pre>", block->text, "</pre></div>\n");
        break;
    case BLOCK_ITEM:
        write_item(out, block);
        break;
    case BLOCK_DETAIL:
        write_detail(out, block);
        break;
    case BLOCK_TABLE:
        write_table(out, block->table);
        break;
    case BLOCK_PLOT:
        html_plot(out, block->plot);
        break;
    case BLOCK_TIMELINE:
        if (block->label) {
            html_wrap(out, "<p class=\"side\"><b>", block->label, "</b> ");
            write_text(out, "<span class=\"muted\">", block, "</span></p>\n");
        }
        html_timeline(out, block->timeline);
        break;
    case BLOCK_LEGEND:
        html_legend(out, block->legend);
        break;
    case BLOCK_CURVE:
        html_curve(out, block->curve);
        break;
    case BLOCK_TREND:
        html_trend(out, block->trend);
        break;
    }
}
