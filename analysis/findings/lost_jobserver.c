/* A sub-make that ran one job at a time below a parallel make. */
#include "analysis/findings/context.h"

struct make {
    uint32_t above;   /* for any process: the nearest make above it, or 0 */
    bool is_parallel; /* by the MAKEFLAGS that it gave its children */
    bool overlapped;  /* two of its jobs ran at once */
    int64_t busy_until_ns;
};

static bool is_make(const struct finding_context *context, uint32_t id)
{
    const struct program *program = &context->jobs->programs[id];
    return context->jobs->is_driver[id] && context->recording->processes[id].execed &&
           program->role == ROLE_SCHEDULER && program->tool->jobs.by_default == DEFAULT_MAKEFLAGS;
}

/* Returns an array by process id. */
static struct make *survey_makes(const struct finding_context *context)
{
    const struct recording *recording = context->recording;
    struct make *makes = g_new0(struct make, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        uint32_t parent = recording->processes[id].parent;
        bool below_make = parent && is_make(context, parent);
        makes[id].above = below_make ? parent : makes[parent].above;
        if (below_make && recording->processes[id].execed && !makes[parent].is_parallel)
            makes[parent].is_parallel = job_slots_inherits_parallelism(&recording->processes[id]);
    }
    for (uint32_t id = 1; id <= context->jobs->count; id++) {
        const struct job *job = &context->jobs->jobs[id];
        struct make *make = &makes[makes[job->root].above];
        make->overlapped |= job->start_ns < make->busy_until_ns;
        make->busy_until_ns = MAX(make->busy_until_ns, job->end_ns);
    }
    return makes;
}

/* Returns, by process id, the make at or above it that lost the jobserver, or 0. */
static uint32_t *find_serial_makes(const struct finding_context *context, const struct make *makes)
{
    uint32_t *serial_make = g_new0(uint32_t, context->recording->process_count + 1);
    for (uint32_t id = 1; id <= context->recording->process_count; id++) {
        const struct make *make = &makes[id];
        if (!is_make(context, id))
            serial_make[id] = serial_make[make->above];
        else if (!make->is_parallel && !make->overlapped)
            serial_make[id] = makes[make->above].is_parallel ? id : serial_make[make->above];
    }
    return serial_make;
}

static const char *cause(const struct finding_context *context, const struct process *make)
{
    if (job_slots_requested(&context->jobs->programs[make->id]) == 1)
        return "it was given -j1";
    return job_slots_inherits_parallelism(make)
               ? "the jobserver in its MAKEFLAGS was not open to it"
               : "its MAKEFLAGS named no jobserver";
}

static void find(struct finding_context *context)
{
    const struct jobs *jobs = context->jobs;
    g_autofree struct make *makes = survey_makes(context);
    g_autofree uint32_t *serial_make = find_serial_makes(context, makes);
    g_autofree uint32_t *job_counts = g_new0(uint32_t, context->recording->process_count + 1);
    g_autoptr(GArray) culprits = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id <= jobs->count; id++) {
        uint32_t make = serial_make[jobs->jobs[id].root];
        if (make && ++job_counts[make] == 2)
            g_array_append_val(culprits, make);
    }
    if (!culprits->len)
        return;
    int64_t saving_ns = context_saving_ns(context, &(struct scenario){.share_slots = true});
    if (!context_matters(context, saving_ns, 5, 50 * NS_PER_MS))
        return;

    struct finding *finding = finding_report(
        context, saving_ns, "%u sub-make%s lost the jobserver and ran one job at a time",
        culprits->len, culprits->len == 1 ? "" : "s");
    for (guint i = 0; i < MIN(culprits->len, EXAMPLES_PER_FINDING); i++) {
        const struct process *make =
            &context->recording->processes[g_array_index(culprits, uint32_t, i)];
        g_autofree char *command = context_command(make);
        finding_evidence(finding, "%s ran %u jobs in %s: %s", command, job_counts[make->id],
                         units_duration(make->end_ns - make->start_ns).text, cause(context, make));
    }
    for (uint32_t id = 1; id <= jobs->count; id++) {
        if (job_counts[serial_make[jobs->jobs[id].root]] >= 2)
            finding_add_job(finding, id);
    }
    finding_advise(finding, "Call it as $(MAKE), or start the recipe with '+', and leave -j and "
                            "MAKEFLAGS alone.");
}

const struct finding_kind lost_jobserver_finding = {"lost-jobserver", find};
