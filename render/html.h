/* Escapes text for HTML, for a page that is not a document (render/document.h). */
#pragma once

#include <stdio.h>

/** Writes the markup @before and @after around @raw, which may hold any bytes and stays text. */
void html_wrap(FILE *out, const char *before, const char *raw, const char *after);
