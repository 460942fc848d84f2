#include "analysis/names/unit_names.h"

#include "analysis/names/unstable_names.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"

#include <string.h>

static const char *variable(const struct process *process, const char *name)
{
    return g_environ_getenv(process->context->env, name);
}

const char *unit_names_go_package(const struct program *program)
{
    const char *package = program_option(program, "-p");
    const char *path = variable(program->process, "TOOLEXEC_IMPORTPATH");
    bool is_program = g_strcmp0(package, "main") == 0 && path && *path &&
                      strcmp(path, "command-line-arguments") != 0;
    return is_program ? path : package;
}

const char *unit_names_go_action(const struct jobs *jobs, const struct job *job)
{
    const char *path =
        job->root && tool_is(jobs->programs[job->driver].tool, "go")
            ? variable(recording_last_exec(jobs->recording, job->root), "TOOLEXEC_IMPORTPATH")
            : NULL;
    return path && *path && !job->own ? path : NULL;
}

/* All that Go runs for a package but its compiler and linker: "net (cgo)", "net (vet)". */
static char *name_go_step(const struct jobs *jobs, const struct job *job, const char *package)
{
    const struct program *main = &jobs->programs[job->main];
    bool is_go_tool = main->role == ROLE_GO_TOOL;
    if (is_go_tool && g_strv_contains(WORDS("compile", "link"), main->name))
        return NULL;
    bool is_one_file =
        job->kind == JOB_COMPILE && main->source_count == 1 &&
        (!is_go_tool || (strcmp(main->name, "asm") == 0 && !program_option(main, "-gensymabis")));
    return g_strdup_printf("%.*s (%s)", (int)strcspn(package, " "), package,
                           is_one_file ? path_base(main->source) : job->tool);
}

/* What Cargo runs besides rustc and build scripts. */
static char *name_cargo_step(const struct jobs *jobs, const struct job *job)
{
    const struct process *first = recording_last_exec(jobs->recording, job->root);
    const struct program *program = &jobs->programs[first->id];
    const char *crate =
        strcmp(program->name, "rustdoc") == 0 ? program_option(program, "--crate-name") : NULL;
    if (crate)
        return g_strconcat(crate,
                           g_strv_contains((const char *const *)program_args(program), "--test")
                               ? " (doc tests)"
                               : " (doc)",
                           NULL);
    g_autofree char *folder = g_path_get_dirname(jobs_path(jobs, first->exe));
    g_autofree char *stable = unstable_names_strip(program->name);
    return g_str_has_suffix(folder, "/deps") ? g_strconcat(stable, " (run tests)", NULL) : NULL;
}

static char *name_own_work(const struct jobs *jobs, const struct job *job)
{
    const struct program *driver = &jobs->programs[job->driver];
    const char *package = variable(driver->process, "CARGO_PKG_NAME");
    if (driver->role == ROLE_BUILD_SCRIPT && package)
        return g_strconcat(package, " (run build script)", NULL);
    if (job->own->kind == OWN_MODULE)
        return g_strdup(job->own->subject);
    if (job->own->kind == OWN_PAUSE)
        return g_strdup_printf("%s (%s)", job->tool, job->own->subject);
    /* The first file may have had a temporary name. */
    const char *first =
        job->outputs->len ? path_base(jobs_path(jobs, job_output(job, 0))) : job->own->subject;
    g_autofree char *stable = unstable_names_strip(first);
    return job->outputs->len > 1
               ? g_strdup_printf("%s +%u (in %s)", stable, job->outputs->len - 1, job->tool)
               : g_strdup_printf("%s (in %s)", stable, job->tool);
}

/* Returns where the package ends in the path from @start to @end: at the last folder whose BUILD
 * file was read, or else at @end. Both are at slashes. */
static const char *end_of_package(const struct jobs *jobs, const struct job *job, const char *start,
                                  const char *end)
{
    const char *workspace = jobs_path(jobs, jobs->recording->processes[job->driver].cwd);
    for (const char *at = end; at; at = g_strrstr_len(start, at - start, "/")) {
        for (const char *const *name = WORDS("BUILD", "BUILD.bazel"); *name; name++) {
            g_autofree char *path =
                g_strdup_printf("%s%.*s/%s", workspace, (int)(at - start), start, *name);
            if (string_table_find(jobs->paths, path))
                return at;
        }
    }
    return end;
}

/* Bazel puts the files of //a/b:c in bazel-out/CONFIGURATION/bin/a/b, and its objects in _objs/c
 * below that. Any other file has a label of its own. */
static char *label_of(const struct jobs *jobs, const struct job *job, const char *output)
{
    const char *tree = strstr(output, "bazel-out/"), *bin = tree ? strstr(tree, "/bin/") : NULL;
    if (!bin)
        return NULL;
    const char *start = bin + strlen("/bin"), *objects = strstr(start, "/_objs/");
    const char *runfiles = strstr(start, ".runfiles/");
    const char *end =
        objects ? objects : g_strrstr_len(start, runfiles ? runfiles - start : -1, "/");
    const char *target = objects ? objects + strlen("/_objs/") : end + 1;
    size_t length = runfiles && !objects ? (size_t)(runfiles - target) : strcspn(target, "/");
    if (!objects && !runfiles && g_str_has_prefix(target, "lib") &&
        g_str_has_suffix(target, ".a")) {
        target += strlen("lib");
        length -= strlen("lib") + strlen(g_str_has_suffix(target, ".pic.a") ? ".pic.a" : ".a");
    }
    if (!objects && !g_str_has_prefix(start, "/external/")) {
        const char *package_end = end_of_package(jobs, job, start, end);
        length += package_end < end ? (size_t)(target - package_end - 1) : 0;
        target = package_end < end ? package_end + 1 : target;
        end = package_end;
    }
    GString *label = g_string_new(NULL);
    if (g_str_has_prefix(start, "/external/") && end > start + strlen("/external")) {
        start += strlen("/external/");
        g_string_append_printf(label, "@%.*s", (int)strcspn(start, "/"), start);
        start += strcspn(start, "/");
    }
    start += start < end;
    g_string_append_printf(label, "//%.*s:%.*s", (int)(end - start), start, (int)length, target);
    return g_string_free(label, FALSE);
}

static char *name_action(const struct jobs *jobs, const struct job *job)
{
    const struct program *main = &jobs->programs[job->main];
    const char *output = main->output;
    if (strcmp(main->name, "test-setup.sh") == 0 && *program_args(main)) {
        g_autofree char *test = g_strconcat("bazel-out/-/bin/", *program_args(main), NULL);
        g_autofree char *label = label_of(jobs, job, test);
        return g_strconcat(label, " (test)", NULL);
    }
    if (!output || !strstr(output, "bazel-out/")) {
        output = NULL;
        FOR_ROWS (const uint32_t, id, job->outputs) {
            const char *path = jobs_path(jobs, *id), *tree = strstr(path, "bazel-out/");
            if (tree && strstr(tree, "/bin/") && (!output || strcmp(path, output) < 0))
                output = path;
        }
    }
    g_autofree char *label = output ? label_of(jobs, job, output) : NULL;
    const char *what = job->kind == JOB_COMPILE   ? path_base(main->source)
                       : job->kind == JOB_LINK    ? "link"
                       : job->kind == JOB_ARCHIVE ? "archive"
                                                  : job->tool;
    if (!label)
        return NULL;
    const char *tree = strstr(output, "bazel-out/");
    bool is_for_tool = g_strstr_len(tree, strstr(tree, "/bin/") - tree, "-exec") != NULL;
    return g_strdup_printf("%s (%s)%s", label, what, is_for_tool ? " [for tool]" : "");
}

/* "tsc core", for the folder of its tsconfig.json. */
static char *name_project(const struct jobs *jobs, const struct job *job)
{
    const struct program *tsc = &jobs->programs[job->main];
    const char *project = program_option(tsc, "-p"), *cwd = jobs_path(jobs, tsc->process->cwd);
    project = project ? project : program_option(tsc, "--project");
    g_autofree char *path =
        g_canonicalize_filename(project ? project : ".", *cwd == '/' ? cwd : "/");
    if (g_str_has_suffix(path, "/tsconfig.json"))
        *strrchr(path, '/') = '\0';
    const char *shown = recording_shorten(jobs->recording, path);
    return g_strconcat("tsc ", *shown == '/' || strcmp(shown, ".") == 0 ? path_base(path) : shown,
                       NULL);
}

/* "@scope/core (build)". Yarn runs itself again for each package, so the script may be further
 * down. */
static char *name_script(const struct jobs *jobs, const struct job *job)
{
    const struct process *process = recording_last_exec(jobs->recording, job->root);
    const char *package = NULL, *script = NULL;
    for (int depth = 0; depth < 2 && process->id; depth++) {
        if (variable(process, "npm_package_name") && variable(process, "npm_lifecycle_event")) {
            package = variable(process, "npm_package_name");
            script = variable(process, "npm_lifecycle_event");
        }
        process = recording_last_exec(jobs->recording, process->first_child);
    }
    return package ? g_strdup_printf("%s (%s)", package, script) : NULL;
}

char *unit_names_find(const struct jobs *jobs, const struct job *job)
{
    if (job->own)
        return name_own_work(jobs, job);
    const struct tool *driver = jobs->programs[job->driver].tool;
    char *script = tool_has(driver, TOOL_RUNS_SCRIPTS) ? name_script(jobs, job) : NULL;
    if (script)
        return script;
    if (tool_is(driver, "bazel"))
        return name_action(jobs, job);
    if (tool_is(driver, "cargo"))
        return name_cargo_step(jobs, job);
    const char *action = unit_names_go_action(jobs, job);
    if (action)
        return name_go_step(jobs, job, action);
    return tool_is(jobs->programs[job->main].tool, "tsc") ? name_project(jobs, job) : NULL;
}
