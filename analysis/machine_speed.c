/*
 * How much slower did the new side's machine run the same work? Unchanged jobs tell best. Failing
 * those, the unchanged helpers within changed jobs (the assembler, the shell) tell roughly.
 */
#include "analysis/comparison_steps.h"
#include "analysis/statistics.h"

/* All of these are logs of ratios. */
#define MACHINE_PRIOR 0.25    /* how much shared runners differ, short of any evidence */
#define NOISE_PRIOR 0.08      /* how much one job's time varies, short of any evidence */
#define NOISE_LIMIT 0.8       /* a busy sibling thread or a cold cache costs no more than this */
#define TOOL_BIAS 0.06        /* helpers mostly start and stop, so they scale unlike compilers */
#define TOOL_NOISE 0.25       /* of one run of a helper */
#define SUFFICIENT_WEIGHT 3.0 /* so many unchanged jobs need no other witness */

static bool did_the_same(const struct program_use *base, const struct program_use *new)
{
    double difference = fabs((double)new->io_bytes - (double)base->io_bytes);
    return base->identity == new->identity && base->runs == new->runs && base->cpu_ns > 0 &&
           new->cpu_ns > 0 && difference <= 0.03 * (double)base->io_bytes + 1024;
}

/* The heaviest program is left out: it is the one that a flag would slow without a trace. */
static void observe_tools(const struct job_change *job, GArray *ratios)
{
    enum {
        MAX_TOOLS = 8
    };
    /* These are the latest runs, whose pace may not be the median's. */
    double to_medians = log_ratio(job->new_cost.cpu_ns, (double)job->new->cpu_ns) -
                        log_ratio(job->base_cost.cpu_ns, (double)job->base->cpu_ns);
    for (uint32_t i = 1; i < MIN(job->new->program_count, MAX_TOOLS); i++) {
        for (uint32_t j = 1; j < MIN(job->base->program_count, MAX_TOOLS); j++) {
            const struct program_use *new = &job->new->programs[i], *base = &job->base->programs[j];
            if (new->path == base->path && did_the_same(base, new))
                observations_add(ratios,
                                 log_ratio((double)new->cpu_ns, (double)base->cpu_ns) + to_medians,
                                 MIN(1, (double)MIN(base->cpu_ns, new->cpu_ns) / 2e6));
        }
    }
}

static GArray *observe_jobs(const struct comparison *self, double limit)
{
    GArray *ratios = observations_new();
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        double ratio = log_ratio(job->new_cost.work_ns, job->base_cost.work_ns);
        if (!job->counts && !job->is_drivers && fabs(ratio) <= limit)
            observations_add(ratios, ratio, job_change_weight(job));
    }
    return ratios;
}

/* A lone job that went far beyond what machines do is a change, not a yardstick. */
static GArray *observe_yardstick(const struct comparison *self)
{
    g_autoptr(GArray) all = observe_jobs(self, INFINITY);
    g_autoptr(GArray) plausible = observe_jobs(self, NOISE_LIMIT);
    bool is_lone = observations_weight(all) - observations_weight(plausible) < 1.5;
    return g_array_ref(is_lone ? plausible : all);
}

/* Merges in another estimate, weighting each by its precision. */
static void merge(struct machine_speed *speed, double value, double error)
{
    double own = 1 / (speed->error * speed->error), other = 1 / (error * error);
    speed->log_factor = (speed->log_factor * own + value * other) / (own + other);
    speed->error = 1 / sqrt(own + other);
}

void comparison_measure_machine(struct comparison *self)
{
    g_autoptr(GArray) ratios = observe_yardstick(self);
    double median = observations_median(ratios);
    double weight = observations_weight(ratios);
    double noise = observations_spread(ratios, median, NOISE_LIMIT,
                                       NOISE_PRIOR / sqrt(comparison_repeats(self)));
    /* Load comes and goes during a build, so part of the noise never averages out. */
    double error = noise * hypot(1.25 / sqrt(MAX(weight, 1e-6)), 0.4);
    self->machine = (struct machine_speed){median, error, noise, weight, ratios->len};
    if (weight >= SUFFICIENT_WEIGHT)
        return;

    merge(&self->machine, 0, MACHINE_PRIOR);
    g_autoptr(GArray) tools = observations_new();
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        if (job_change_is_matched(job))
            observe_tools(job, tools);
    }
    self->machine.tool_count = tools->len;
    if (tools->len > 0)
        merge(&self->machine, observations_median(tools),
              hypot(TOOL_BIAS, TOOL_NOISE / sqrt(observations_weight(tools))));
}
