#include "base/shell_quote.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* A large build has millions of arguments, and strspn() would build its table for each. */
static bool needs_quotes(const char *word, size_t length)
{
    static const bool plain_punctuation[256] = {
        ['_'] = true, ['-'] = true, ['+'] = true, ['='] = true, ['/'] = true,
        ['.'] = true, [','] = true, [':'] = true, ['@'] = true, ['%'] = true,
    };
    bool plain = length > 0;
    for (size_t i = 0; plain && i < length; i++)
        plain = g_ascii_isalnum(word[i]) | plain_punctuation[(unsigned char)word[i]];
    return !plain;
}

static void append_word(GString *line, const char *word, size_t length)
{
    if (!needs_quotes(word, length)) {
        g_string_append_len(line, word, (gssize)length);
        return;
    }
    g_autofree char *cut = g_strndup(word, length);
    g_autofree char *quoted = g_shell_quote(cut);
    g_string_append(line, quoted);
}

char *shell_quote_command(char *const *argv, size_t limit)
{
    GString *line = g_string_new(NULL);
    for (char *const *arg = argv; *arg && line->len <= limit; arg++) {
        if (arg != argv)
            g_string_append_c(line, ' ');
        append_word(line, *arg, strnlen(*arg, limit + 1));
    }
    if (line->len > limit) {
        while (limit > 0 && (line->str[limit] & 0xc0) == 0x80) /* not within a character */
            limit--;
        g_string_append(g_string_truncate(line, limit), "…");
    }
    return g_string_free(line, FALSE);
}
