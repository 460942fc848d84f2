/*
 * How much slower did the new side's machine run the same work? Unchanged jobs tell best. Failing
 * those, the fixed work that the recorder timed tells, and the unchanged helpers within changed
 * jobs (the assembler, the shell) tell roughly.
 */
#include "analysis/compare/internal.h"
#include "base/statistics.h"

/* All of these are logs of ratios. */
#define MACHINE_PRIOR 0.25     /* how much shared runners differ, short of any evidence */
#define NOISE_PRIOR 0.08       /* how much one job's time varies, short of any evidence */
#define NOISE_LIMIT 0.8        /* a busy sibling thread or a cold cache costs no more than this */
#define TOOL_BIAS 0.03         /* how unlike the compiler its helpers slow down */
#define TOOL_NOISE 0.2         /* how much one run of a helper varies, short of any evidence */
#define TIMED_NOISE_PRIOR 0.05 /* NOISE_PRIOR, once the timed work is allowed for */
#define SAMPLE_NOISE 0.08      /* how much one sample of the timed work varies */
#define TIMED_BIAS 0.03        /* how far that work and the jobs drift apart on one machine */
#define TIMED_SHARE 0.25       /* and further, as a share of the difference that it shows */
#define OTHER_MACHINE_BIAS 0.1 /* and on another kind of processor, or another kernel */
/* A job that shares its CPU loses its caches at each turn, which the timed work is too short to
 * feel. This is what that adds to its CPU time, for each share of its length that it queued. */
#define SHARING_COST 0.07

static bool did_the_same(const struct program_use *base, const struct program_use *new)
{
    double difference = fabs((double)new->io_bytes - (double)base->io_bytes);
    return base->identity == new->identity && base->runs == new->runs && base->cpu_ns > 0 &&
           new->cpu_ns > 0 && difference <= 0.03 * (double)base->io_bytes + 1024;
}

/* A helper counts once for every 2 ms, up to a limit: a longer one is more like a compiler. */
static double tool_weight(const struct program_use *base, const struct program_use *new)
{
    return MIN(10, (double)(base->cpu_ns + new->cpu_ns) / 2 / 2e6);
}

/* The heaviest program is left out: it is the one that a flag would slow without a trace. */
static void observe_tools(const struct job_change *job, GArray *ratios)
{
    /* These are single runs, whose pace may not be the median's. */
    double to_medians = -job->pace_offset +
                        log_ratio(job->new_cost.cpu_ns, (double)job->new->cpu_ns) -
                        log_ratio(job->base_cost.cpu_ns, (double)job->base->cpu_ns);
    g_autoptr(GHashTable) by_path = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 1; i < job->base->program_count; i++)
        g_hash_table_insert(by_path, GUINT_TO_POINTER(job->base->programs[i].path),
                            &job->base->programs[i]);
    for (uint32_t i = 1; i < job->new->program_count; i++) {
        const struct program_use *new = &job->new->programs[i];
        const struct program_use *base = g_hash_table_lookup(by_path, GUINT_TO_POINTER(new->path));
        if (base && did_the_same(base, new))
            observations_add(ratios,
                             log_ratio((double)new->cpu_ns, (double)base->cpu_ns) + to_medians,
                             tool_weight(base, new));
    }
}

static GArray *observe_jobs(const struct comparison *self, double limit)
{
    GArray *ratios = observations_new();
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        double ratio = log_ratio(job->new_cost.work_ns, job->base_cost.work_ns);
        if (!job->counts && !job->is_drivers && fabs(ratio) <= limit)
            observations_add(ratios, ratio - job->pace_offset, job_change_weight(job));
    }
    return ratios;
}

/* A lone job that went far beyond what machines do has changed, and says nothing of the speed. */
static GArray *observe_unchanged(const struct comparison *self)
{
    g_autoptr(GArray) all = observe_jobs(self, INFINITY);
    g_autoptr(GArray) plausible = observe_jobs(self, NOISE_LIMIT / comparison_repeats(self));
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

/* Helpers mostly start and stop, which other hardware or another back end changes on its own. */
static double tool_bias(const struct comparison *self)
{
    const struct snapshot *base = side_latest(self->base), *new = side_latest(self->new);
    bool alike =
        g_str_equal(base->cpu_model, new->cpu_model) && g_str_equal(base->backend, new->backend);
    return alike ? TOOL_BIAS : 3 * TOOL_BIAS;
}

/* For when the unchanged jobs are too few to be trusted alone. */
static void consult_tools(struct comparison *self)
{
    g_autoptr(GArray) tools = observations_new();
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        if (job_change_is_matched(job))
            observe_tools(job, tools);
    }
    struct machine_speed *speed = &self->machine;
    speed->tool_count = tools->len;
    double median = observations_median(tools);
    double noise = observations_spread(tools, median, NOISE_LIMIT, TOOL_NOISE);
    /* So few jobs cannot show their own noise, and are no steadier than the helpers. */
    if (tools->len > 0 && !speed->is_timed)
        speed->error *= MAX(1, noise / speed->noise);
    if (!speed->is_timed)
        merge(speed, 0, MACHINE_PRIOR);
    if (tools->len > 0)
        merge(speed, observations_mean(tools, median, 2 * noise),
              hypot(tool_bias(self), noise / sqrt(MIN(tools->len, observations_weight(tools)))));
}

static bool is_timed(const struct job_change *job)
{
    const struct pace *base = &job->base_cost.pace, *new = &job->new_cost.pace;
    return base->version && base->version == new->version;
}

static double queued_share(const struct job_cost *cost)
{
    return CLAMP(1 - (cost->own_ns + 1) / (cost->wall_ns + 1), 0, 1);
}

static double sharing_log(const struct job_change *job)
{
    return SHARING_COST * (queued_share(&job->new_cost) - queued_share(&job->base_cost));
}

static double timed_log(const struct job_change *job)
{
    return log((job->new_cost.pace.work_ns + 1.0) / (job->base_cost.pace.work_ns + 1.0)) +
           sharing_log(job);
}

/* Sets what the timed work says of the machine and of each job, and returns its error. */
static double consult_timed_work(struct comparison *self)
{
    struct job_change *end = self->jobs + self->job_count;
    double matched_ns = 0, timed_ns = 0, unlike_ns = 0, sum = 0, sharing = 0;
    double base_samples = 0, new_samples = 0;
    for (const struct job_change *job = self->jobs; job < end; job++) {
        matched_ns += job_change_is_matched(job) ? job->base_cost.work_ns : 0;
        if (!is_timed(job))
            continue;
        const struct pace *base = &job->base_cost.pace, *new = &job->new_cost.pace;
        timed_ns += job->base_cost.work_ns;
        unlike_ns += base->machine && base->machine == new->machine ? 0 : job->base_cost.work_ns;
        sum += job->base_cost.work_ns * timed_log(job);
        sharing += job->base_cost.work_ns * sharing_log(job);
        base_samples += base->samples / 1000.0;
        new_samples += new->samples / 1000.0;
    }
    if (!self->has_cpu || 2 * timed_ns <= matched_ns)
        return INFINITY;
    double mean = sum / timed_ns;
    self->machine.is_timed = true;
    self->machine.timed_log = mean;
    for (struct job_change *job = self->jobs; job < end; job++)
        job->pace_offset = is_timed(job) ? timed_log(job) - mean : 0;
    double sampling = SAMPLE_NOISE * sqrt(1 / MAX(base_samples, 1) + 1 / MAX(new_samples, 1));
    return hypot(hypot(hypot(TIMED_BIAS, sharing / timed_ns / 2), TIMED_SHARE * mean),
                 hypot(sampling, OTHER_MACHINE_BIAS * unlike_ns / timed_ns));
}

/* Jobs that changed scatter at least as much as noise does, so they set a limit to it. */
static double most_noise(const struct comparison *self, double prior)
{
    g_autoptr(GArray) ratios = observations_new();
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        double ratio = log_ratio(job->new_cost.work_ns, job->base_cost.work_ns);
        if (!job->is_drivers)
            observations_add(ratios, ratio - job->pace_offset, job_change_weight(job));
    }
    return observations_spread(ratios, observations_median(ratios), NOISE_LIMIT, prior);
}

void comparison_measure_machine(struct comparison *self)
{
    struct machine_speed *speed = &self->machine;
    *speed = (struct machine_speed){0};
    double timed_error = consult_timed_work(self);
    g_autoptr(GArray) ratios = observe_unchanged(self);
    double prior =
        (speed->is_timed ? TIMED_NOISE_PRIOR : NOISE_PRIOR) / sqrt(comparison_repeats(self));
    speed->log_factor = observations_median(ratios);
    speed->weight = observations_weight(ratios);
    speed->job_count = ratios->len;
    speed->noise = observations_spread(ratios, speed->log_factor, NOISE_LIMIT, prior);
    /* Load comes and goes during a build, so part of the noise never averages out. */
    speed->error = speed->noise * hypot(1.25 / sqrt(MAX(speed->weight, 1e-6)), 0.4);
    if (speed->weight < SUFFICIENT_WEIGHT)
        consult_tools(self);
    if (!speed->is_timed)
        return;
    /* A machine can be slower in ways that the timed work does not feel. The jobs then prevail. */
    double conflict = MAX(0, fabs(speed->log_factor - speed->timed_log) - Z_95 * speed->error);
    merge(speed, speed->timed_log, hypot(timed_error, conflict));
    if (speed->weight < SUFFICIENT_WEIGHT)
        speed->noise = MIN(speed->noise, most_noise(self, prior));
}
