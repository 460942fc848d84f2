#include "render/document.h"

#include "base/error.h"
#include "render/writers.h"

enum {
    MAX_TERMINAL_WIDTH = 120,
    MARKDOWN_CHART_WIDTH = 80,
    PLOT_HEIGHT = 4,
};

struct document *document_new(FILE *out, enum render_format format)
{
    g_assert(format != RENDER_JSON);
    struct document *document = g_new(struct document, 1);
    *document = (struct document){
        .out = out,
        .format = format,
        .terminal = format == RENDER_TEXT ? terminal_on(out, MAX_TERMINAL_WIDTH)
                                          : terminal_fixed(out, MARKDOWN_CHART_WIDTH),
        .plot_height = PLOT_HEIGHT,
        .figures = g_ptr_array_new_with_free_func(g_free),
    };
    return document;
}

void document_finish(struct document *document)
{
    document_add(document, (struct block){BLOCK_NONE});
    g_ptr_array_unref(document->figures);
    g_free(document);
}

void document_add(struct document *document, struct block block)
{
    if (document->format == RENDER_HTML)
        html_write(document, &block);
    else if (block.kind == BLOCK_TIMELINE || block.kind == BLOCK_LEGEND)
        return;
    else if (document->format == RENDER_MARKDOWN)
        markdown_write(document, &block);
    else
        text_write(document, &block);
    document->previous = block.kind;
}

void document_addf(struct document *document, struct block block, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    block.text = text;
    document_add(document, block);
}

void document_add_table(struct document *document, const struct table *table, unsigned flags)
{
    if (table->title)
        document_add(document, (struct block){BLOCK_HEADING, .text = table->title,
                                              .caption = table->caption, .flags = flags});
    document_add(document, (struct block){BLOCK_TABLE, .table = table});
}
