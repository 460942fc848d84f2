/* What the files of render/ share in order to write a document. */
#pragma once

#include "render/chart.h"

#include <stdio.h>

struct block;
struct document;

/* Each writes one block, after one of the kind document->previous. BLOCK_NONE is the end. */
void text_write(struct document *document, const struct block *block);
void markdown_write(struct document *document, const struct block *block);
void html_write(struct document *document, const struct block *block);

/** Draws a BLOCK_PLOT or BLOCK_TREND in characters, on document->terminal. */
void text_chart(struct document *document, const struct block *block);

extern const char html_style[];
void html_plot(FILE *out, const struct chart_plot *plot);
void html_timeline(FILE *out, const struct chart_timeline *timeline);
void html_legend(FILE *out, const char *const *names);
void html_curve(FILE *out, const struct chart_curve *curve);
void html_trend(FILE *out, const struct chart_trend *trend);
