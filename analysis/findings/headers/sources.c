#include "analysis/findings/headers/sources.h"

#include "analysis/findings/build_rules.h"
#include "analysis/metrics/header_times.h"
#include "analysis/tools/path_class.h"
#include "base/hash.h"
#include "base/order.h"

enum {
    MAX_GROUPS = 8, /* each takes a few replays */
};

static void describe(const struct finding_context *context, struct cxx_source *source)
{
    const struct compilation *compilation = source->compilation;
    const struct tool *driver = context->jobs->programs[source->job->driver].tool;
    const char *output = compilation->output ? compilation->output : "";
    g_autofree char *cmake =
        strstr(output, "CMakeFiles/") ? build_rules_owner(output, ".dir/") : NULL;
    g_autofree char *meson = build_rules_owner(output, ".p/");
    source->language = cmake                     ? IN_CMAKE
                       : meson                   ? IN_MESON
                       : tool_is(driver, "make") ? IN_MAKE
                                                 : IN_OTHER;
    source->target = g_intern_string(cmake ? cmake : meson ? meson : "");
    source->is_cached = context->jobs->programs[source->job->main].is_launched;
    /* CMake spells its flags so that they mean the same in every folder. */
    uint64_t flags = hash_mix(source->unit->compiler->exe, source->language);
    flags =
        cmake ? flags : hash_mix(hash_mix(flags, source->job->driver), compilation->process->cwd);
    for (guint i = 1; compilation->argv[i]; i++)
        if (compilation->roles[i] == ARGUMENT_FLAG)
            flags = hash_mix(flags, hash_text(compilation->argv[i]));
    source->flags = meson ? hash_mix(flags, hash_text(meson)) : flags;
}

struct cxx_sources cxx_sources_find(const struct finding_context *context)
{
    const struct header_parse *parse = build_header_parse(context->build);
    struct cxx_sources sources = {g_array_new(FALSE, FALSE, sizeof(struct cxx_source))};
    if (parse->is_sample)
        context_note_limit(context);
    g_autofree const struct unit **of_job = g_new0(const struct unit *, context->jobs->count + 1);
    g_autofree uint32_t *counts = g_new0(uint32_t, context->jobs->count + 1);
    bool has_cxx = false;
    FOR_ROWS (const struct unit, unit, parse->units) {
        uint32_t job = context->jobs->job_of[unit->compiler->id];
        of_job[job] = !counts[job]++ && !unit_is_c(unit) && !unit->has_precompiled ? unit : NULL;
        has_cxx |= of_job[job] != NULL;
    }
    if (!has_cxx || parse->is_sample)
        return sources;
    sources.compilations = compilations_find(context->jobs);
    FOR_ROWS (const struct compilation, compilation, sources.compilations) {
        uint32_t job = context->jobs->job_of[compilation->process->id];
        struct cxx_source source = {g_steal_pointer(&of_job[job]), &context->jobs->jobs[job],
                                    compilation};
        const char *path = source.unit ? jobs_path(context->jobs, source.unit->files[0].path) : "";
        if (!source.unit || !path_has_extension(path, WORDS("cc", "cpp", "cxx", "c++", "C")) ||
            context->jobs->programs[compilation->process->id].links ||
            compilation_is_probe(context->recording, compilation, path))
            continue;
        describe(context, &source);
        g_array_append_val(sources.all, source);
    }
    return sources;
}

void cxx_sources_clear(struct cxx_sources *sources)
{
    g_array_unref(sources->all);
    g_clear_pointer(&sources->compilations, g_array_unref);
}

static int largest_first(const void *left, const void *right)
{
    return COMPARE((*(GPtrArray *const *)right)->len, (*(GPtrArray *const *)left)->len);
}

GPtrArray *cxx_sources_group(const struct cxx_sources *sources, guint least,
                             uint64_t (*key)(const struct finding_context *context,
                                             const struct cxx_source *source),
                             const struct finding_context *context)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_key = g_hash_table_new(NULL, NULL);
    FOR_ROWS (struct cxx_source, source, sources->all) {
        gpointer own = GSIZE_TO_POINTER(key(context, source));
        if (!g_hash_table_contains(by_key, own)) {
            g_ptr_array_add(groups, g_ptr_array_new());
            g_hash_table_insert(by_key, own, groups->pdata[groups->len - 1]);
        }
        g_ptr_array_add(g_hash_table_lookup(by_key, own), source);
    }
    g_ptr_array_sort(groups, largest_first);
    guint count = 0;
    while (count < MIN(groups->len, MAX_GROUPS) &&
           ((GPtrArray *)groups->pdata[count])->len >= least)
        count++;
    g_ptr_array_set_size(groups, (gint)count);
    return groups;
}

const struct source_outline *cxx_source_outline(const struct finding_context *context,
                                                const struct cxx_source *source)
{
    return recording_outline(context->recording, source->unit->files[0].path);
}

double cxx_job_speedup(const struct job *job, double cut_ns)
{
    double cpu_ns = (double)MAX(job->cpu_ns, 1);
    return cpu_ns / MAX(cpu_ns - cut_ns, cpu_ns / 20);
}

void cxx_append_cmake_word(GString *text, const char *word)
{
    g_string_append_printf(text, strpbrk(word, " \t()#\"\\$;'") ? " [[%s]]" : " %s", word);
}

/*
 * Returns the path of @source from the top CMakeLists.txt, so that the line works in every
 * checkout. The path of its object mirrors that as a rule. If it does not lead from a likely top
 * folder to the source, the result is absolute.
 */
static char *spell_for_cmake(const struct finding_context *context, const struct cxx_source *source)
{
    const struct recording *recording = context->recording;
    const char *path = jobs_path(context->jobs, source->unit->files[0].path);
    const char *build = recording_path(recording, recording->processes[source->job->root].cwd);
    g_autofree char *object =
        compilation_path(recording, source->compilation, source->compilation->output);
    g_autoptr(GRegex) added = g_regex_new("CMakeFiles/[^/]*\\.dir/|\\.o$", G_REGEX_RAW, 0, NULL);
    g_autofree char *mirror = g_regex_replace_literal(added, object, -1, 0, "", 0, NULL);
    g_autofree char *above = g_path_get_dirname(build);
    size_t length = strlen(build);
    if (!g_str_has_prefix(mirror, build) || mirror[length] != '/')
        return g_strdup(path);
    for (const char *const *top = WORDS(build, above, recording->start.cwd); *top; top++)
        if (g_str_has_prefix(path, *top) && g_str_equal(path + strlen(*top), mirror + length))
            return g_strdup(mirror + length + 1);
    return g_strdup(path);
}

char *cxx_cmake_skip_line(const struct finding_context *context, const GPtrArray *skipped,
                          const char *property)
{
    g_autoptr(GString) files = g_string_new(NULL), targets = g_string_new(NULL);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    FOR_ITEMS (const struct cxx_source, source, skipped) {
        g_autofree char *path = spell_for_cmake(context, source);
        cxx_append_cmake_word(files, path);
        if (g_hash_table_add(named, (char *)source->target))
            cxx_append_cmake_word(targets, source->target);
    }
    return g_strdup_printf("set_source_files_properties(%s TARGET_DIRECTORY%s PROPERTIES %s ON)",
                           files->str + 1, targets->str, property);
}

void cxx_note_estimate(struct finding *finding, const struct unit *unit)
{
    if (!unit->is_measured)
        finding_evidence(finding,
                         "the times to parse are estimates; --compiler-traces measures them");
}
