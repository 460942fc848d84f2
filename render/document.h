/*
 * What a subcommand has to say, as a series of blocks that are written as they are added: for a
 * terminal, as GitHub's Markdown, or as one HTML page that loads nothing and runs no script.
 *
 *     g_autoptr(document) document = document_new(out, format);
 *     document_add(document, (struct block){BLOCK_HEADING, .text = "Races"});
 *     document_addf(document, (struct block){BLOCK_BULLET}, "%s was read too early", path);
 *
 * Every string may hold any bytes, and stays text in every format. There is no way to add markup.
 */
#pragma once

#include "render/chart.h"
#include "render/terminal.h"

enum render_format {
    RENDER_TEXT,
    RENDER_MARKDOWN,
    RENDER_JSON, /* is no document: render/json.h writes it */
    RENDER_HTML,
    RENDER_SARIF, /* is JSON too */
};

/* Each kind names the fields that it shows, in order. Those in brackets may be NULL. */
enum block_kind {
    BLOCK_NONE,
    BLOCK_TITLE,     /* text, [caption]; comes first if at all */
    BLOCK_HEADING,   /* text, [caption], which a terminal leaves out; starts a section */
    BLOCK_PARAGRAPH, /* text */
    BLOCK_NOTE,      /* [label], text; is set off, as a warning is */
    BLOCK_FIGURE,    /* label, value, text; several in a row are the headline figures */
    BLOCK_BULLET,    /* text */
    BLOCK_FIELD,     /* [label], text; without a label, it is one more line of the field before */
    BLOCK_COMMAND,  /* [label] as for a field, text; is never wrapped or cut, so it can be pasted */
    BLOCK_ITEM,     /* [value], [label] as its unit, text, [tag], share; one of a ranked list */
    BLOCK_DETAIL,   /* [label], text; belongs to the item before */
    BLOCK_TABLE,    /* table; see document_add_table() */
    BLOCK_PLOT,     /* plot; in HTML, it shares the time axis and zoom of the timeline below */
    BLOCK_TIMELINE, /* [label] with text, timeline; only HTML shows it */
    BLOCK_LEGEND,   /* legend; only HTML shows it */
    BLOCK_CURVE,    /* curve; only HTML shows it */
    BLOCK_TREND,    /* trend */
};

/** Returns the kind that stands for all which continue one list, or one stack of charts. */
static inline enum block_kind block_group(enum block_kind kind)
{
    return kind == BLOCK_DETAIL ? BLOCK_ITEM : kind == BLOCK_TIMELINE ? BLOCK_PLOT : kind;
}

enum {
    DOCUMENT_FIELD_INDENT = 15, /* where the text of a field starts at a terminal */
};

enum section_flags {
    SECTION_FOLDED = 1, /* in Markdown, which keeps a CI summary short */
    SECTION_NARROW = 2, /* in HTML, where it may sit beside another */
};

/* A block borrows all that it points to, and only for the call that adds it. */
struct block {
    enum block_kind kind;
    enum style style; /* of the value if there is one, else of the label, else of the text */
    const char *text;
    const char *label, *value, *caption, *tag;
    bool quotes_names; /* what the text has in pairs of backquotes is set as code */
    bool is_whole;     /* a note or paragraph that is wrapped, however small the screen */
    unsigned flags;    /* of a heading: enum section_flags */
    double share;      /* of an item: from 0 to 1, the length of a bar in HTML; 0 for none */
    union {
        const struct table *table;
        const struct chart_plot *plot;
        const struct chart_timeline *timeline;
        const struct chart_trend *trend;
        const struct chart_curve *curve;
        const char *const *legend; /* what each chart_colour means, or NULL if it is not used */
    };
};

typedef struct document {
    FILE *out;
    enum render_format format;

    /* For RENDER_TEXT. The caller may change these, and write lines of its own between blocks. */
    struct terminal terminal;
    int plot_height;
    bool is_compact; /* no blank lines, and text that has no label is not wrapped */

    /* What the writers remember. */
    enum block_kind previous;
    bool is_in_section; /* one that has to be closed */
    int indent;         /* of the text of the last item */
    GPtrArray *figures; /* char *, the cells that wait for their row of Markdown */
} document;

/** Starts a document on @out, which stays the caller's and is where write errors show. */
struct document *document_new(FILE *out, enum render_format format);

/** Writes the end of @document, and frees it. Do this before closing the stream. */
void document_finish(struct document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(document, document_finish)

void document_add(struct document *document, struct block block);

/** Adds @block with a formatted text. */
void document_addf(struct document *document, struct block block, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/** Adds @table. If it has a title, that starts a section, with these enum section_flags. */
void document_add_table(struct document *document, const struct table *table, unsigned flags);

/** For a page that is not a document: writes @raw as text between two pieces of HTML. NULL omits
 * all. */
void html_wrap(FILE *out, const char *before, const char *raw, const char *after);
