/* Lists of words that end with NULL, and tests of a text against them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static inline bool ends_with_any(const char *text, const char *const *suffixes)
{
    while (*suffixes && !g_str_has_suffix(text, *suffixes))
        suffixes++;
    return *suffixes != NULL;
}

static inline bool contains_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts != NULL;
}
