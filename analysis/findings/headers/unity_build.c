/* The sources of one target repeat each other's work, which they would not if compiled as one. */
#include "analysis/findings/build_rules.h"
#include "analysis/findings/headers/sources.h"
#include "analysis/tools/path_class.h"
#include "base/hash.h"

#include <math.h>

enum {
    LEAST_SOURCES = 4,
    LEAST_PERCENT = 5,
    MAX_SKIPPED = 8,
    MAX_LISTED = 64, /* sources, where the advice has to name each */
};

/* Sources that share headers also instantiate and generate the same templates and inline functions.
 * The factor is rounded from measurements of GCC 12. */
#define SAVED_PER_PARSING 1.25

struct plan {
    struct finding_context *context;
    GPtrArray *joined, *skipped; /* struct cxx_source */
    guint size;                  /* of a batch */
    double repeated_ns;
    int64_t saving_ns;
};

static const struct cxx_source *source_at(const struct plan *plan, guint index)
{
    return plan->joined->pdata[index];
}

/* Whether @outline defines none of the names that are @taken. If so, it takes its own. */
static bool takes_names(const struct source_outline *outline, GHashTable *taken)
{
    for (uint32_t i = 0; i < outline->clashes.count; i++)
        if (g_hash_table_contains(taken, GUINT_TO_POINTER(outline->clashes.values[i])))
            return false;
    for (uint32_t i = 0; i < outline->clashes.count; i++)
        g_hash_table_add(taken, GUINT_TO_POINTER(outline->clashes.values[i]));
    return true;
}

/* A source that defines a macro before an include would find that header read without it. */
static bool choose_sources(struct plan *plan, const GPtrArray *group)
{
    enum build_language language = ((const struct cxx_source *)group->pdata[0])->language;
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    FOR_ITEMS (struct cxx_source, source, group) {
        const struct source_outline *outline = cxx_source_outline(plan->context, source);
        bool joins = outline->has_names && (outline->plain_includes || !outline->include_count) &&
                     takes_names(outline, taken);
        if (language == IN_CMAKE || language == IN_MESON ||
            (joins && plan->joined->len < MAX_LISTED))
            g_ptr_array_add(joins ? plan->joined : plan->skipped, source);
    }
    return plan->joined->len >= LEAST_SOURCES &&
           plan->skipped->len <= (language == IN_CMAKE ? MAX_SKIPPED : 0);
}

/* Returns the time that the sources from @first to @end spent on files that another had parsed. */
static double repeated_ns(const struct plan *plan, guint first, guint end)
{
    g_autoptr(GHashTable) parsed = g_hash_table_new(NULL, NULL);
    double total_ns = 0;
    for (guint i = first; i < end; i++) {
        const struct unit *unit = source_at(plan, i)->unit;
        for (uint32_t k = 1; k < unit->count; k++)
            if (!g_hash_table_add(parsed, GUINT_TO_POINTER(unit->files[k].path)))
                total_ns += unit->files[k].own_ns;
    }
    return total_ns;
}

/* Returns the index of the source whose place in the schedule the batch from @first takes. CMake
 * lists its batches last to first. */
static guint place_of(const struct plan *plan, guint first)
{
    guint last = (plan->joined->len - 1) / plan->size * plan->size;
    return source_at(plan, 0)->language == IN_CMAKE ? last - first : first;
}

/* One job does the work of a whole batch if it @is_joined. Else each job keeps its share, which is
 * how the fix must be for other fixes to be priced together with it. */
static struct fix *model(struct plan *plan, bool is_joined)
{
    double *speedup = g_new0(double, plan->context->jobs->count + 1);
    plan->repeated_ns = 0;
    for (guint first = 0; first < plan->joined->len; first += plan->size) {
        guint end = MIN(first + plan->size, plan->joined->len);
        double before_ns = 1, longest_ns = 1, parse_ns = repeated_ns(plan, first, end);
        for (guint i = first; i < end; i++) {
            before_ns += (double)source_at(plan, i)->job->cpu_ns;
            longest_ns = MAX(longest_ns, (double)source_at(plan, i)->job->cpu_ns);
        }
        double after_ns = MAX(before_ns - SAVED_PER_PARSING * parse_ns, longest_ns);
        const struct job *host = source_at(plan, place_of(plan, first))->job;
        for (guint i = first + is_joined; i < end; i++)
            speedup[source_at(plan, i)->job->id] = is_joined ? INFINITY : before_ns / after_ns;
        if (is_joined)
            speedup[host->id] = (double)MAX(host->cpu_ns, 1) / after_ns;
        plan->repeated_ns += parse_ns;
    }
    return fix_new((struct fix){.speedup = speedup});
}

/* A larger batch has to gain clearly more, as an edit then rebuilds more. */
static void choose_size(struct plan *plan)
{
    guint best = 0;
    for (plan->size = 4; plan->size <= MIN(plan->joined->len, 16); plan->size *= 2) {
        g_autoptr(fix) fix = model(plan, true);
        int64_t saving_ns = fix_saving_ns(plan->context, fix);
        if (saving_ns > plan->saving_ns / 10 * 11) {
            plan->saving_ns = saving_ns;
            best = plan->size;
        }
    }
    plan->size = best;
}

static char *advise_by_hand(const struct plan *plan)
{
    const struct finding_context *context = plan->context;
    const struct cxx_source *first = source_at(plan, 0);
    const char *folder = jobs_path(context->jobs, first->compilation->process->cwd);
    GString *text = g_string_new("Write files that #include these sources:");
    for (guint i = 0; i < plan->joined->len; i++) {
        g_autofree char *name =
            build_rules_spell(context->recording, folder,
                              jobs_path(context->jobs, source_at(plan, i)->unit->files[0].path));
        if (i % plan->size == 0)
            g_string_append_printf(text, "%s unity%u%s for", i ? ";" : "", i / plan->size + 1,
                                   strrchr(name, '.'));
        g_string_append_printf(text, " %s", name);
    }
    g_string_append_printf(text, ". In %s, build them in place of those sources.",
                           build_rules_file(context->jobs, first->job->driver));
    return g_string_free(text, FALSE);
}

static char *advise(const struct plan *plan)
{
    const struct cxx_source *first = source_at(plan, 0);
    if (first->language == IN_MESON)
        return g_strdup_printf("In meson.build, give the target that makes %s the argument "
                               "override_options: ['unity=on', 'unity_size=%u'].",
                               first->target, plan->size);
    if (first->language != IN_CMAKE)
        return advise_by_hand(plan);
    g_autofree char *skip = plan->skipped->len ? cxx_cmake_skip_line(plan->context, plan->skipped,
                                                                     "SKIP_UNITY_BUILD_INCLUSION")
                                               : NULL;
    return g_strdup_printf("At the end of the top CMakeLists.txt, add 'set_target_properties(%s "
                           "PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE %u)'%s%s%s.",
                           first->target, plan->size, skip ? ", '" : "", skip ? skip : "",
                           skip ? "', each on a line" : "");
}

static void report(struct plan *plan)
{
    const struct cxx_source *first = source_at(plan, 0);
    struct finding *finding = context_report(
        plan->context, plan->saving_ns, "%u sources%s%s would compile faster %u at a time",
        plan->joined->len, *first->target ? " of " : "", first->target, plan->size);
    finding->fix = model(plan, false);
    FOR_ITEMS (const struct cxx_source, source, plan->joined)
        finding_add_job(finding, source->job->id);
    finding_evidence(finding, "they spent %s on headers that another of their batch had parsed",
                     units_duration(plan->repeated_ns).text);
    finding_evidence(finding, "no two seem to define one name, but only a build can tell; an edit "
                              "then rebuilds a whole batch");
    cxx_note_estimate(finding, first->unit);
    finding->advice = advise(plan);
}

/* Where no target is named, objects that go to the same jobs can be joined. */
static uint64_t by_target(const struct finding_context *context, const struct cxx_source *source)
{
    const GArray *users = context->graph->nodes[source->job->id].needed_by;
    uint64_t key = hash_mix(source->flags, hash_text(source->target));
    if (*source->target)
        return key;
    FOR_ROWS (const uint32_t, user, users)
        key = hash_mix(key, *user);
    return users->len ? key : hash_mix(~key, source->job->id);
}

static bool is_unity_already(const struct finding_context *context, const struct cxx_source *source)
{
    FOR_INCLUDES(edge, source->unit, 0)
    if (path_is_source(jobs_path(context->jobs, source->unit->files[edge->file].path)))
        return true;
    return false;
}

static void find(struct finding_context *context)
{
    g_auto(cxx_sources) sources = cxx_sources_find(context);
    g_autoptr(GPtrArray) groups = cxx_sources_group(&sources, LEAST_SOURCES, by_target, context);
    FOR_ITEMS (const GPtrArray, group, groups) {
        g_autoptr(GPtrArray) joined = g_ptr_array_new(), skipped = g_ptr_array_new();
        struct plan plan = {context, joined, skipped};
        if (is_unity_already(context, group->pdata[0]) || !choose_sources(&plan, group))
            continue;
        choose_size(&plan);
        if (context_matters(context, plan.saving_ns, LEAST_PERCENT, 100 * NS_PER_MS))
            report(&plan);
    }
}

const struct finding_kind unity_build_finding = {
    "unity-build", find, .needs = ASPECT_FILES,
    .limit = "The build has too many compiles to look for sources to compile as one."};
