#include "base/shell_quote.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool needs_quotes(const char *word, size_t length)
{
    /* A large build has millions of arguments, and strspn() would build its table for each. */
    static bool is_plain[256];
    static gsize is_built;
    if (g_once_init_enter(&is_built)) {
        for (const char *at = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%"; *at; at++)
            is_plain[(unsigned char)*at] = true;
        g_once_init_leave(&is_built, 1);
    }
    size_t i = 0;
    while (i < length && is_plain[(unsigned char)word[i]])
        i++;
    return !length || i < length;
}

static void append_word(GString *line, const char *word, size_t length)
{
    if (!needs_quotes(word, length)) {
        g_string_append_len(line, word, (gssize)length);
    } else if (!memchr(word, '\'', length)) { /* as most recipes; g_shell_quote() is slow */
        g_string_append_c(line, '\'');
        g_string_append_c(g_string_append_len(line, word, (gssize)length), '\'');
    } else {
        g_autofree char *cut = g_strndup(word, length);
        g_autofree char *quoted = g_shell_quote(cut);
        g_string_append(line, quoted);
    }
}

char *shell_quote_command(char *const *argv, size_t limit)
{
    GString *line = g_string_sized_new(MIN(limit, 1000));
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
