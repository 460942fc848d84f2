#include "cli/path_argument.h"

#include <stdlib.h>

static uint32_t find_from(const struct jobs *jobs, const char *word, const char *directory)
{
    if (directory && !g_path_is_absolute(directory))
        return 0;
    g_autofree char *absolute = g_canonicalize_filename(word, directory);
    g_autofree char *resolved = realpath(absolute, NULL);
    uint32_t path = resolved ? string_table_find(jobs->paths, resolved) : 0;
    return path ? path : string_table_find(jobs->paths, absolute);
}

GArray *path_argument_find(const struct jobs *jobs, const char *word)
{
    GArray *paths = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (!*word)
        return paths;
    uint32_t path = find_from(jobs, word, NULL);
    if (!path)
        path = find_from(jobs, word, jobs->recording->start.cwd);
    if (path)
        return g_array_append_val(paths, path);

    g_autofree char *suffix = g_strconcat("/", word, NULL);
    for (path = 1; path < string_table_end(jobs->paths); path++)
        if (g_str_has_suffix(jobs_path(jobs, path), suffix))
            g_array_append_val(paths, path);
    return paths;
}
