/*
 * Writes one self-contained page: no script, no external resource, light and dark. Every string
 * but those called markup may hold any bytes, and stays text.
 *
 * The style sheet (html_style.c) also has these classes for the callers' own markup:
 *   good, bad, warn, muted   colour a piece of text, a card or a note
 *   note                     a paragraph set off by a bar
 *   columns                  a div whose sections sit side by side where there is room
 */
#pragma once

#include "render/table.h"

#include <stdint.h>
#include <stdio.h>

extern const char html_style[];

void html_text(FILE *out, const char *raw);

/** Writes the markup @before and @after around html_text(@raw). */
void html_wrap(FILE *out, const char *before, const char *raw, const char *after);

/** Starts the page, with @title as its heading and @subtitle (or NULL) below. */
void html_page_begin(FILE *out, const char *title, const char *subtitle);
void html_page_end(FILE *out);

/** Starts a panel with a heading, and a line that explains it unless @caption is NULL. */
void html_section_begin(FILE *out, const char *heading, const char *caption);
void html_section_end(FILE *out);

struct html_card {
    const char *label, *value;
    const char *detail; /* or NULL */
    const char *style;  /* a class for the value, or NULL */
};

/** Writes a row of headline figures. */
void html_cards(FILE *out, const struct html_card *cards, size_t count);

/** Writes @table. @shares is NULL, or for each row the length (0 to 1) of a bar behind it. */
void html_table(FILE *out, const struct table *table, const double *shares);

/* Charts (html_chart.c) run from time 0 to @end_ns, and line up with each other on a page. */

enum {
    HTML_COLOURS = 8, /* 0 to 4 only tell things apart */
    HTML_GREEN = 5,
    HTML_RED = 6,
    HTML_GREY = 7,
};

struct html_bar {
    const char *name;
    int64_t start_ns, end_ns;
    unsigned colour;
    bool marked; /* also drawn in a row of its own, on top */
};

/**
 * Draws @bars, which are in order of start, in lanes. Its size is bounded however many they are:
 * beyond a few thousand, the shortest are merged and lose their names. @marked_title names the row
 * of the marked bars; with NULL there is no such row.
 */
void html_timeline(FILE *out, const struct html_bar *bars, size_t count, int64_t end_ns,
                   const char *marked_title);

/** Writes what the colours mean; @names has HTML_COLOURS entries, NULL for those not in use. */
void html_legend(FILE *out, const char *const *names);

struct html_plot {
    const char *title;
    const double *values; /* one for each of @count equal steps of time; a few hundred suffice */
    size_t count;
    double top;            /* the value at the upper edge */
    const char *top_label; /* that value in words */
    double limit;          /* where to draw a dashed line; 0 for none */
    const char *limit_label;
    unsigned colour;
};

/** Draws a filled step plot. It has no time axis: follow it with a timeline or html_time_axis(). */
void html_plot(FILE *out, const struct html_plot *plot);
void html_time_axis(FILE *out, int64_t end_ns);

/** Charts written between these two zoom and scroll together. */
void html_zoom_begin(FILE *out);
void html_zoom_end(FILE *out);
