#include "model/system_paths.h"

#include "base/words.h"

bool path_is_device(const char *path)
{
    return g_str_has_prefix(path, "/dev/") && !g_str_has_prefix(path, "/dev/shm/");
}

bool path_is_pseudo_file(const char *path)
{
    return g_str_has_prefix(path, "/proc/") || g_str_has_prefix(path, "/sys/") || *path != '/' ||
           path_is_device(path);
}

bool path_is_system(const char *path)
{
    /* The second list is also found below a sysroot or in a toolchain of the user's own. */
    return starts_with_any(path, WORDS("/usr/lib", "/usr/bin/", "/usr/share/", "/lib/", "/lib64/",
                                       "/bin/", "/etc/", "/usr/local/cuda", "/opt/rocm")) ||
           contains_any(path, WORDS("/usr/include/", "/usr/local/include/", "/usr/lib/",
                                    "/lib/gcc/", "/lib/clang/", "/include/c++/", "/nix/store/")) ||
           path_is_pseudo_file(path);
}
