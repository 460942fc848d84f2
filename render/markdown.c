/* Writes a document as GitHub-flavoured Markdown. */
#include "base/arrays.h"
#include "render/document.h"
#include "render/writers.h"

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
        return offset == 0 && !g_ascii_isalnum(at[1]);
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

/* Writes @raw so that it shows as itself, between the markup @before and @after. NULL omits all. */
static void wrap(FILE *out, const char *before, const char *raw, const char *after)
{
    if (!raw)
        return;
    g_autofree char *text = terminal_printable(raw);
    fputs(before, out);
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
    fputs(after, out);
}

/* Nothing in a code span is markup, but what reads the source may not know that. */
static void write_code(FILE *out, const char *raw)
{
    g_autofree char *safe = terminal_printable(raw);
    if (*safe && !strpbrk(safe, "`<>&|@["))
        fprintf(out, "`%s`", safe);
    else
        wrap(out, "", raw, "");
}

static void write_text(FILE *out, const char *before, const struct block *block, const char *after)
{
    g_auto(GStrv) parts = g_strsplit(block->text, "`", block->quotes_names ? -1 : 1);
    fputs(before, out);
    for (size_t i = 0; parts[i]; i++) {
        if (i % 2 && parts[i + 1]) {
            write_code(out, parts[i]);
            continue;
        }
        /* A space beside a name is written as it is, for a readable source. */
        char *part = parts[i];
        bool leads = i > 0 && *part == ' ',
             trails = parts[i + 1] && g_str_has_suffix(part + leads, " ");
        part[strlen(part) - trails] = '\0';
        wrap(out, leads ? " " : "", part + leads, trails ? " " : "");
    }
    fputs(after, out);
}

/* Of the styles, Markdown shows only those that call for attention, in bold. */
static void write_line(FILE *out, const char *lead, const struct block *block)
{
    bool is_bold = !block->label && (block->style == STYLE_STRONG || block->style == STYLE_BAD);
    fputs(lead, out);
    wrap(out, "**", block->label, "** ");
    write_text(out, is_bold ? "**" : "", block, is_bold ? "**\n" : "\n");
}

static void write_item(FILE *out, const struct block *block)
{
    g_autofree char *figure =
        block->value ? g_strjoin(" ", block->value, block->label, NULL) : NULL;
    fputs("- ", out);
    wrap(out, "**", figure, "**: ");
    write_text(out, "", block, block->tag ? " (" : "");
    if (block->tag)
        write_code(out, block->tag);
    fputs(block->tag ? ")\n" : "\n", out);
}

static void write_row(FILE *out, const char *const *cells, guint count)
{
    for (guint i = 0; i < count; i++)
        wrap(out, "| ", cells[i], " ");
    fputs("|\n", out);
}

static void write_table(FILE *out, const struct table *table)
{
    for (guint column = 0; column < table->column_count; column++)
        wrap(out, "| ", table->columns[column].title, " ");
    fputs("|\n", out);
    for (guint column = 0; column < table->column_count; column++)
        fputs(table->columns[column].numeric ? "| ---: " : "| :--- ", out);
    fputs("|\n", out);
    for (guint i = 0; i < table->rows->len; i++)
        write_row(out, table_row(table, i)->cells, table->column_count);
}

/* Figures are a table of one row, whose titles have been written. */
static void finish_figures(FILE *out, GPtrArray *figures)
{
    fputs("|\n", out);
    for (guint i = 0; i < figures->len; i++)
        fputs("| :--- ", out);
    fputs("|\n", out);
    write_row(out, (const char *const *)figures->pdata, figures->len);
    g_ptr_array_set_size(figures, 0);
}

/* Ends the list, table or folded section that @block does not continue. */
static void close_containers(struct document *document, const struct block *block)
{
    enum block_kind previous = block_group(document->previous), group = block_group(block->kind);
    bool continues = group == previous && (group == BLOCK_FIGURE || group == BLOCK_BULLET ||
                                           group == BLOCK_FIELD || group == BLOCK_ITEM);
    if (previous == BLOCK_FIGURE && !continues)
        finish_figures(document->out, document->figures);
    if (previous != BLOCK_NONE && !continues)
        fputc('\n', document->out);
    if (document->is_in_section && (group == BLOCK_HEADING || group == BLOCK_NONE))
        fputs("</details>\n\n", document->out);
}

void markdown_write(struct document *document, const struct block *block)
{
    FILE *out = document->out;
    close_containers(document, block);
    switch (block->kind) {
    case BLOCK_TITLE:
    case BLOCK_HEADING:
        document->is_in_section = block->flags & SECTION_FOLDED;
        if (document->is_in_section)
            html_wrap(out, "<details><summary>", block->text, "</summary>\n");
        else
            write_text(out, block->kind == BLOCK_TITLE ? "## " : "### ", block, "\n");
        wrap(out, "\n", block->caption, "\n");
        break;
    case BLOCK_PARAGRAPH:
        write_line(out, "", block);
        break;
    case BLOCK_NOTE:
        write_line(out, "> ", block);
        break;
    case BLOCK_FIGURE:
        wrap(out, "| ", block->label, " ");
        texts_add(document->figures, "%s (%s)", block->value, block->text);
        break;
    case BLOCK_BULLET:
        write_line(out, "- ", block);
        break;
    case BLOCK_FIELD:
        wrap(out, "- **", block->label, "**\n");
        write_text(out, "  - ", block, "\n");
        break;
    case BLOCK_COMMAND: /* <pre> keeps the spaces; in mid-line, escapes still work inside it */
        wrap(out, "**command** <pre>", block->text, "</pre>\n");
        break;
    case BLOCK_ITEM:
        write_item(out, block);
        break;
    case BLOCK_DETAIL:
        write_line(out, "  - ", block);
        break;
    case BLOCK_TABLE:
        write_table(out, block->table);
        break;
    case BLOCK_PLOT:
    case BLOCK_TREND:
        fputs("```text\n", out);
        text_chart(document, block);
        fputs("```\n", out);
        break;
    default:
        break;
    }
}
