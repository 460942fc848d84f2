#include "recorder/tracer/response_readers.h"

#include "base/words.h"

#include <glib.h>
#include <stdbool.h>

enum prefix {
    PREFIX_NONE,
    PREFIX_TARGET, /* arm-none-eabi-as, but not upload-as */
    PREFIX_ANY,
};

static const struct {
    enum response_syntax syntax;
    enum prefix prefix;
    const char *const *names;
} readers[] = {
    {RESPONSE_QUOTED, PREFIX_ANY,
     WORDS("gcc", "g++", "c++", "clang", "clang++", "clang-cl", "clang-cpp", "gfortran", "gccgo",
           "gdc", "flang", "flang-new", "lld", "lld-link", "ld.bfd", "ld.gold", "ld.lld", "ld.mold",
           "ld64.lld", "objcopy", "objdump", "ranlib", "readelf", "windres", "dlltool")},
    {RESPONSE_QUOTED, PREFIX_TARGET,
     WORDS("cc", "cpp", "as", "ld", "ar", "nm", "strip", "size", "dwp", "gold", "addr2line")},
    {RESPONSE_QUOTED, PREFIX_NONE,
     WORDS("c89", "c99", "cc1", "cc1plus", "cc1obj", "f951", "f95", "lto1", "lto-wrapper",
           "collect2", "tcc", "icc", "icpc", "icx", "icpx", "ifort", "ifx", "nvcc", "nvc", "nvc++",
           "nvfortran", "hipcc", "amdclang", "amdclang++", "armclang", "armlink", "emcc", "em++",
           "emar", "mpicc", "mpicxx", "mpic++", "mpifort", "mpif90", "cl", "link.exe", "lib.exe",
           "mold", "wild", "ld64", "nasm", "yasm", "opt", "llc", "llvm-link", "llvm-lib",
           "llvm-libtool-darwin", "clang-tidy", "clang-scan-deps", "clang-linker-wrapper", "javac",
           "javadoc", "jar", "jmod", "jlink", "kotlinc", "kotlinc-jvm", "scalac", "groovyc", "d8",
           "r8", "csc", "vbc", "fsc", "mcs", "swiftc", "swift-frontend", "ghc", "haddock", "hsc2hs",
           "dmd", "ldc2", "ldmd2", "valac", "tsc", "moc", "build-exe", "build-lib", "build-obj")},
    {RESPONSE_LINES, PREFIX_NONE, WORDS("rustc", "rustdoc", "clippy-driver", "protoc")},
    {RESPONSE_JAVA, PREFIX_NONE, WORDS("java")},
};

/* One of these is part of any prefix that names a target or a toolchain. */
static const char *const *const target_parts = WORDS(
    "linux", "elf", "eabi", "eabihf", "none", "unknown", "pc", "apple", "w64", "mingw32", "gnu",
    "musl", "avr", "msp430", "xtensa", "wasm", "wasm32", "wasi", "llvm", "gcc", "rust");

/* These stand for the program that follows, and may never run it. Others, such as env, exec it. */
static const char *const *const wrappers =
    WORDS("ccache", "sccache", "distcc", "icecc", "buildcache", "gomacc", "rewrapper", "libtool",
          "zig", "dotnet", "exec", "mono", "wine");

/* The same name, but for a version or a variant: gcc-12, g++-posix, csc.dll. */
static bool is_named(const char *name, const char *const *names)
{
    for (; *names; names++) {
        if (!g_str_has_prefix(name, *names))
            continue;
        const char *rest = name + strlen(*names);
        rest += strspn(rest, "0123456789.-");
        if (!*rest || (rest > name + strlen(*names) &&
                       g_strv_contains(WORDS("exe", "dll", "real", "posix", "win32"), rest)))
            return true;
    }
    return false;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static enum response_syntax syntax_of(const char *path)
{
    if (strstr(path, "/pkg/tool/")) /* Go's compile, link and asm */
        return RESPONSE_QUOTED;
    enum prefix needed = PREFIX_NONE;
    for (const char *name = base_name(path);;) {
        for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
            if (readers[i].prefix >= needed && is_named(name, readers[i].names))
                return readers[i].syntax;
        }
        const char *dash = strchr(name, '-');
        if (!dash)
            return RESPONSE_NONE;
        g_autofree char *part = g_strndup(name, (size_t)(dash - name));
        needed =
            needed == PREFIX_TARGET || is_named(part, target_parts) ? PREFIX_TARGET : PREFIX_ANY;
        name = dash + 1;
    }
}

enum response_syntax response_readers_find(char **argv, const char *exe)
{
    char **word = argv;
    while (*word && is_named(base_name(*word), wrappers)) {
        for (word++; *word && (**word == '-' || strchr(*word, '='));)
            word++;
    }
    enum response_syntax syntax = *word && **word != '@' ? syntax_of(*word) : RESPONSE_NONE;
    return syntax ? syntax : syntax_of(exe);
}
