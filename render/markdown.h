/* Writes GitHub-flavoured Markdown in which any bytes stay text. */
#pragma once

#include "render/table.h"

#include <stdio.h>

/** Writes @raw so that it shows as itself, on one line, in a paragraph, heading, list or table. */
void markdown_text(FILE *out, const char *raw);

/** Writes @before and @after, which are Markdown, around markdown_text(@raw). */
void markdown_wrap(FILE *out, const char *before, const char *raw, const char *after);

/** Writes @table and a blank line. */
void markdown_table(FILE *out, const struct table *table);
