/* Which files are the project's. Its sources may lie outside the folder that the build ran in. */
#include "analysis/check/checker.h"
#include "analysis/tools/path_class.h"
#include "base/hash.h"

static bool is_tools_own(const char *path, const struct recording *recording)
{
    return path_is_system(path) || path_is_nameless(path) ||
           path_is_tool_state(path, recording->start.cwd) ||
           contains_any(path,
                        WORDS("/libexec/gcc/", "/site-packages/", "/dist-packages/", "/lib/python3",
                              "/node_modules/", "/.cargo/registry/", "/.rustup/", "/.cargo/bin/"));
}

/* What says how to build, and the helper scripts that come with the generators of build files. */
static bool is_build_file(const char *path, bool has_autoconf)
{
    const char *name = path_base(path);
    if (strstr(path, "/CMakeFiles/") && !path_has_extension(path, WORDS("o", "obj", "gch", "pch")))
        return true;
    return path_is_generated_dependencies(path) || strstr(path, "/meson-private/") ||
           starts_with_any(name, WORDS("Makefile.", "GNUmakefile.")) ||
           g_strv_contains(WORDS("Makefile", "GNUmakefile", "makefile", "CMakeLists.txt",
                                 "CMakeCache.txt", "meson.build", "configure", "config.status",
                                 "config.log", "libtool", "depcomp", "ylwrap", "install-sh"),
                           name) ||
           (has_autoconf && g_strv_contains(WORDS("compile", "missing", "test-driver"), name)) ||
           /* Kbuild has each object depend on the options that it uses instead. */
           g_str_has_suffix(path, "/include/generated/autoconf.h") ||
           g_str_has_suffix(path, "/scripts/basic/fixdep");
}

/* Folders such as /tmp and /home/ann hold many projects. */
static bool is_too_wide(const char *folder)
{
    guint depth = 0;
    for (const char *at = folder; *at; at++)
        depth += *at == '/' && at[1];
    return depth < 2 ||
           (depth == 2 && starts_with_any(folder, WORDS("/home/", "/usr/", "/var/", "/dev/")));
}

/* Adds the folder that holds both @source and the driver's @directory, or else that of the source.
 */
static void add_root(GHashTable *roots, const char *source, const char *directory)
{
    size_t shared = 0;
    for (size_t i = 0; source[i] && (!i || source[i - 1] == directory[i - 1]); i++)
        shared = source[i] == '/' && (!directory[i] || directory[i] == '/') ? i : shared;
    g_autofree char *common = g_strndup(source, shared), *own = g_path_get_dirname(source);
    if (!is_too_wide(common))
        g_hash_table_add(roots, g_steal_pointer(&common));
    else if (!is_too_wide(own))
        g_hash_table_add(roots, g_steal_pointer(&own));
}

static GHashTable *find_roots(const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    GHashTable *roots = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    FOR_ITEMS (const struct declared_graph, graph, recording->declared) {
        g_hash_table_add(roots, g_strdup(graph->directory));
        FOR_ROWS (const struct declared_target, target, graph->targets) {
            const char *path = target->path;
            if (*path == '/' && !is_tools_own(path, recording) &&
                (path_is_source(path) ||
                 g_strv_contains(WORDS("CMakeLists.txt", "meson.build", "Makefile", "Makefile.in"),
                                 path_base(path))))
                add_root(roots, path, graph->directory);
        }
    }
    if (!is_too_wide(recording->start.cwd))
        g_hash_table_add(roots, g_strdup(recording->start.cwd));
    return roots;
}

static bool is_below(GHashTable *roots, const char *path)
{
    g_autofree char *folder = g_strdup(path);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (g_hash_table_contains(roots, folder))
            return true;
    }
    return false;
}

/* What a declared driver reads is a build file. A compiler is the project's only if it built it. */
static void leave_out_tools(const struct graph *graph, bool *is_projects)
{
    const struct jobs *jobs = graph->jobs;
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        const struct process *process = &jobs->recording->processes[id];
        if (program_is_toolchain(&jobs->programs[id]) &&
            !file_history_final(graph->history, process->exe))
            is_projects[process->exe] = false;
        if (jobs->targets->graph_of[id])
            FOR_ACCESSES (access, process)
                is_projects[access->path] &=
                    access->op != FILE_READ || access->flags & FILE_DIRECTORY;
    }
}

/* Returns the folder, with a slash, of a declared file whose path has @ending; or NULL. */
static char *find_folder_of(const struct recording *recording, const char *ending)
{
    FOR_ITEMS (const struct declared_graph, graph, recording->declared)
        FOR_ROWS (const struct declared_target, target, graph->targets)
            if (g_str_has_suffix(target->path, ending))
                return g_strndup(target->path, path_base(target->path) - target->path);
    return NULL;
}

bool *project_find_files(const struct graph *graph)
{
    const struct jobs *jobs = graph->jobs;
    g_autoptr(GHashTable) roots = find_roots(jobs);
    g_autofree char *scripts = find_folder_of(jobs->recording, "/scripts/Kbuild.include");
    g_autofree char *configured = find_folder_of(jobs->recording, "/config.status");
    uint32_t end = string_table_end(jobs->paths);
    bool *is_projects = g_new0(bool, end);
    for (uint32_t id = 1; id < end; id++) {
        const char *path = jobs_path(jobs, id);
        uint32_t changes;
        file_history_changes(graph->history, id, &changes);
        is_projects[id] = !is_tools_own(path, jobs->recording) &&
                          !is_build_file(path, configured != NULL) &&
                          !(scripts && g_str_has_prefix(path, scripts)) &&
                          ((changes && path_temporary_prefix(path)) || is_below(roots, path));
    }
    leave_out_tools(graph, is_projects);
    return is_projects;
}
