/* Sources that are compiled alike parse the same heavy headers, which could be parsed once. */
#include "analysis/findings/build_rules.h"
#include "analysis/findings/headers/precompiled_choice.h"
#include "analysis/metrics/header_times.h"
#include "analysis/tools/path_class.h"

enum {
    LEAST_SOURCES = 4,
    LEAST_PERCENT = 5,
    MAX_SKIPPED = 8, /* sources that the advice lists as exceptions */
    MAX_NAMED = 100, /* targets or objects that it lists */
};

struct plan {
    struct finding_context *context;
    struct precompiled_choice choice;
    GPtrArray *users, *skipped; /* struct cxx_source */
    GPtrArray *targets;         /* const char *: CMake's; the first makes the header for all */
};

static const struct cxx_source *first_user(const struct plan *plan)
{
    return plan->users->pdata[0];
}

/* The target that was linked first depends on none of the others. */
static int64_t linked_ns(const struct finding_context *context, const struct cxx_source *source)
{
    const GArray *users = context->graph->nodes[source->job->id].needed_by;
    return users->len ? context->jobs->jobs[g_array_index(users, uint32_t, 0)].start_ns : INT64_MAX;
}

static void list_targets(struct plan *plan, const GPtrArray *group)
{
    const struct cxx_source *owner = NULL;
    FOR_ITEMS (const struct cxx_source, source, group) {
        if (precompiled_saving_ns(&plan->choice, source->unit) <= 0 ||
            plan->targets->len == MAX_NAMED ||
            g_ptr_array_find(plan->targets, source->target, NULL))
            continue;
        bool is_first =
            !owner || linked_ns(plan->context, source) < linked_ns(plan->context, owner);
        g_ptr_array_insert(plan->targets, is_first ? 0 : -1, (char *)source->target);
        owner = is_first ? source : owner;
    }
}

/* CMake and Meson give the header to a whole target. Elsewhere each object is named. */
static bool choose_users(struct plan *plan, const GPtrArray *group)
{
    enum build_language language = ((const struct cxx_source *)group->pdata[0])->language;
    bool is_by_target = language == IN_CMAKE || language == IN_MESON;
    list_targets(plan, group);
    FOR_ITEMS (struct cxx_source, source, group) {
        bool must_skip = precompiled_would_change(plan->context, &plan->choice, source);
        if (is_by_target && g_ptr_array_find(plan->targets, source->target, NULL))
            g_ptr_array_add(must_skip ? plan->skipped : plan->users, source);
        else if (!is_by_target && !must_skip && plan->users->len < MAX_NAMED &&
                 precompiled_saving_ns(&plan->choice, source->unit) > 0)
            g_ptr_array_add(plan->users, source);
    }
    return plan->users->len >= LEAST_SOURCES &&
           plan->skipped->len <= (language == IN_CMAKE ? MAX_SKIPPED : 0);
}

/* Returns the time of other jobs that could fill the slots while the header is made. */
static double other_work_ns(const struct plan *plan, const double *speedup)
{
    const struct finding_context *context = plan->context;
    double start_ns = (double)context_times(context, first_user(plan)->job).start_ns, work_ns = 0;
    for (uint32_t id = 1; id <= context->jobs->count; id++) {
        struct step_times times = context_times(context, &context->jobs->jobs[id]);
        if (speedup[id] == 0 && (double)times.ready_ns <= start_ns + plan->choice.make_ns / 2)
            work_ns += CLAMP((double)times.end_ns - MAX((double)times.start_ns, start_ns), 0,
                             plan->choice.make_ns);
    }
    return work_ns;
}

static uint32_t count_slots(const struct finding_context *context)
{
    return CLAMP(context->pricing->slots, 1, context->cores ? context->cores : UINT32_MAX);
}

/* A replay cannot add a job. So the first user makes the header, and those that would start
 * beside it wait for as long as their slots would be idle. */
static struct fix *model(const struct plan *plan)
{
    double *speedup = g_new0(double, plan->context->jobs->count + 1);
    FOR_ITEMS (const struct cxx_source, source, plan->users)
        speedup[source->job->id] = 1;
    double make_ns = plan->choice.make_ns;
    double waiting_ns =
        MAX(count_slots(plan->context) * make_ns - other_work_ns(plan, speedup), make_ns);
    FOR_ITEMS (const struct cxx_source, source, plan->users) {
        double waits_ns = MIN(waiting_ns, make_ns);
        waiting_ns -= waits_ns;
        speedup[source->job->id] = cxx_job_speedup(
            source->job, precompiled_saving_ns(&plan->choice, source->unit) - waits_ns);
    }
    return fix_new((struct fix){.speedup = speedup});
}

/* Returns each header between @before and @after, with @between as the separator. */
static char *list_headers(const struct plan *plan, const char *before, const char *after,
                          const char *between)
{
    GString *text = g_string_new(NULL);
    FOR_ROWS (const struct chosen_header, header, plan->choice.headers)
        g_string_append_printf(text, "%s%s%s%s", text->len ? between : "", before, header->spelling,
                               after);
    return g_string_free(text, FALSE);
}

static bool build_has_c(const struct finding_context *context)
{
    FOR_ROWS (const struct unit, unit, build_header_parse(context->build)->units)
        if (unit_is_c(unit) && !path_is_trial(jobs_path(context->jobs, unit->files[0].path)))
            return true;
    return false;
}

static char *advise_cmake(const struct plan *plan)
{
    GString *text = g_string_new("At the end of the top CMakeLists.txt, add "
                                 "'target_precompile_headers(");
    const char *owner = plan->targets->pdata[0];
    g_string_append_printf(text, "%s PRIVATE", owner);
    bool has_c = build_has_c(plan->context);
    FOR_ROWS (const struct chosen_header, header, plan->choice.headers) {
        if (has_c)
            g_string_append_printf(text, " \"$<$<COMPILE_LANGUAGE:CXX>:%.*s$<ANGLE-R>>\"",
                                   (int)strlen(header->spelling) - 1, header->spelling);
        else
            cxx_append_cmake_word(text, header->spelling);
    }
    g_string_append(text, ")'");
    if (plan->targets->len == 2) {
        g_string_append_printf(text, ", 'target_precompile_headers(%s REUSE_FROM %s)'",
                               (const char *)plan->targets->pdata[1], owner);
    } else if (plan->targets->len > 2) {
        g_string_append(text, ", 'foreach(user");
        for (guint i = 1; i < plan->targets->len; i++)
            cxx_append_cmake_word(text, plan->targets->pdata[i]);
        g_string_append_printf(
            text, ")', 'target_precompile_headers(${user} REUSE_FROM %s)', 'endforeach()'", owner);
    }
    g_autofree char *skip = plan->skipped->len ? cxx_cmake_skip_line(plan->context, plan->skipped,
                                                                     "SKIP_PRECOMPILE_HEADERS")
                                               : NULL;
    if (skip)
        g_string_append_printf(text, ", '%s'", skip);
    g_string_append(text, skip || plan->targets->len > 1 ? ", each on a line." : ".");
    return g_string_free(text, FALSE);
}

/* Returns the compiler with the flags of @source, which a precompiled header must share. The advice
 * puts it in quotes, so it has backslashes in place of its own. */
static char *spell_compiler(const struct cxx_source *source)
{
    const struct compilation *compilation = source->compilation;
    GString *text = g_string_new(NULL);
    for (guint i = 0; compilation->argv[i]; i++) {
        if (compilation->roles[i] != ARGUMENT_FLAG || strcmp(compilation->argv[i], "-c") == 0)
            continue;
        g_string_append(text, text->len ? " " : "");
        for (const char *at = compilation->argv[i]; *at; at++)
            g_string_append_printf(
                text, g_ascii_isalnum(*at) || strchr("+,-./:=@_", *at) ? "%c" : "\\%c", *at);
    }
    return g_string_free(text, FALSE);
}

static char *advise_make(const struct plan *plan, const char *includes)
{
    const struct cxx_source *first = first_user(plan);
    g_autoptr(GString) objects = g_string_new(NULL);
    FOR_ITEMS (const struct cxx_source, source, plan->users) {
        g_autofree char *object = build_rules_target(plan->context->graph, source->job->id);
        g_string_append_printf(objects, " %s", object);
    }
    g_autoptr(GString) compiler = g_string_new(NULL);
    g_autofree char *command = spell_compiler(first);
    g_string_replace(g_string_assign(compiler, command), "$", "$$", 0);
    return g_strdup_printf(
        "Write %s to pch.hpp in the folder %s. At the end of %s, add 'PCH_USERS =%s', "
        "'$(PCH_USERS): override CXXFLAGS += -include pch.hpp', '$(PCH_USERS): pch.hpp.gch', "
        "'pch.hpp.gch: pch.hpp ; %s -x c++-header -MD -MF pch.d $< -o $@', '-include pch.d', each "
        "on a line.",
        includes, context_path(plan->context, first->compilation->process->cwd),
        build_rules_file(plan->context->jobs, first->job->driver), objects->str, compiler->str);
}

static char *advise(const struct plan *plan)
{
    const struct cxx_source *first = first_user(plan);
    g_autofree char *includes = list_headers(plan, "'#include ", "'", ", ");
    if (first->language == IN_CMAKE)
        return advise_cmake(plan);
    if (first->language == IN_MAKE)
        return advise_make(plan, includes);
    if (first->language == IN_MESON)
        return g_strdup_printf(
            "Write %s to pch/pch.hpp, beside the meson.build that makes %s. Give "
            "that target the argument cpp_pch: 'pch/pch.hpp'.",
            includes, first->target);
    g_autofree char *compiler = spell_compiler(first);
    return g_strdup_printf("Write %s to pch.hpp. Run '%s -x c++-header pch.hpp -o pch.hpp.gch' "
                           "before these jobs, and give them the flag '-include pch.hpp'.",
                           includes, compiler);
}

static void report(const struct plan *plan, struct fix *fix, int64_t saving_ns)
{
    g_autofree char *headers = list_headers(plan, "", "", ", ");
    struct finding *finding = context_report(
        plan->context, saving_ns, "%u sources with the same flags could share a precompiled %s",
        plan->users->len, headers);
    finding->fix = fix;
    double parse_ns = 0, cpu_ns = 0;
    FOR_ITEMS (const struct cxx_source, source, plan->users) {
        finding_add_job(finding, source->job->id);
        parse_ns += precompiled_parse_ns(&plan->choice, source->unit);
        cpu_ns += (double)source->job->cpu_ns;
    }
    finding_evidence(finding, "parsing is %s of their %s of CPU time; precompiling would take %s",
                     units_duration(parse_ns).text, units_duration(cpu_ns).text,
                     units_duration(plan->choice.make_ns).text);
    cxx_note_estimate(finding, first_user(plan)->unit);
    if (first_user(plan)->is_cached)
        finding_evidence(finding, "to cache these compiles then, ccache needs the sloppiness "
                                  "pch_defines,time_macros");
    finding->advice = advise(plan);
}

static uint64_t by_flags(G_GNUC_UNUSED const struct finding_context *context,
                         const struct cxx_source *source)
{
    return source->flags;
}

static void find(struct finding_context *context)
{
    g_auto(cxx_sources) sources = cxx_sources_find(context);
    g_autoptr(GPtrArray) groups = cxx_sources_group(&sources, LEAST_SOURCES, by_flags, context);
    FOR_ITEMS (const GPtrArray, group, groups) {
        g_autoptr(GPtrArray) users = g_ptr_array_new(), skipped = g_ptr_array_new(),
                             targets = g_ptr_array_new();
        /* The more of the build that the group is, the less else there is to do meanwhile. */
        double waiting =
            1 + (MIN(count_slots(context), group->len) - 1.0) * group->len / sources.all->len;
        g_auto(precompiled_choice) choice = precompiled_choose(context, group, waiting);
        struct plan plan = {context, choice, users, skipped, targets};
        if (!choice.headers->len || !choose_users(&plan, group))
            continue;
        g_autoptr(fix) fix = model(&plan);
        int64_t saving_ns = fix_saving_ns(context, fix);
        if (context_matters(context, saving_ns, LEAST_PERCENT, 100 * NS_PER_MS))
            report(&plan, g_steal_pointer(&fix), saving_ns);
    }
}

const struct finding_kind precompile_headers_finding = {
    "precompile-headers", find, .needs = ASPECT_FILES,
    .limit = "The build has too many compiles to look for headers to precompile."};
