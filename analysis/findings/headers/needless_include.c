/* A file includes a heavy header that it does not use, and so does every source that includes it.
 */
#include "analysis/findings/build_rules.h"
#include "analysis/findings/headers/include_cuts.h"
#include "analysis/findings/headers/sources.h"
#include "analysis/tools/path_class.h"

/* What a header's own code instantiates is compiled too, after the parsing. */
#define SAVED_PER_PARSING 1.1

/* A quoted name that was found beside the includer has to be spelt anew for another folder. */
static char *spell_for(const struct finding_context *context, const struct include_cut *cut,
                       const char *spelling, uint32_t needer)
{
    const char *included = jobs_path(context->jobs, cut->included);
    g_autofree char *folder = g_path_get_dirname(jobs_path(context->jobs, cut->includer));
    g_autofree char *name = g_strndup(spelling + 1, MAX(strlen(spelling), 2) - 2);
    g_autofree char *beside = g_canonicalize_filename(name, *folder == '/' ? folder : "/");
    if (*spelling != '"' || strcmp(beside, included) != 0)
        return g_strdup(spelling);
    g_autofree char *own_folder = g_path_get_dirname(jobs_path(context->jobs, needer));
    g_autofree char *relative = build_rules_spell(context->recording, own_folder, included);
    return g_strdup_printf("\"%s\"", relative);
}

static void describe(const struct finding_context *context, const struct include_cut *cut,
                     struct finding *finding, GString *advice)
{
    const struct source_outline *outline = recording_outline(context->recording, cut->includer);
    const char *spelling = outline->spellings[cut->directive];
    const char *includer = context_path(context, cut->includer);
    finding_evidence(finding, "%s:%u: only through it did %s parse %s, for %s", includer,
                     outline->includes[cut->directive].line,
                     units_count(cut->units, "compile").text, spelling,
                     units_duration(cut->saved_ns).text);
    g_string_append_printf(advice, "%sRemove '#include %s' from %s", advice->len ? " " : "",
                           spelling, includer);
    for (uint32_t i = 0; i < cut->needer_count; i++) {
        g_autofree char *own = spell_for(context, cut, spelling, cut->needers[i]);
        g_string_append_printf(advice, ", and add '#include %s' to %s", own,
                               context_path(context, cut->needers[i]));
    }
    g_string_append_c(advice, '.');
}

static void find(struct finding_context *context)
{
    const struct header_parse *parse = build_header_parse(context->build);
    const struct jobs *jobs = context->jobs;
    if (parse->is_sample)
        context_note_limit(context);
    if (parse->is_sample || !parse->units->len)
        return;
    double least_ns = MAX((double)recording_cpu_ns(context->recording) / 200, 50.0 * NS_PER_MS);
    struct include_cuts cuts = include_cuts_find(jobs, context->graph->history, parse, least_ns);
    g_autofree double *saved_ns = cuts.saved_ns;
    g_autofree int64_t *cut_ns = g_new0(int64_t, jobs->count + 1);
    if (cuts.is_cut_short)
        context_note_limit(context);
    if (!cuts.count)
        return;
    for (guint i = 0; i < parse->units->len; i++) {
        const struct unit *unit = &g_array_index(parse->units, struct unit, i);
        const struct job *job = &jobs->jobs[jobs->job_of[unit->compiler->id]];
        double share = 1 - 1 / cxx_job_speedup(job, SAVED_PER_PARSING * saved_ns[i]);
        cut_ns[job->id] += (int64_t)(share * (double)job_duration_ns(job));
    }
    const struct include_cut *first = &cuts.all[0];
    struct finding *finding = fix_report_cuts(
        context, cut_ns, (struct threshold){MINOR_PERCENT, 100 * NS_PER_MS},
        "%s includes %s but does not need it%s", path_base(jobs_path(jobs, first->includer)),
        recording_outline(context->recording, first->includer)->spellings[first->directive],
        cuts.count > 1 ? units_printf(", and %u more could go", cuts.count - 1).text : "");
    if (!finding)
        return;
    GString *advice = g_string_new(NULL);
    for (guint i = 0; i < cuts.count; i++)
        describe(context, &cuts.all[i], finding, advice);
    finding_evidence(
        finding, "this goes by the names in the files of this build, so build it again to be sure");
    cxx_note_estimate(finding, &g_array_index(parse->units, struct unit, 0));
    finding->advice = g_string_free(advice, FALSE);
}

const struct finding_kind needless_include_finding = {
    "needless-include", find, .needs = ASPECT_FILES,
    .limit = "The build has too many includes to try cutting them all."};
