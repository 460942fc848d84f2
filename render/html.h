/* Escapes text for HTML, for a page that is not a document (render/document.h). */
#pragma once

#include <stdio.h>

/** Writes the markup @before and @after around @raw, whose bytes stay text. NULL omits all. */
void html_wrap(FILE *out, const char *before, const char *raw, const char *after);
