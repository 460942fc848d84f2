#include "analysis/causes/causes.h"

#include "analysis/causes/roots.h"
#include "base/arrays.h"
#include "base/order.h"

enum {
    MAX_STEPS = 50000000, /* of all walks from causes to jobs */
};

const char *cause_kind_name(enum cause_kind kind)
{
    static const char *const names[] = {
        [CAUSE_CHANGED] = "changed",
        [CAUSE_TOUCHED] = "touched",
        [CAUSE_REWRITTEN_SAME] = "rewritten-same",
        [CAUSE_VOLATILE] = "volatile",
        [CAUSE_COMMAND_CHANGED] = "command-changed",
        [CAUSE_MISSING_OUTPUT] = "missing-output",
        [CAUSE_ALWAYS_RUNS] = "always-runs",
        [CAUSE_UNKNOWN] = "unknown",
    };
    return names[kind];
}

static void cause_free(void *data)
{
    struct root_cause *cause = data;
    g_free(cause->message);
    g_free(cause->advice);
    g_array_unref(cause->jobs);
    g_free(cause);
}

char *root_causes_obstacle(const struct build *build)
{
    const struct build_start *start = &build->recording->start;
    if (!build->has_processes || !build->has_files)
        return g_strdup("no file events were recorded; record the build with them");
    if (!(start->facts & FACT_FILE_STATES))
        return g_strdup(
            "the times and contents of files were not recorded; record the build again");
    if (!(start->facts & FACT_CREATED))
        return g_strdup("the fanotify back end does not see the old outputs; record with another");
    return NULL;
}

static void add_sole_cause(struct root_causes *causes, const struct jobs *jobs,
                           enum cause_kind kind, char *message)
{
    struct root_cause cause = {kind, .message = message,
                               .jobs = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    for (uint32_t id = 1; id <= jobs->count; id++)
        g_array_append_val(cause.jobs, id);
    g_ptr_array_add(causes->all, g_memdup2(&cause, sizeof cause));
}

DEFINE_ORDER(by_source, struct handover, from, ASCENDING)

struct spreading {
    const struct jobs *jobs;
    const struct handover *handovers; /* those from job j begin at start[j] */
    uint32_t *start;
    uint32_t *reached_by; /* by job: the last walk that did */
    uint32_t walk;
    size_t steps;
};

/* Adds to @cause all jobs that follow from its direct ones. With @links, fills in those not yet
 * set. */
static void spread(struct spreading *spreading, struct root_cause *cause, struct cause_link *links)
{
    spreading->walk++;
    g_array_set_size(cause->jobs, cause->direct);
    FOR_ROWS (const uint32_t, id, cause->jobs) {
        spreading->reached_by[*id] = spreading->walk;
        if (links && !links[*id].cause)
            links[*id] = (struct cause_link){cause, 0, cause->path};
    }
    for (guint i = 0; spreading->handovers && i < cause->jobs->len; i++) {
        uint32_t id = g_array_index(cause->jobs, uint32_t, i);
        for (uint32_t k = spreading->start[id]; k < spreading->start[id + 1]; k++) {
            const struct handover *handover = &spreading->handovers[k];
            if (++spreading->steps > MAX_STEPS) {
                jobs_note_limit(spreading->jobs, "There are so many causes that some list only the "
                                                 "jobs that they set off directly.");
                return;
            }
            if (spreading->reached_by[handover->to] == spreading->walk)
                continue;
            spreading->reached_by[handover->to] = spreading->walk;
            g_array_append_val(cause->jobs, handover->to);
            if (links && !links[handover->to].cause)
                links[handover->to] = (struct cause_link){cause, id, handover->path};
        }
    }
}

static int dearest_first(const void *left, const void *right)
{
    const struct root_cause *a = *(struct root_cause *const *)left,
                            *b = *(struct root_cause *const *)right;
    return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns) : COMPARE(b->work_ns, a->work_ns);
}

static void price(struct root_causes *causes, const struct jobs *jobs, GArray *handovers)
{
    g_array_sort(handovers, by_source);
    g_autofree uint32_t *start = g_new0(uint32_t, jobs->count + 2);
    g_autofree uint32_t *reached_by = g_new0(uint32_t, jobs->count + 1);
    FOR_ROWS (const struct handover, handover, handovers)
        start[handover->from + 1]++;
    for (uint32_t id = 0; id <= jobs->count; id++)
        start[id + 1] += start[id];
    struct spreading spreading = {jobs, (const struct handover *)handovers->data, start,
                                  reached_by};
    FOR_ITEMS (struct root_cause, cause, causes->all) {
        cause->direct = cause->jobs->len;
        spread(&spreading, cause, NULL);
        FOR_ROWS (const uint32_t, id, cause->jobs) {
            cause->cpu_ns += jobs->jobs[*id].cpu_ns;
            cause->work_ns += job_duration_ns(&jobs->jobs[*id]);
        }
    }
    g_ptr_array_sort(causes->all, dearest_first);
    spreading.steps = 0;
    FOR_ITEMS (struct root_cause, cause, causes->all)
        spread(&spreading, cause, causes->links);
}

/* Says so if a newer file made no difference to any job that read it. */
static void note_no_effect(const struct evidence *evidence, struct root_cause *cause)
{
    FOR_FIRST_ROWS (const uint32_t, id, cause->jobs, cause->direct)
        if (evidence_output_likeness(evidence, *id) != LIKENESS_SAME)
            return;
    cause->advice = g_strdup_printf(
        "What was built from it came out the same as before%s.",
        g_str_has_suffix(cause->message, " changed") ? "" : ", so it may only have been touched");
}

struct root_causes *root_causes_find(struct build *build, struct build *old)
{
    const struct jobs *jobs = build_jobs(build);
    struct root_causes *causes = g_new(struct root_causes, 1);
    *causes = (struct root_causes){g_ptr_array_new_with_free_func(cause_free),
                                   g_new0(struct cause_link, jobs->count + 1),
                                   .obstacle = root_causes_obstacle(build)};
    g_autoptr(GArray) handovers = g_array_new(FALSE, FALSE, sizeof(struct handover));
    g_autoptr(evidence) evidence = causes->obstacle ? NULL : evidence_gather(build, old != NULL);
    g_autoptr(earlier) earlier = old && evidence ? earlier_new(old, jobs) : NULL;
    causes->is_clean = evidence && evidence->is_clean;
    if (!evidence && jobs->count)
        add_sole_cause(causes, jobs, CAUSE_UNKNOWN,
                       g_strconcat("The causes are not recorded: ", causes->obstacle, NULL));
    else if (causes->is_clean && evidence->is_mostly_new)
        add_sole_cause(causes, jobs, CAUSE_MISSING_OUTPUT,
                       g_strdup("The outputs were not there, as in a clean build"));
    else if (evidence)
        roots_find(evidence, earlier, causes->all, handovers);
    price(causes, jobs, handovers);
    FOR_ITEMS (struct root_cause, cause, causes->all)
        if (evidence && cause->kind == CAUSE_CHANGED && !cause->advice)
            note_no_effect(evidence, cause);
    return causes;
}

void root_causes_free(struct root_causes *causes)
{
    g_ptr_array_unref(causes->all);
    g_free(causes->links);
    g_free(causes->obstacle);
    g_free(causes);
}
