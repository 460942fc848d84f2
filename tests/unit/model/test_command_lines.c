#include "model/command_lines.h"

#include <criterion/criterion.h>
#include <string.h>

static char *random_word(GRand *random)
{
    GString *word = g_string_new(NULL);
    for (int parts = g_rand_int_range(random, 0, 4) ? 1 : 60; parts > 0; parts--) {
        if (g_rand_int_range(random, 0, 6))
            g_string_append_printf(word, "-\xff%d", g_rand_int_range(random, 0, 20000));
        if (parts > 1)
            g_string_append_c(word, ' ');
    }
    return g_string_free(word, FALSE);
}

/* Most start like the one before, to any length, and some end there. */
static char **random_line(GRand *random, char **before)
{
    g_autoptr(GStrvBuilder) line = g_strv_builder_new();
    int kept = before ? g_rand_int_range(random, 0, (int)g_strv_length(before) * 3 + 1) : 0;
    for (int i = 0; i < kept && before[i]; i++)
        g_strv_builder_add(line, before[i]);
    for (int more = g_rand_int_range(random, -2, 8); more > 0; more--) {
        g_autofree char *word = random_word(random);
        g_strv_builder_add(line, word);
    }
    return g_strv_builder_end(line);
}

Test(command_lines, come_out_as_they_went_in_with_equal_words_as_one_pointer)
{
    enum {
        COUNT = 3000
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct command_lines *lines = command_lines_new();
    char **in[COUNT];
    const struct command_line *packed[COUNT];
    for (int i = 0; i < COUNT; i++) {
        in[i] = random_line(random, i ? in[i - 1] : NULL);
        packed[i] = command_lines_add(lines, in[i]);
    }

    g_auto(command_view) view = {0};
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) {
        char **shown = command_view_show(&view, lines, packed[i]);
        char **kept = command_lines_get(lines, packed[i]);
        cr_assert(g_strv_equal((const char **)shown, (const char **)in[i]), "line %d", i);
        cr_assert(g_strv_equal((const char **)kept, (const char **)in[i]), "line %d", i);
        for (int j = 0; kept[j]; j++) {
            const char *earlier = g_hash_table_lookup(seen, kept[j]);
            wrong += earlier && earlier != kept[j];
            wrong += command_view_owns(&view, shown[j]) != (shown[j] != kept[j]);
            g_hash_table_add(seen, kept[j]);
        }
        g_strfreev(in[i]);
    }
    cr_assert_eq(wrong, 0);
    cr_assert_null(command_lines_get(lines, command_lines_add(lines, NULL))[0]);
    command_lines_free(lines);
}
