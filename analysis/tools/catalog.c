#include "analysis/tools/catalog.h"

#include <string.h>

#define GCC_FLAGS WORDS("-x", "-L", "-l", "-B", "-T", "-u", "-z", "-e", "-A", "-F", "-J")

/* Programs share a row if all that is known of them is the same, and no tool_is() singles one out.
 */
static const struct tool tools[] = {
    /* Build tools */
    {WORDS("make", "gmake", "gnumake", "mingw32-make", "remake"), ROLE_SCHEDULER,
     TOOL_WORKS_IN_PASSES, .jobs = {'j', "--jobs", DEFAULT_MAKEFLAGS},
     .helper_modes = WORDS("--version")},
    {WORDS("bmake", "pmake"), ROLE_SCHEDULER, .jobs = {'j', NULL, DEFAULT_MAKEFLAGS}},
    {WORDS("samu"), ROLE_SCHEDULER, TOOL_TRACKS_COMMANDS,
     .jobs = {'j', NULL, DEFAULT_NINJA, WORDS("SAMUFLAGS")}, .helper_modes = WORDS("--version")},
    {WORDS("ninja", "ninja-build"), ROLE_SCHEDULER, TOOL_MAY_JOIN_JOBSERVER | TOOL_TRACKS_COMMANDS,
     .jobs = {'j', "--jobs", DEFAULT_NINJA}, .helper_modes = WORDS("--version"),
     .records = WORDS(".ninja_log", ".ninja_deps")},
    {WORDS("ckati"), ROLE_SCHEDULER, .helper_modes = WORDS("--version")},
    {WORDS("cargo"), ROLE_BUILD_TOOL, TOOL_HIDES_WORK | TOOL_JOINS_JOBSERVER | TOOL_TRACKS_COMMANDS,
     .jobs = {'j', "--jobs", DEFAULT_CPUS, WORDS("CARGO_BUILD_JOBS"),
              WORDS("cargo/config.toml", "cargo/config")},
     .caches = WORDS("/.fingerprint/"),
     .records = WORDS(".package-cache", ".rustc_info.json", ".cargo-lock")},
    {WORDS("go"), ROLE_BUILD_TOOL, TOOL_HIDES_WORK | TOOL_TRACKS_COMMANDS,
     .jobs = {'p', NULL, DEFAULT_CPUS, WORDS("GOMAXPROCS", "GOFLAGS"), WORDS("/go/env")},
     .helper_modes = WORDS("tool", "env", "list"), .caches = WORDS("/go-build/")},
    {WORDS("bazel", "dune"), ROLE_BUILD_TOOL, TOOL_HIDES_WORK, .jobs = {'j', "--jobs"}},
    {WORDS("scons", "waf", "b2", "tup"), ROLE_BUILD_TOOL, .jobs = {'j', "--jobs"}},
    {WORDS("ctest"), ROLE_BUILD_TOOL, .jobs = {'j', "--parallel"}},
    {WORDS("cmake"), ROLE_BUILD_TOOL, .helper_modes = WORDS("-E", "-P"),
     .caches = WORDS("/CMakeFiles/Progress/"),
     .trials = WORDS("/CMakeFiles/CMakeScratch/", "/CMakeFiles/CMakeTmp", "/CompilerIdC")},
    {WORDS("meson"), ROLE_BUILD_TOOL, .helper_modes = WORDS("--internal"),
     .trials = WORDS("/meson-private")},
    {WORDS("configure", "autoreconf"), ROLE_BUILD_TOOL, TOOL_CONFIGURES,
     .caches = WORDS("/autom4te.cache/"), .trials = WORDS("/conftest.dir")},
    {WORDS("muon", "buck", "redo", "redo-ifchange", "bjam", "jam", "xmake", "just", "cabal",
           "stack", "gradle", "gradlew", "mvn", "ant", "dub", "npm", "yarn", "pnpm",
           "dpkg-buildpackage", "dh", "rpmbuild"),
     ROLE_BUILD_TOOL},
    {WORDS("build-script-build", "build-script-main"), ROLE_BUILD_SCRIPT},

    /* Compilers, linkers, and what runs them */
    {WORDS("cc", "c++", "gcc", "g++", "c89", "c99", "tcc", "icc", "icpc", "icx", "icpx", "gfortran",
           "flang", "gccgo", "nvcc", "hipcc", "emcc", "em++", "mpicc", "mpicxx", "mpic++"),
     ROLE_CC, TOOL_MAKES_NO_FOLDERS, .valued_flags = GCC_FLAGS},
    {WORDS("clang", "clang++"), ROLE_CC, TOOL_COMPILES_ITSELF | TOOL_MAKES_NO_FOLDERS,
     .valued_flags = GCC_FLAGS, .caches = WORDS("/ModuleCache/")},
    {WORDS("cc1", "cc1plus", "cc1obj", "cc1objplus"), ROLE_COMPILER,
     TOOL_COMPILES_ITSELF | TOOL_MAKES_NO_FOLDERS},
    {WORDS("gdc"), ROLE_CC, .valued_flags = GCC_FLAGS, .sources = WORDS("d")},
    {WORDS("dmd", "ldc", "ldmd"), ROLE_COMPILER, .sources = WORDS("d")},
    {WORDS("as", "nasm", "yasm"), ROLE_COMPILER, TOOL_MAKES_NO_FOLDERS},
    {WORDS("javac", "ghc", "ocamlc", "ocamlopt", "swiftc", "valac"), ROLE_COMPILER},
    {WORDS("rustc", "clippy-driver"), ROLE_RUSTC, TOOL_COMPILES_ITSELF | TOOL_JOINS_JOBSERVER,
     .valued_flags = WORDS("-L", "-l", "-C", "-Z", "--cfg", "--extern", "--out-dir"),
     .caches = WORDS("/debug/incremental/", "/release/incremental/")},
    /* Any program in Go's pkg/tool folder: compile, asm, link. */
    {WORDS("go tool"), ROLE_GO_TOOL, .valued_flags = WORDS("-L", "-X", "-buildid", "-trimpath")},
    {WORDS("ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold", "lld", "mold", "wild"), ROLE_LINKER,
     TOOL_MAKES_NO_FOLDERS,
     .valued_flags = WORDS("-L", "-l", "-T", "-u", "-z", "-e", "-m", "-plugin", "-soname")},
    {WORDS("ar"), ROLE_ARCHIVER, TOOL_MAKES_NO_FOLDERS},
    {WORDS("ranlib"), ROLE_TOOL_WRAPPER, TOOL_MAKES_LAST_ARGUMENT},
    {WORDS("libtool", "depcomp"), ROLE_TOOL_WRAPPER},
    {WORDS("collect", "lto-wrapper"), ROLE_TOOL_WRAPPER, TOOL_MAKES_NO_FOLDERS},
    {WORDS("ccache", "sccache", "buildcache"), ROLE_TOOL_WRAPPER, TOOL_LAUNCHER | TOOL_CACHE,
     .caches = WORDS("/.ccache/")},
    {WORDS("distcc", "icecc"), ROLE_TOOL_WRAPPER, TOOL_LAUNCHER},

    /* Shells and interpreters */
    {WORDS("sh", "bash", "dash", "ash", "ksh", "mksh", "zsh"), .traits = TOOL_SHELL},
    {WORDS("python", "pypy"), .traits = TOOL_INTERPRETER, .caches = WORDS("/__pycache__/")},
    {WORDS("perl", "ruby", "node"), .traits = TOOL_INTERPRETER},

    /* Everyday commands */
    {WORDS("env", "timeout", "nice", "ionice", "nohup", "time", "stdbuf", "setsid", "taskset",
           "chrt", "fakeroot", "sudo", "rustup"),
     ROLE_WRAPPER, TOOL_MAKES_NO_FOLDERS},
    {WORDS("flock"), ROLE_WRAPPER, TOOL_LOCKS},
    {WORDS("xargs"), ROLE_WRAPPER, .jobs = {'P', "--max-procs"}},
    {WORDS("sed", "grep", "egrep", "fgrep", "awk", "gawk", "mawk", "tr", "sort", "uniq", "cut",
           "head", "tail", "wc", "cat", "tee", "ts"),
     ROLE_FILTER, TOOL_MAKES_NO_FOLDERS},
    {WORDS("mkdir"), ROLE_UTILITY, TOOL_CHORE},
    {WORDS("rmdir", "chmod"), ROLE_UTILITY, TOOL_CHORE | TOOL_MAKES_NO_FOLDERS},
    {WORDS("cmp"), ROLE_UTILITY, TOOL_COMPARES | TOOL_MAKES_NO_FOLDERS},
    {WORDS("echo", "printf", "true", "false", "test", "expr", "basename", "dirname", "pwd", "date",
           "uname", "ls"),
     ROLE_UTILITY, TOOL_MAKES_NO_FOLDERS},
    {WORDS("rm"), ROLE_UTILITY, TOOL_CHORE | TOOL_MEANT_TO_REPEAT | TOOL_MAKES_NO_FOLDERS},
    {WORDS("mktemp"), ROLE_UTILITY, TOOL_MEANT_TO_REPEAT},
    {WORDS("sleep"), .traits = TOOL_MEANT_TO_REPEAT | TOOL_MAKES_NO_FOLDERS},
    {WORDS("mv"), ROLE_UTILITY, TOOL_CHORE | TOOL_MAKES_LAST_ARGUMENT | TOOL_MAKES_NO_FOLDERS},
    {WORDS("ln"), ROLE_UTILITY, TOOL_CHORE | TOOL_MAKES_LAST_ARGUMENT | TOOL_MAKES_NO_FOLDERS},
    {WORDS("touch"), ROLE_UTILITY, TOOL_MAKES_LAST_ARGUMENT | TOOL_MAKES_NO_FOLDERS},
    {WORDS("cp"), .traits = TOOL_CHORE | TOOL_MAKES_LAST_ARGUMENT | TOOL_MAKES_NO_FOLDERS},
    {WORDS("install"), .traits = TOOL_MAKES_LAST_ARGUMENT},
    {WORDS("git"), .caches = WORDS("/.git/")},
    {WORDS("java"), .caches = WORDS("/hsperfdata_")},
};

struct index {
    GHashTable *by_name;
    struct tool merged;
};

/* Joins the list that each row has at @offset. The result lasts as long as the program. */
static const char *const *merge(size_t offset)
{
    GStrvBuilder *all = g_strv_builder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        const char **list = G_STRUCT_MEMBER(const char **, &tools[i], offset);
        if (list)
            g_strv_builder_addv(all, list);
    }
    char **merged = g_strv_builder_end(all);
    g_strv_builder_unref(all);
    return (const char *const *)merged;
}

static const struct index *get_index(void)
{
    static struct index index;
    static gsize is_made;
    if (g_once_init_enter(&is_made)) {
        index.by_name = g_hash_table_new(g_str_hash, g_str_equal);
        for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
            for (const char *const *name = tools[i].names; *name; name++)
                if (!g_hash_table_insert(index.by_name, (char *)*name, (void *)&tools[i]))
                    g_error("%s is in the catalog twice", *name);
        index.merged.sources = merge(offsetof(struct tool, sources));
        index.merged.caches = merge(offsetof(struct tool, caches));
        index.merged.records = merge(offsetof(struct tool, records));
        index.merged.trials = merge(offsetof(struct tool, trials));
        g_once_init_leave(&is_made, 1);
    }
    return &index;
}

const struct tool *catalog_merged(void)
{
    return &get_index()->merged;
}

const struct tool *catalog_find(const char *name)
{
    char stem[64];
    size_t length = g_strlcpy(stem, name, sizeof stem);
    if (length >= sizeof stem)
        return NULL;
    /* A program that a wrapper has displaced keeps its name before this. */
    if (g_str_has_suffix(stem, ".real"))
        stem[length -= strlen(".real")] = '\0';
    /* MinGW's compilers end in their thread model. */
    if (g_str_has_suffix(stem, "-posix") || g_str_has_suffix(stem, "-win32"))
        stem[length -= strlen("-posix")] = '\0';
    /* The longest name wins, so that cc1 is not taken for version 1 of cc. */
    const struct tool *tool;
    while (!(tool = g_hash_table_lookup(get_index()->by_name, stem)) && length > 0 &&
           strchr("0123456789.-", stem[length - 1]))
        stem[--length] = '\0';
    return tool;
}

const struct tool *catalog_find_binary(const char *name)
{
    const struct tool *tool = catalog_find(name);
    for (const char *dash = strchr(name, '-'); dash && !tool; dash = strchr(dash + 1, '-')) {
        const struct tool *of_rest = catalog_find(dash + 1);
        tool = of_rest && of_rest->role >= ROLE_TOOL_WRAPPER ? of_rest : NULL;
    }
    return tool;
}
