/*
 * Judges wall time, without the time in the queue for a CPU. A slow machine still stretches every
 * job, so each is first given the length that it would have had on the base's machine: its old one,
 * plus its real changes in work and waiting. What is left of the build's change after that comes
 * from how the jobs overlap.
 */
#include "analysis/compare/internal.h"
#include "base/statistics.h"

#define STRETCH_NOISE_PRIOR 0.05
#define STRETCH_NOISE_LIMIT 1.4 /* a log; a job that stretched further is not noise */
#define QUEUEING_ERROR 0.1      /* of the log of the factor by which queueing changed a length */
#define START_JITTER_NS 10e6    /* of a job or a whole build, however short */

/* A job's stretch is its wall time divided by its CPU time. This is the usual one of each side. */
struct stretch {
    double base, new;
    double noise; /* the standard deviation, from job to job, of the log of its change */
};

static struct stretch measure_stretch(const struct comparison *self)
{
    g_autoptr(GArray) base = observations_new();
    g_autoptr(GArray) new = observations_new();
    g_autoptr(GArray) changes = observations_new();
    /* Without jobs that keep a CPU busy there is no stretch to speak of. */
    observations_add(base, 0, 0.4);
    observations_add(new, 0, 0.4);
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        if (!job_change_is_matched(job) || job->is_drivers)
            continue;
        double was = log_ratio(job->base_cost.own_ns, job->base_cost.work_ns);
        double is = log_ratio(job->new_cost.own_ns, job->new_cost.work_ns);
        /* If a job may have begun or ceased to sleep, only its lower stretch shows the machine. */
        if (job->causes.may_wait)
            was = is = MIN(was, is);
        observations_add(base, was, job_change_weight(job));
        observations_add(new, is, job_change_weight(job));
        observations_add(changes, is - was, job_change_weight(job));
    }
    double usual = observations_median(changes);
    return (struct stretch){
        .base = exp(observations_median(base)),
        .new = exp(observations_median(new)),
        .noise = observations_spread(changes, usual, STRETCH_NOISE_LIMIT, STRETCH_NOISE_PRIOR),
    };
}

/* A crowded machine is slow to start anything. A stretch beyond this is more likely sleep. */
static double start_jitter_ns(const struct stretch *stretch)
{
    return START_JITTER_NS * MIN(MAX(stretch->base, stretch->new), 4);
}

static void judge_wait(const struct comparison *self, struct job_change *job,
                       const struct stretch *stretch, double z)
{
    double base_busy_ns = job->base_cost.work_ns * stretch->base;
    double new_busy_ns = job->new_cost.work_ns * stretch->new;
    double longer_ns = job->new_cost.own_ns - job->base_cost.own_ns;
    double wait_ns =
        MAX(0, job->new_cost.own_ns - new_busy_ns) - MAX(0, job->base_cost.own_ns - base_busy_ns);

    /* With no known cause, the wait must exceed what other load or a cold disk cache can add. */
    bool has_reason = job->causes.may_wait || !job_change_is_matched(job);
    double share = has_reason ? 0.1 : 1 / comparison_repeats(self);
    double least_ns = has_reason ? 20e6 : 200e6 / comparison_repeats(self);
    double needed_ns = (share + expm1(z * stretch->noise)) * MAX(base_busy_ns, new_busy_ns) +
                       least_ns + start_jitter_ns(stretch) +
                       0.1 * MIN(job->base_cost.own_ns, job->new_cost.own_ns);
    if (fabs(wait_ns) < needed_ns || longer_ns / wait_ns < 0.5)
        return;

    job->wait_ns = wait_ns;
    if (!job_change_is_matched(job))
        return;
    if (job->status == CHANGE_SAME || fabs(wait_ns) > fabs(job->work_ns.estimate))
        job->status = wait_ns > 0 ? CHANGE_SLOWER : CHANGE_FASTER;
    causes_insert(&job->causes, job->counts ? G_MAXUINT : 0, CAUSE_WAITS,
                  wait_ns > 0 ? "longer without using the CPU" : "less", "");
}

/* Sums of the new jobs' lengths: as measured, and as they would be on the base's machine. */
struct lengths {
    double measured_ns, steady_ns;
};

static void lengths_add(struct lengths *sum, const struct job_change *job, double usual_stretch)
{
    double stretch = job->base ? job->base_cost.own_ns / MAX(job->base_cost.work_ns, 1) : INFINITY;
    double work_ns = job->counts ? job->work_ns.estimate * MIN(stretch, usual_stretch) : 0;
    sum->measured_ns += job->new_cost.own_ns;
    sum->steady_ns += MAX(0, job->base_cost.own_ns + work_ns + job->wait_ns);
}

static double log_slowdown(const struct lengths *sum)
{
    return log_ratio(sum->measured_ns, sum->steady_ns);
}

/* How much the overlap of jobs varied among one side's recordings: the error of its median. */
static double overlap_error(struct side side)
{
    if (side.count < 2)
        return 0;
    g_autoptr(GArray) overlaps = observations_new();
    for (uint32_t i = 0; i < side.count; i++)
        observations_add(overlaps, log(snapshot_parallelism(side.snapshots[i]) + 1e-3), 1);
    double centre = observations_median(overlaps);
    return 1.25 * observations_spread(overlaps, centre, INFINITY, 0) / sqrt(side.count);
}

/* In a parallel build, luck in the order of jobs can leave a long one for last. */
static double order_error(const struct comparison *self)
{
    double longest_ns = 0;
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++)
        longest_ns = MAX(longest_ns, MIN(job->base_cost.own_ns, job->new_cost.own_ns));
    const struct metric *wall = &self->metrics[METRIC_WALL];
    const struct metric *parallelism = &self->metrics[METRIC_PARALLELISM];
    double wall_ns = MAX(MAX(wall->base.median, wall->new.median), 1);
    double overlap = CLAMP(MIN(parallelism->base.median, parallelism->new.median) - 1, 0, 1);
    return 0.25 * overlap * CLAMP(wall_ns - longest_ns, 0, longest_ns) / wall_ns;
}

/* How much the length of one job varies, as a log. Sleep does not vary as CPU time does. */
static double length_noise(const struct comparison *self, const struct stretch *stretch)
{
    g_autoptr(GArray) ratios = observations_new();
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        if (!job->counts && job->status == CHANGE_SAME)
            observations_add(ratios, log_ratio(job->new_cost.own_ns, job->base_cost.own_ns),
                             MIN(1, MIN(job->base_cost.own_ns, job->new_cost.own_ns) / 100e6));
    }
    double of_parts = hypot(stretch->noise, self->machine.noise);
    return observations_spread(ratios, observations_median(ratios), STRETCH_NOISE_LIMIT, of_parts);
}

/* Returns the median of a side's wall time or critical path, without what queueing added. */
static double own_length_ns(const struct comparison *self, struct side side, enum metric_kind kind)
{
    g_autoptr(GArray) lengths = observations_new();
    for (uint32_t i = 0; i < side.count; i++) {
        const struct snapshot *build = side.snapshots[i];
        int64_t own_ns = kind == METRIC_WALL ? build->own_wall_ns : build->own_critical_path_ns;
        int64_t measured_ns = kind == METRIC_WALL ? build->wall_ns : build->critical_path_ns;
        observations_add(lengths, (double)(self->has_queueing ? own_ns : measured_ns), 1);
    }
    return observations_median(lengths);
}

static double own_log_ratio(const struct comparison *self, enum metric_kind kind)
{
    return log_ratio(own_length_ns(self, self->new, kind), own_length_ns(self, self->base, kind));
}

/* What is taken out for queueing is an estimate, and leaves in the waits for a starved recorder. */
static double queueing_error(const struct comparison *self, enum metric_kind kind)
{
    const struct metric *metric = &self->metrics[kind];
    return QUEUEING_ERROR *
           fabs(log_ratio(metric->new.median, metric->base.median) - own_log_ratio(self, kind));
}

/* The share of the new work's length that is only as sure as the machine's speed is. */
static double work_error(const struct comparison *self)
{
    const struct interval *cpu = &self->work_change;
    return (log1p(MAX(cpu->estimate, -0.99)) - log1p(MAX(cpu->low, -0.99))) / Z_95;
}

/*
 * The new path at steady lengths can only fall short of the true one, as noise may have picked a
 * lesser path. So a rise is believed, and a fall only as far as the measured times bear it out.
 */
static double critical_path_change(const struct comparison *self, const struct lengths *path,
                                   const struct lengths *all)
{
    double measured = own_log_ratio(self, METRIC_CRITICAL_PATH);
    double steady = measured - log_slowdown(path);
    return steady > 0 ? steady : CLAMP(measured - log_slowdown(all), steady, 0);
}

void comparison_judge_time(struct comparison *self)
{
    struct stretch stretch = measure_stretch(self);
    double z = statistics_threshold(0.05, self->job_count);
    struct lengths wall = {0}, path = {0};
    for (struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        if (job->is_drivers)
            continue;
        if (self->has_cpu)
            judge_wait(self, job, &stretch, z);
        if (!job->new)
            continue;
        lengths_add(&wall, job, stretch.base);
        if (job->new->is_critical)
            lengths_add(&path, job, stretch.base);
    }
    double slowdown = log_slowdown(&wall);
    const struct metric *measured = &self->metrics[METRIC_WALL];
    self->wall_factor = exp(slowdown + log_ratio(measured->new.median, measured->base.median) -
                            own_log_ratio(self, METRIC_WALL));

    struct metric *metrics = self->metrics;
    double repeats = sqrt(comparison_repeats(self));
    double job_noise = length_noise(self, &stretch);
    double noise = hypot(0.02, job_noise / 3) / repeats;
    double jitter_ns = start_jitter_ns(&stretch) / repeats;
    double overlap = hypot(hypot(noise, order_error(self) / repeats),
                           hypot(overlap_error(self->base), overlap_error(self->new)));
    overlap = hypot(overlap, jitter_ns / (metrics[METRIC_WALL].base.median + jitter_ns));
    double base_cpus = side_latest(self->base)->cpus, new_cpus = side_latest(self->new)->cpus;
    if (base_cpus > 0 && new_cpus > 0)
        overlap += fabs(log(new_cpus / base_cpus)) / Z_95;
    double path_error =
        hypot(noise, jitter_ns / (metrics[METRIC_CRITICAL_PATH].base.median + jitter_ns));

    double path_change = critical_path_change(self, &path, &wall);
    if (path_change < 0) /* the base's path may have owed its length to one unlucky job */
        path_error = hypot(path_error, job_noise / repeats);

    metrics[METRIC_WALL].change =
        interval_of_log(own_log_ratio(self, METRIC_WALL) - slowdown,
                        hypot(hypot(overlap, queueing_error(self, METRIC_WALL)), work_error(self)));
    metrics[METRIC_CRITICAL_PATH].change = interval_of_log(
        path_change,
        hypot(hypot(path_error, queueing_error(self, METRIC_CRITICAL_PATH)), work_error(self)));
    struct metric *parallelism = &metrics[METRIC_PARALLELISM];
    parallelism->change = interval_of_log(
        log((parallelism->new.median + 1e-3) / (parallelism->base.median + 1e-3)), overlap);
}
