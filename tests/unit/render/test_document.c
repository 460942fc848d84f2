#include "render/document.h"

#include <criterion/criterion.h>

/* Short enough for a struct short_text. */
#define AWKWARD "<u>*x*|\033\n\xff"

struct capture {
    char *text;
    size_t size;
    FILE *out;
};

static struct document *start(struct capture *capture, enum render_format format, int width)
{
    capture->out = open_memstream(&capture->text, &capture->size);
    struct document *document = document_new(capture->out, format);
    document->terminal = terminal_fixed(capture->out, width);
    return document;
}

static char *finish(struct capture *capture, struct document *document)
{
    document_finish(document);
    fclose(capture->out);
    return capture->text;
}

static void sample_ones(const void *data G_GNUC_UNUSED, double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = 1;
}

/* Returns a document of one block, in which every string is AWKWARD. */
static char *write_awkward(enum render_format format, struct block block)
{
    g_autoptr(table) table =
        table_new(NULL, NULL, (struct table_column[]){{AWKWARD}, {AWKWARD}, {0}});
    table_add(table, (struct table_row){{AWKWARD, AWKWARD}, 1});
    const struct chart_plot plot = {AWKWARD, 9, sample_ones, NULL, 2, {AWKWARD}, 1, {AWKWARD}};
    const struct chart_bar bar = {AWKWARD, 0, 9, .is_critical = true};
    const struct chart_timeline timeline = {&bar, 1, 9};
    const struct chart_point point = {AWKWARD, 9, 9, true, true, {AWKWARD}};
    const struct chart_trend trend = {&point, 1};
    const struct chart_curve curve = {&(struct chart_curve_point){1, 9, AWKWARD}, 1, 9};
    const char *legend[CHART_COLOURS] = {AWKWARD};
    block.text = block.quotes_names ? AWKWARD "`" AWKWARD "`" : AWKWARD;
    block.label = block.value = block.caption = block.tag = AWKWARD;
    if (block.kind == BLOCK_TABLE)
        block.table = table;
    else if (block.kind == BLOCK_PLOT)
        block.plot = &plot;
    else if (block.kind == BLOCK_TIMELINE)
        block.timeline = &timeline;
    else if (block.kind == BLOCK_CURVE)
        block.curve = &curve;
    else if (block.kind == BLOCK_TREND)
        block.trend = &trend;
    else
        block.legend = legend;
    struct capture capture;
    struct document *document = start(&capture, format, 200);
    document_add(document, block);
    return finish(&capture, document);
}

Test(document, every_string_of_every_block_stays_text)
{
    static const struct {
        enum render_format format;
        const char *shown;
    } formats[] = {
        {RENDER_TEXT, "<u>*x*|\\x1b\\n\xef\xbf\xbd"},
        {RENDER_MARKDOWN, "&lt;u&gt;\\*x\\*\\|\\\\x1b\\\\n\xef\xbf\xbd"},
        {RENDER_HTML, "&lt;u&gt;*x*|\\x1b\\n\xef\xbf\xbd"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        enum render_format format = formats[i].format;
        for (int n = 2 * BLOCK_TITLE; n < 2 * (BLOCK_TREND + 1); n++) {
            struct block block = {n / 2, .quotes_names = n % 2};
            g_autofree char *text = write_awkward(format, block);
            cr_assert(g_utf8_validate(text, -1, NULL) && !strchr(text, '\033'), "%s", text);
            if (format != RENDER_HTML && block.kind >= BLOCK_PLOT)
                continue; /* left out, or drawn in characters, in Markdown as a block of code */
            cr_assert(strstr(text, formats[i].shown), "%s", text);
            cr_assert(format == RENDER_TEXT || !strstr(text, "<u>"), "%s", text);
            cr_assert(format != RENDER_MARKDOWN || !strstr(text, "*x*"), "%s", text);
        }
    }
}

Test(document, a_folded_heading_stays_text_and_ends_at_the_next)
{
    struct capture capture;
    struct document *document = start(&capture, RENDER_MARKDOWN, 80);
    document_add(document, (struct block){BLOCK_HEADING, .text = "<u>", .flags = SECTION_FOLDED});
    document_add(document, (struct block){BLOCK_BULLET, .text = "a `b`"});
    document_add(document, (struct block){BLOCK_BULLET, .text = "a `b` c", .quotes_names = true});
    document_add(document, (struct block){BLOCK_HEADING, .text = "Next"});
    document_add(document, (struct block){BLOCK_PARAGRAPH, .text = "- no list"});
    g_autofree char *text = finish(&capture, document);
    cr_assert_str_eq(text, "<details><summary>&lt;u&gt;</summary>\n\n- a \\`b\\`\n- a `b` c\n\n"
                           "</details>\n\n### Next\n\n\\- no list\n\n");
}

Test(document, wrapping_keeps_paths_whole_and_numbers_with_their_units)
{
    struct capture capture;
    struct document *document = start(&capture, RENDER_TEXT, 16);
    document_addf(document, (struct block){BLOCK_BULLET},
                  "it took %d ms in /a/very/long/path 日本語 日本語", 602);
    g_autofree char *text = finish(&capture, document);
    cr_assert_str_eq(text,
                     "  - it took\n    602 ms in\n    /a/very/long/path\n    日本語\n    日本語\n");
}

Test(document, a_narrow_table_drops_columns_and_then_cuts_names)
{
    static const struct {
        int width;
        const char *expected;
    } cases[] = {
        {40, "  File                     A   B   C\n  source/library/parser.c  1  22  33\n"},
        {28, "  File                 A   C\n  …/library/parser.c   1  33\n"},
        {24, "  File                 C\n  …/library/parser.c  33\n"},
    };
    const struct table_column columns[] = {
        {"File"}, {"A", true, 1}, {"B", true, 2}, {"C", true}, {0}};
    g_autoptr(table) table = table_new(NULL, NULL, columns);
    table_add(table, (struct table_row){{"source/library/parser.c", "1", "22", "33"}});
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct capture capture;
        struct document *document = start(&capture, RENDER_TEXT, cases[i].width);
        document_add_table(document, table, 0);
        g_autofree char *text = finish(&capture, document);
        cr_expect_str_eq(text, cases[i].expected, "%d:\n%s", cases[i].width, text);
    }
}
