/* A source compiled more than once, with the same flags and from the same files. */
#include "analysis/findings/fixes.h"
#include "analysis/findings/repeats.h"
#include "analysis/jobs/compilation.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"

/* Returns the absolute path of the first source, for the caller to free. */
static char *source_of(const struct finding_context *context, const struct compilation *compilation)
{
    guint i = 0;
    while (compilation->roles[i] != ARGUMENT_SOURCE)
        i++;
    return compilation_path(context->recording, compilation, compilation->argv[i]);
}

/* Returns a hash of the source and the flags, or 0 for a compilation that is not to be compared. */
static uint64_t request_key(const struct finding_context *context, struct string_table *sources,
                            const struct compilation *compilation)
{
    g_autofree char *source = source_of(context, compilation);
    if (compilation->source_count != 1 ||
        compilation_is_probe(context->recording, compilation, source))
        return 0;
    uint64_t key = hash_mix(compilation->process->exe, string_table_intern(sources, source));
    for (guint i = 1; compilation->argv[i]; i++) {
        if (compilation->roles[i] == ARGUMENT_FLAG)
            key = hash_mix_word(key, compilation->argv[i]);
    }
    /* Where the files read are unknown, a relative -I could mean another folder. */
    return hash_mix(key, context->build->has_files ? 0 : compilation->process->cwd);
}

/* Returns the groups of runs that were asked for the same, and read the same. */
static GHashTable *group_alike(struct finding_context *context, const GArray *compilations,
                               const struct compilation **by_process)
{
    g_autoptr(string_table) sources = string_table_new();
    g_autoptr(GHashTable) requests = run_groups_new();
    FOR_ROWS (const struct compilation, compilation, compilations) {
        uint32_t id = compilation->process->id;
        uint64_t key = request_key(context, sources, compilation);
        by_process[id] = compilation;
        if (key)
            run_groups_add(context, requests, key, &(struct run){id});
    }
    GHashTable *alike = run_groups_new();

    g_autoptr(GPtrArray) repeated = run_groups_rank(requests, 2);
    FOR_ITEMS (const struct run_group, request, repeated) {
        for (guint k = 0; k < request->processes->len; k++) {
            struct run run = repeats_describe(context, run_group_process(request, k));
            if (!run.failed)
                run_groups_add(context, alike, hash_mix(request->key, run.inputs), &run);
        }
    }
    return alike;
}

static void add_example(const struct finding_context *context, struct finding *finding,
                        const struct compilation **by_process, const struct run_group *group)
{
    const struct recording *recording = context->recording;
    g_autofree char *source = source_of(context, by_process[run_group_process(group, 0)]);
    g_autoptr(GString) outputs = g_string_new(NULL);
    for (guint i = 0; i < MIN(group->processes->len, EXAMPLES_PER_FINDING); i++) {
        const struct compilation *compilation = by_process[run_group_process(group, i)];
        g_autofree char *output = compilation_path(recording, compilation,
                                                   compilation->output ? compilation->output : ".");
        g_string_append_printf(outputs, "%s%s", i ? ", " : "",
                               recording_shorten(recording, output));
    }
    finding_evidence(finding, "%s: %u times, %s extra, into %s",
                     recording_shorten(recording, source), group->processes->len,
                     units_duration(group->total_ns).text, outputs->str);
}

/* CMake and Meson are known by where they put objects. */
static const char *way_to_share(const struct compilation *compilation)
{
    const char *output = compilation->output ? compilation->output : "";
    if (strstr(output, "CMakeFiles/"))
        return "an OBJECT or STATIC library";
    return strstr(output, ".p/") ? "static_library() or extract_objects()"
                                 : "one rule or a static library";
}

static void find(struct finding_context *context)
{
    g_autoptr(GArray) compilations = compilations_find(context->jobs);
    g_autofree const struct compilation **by_process =
        g_new0(const struct compilation *, context->recording->process_count + 1);
    g_autoptr(GHashTable) alike = group_alike(context, compilations, by_process);
    g_autoptr(GPtrArray) groups = run_groups_rank(alike, 2);
    if (!groups->len)
        return;
    g_autofree int64_t *cut_ns = g_new0(int64_t, context->jobs->count + 1);
    FOR_ITEMS (const struct run_group, group, groups)
        run_group_cut(context, group, cut_ns);
    struct fix *fix = fix_from_cuts(context, cut_ns);
    int64_t wasted_ns = fix_saving_ns(context, fix);

    g_autofree char *source =
        source_of(context, by_process[run_group_process(groups->pdata[0], 0)]);
    struct finding *finding =
        groups->len == 1
            ? context_report(context, wasted_ns,
                             "%s was compiled twice or more with the same flags", path_base(source))
            : context_report(context, wasted_ns,
                             "%s and %u more were compiled twice or more with the same flags",
                             path_base(source), groups->len - 1);
    finding->fix = fix;
    for (guint i = 0; i < groups->len; i++) {
        const struct run_group *group = groups->pdata[i];
        if (i < EXAMPLES_PER_FINDING)
            add_example(context, finding, by_process, group);
        for (guint k = 0; k < group->processes->len; k++)
            finding_add_job(finding, context->jobs->job_of[run_group_process(group, k)]);
    }
    finding_advise(finding, "Compile it once, and share the object through %s.",
                   way_to_share(by_process[run_group_process(groups->pdata[0], 0)]));
}

const struct finding_kind duplicate_compile_finding = {"duplicate-compile", find,
                                                       .needs = ASPECT_FILES};
