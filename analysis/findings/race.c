/* Jobs that used one file with nothing to order them: the result depends on the schedule. */
#include "analysis/findings/build_rules.h"
#include "analysis/findings/context.h"
#include "analysis/jobs/failures.h"
#include "analysis/races/goals.h"
#include "analysis/races/races.h"

static char *advise_goals(const struct jobs *jobs, uint32_t make)
{
    g_autoptr(GPtrArray) goals = race_goals(jobs, make);
    g_autofree char *clean = shell_quote_command((char *[]){goals->pdata[0], NULL}, 60);
    g_ptr_array_add(goals, NULL);
    g_autofree char *rest = shell_quote_command((char **)goals->pdata + 1, 60);
    return g_strdup_printf("Run 'make %s' first, and then make with -j and the goal %s.", clean,
                           rest);
}

static char *advise_deletion(const struct finding_context *context, const struct race *race)
{
    const struct jobs *jobs = context->jobs;
    const struct job *other = &jobs->jobs[race->other];
    g_autoptr(GArray) remover = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_val(remover, race->other);
    g_autofree char *order =
        build_rules_advise_order(context->graph, (struct missing_order){remover, race->job});
    /* After 'rebuild: clean all', that order would delete what was built. */
    if (other->outputs->len || !tool_has(jobs->programs[other->driver].tool, TOOL_WORKS_IN_PASSES))
        return g_steal_pointer(&order);
    return g_strdup_printf("%s But if job %u is meant to clean before the build, run it first in a "
                           "make of its own, as in '$(MAKE) clean && $(MAKE) all'.",
                           order, other->id);
}

static char *advise(const struct finding_context *context, const struct race *race)
{
    if (race->kind == RACE_CLEAN_GOAL)
        return advise_goals(context->jobs, race->make);
    if (race->kind == RACE_SAME_FILE)
        return build_rules_advise_one_maker(context->graph, race->path, race->job, race->other);
    if (race->kind == RACE_SAME_FOLDER)
        return g_strdup("Use 'mkdir -p', which succeeds if the folder is there.");
    if (race->kind == RACE_DELETED)
        return advise_deletion(context, race);
    bool is_folder = race->kind == RACE_NO_FOLDER || race->kind == RACE_FOLDER_WON;
    return build_rules_advise_order(
        context->graph, (struct missing_order){race->jobs, race->other, race->path, is_folder});
}

static void add_part(const struct finding_context *context, struct finding *finding, uint32_t id,
                     const char *verb, int64_t ts_ns)
{
    const struct job *job = &context->jobs->jobs[id];
    g_autofree char *deed =
        verb ? g_strdup_printf(", and %s it at %s", verb, units_duration(ts_ns).text)
             : g_strdup("");
    if (id)
        finding_evidence(finding, "job %u ran from %s to %s%s%s", id,
                         units_duration(job->start_ns).text, units_duration(job->end_ns).text, deed,
                         job_failed(context->jobs, job) ? "; it failed" : "");
    finding_add_job(finding, id);
}

static struct finding *report(struct finding_context *context, const struct race *race)
{
    g_autofree char *text = race_describe(context->jobs, race);
    struct finding *finding = context_report(context, 0, "Race: %s", text);
    const char *others_verb = race->kind == RACE_DELETED     ? "deleted"
                              : race->kind == RACE_SAME_FILE ? "wrote"
                                                             : "made";
    add_part(context, finding, race->job, race->verb, race->ts_ns);
    add_part(context, finding, race->other, race->verb ? others_verb : NULL, race->other_ns);
    FOR_ROWS (const uint32_t, id, race->jobs)
        finding_add_job(finding, *id);
    if (finding->jobs->len > 2)
        finding_evidence(finding, "the race involves %u jobs in all", finding->jobs->len);
    finding->advice = advise(context, race);
    return finding;
}

static void find(struct finding_context *context)
{
    g_autoptr(GArray) races = races_find(context->build);
    struct finding *last = NULL;
    const struct race *reported = NULL;
    guint findings = 0, left_out = 0;
    FOR_ROWS (const struct race, race, races) {
        /* A recipe that runs twice makes all its files twice. */
        if (reported && race->kind == RACE_SAME_FILE && reported->kind == race->kind &&
            reported->job + reported->other == race->job + race->other &&
            (race->job == reported->job || race->job == reported->other)) {
            if (last->evidence->len < 3 + EXAMPLES_PER_FINDING)
                finding_evidence(last, "both also wrote %s", context_path(context, race->path));
        } else if (++findings > FINDINGS_PER_KIND) {
            left_out++;
        } else {
            last = report(context, race);
            reported = race;
        }
    }
    if (left_out)
        finding_evidence(last, "%u more files have races", left_out);
}

const struct finding_kind race_finding = {"race", find, .is_hazard = true, .needs = ASPECT_MISSES};
