/* A sub-make that ran one job at a time below a parallel make. */
#include "analysis/findings/fixes.h"

struct cause {
    const char *evidence, *advice;
};

static struct cause cause(const struct finding_context *context, const struct process *make)
{
    if (job_slots_requested(&context->jobs->programs[make->id]) == 1)
        return (struct cause){"it was given -j1",
                              "Drop the -j1, if its rules can run side by side."};
    if (!job_slots_inherits_parallelism(make))
        return (struct cause){"its MAKEFLAGS named no jobserver",
                              "Let MAKEFLAGS reach it unchanged."};
    if (make->context->jobserver && strcmp(make->context->jobserver, "closed") != 0)
        return (struct cause){"it had the jobserver, and then gave it up",
                              "Take the -j1 out of the MAKEFLAGS that its makefile sets."};
    return (struct cause){"the jobserver in its MAKEFLAGS was not open to it",
                          "Call it as $(MAKE) or start the recipe with '+', and have any script in "
                          "between keep its descriptors open."};
}

static void find(struct finding_context *context)
{
    const struct jobs *jobs = context->jobs;
    const struct driver_tree *tree = context->graph->tree;
    g_autofree uint32_t *serial_make = driver_tree_find_serial_makes(tree);
    g_autofree uint32_t *job_counts = g_new0(uint32_t, context->recording->process_count + 1);
    g_autoptr(GArray) culprits = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id <= jobs->count; id++) {
        uint32_t make = serial_make[tree->of_job[id]];
        if (make && ++job_counts[make] == 2)
            g_array_append_val(culprits, make);
    }
    if (!culprits->len)
        return;
    int64_t saving_ns = context_saving_ns(context, &(struct scenario){.share_slots = true});
    if (!context_matters(context, saving_ns, 5, 50 * NS_PER_MS))
        return;

    struct finding *finding = context_report(
        context, saving_ns, "%u sub-make%s lost the jobserver and ran one job at a time",
        culprits->len, culprits->len == 1 ? "" : "s");
    finding->fix = fix_new((struct fix){.share_slots = true});
    for (guint i = 0; i < MIN(culprits->len, EXAMPLES_PER_FINDING); i++) {
        const struct process *make =
            &context->recording->processes[g_array_index(culprits, uint32_t, i)];
        g_autofree char *command = context_command(make);
        finding_evidence(finding, "%s ran %u jobs in %s: %s", command, job_counts[make->id],
                         units_duration(make->end_ns - make->start_ns).text,
                         cause(context, make).evidence);
    }
    for (uint32_t id = 1; id <= jobs->count; id++) {
        if (job_counts[serial_make[tree->of_job[id]]] >= 2)
            finding_add_job(finding, id);
    }
    finding_advise(
        finding, "%s",
        cause(context, &context->recording->processes[g_array_index(culprits, uint32_t, 0)])
            .advice);
}

const struct finding_kind lost_jobserver_finding = {"lost-jobserver", find};
