/* Work that a second build would do again, though nothing has changed. */
#include "analysis/findings/context.h"

#include <math.h>

static int64_t saving_ns(struct finding_context *context, const struct root_cause *cause)
{
    g_autofree double *speedup = g_new0(double, context->jobs->count + 1);
    FOR_ROWS (const uint32_t, id, cause->jobs)
        speedup[*id] = INFINITY;
    return context_saving_ns(context, &(struct scenario){.speedup = speedup});
}

static void find(struct finding_context *context)
{
    guint count = 0;
    struct finding *last = NULL;
    FOR_ITEMS (const struct root_cause, cause, context->causes->all) {
        if (!cause->is_needless || ++count > FINDINGS_PER_KIND)
            continue;
        last = context_report(context, saving_ns(context, cause), "%s", cause->message);
        last->is_upper_bound = true; /* another cause may run the same jobs */
        finding_evidence(last, "it set off %s, with %s of CPU time",
                         units_count(cause->jobs->len, "job").text,
                         units_duration(cause->cpu_ns).text);
        FOR_ROWS (const uint32_t, id, cause->jobs)
            finding_add_job(last, *id);
        last->advice = g_strdup(cause->advice);
    }
    if (last && count > FINDINGS_PER_KIND)
        finding_evidence(last, "there are %u more such causes, which 'buildprof why' lists",
                         count - FINDINGS_PER_KIND);
}

static char *find_obstacle(const struct root_causes *causes)
{
    if (causes->obstacle)
        return g_strdup(causes->obstacle);
    if (causes->is_clean)
        return g_strdup(
            "no job found an old output, as in a clean build; record a second build after it");
    FOR_ITEMS (const struct root_cause, cause, causes->all)
        if (cause->kind == CAUSE_UNKNOWN)
            return g_strdup("the recording does not show why some jobs ran; see 'buildprof why'");
    return NULL;
}

const struct finding_kind needless_rebuild_finding = {
    "needless-rebuild", find, .needs = ASPECT_FILES, .obstacle = find_obstacle};
