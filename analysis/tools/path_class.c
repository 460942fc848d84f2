#include "analysis/tools/path_class.h"

#include "analysis/tools/catalog.h"

#include <string.h>

static const char *const temporary_folders[] = {"/tmp/", "/var/tmp/", "/dev/shm/", NULL};

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_relative(const char *folder, const char *path)
{
    GString *way = g_string_new(NULL);
    g_autofree char *above = g_build_filename("/", folder, "/", NULL);
    while (!g_str_has_prefix(path, above) && above[1]) {
        above[strlen(above) - 1] = '\0';
        strrchr(above, '/')[1] = '\0';
        g_string_append(way, "../");
    }
    g_string_append(way, path + (g_str_has_prefix(path, above) ? strlen(above) : 0));
    return g_string_free(way, FALSE);
}

bool path_has_extension(const char *path, const char *const *extensions)
{
    const char *dot = strrchr(path_base(path), '.');
    return dot && extensions && g_strv_contains(extensions, dot + 1);
}

bool path_is_source(const char *path)
{
    static const char *const extensions[] = {
        "c",   "cc", "cp", "cpp",  "cxx", "c++", "C",     "cppm", "ixx", "i",   "ii",
        "m",   "mm", "s",  "S",    "asm", "cu",  "hip",   "f",    "F",   "f90", "F90",
        "f95", "rs", "go", "java", "hs",  "ml",  "swift", "vala", NULL};
    return path_has_extension(path, extensions);
}

bool path_is_header(const char *path)
{
    static const char *const extensions[] = {"h",   "H",   "hh",  "hpp", "hxx", "h++", "inc",
                                             "inl", "ipp", "tcc", "tpp", "def", "cuh", NULL};
    return path_has_extension(path, extensions);
}

bool path_is_depfile(const char *path)
{
    return path_has_extension(path, WORDS("d", "dep", "Po", "Plo", "Tpo"));
}

bool path_is_nameless(const char *path)
{
    const char *name = path_base(path);
    return *name == '#' && name[1] && !name[1 + strspn(name + 1, G_CSET_DIGITS)];
}

bool path_is_lock(const char *path)
{
    return path_has_extension(path, WORDS("lock", "lck"));
}

bool path_is_log(const char *path)
{
    return g_str_has_suffix(path, ".log") || strcmp(path_base(path), "log") == 0;
}

size_t path_temporary_prefix(const char *path)
{
    for (const char *const *folder = temporary_folders; *folder; folder++)
        if (g_str_has_prefix(path, *folder))
            return strlen(*folder);
    return 0;
}

/* Returns what is left of @path after the directories it shares with @directory. */
static const char *beyond(const char *path, const char *directory)
{
    size_t shared = 0;
    for (size_t i = 0; path[i]; i++) {
        if (path[i] == '/' && (directory[i] == '/' || !directory[i]))
            shared = i;
        if (path[i] != directory[i])
            break;
    }
    return path + shared;
}

bool path_is_tool_state(const char *path, const char *cwd)
{
    for (const char *const *record = catalog_merged()->records; *record; record++)
        if (g_str_has_suffix(path, *record))
            return true;
    const char *own_part = beyond(path, cwd);
    return strstr(own_part, "/.cache/") || contains_any(own_part, catalog_merged()->caches);
}

bool path_is_installed(const char *path, const struct recording *recording)
{
    return recording_shorten(recording, path) == path && path_is_system(path);
}

bool path_is_environment(const char *path, const char *cwd)
{
    const char *own_part = beyond(path, cwd);
    return path_is_pseudo_file(path) || path_is_tool_state(path, cwd) ||
           (own_part == path && starts_with_any(path, WORDS("/etc/", "/run/"))) ||
           contains_any(path, WORDS("/lib/locale/", "/share/locale/", "/gconv/", "/zoneinfo/")) ||
           contains_any(own_part, WORDS(".so.", "ccache/"));
}

bool path_is_generated_dependencies(const char *path)
{
    const char *name = path_base(path);
    return path_is_depfile(path) || (*name == '.' && g_str_has_suffix(name, ".cmd")) ||
           g_strv_contains(WORDS("depend.make", "compiler_depend.make"), name);
}

bool path_is_command_record(const char *path)
{
    return g_str_has_suffix(path, ".ninja") ||
           (strstr(path, "CMakeFiles/") &&
            g_strv_contains(WORDS("flags.make", "link.txt"), path_base(path)));
}

bool path_is_trial(const char *path)
{
    return contains_any(path, catalog_merged()->trials);
}
