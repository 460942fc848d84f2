#include "cli/import/wildcard.h"

#include "base/order.h"

#include <fts.h>
#include <glob.h>
#include <string.h>

enum {
    GLOB_FLAGS = GLOB_BRACE | GLOB_TILDE | GLOB_NOSORT
};

/* Regular files only: reading a FIFO that the build left behind would never end. */
static void add_matches(GPtrArray *files, const char *pattern)
{
    glob_t matches = {0};
    glob(pattern, GLOB_FLAGS, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            g_ptr_array_add(files, g_strdup(path + (g_str_has_prefix(path, "./") ? 2 : 0)));
    }
    globfree(&matches);
}

static void add_matches_in(GPtrArray *files, const char *folder, const char *pattern)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    for (const char *c = folder; *c; c++) {
        if (strchr("\\*?[{}~,", *c))
            g_string_append_c(whole, '\\');
        g_string_append_c(whole, *c);
    }
    g_string_append_printf(whole, "%s%s", g_str_has_suffix(folder, "/") ? "" : "/", pattern);
    add_matches(files, whole->str);
}

static void add_matches_below(GPtrArray *files, const char *tops, const char *pattern)
{
    glob_t roots = {0};
    FTS *walk = NULL;
    if (glob(tops, GLOB_FLAGS, NULL, &roots) == 0)
        walk =
            fts_open(roots.gl_pathv, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_D)
            add_matches_in(files, entry->fts_path, pattern);
    if (walk)
        fts_close(walk);
    globfree(&roots);
}

GPtrArray *wildcard_find_files(const char *pattern)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    const char *stars = strstr(pattern, "**");
    if (stars && (stars == pattern || stars[-1] == '/') && (stars[2] == '/' || !stars[2])) {
        g_autofree char *tops = g_strndup(pattern, stars - pattern);
        add_matches_below(files, *tops ? tops : ".", stars[2] ? stars + 3 : "*");
    } else {
        add_matches(files, pattern);
    }
    g_ptr_array_sort(files, order_strings);
    return files;
}
