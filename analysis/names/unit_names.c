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

static char *name_own_work(const struct jobs *jobs, const struct job *job)
{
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

/* Bazel puts the files of //a/b:c in bazel-out/CONFIGURATION/bin/a/b, and its objects in _objs/c
 * below that. Any other file has a label of its own. */
static char *label_of(const char *output)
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
    if (!output || !strstr(output, "bazel-out/")) {
        output = NULL;
        FOR_ROWS (const uint32_t, id, job->outputs) {
            const char *path = jobs_path(jobs, *id), *tree = strstr(path, "bazel-out/");
            if (tree && strstr(tree, "/bin/") && (!output || strcmp(path, output) < 0))
                output = path;
        }
    }
    g_autofree char *label = output ? label_of(output) : NULL;
    const char *what = job->kind == JOB_COMPILE   ? path_base(main->source)
                       : job->kind == JOB_LINK    ? "link"
                       : job->kind == JOB_ARCHIVE ? "archive"
                                                  : job->tool;
    return label ? g_strdup_printf("%s (%s)", label, what) : NULL;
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

char *unit_names_find(const struct jobs *jobs, const struct job *job)
{
    if (job->own)
        return name_own_work(jobs, job);
    const struct tool *driver = jobs->programs[job->driver].tool;
    const struct process *first = recording_last_exec(jobs->recording, job->root);
    const char *package = variable(first, "npm_package_name");
    const char *script = variable(first, "npm_lifecycle_event");
    if (tool_has(driver, TOOL_RUNS_SCRIPTS) && package && script)
        return g_strdup_printf("%s (%s)", package, script);
    if (tool_is(driver, "bazel"))
        return name_action(jobs, job);
    return tool_is(jobs->programs[job->main].tool, "tsc") ? name_project(jobs, job) : NULL;
}
