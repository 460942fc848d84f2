#include "analysis/names/unstable_names.h"

#include <string.h>

#define HASH_DIGITS 16   /* at least */
#define RANDOM_LETTERS 6 /* at least */

static const char unstable_pattern[] =
    "(?<=cmTC)_[0-9a-f]{5}"                                    /* CMake's trial builds */
    "|(?<=conftest)(_[0-9a-f]{32}(_[0-9]{1,9}(?![0-9a-f]))?)+" /* SCons's */
    "|[-._]?\\b[0-9a-f]{16,}\\b"                               /* hashes, of HASH_DIGITS or more */
    "|(?<=tmp/cc)[A-Za-z0-9]{6}\\b"                            /* GCC's temporaries */
    "|(?<=\\btmp)\\.([A-Za-z0-9]{10}|[A-Za-z0-9]{6})\\b"       /* mktemp's */
    "|(?<=\\btmp)[a-z0-9_]{8}\\b"                              /* Python's */
    "|(?<=\\.tmp)[A-Za-z0-9]{6}\\b"                            /* Rust's */
    "|(?<=tmp|temp|conf|conftest)[-._]?[0-9]{3,}\\b"           /* process ids */
    "|\\.[0-9]{3,}(?=\\.tmp$)";

static void *compile_pattern(void *unused G_GNUC_UNUSED)
{
    return g_regex_new(unstable_pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
}

char *unstable_names_strip(const char *path)
{
    static GOnce once = G_ONCE_INIT;
    char *stripped =
        g_regex_replace_literal(g_once(&once, compile_pattern, NULL), path, -1, 0, "", 0, NULL);
    return stripped ? stripped : g_strdup("");
}

void unstable_names_mask_hashes(GString *text)
{
    size_t kept = 0;
    for (size_t at = 0; at < text->len;) {
        size_t digits = strspn(text->str + at, "0123456789abcdef");
        if (digits >= HASH_DIGITS) {
            text->str[kept++] = '*';
            at += digits;
            continue;
        }
        for (size_t end = at + MAX(digits, 1); at < end;)
            text->str[kept++] = text->str[at++];
    }
    g_string_truncate(text, kept);
}

static int character_class(char c)
{
    return g_ascii_isdigit(c) ? 0 : 1 + g_ascii_isupper(c);
}

char *unstable_names_mask_random(const char *text)
{
    GString *out = g_string_new(NULL);
    while (*text) {
        size_t length = 0, switches = 0;
        for (; g_ascii_isalnum(text[length]); length++)
            switches +=
                length && character_class(text[length]) != character_class(text[length - 1]);
        if (length >= RANDOM_LETTERS && switches >= 2)
            g_string_append_c(out, '*');
        else
            g_string_append_len(out, text, MAX(length, 1));
        text += MAX(length, 1);
    }
    return g_string_free(out, FALSE);
}
