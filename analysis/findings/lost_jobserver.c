/* A sub-make that ran one job at a time below a parallel make. */
#include "analysis/findings/context.h"

struct make {
    uint32_t above;   /* for any process: the nearest make above it, or 0 */
    bool is_parallel; /* by the MAKEFLAGS that it gave its children */
    bool overlapped;  /* two of its jobs ran at once */
    int64_t busy_until_ns;
};

static bool is_make(const struct inquiry *inquiry, uint32_t id)
{
    const struct program *program = &inquiry->jobs->programs[id];
    return inquiry->jobs->is_driver[id] && inquiry->recording->processes[id].execed &&
           program->role == ROLE_SCHEDULER && strstr(program->name, "make");
}

static bool inherits_parallelism(const struct process *process)
{
    const char *flags = g_environ_getenv(process->env, "MAKEFLAGS");
    const char *jobs = flags ? strstr(flags, " -j") : NULL;
    bool is_serial = jobs && jobs[3] == '1' && !g_ascii_isdigit(jobs[4]);
    return jobs ? !is_serial : flags && strstr(flags, "--jobserver-");
}

/* Returns an array by process id. */
static struct make *survey_makes(const struct inquiry *inquiry)
{
    const struct recording *recording = inquiry->recording;
    struct make *makes = g_new0(struct make, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        uint32_t parent = recording->processes[id].parent;
        bool below_make = parent && is_make(inquiry, parent);
        makes[id].above = below_make ? parent : makes[parent].above;
        if (below_make && recording->processes[id].execed)
            makes[parent].is_parallel |= inherits_parallelism(&recording->processes[id]);
    }
    for (uint32_t id = 1; id <= inquiry->jobs->count; id++) {
        const struct job *job = &inquiry->jobs->jobs[id];
        struct make *make = &makes[makes[job->root].above];
        make->overlapped |= job->start_ns < make->busy_until_ns;
        make->busy_until_ns = MAX(make->busy_until_ns, job->end_ns);
    }
    return makes;
}

/* Returns, by process id, the make at or above it that lost the jobserver, or 0. */
static uint32_t *find_losers(const struct inquiry *inquiry, const struct make *makes)
{
    uint32_t *loser = g_new0(uint32_t, inquiry->recording->process_count + 1);
    for (uint32_t id = 1; id <= inquiry->recording->process_count; id++) {
        const struct make *make = &makes[id];
        if (!is_make(inquiry, id))
            loser[id] = loser[make->above];
        else if (!make->is_parallel && !make->overlapped)
            loser[id] = makes[make->above].is_parallel ? id : loser[make->above];
    }
    return loser;
}

static const char *cause(const struct inquiry *inquiry, const struct process *make)
{
    char **args = inquiry->jobs->programs[make->id].args;
    if (g_strv_contains((const char *const *)args, "-j1"))
        return "it was given -j1";
    return inherits_parallelism(make) ? "the jobserver in its MAKEFLAGS was not open to it"
                                      : "its MAKEFLAGS named no jobserver";
}

static void find(struct inquiry *inquiry)
{
    const struct jobs *jobs = inquiry->jobs;
    g_autofree struct make *makes = survey_makes(inquiry);
    g_autofree uint32_t *loser = find_losers(inquiry, makes);
    g_autofree uint32_t *job_counts = g_new0(uint32_t, inquiry->recording->process_count + 1);
    g_autoptr(GArray) losers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id <= jobs->count; id++) {
        uint32_t make = loser[jobs->jobs[id].root];
        if (make && ++job_counts[make] == 2)
            g_array_append_val(losers, make);
    }
    if (!losers->len)
        return;
    int64_t saving_ns = inquiry_saving_ns(inquiry, &(struct scenario){.share_slots = true});
    if (!inquiry_matters(inquiry, saving_ns, 5, MILLISECONDS(50)))
        return;

    struct finding *finding = inquiry_report(
        inquiry, saving_ns, "%u sub-make%s lost the jobserver and ran one job at a time",
        losers->len, losers->len == 1 ? "" : "s");
    for (guint i = 0; i < MIN(losers->len, EXAMPLES_PER_FINDING); i++) {
        const struct process *make =
            &inquiry->recording->processes[g_array_index(losers, uint32_t, i)];
        g_autofree char *command = inquiry_command(make);
        finding_evidence(finding, "%s ran %u jobs in %s: %s", command, job_counts[make->id],
                         text_duration(make->end_ns - make->start_ns).text, cause(inquiry, make));
    }
    for (uint32_t id = 1; id <= jobs->count; id++) {
        if (job_counts[loser[jobs->jobs[id].root]] >= 2)
            finding_add_job(finding, id);
    }
    finding_advise(finding, "Call it as $(MAKE), or start the recipe with '+', and leave -j and "
                            "MAKEFLAGS alone.");
}

const struct finding_kind lost_jobserver_finding = {"lost-jobserver", find};
