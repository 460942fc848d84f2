#include "analysis/tools/path_class.h"

#include <glib.h>
#include <string.h>

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_has_extension(const char *path, const char *const *extensions)
{
    const char *dot = strrchr(path_base(path), '.');
    return dot && g_strv_contains(extensions, dot + 1);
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

bool path_is_pseudo_file(const char *path)
{
    return g_str_has_prefix(path, "/proc/") || g_str_has_prefix(path, "/sys/") || *path != '/' ||
           (g_str_has_prefix(path, "/dev/") && !g_str_has_prefix(path, "/dev/shm/"));
}
