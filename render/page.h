/* A stream that people read at a terminal, and the styles that text on it can have. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#define PLAIN ""
#define BOLD "\033[1m"
#define DIM "\033[2m"
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define YELLOW "\033[33m"
#define CYAN "\033[36m"
#define STYLE_END "\033[0m"

struct page {
    FILE *out;
    int width;
    bool colour;
};

/** Returns the page for @out, which stays the caller's, at most @max_width columns wide. */
struct page page_on(FILE *out, int max_width);

/** Writes @text, which must be safe to print, in @style if the page has colour. */
void page_put(const struct page *page, const char *style, const char *text);
