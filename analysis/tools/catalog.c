#include "analysis/tools/catalog.h"

#include <string.h>

#define GCC_FLAGS WORDS("-x", "-L", "-l", "-B", "-T", "-u", "-z", "-e", "-A", "-F", "-J")

static const struct module_layout maven_modules = {
    "/pom.xml", (const struct module_part[]){{"src"}, {"target"}, {0}}, "", '/',
    .opening = "/maven-resources-plugin/"};

static const struct module_part gradle_tasks[] = {
    {"build/tmp", "*"},
    {"build/test-results", "*"},
    {"build/kotlin", "*"},
    {"src/main/java", "compileJava"},
    {"build/classes/java/main", "compileJava"},
    {"src/test/java", "compileTestJava"},
    {"build/classes/java/test", "compileTestJava"},
    {"src/main/kotlin", "compileKotlin"},
    {"build/classes/kotlin/main", "compileKotlin"},
    {"src/test/kotlin", "compileTestKotlin"},
    {"build/classes/kotlin/test", "compileTestKotlin"},
    {"src/main/resources", "processResources"},
    {"build/resources/main", "processResources"},
    {"src/test/resources", "processTestResources"},
    {"build/resources/test", "processTestResources"},
    {"build/libs", "jar", .is_shared = true},
    {0},
};
static const struct module_layout gradle_modules = {
    "/build/tmp/",
    gradle_tasks,
    ":",
    ':',
    .settings = WORDS("/settings.gradle", "/settings.gradle.kts"),
    .scripts = WORDS(".gradle", ".gradle.kts"),
    .products = WORDS("/tmp/jar/", "/classes/java/main/", "/classes/kotlin/main/")};

static const struct module_layout tsc_modules = {
    "/tsconfig.json", (const struct module_part[]){{""}, {0}}, "tsc ", '/', WORDS("-b", "--build")};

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
     .records = WORDS(".package-cache", ".rustc_info.json", ".cargo-lock"),
     .downloads = WORDS("/registry/src/", "/cargo/registry/", "/git/checkouts/", "/vendor/"),
     .advice.cache = "Keep the target folder between builds, or set RUSTC_WRAPPER=sccache."},
    {WORDS("go"), ROLE_BUILD_TOOL, TOOL_HIDES_WORK | TOOL_TRACKS_COMMANDS,
     .jobs = {'p', NULL, DEFAULT_CPUS, WORDS("GOMAXPROCS", "GOFLAGS"), WORDS("/go/env")},
     .helper_modes = WORDS("tool", "env", "list"),
     .caches = WORDS("/go-build/", "/go/telemetry/local/", "/go/telemetry/upload/"),
     .downloads = WORDS("/pkg/mod/", "/vendor/"),
     .advice.cache = "Keep the folder that 'go env GOCACHE' names between builds."},
    {WORDS("bazel", "bazel-real", "bazelisk", "A-server"), ROLE_BUILD_TOOL,
     TOOL_HIDES_WORK | TOOL_HAS_LAUNCHER, .jobs = {'j', "--jobs"},
     .trials = WORDS("/external/local_config_"),
     .advice.own_work = "Keep Bazel's server and its analysis between builds: leave out --batch "
                        "and 'bazel shutdown', and do not change options."},
    {WORDS("dune"), ROLE_BUILD_TOOL, TOOL_HIDES_WORK, .jobs = {'j', "--jobs"}},
    {WORDS("scons", "scons.py"), ROLE_BUILD_TOOL, TOOL_MAKES_FILES | TOOL_HASHES_FILES,
     .jobs = {'j', "--jobs"}, .caches = WORDS("/.sconsign"), .trials = WORDS(".sconf_temp/"),
     .advice = {"See what takes the time with 'scons --debug=time', and try --implicit-cache.",
                "It is a Python action, and those take turns in SCons's one process: make it "
                "faster, or move it to a script that a command runs."}},
    {WORDS("waf"), ROLE_BUILD_TOOL, TOOL_MAKES_FILES | TOOL_HASHES_FILES, .jobs = {'j', "--jobs"},
     .caches = WORDS("/.wafpickle-", "/.lock-waf", "/c4che/")},
    {WORDS("b2", "tup"), ROLE_BUILD_TOOL, .jobs = {'j', "--jobs"}},
    {WORDS("setup.py", "_in_process.py"), ROLE_BUILD_TOOL, TOOL_MAKES_FILES,
     .jobs = {'j', "--parallel", .spelling = "build_ext -j"}},
    {WORDS("pip", "__pip-runner__.py", "pyproject-build", "uv"), ROLE_BUILD_TOOL, TOOL_MAKES_FILES,
     .advice.own_work = "Install what the build requires once, and pass --no-build-isolation."},
    {WORDS("mvn", "mvnw", "org.codehaus.plexus.classworlds.launcher.Launcher",
           "org.apache.maven.wrapper.MavenWrapperMain"),
     ROLE_BUILD_TOOL, TOOL_HAS_LAUNCHER, .jobs = {'T', "--threads"}, .modules = &maven_modules,
     .caches = WORDS("/maven-status/"),
     .advice = {"Keep a warm JVM between builds with the Maven daemon (mvnd).",
                "Split the module, or build only what changed (mvn -pl MODULE -am)."}},
    {WORDS("gradle", "gradlew", "gradle-wrapper", "gradle-launcher", "gradle-gradle-cli-main",
           "org.gradle.launcher.GradleMain", "org.gradle.wrapper.GradleWrapperMain",
           "org.gradle.launcher.daemon.bootstrap.GradleDaemon"),
     ROLE_BUILD_TOOL, TOOL_HAS_LAUNCHER,
     .jobs = {NO_LETTER, "--max-workers", .spelling = "--parallel --max-workers="},
     .modules = &gradle_modules, .caches = WORDS("/.gradle/"),
     .advice = {"Keep Gradle's daemon between builds, and pass --configuration-cache.",
                "Split the project, or reuse the task's outputs with --build-cache."}},
    {WORDS("npm", "npm-cli.js", "npx", "npx-cli.js", "yarn", "yarnpkg", "yarn.js", "pnpm",
           "pnpm.cjs", "lerna", "turbo", "nx"),
     ROLE_BUILD_TOOL, TOOL_RUNS_SCRIPTS | TOOL_HAS_LAUNCHER, .caches = WORDS("/.npm/")},
    {WORDS("tsc", "tsc.js"), .modules = &tsc_modules,
     .advice.job = "Set incremental and skipLibCheck in tsconfig.json, or split the project; "
                   "'tsc --generateTrace' shows what is slow."},
    {WORDS("ctest"), ROLE_BUILD_TOOL, .jobs = {'j', "--parallel"}},
    {WORDS("cmake"), ROLE_BUILD_TOOL, TOOL_GENERATES, .helper_modes = WORDS("-E", "-P"),
     .caches = WORDS("/CMakeFiles/Progress/"),
     .trials = WORDS("/CMakeFiles/CMakeScratch/", "/CMakeFiles/CMakeTmp", "/CompilerIdC")},
    {WORDS("meson"), ROLE_BUILD_TOOL, TOOL_GENERATES, .helper_modes = WORDS("--internal"),
     .trials = WORDS("/meson-private")},
    {WORDS("configure", "autoreconf"), ROLE_BUILD_TOOL, TOOL_CONFIGURES | TOOL_GENERATES,
     .caches = WORDS("/autom4te.cache/"), .trials = WORDS("/conftest.dir")},
    {WORDS("muon", "buck", "redo", "redo-ifchange", "bjam", "jam", "xmake", "just", "cabal",
           "stack", "ant", "dub", "dpkg-buildpackage", "dh", "rpmbuild"),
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
    {WORDS("jspawnhelper"), ROLE_WRAPPER, TOOL_MAKES_NO_FOLDERS | TOOL_HANDS_OVER},
    {WORDS("process-wrapper", "linux-sandbox", "daemonize"), ROLE_WRAPPER},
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
    {WORDS("java"), .caches = WORDS("/hsperfdata_"),
     .valued_flags =
         WORDS("-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path",
               "--add-modules", "--add-opens", "--add-exports", "--add-reads", "--patch-module",
               "--limit-modules", "--source", "--enable-native-access")},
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
    if (g_str_has_suffix(stem, ".jar"))
        stem[length -= strlen(".jar")] = '\0';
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
