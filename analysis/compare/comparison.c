#include "analysis/compare/comparison.h"

#include "analysis/compare/internal.h"
#include "base/arrays.h"
#include "base/statistics.h"

static double value_of(const struct snapshot *snapshot, enum metric_kind kind)
{
    const double values[METRIC_COUNT] = {
        [METRIC_CPU] = (double)snapshot->cpu_ns,
        [METRIC_WALL] = (double)snapshot->wall_ns,
        [METRIC_CRITICAL_PATH] = (double)snapshot->critical_path_ns,
        [METRIC_PARALLELISM] = snapshot_parallelism(snapshot),
        [METRIC_PEAK_MEMORY] = (double)snapshot->peak_rss_bytes,
        [METRIC_LARGEST_PROCESS] = (double)snapshot->largest_rss_bytes,
    };
    return values[kind];
}

static const struct {
    double smallest; /* a smaller change is "same", however sure */
    double doubtful; /* a larger one that is not sure is "inconclusive" */
} metric_rules[METRIC_COUNT] = {
    [METRIC_CPU] = {0.02, 0.05},           [METRIC_WALL] = {0.05, 0.15},
    [METRIC_CRITICAL_PATH] = {0.05, 0.15}, [METRIC_PARALLELISM] = {0.05, 0.15},
    [METRIC_PEAK_MEMORY] = {0.05, 0.25},   [METRIC_LARGEST_PROCESS] = {0.05, 0.15},
};

static struct measured measure(struct side side, enum metric_kind kind)
{
    g_autoptr(GArray) values = observations_new();
    struct measured measured = {.min = INFINITY};
    for (uint32_t i = 0; i < side.count; i++) {
        double value = value_of(side.snapshots[i], kind);
        observations_add(values, value, 1);
        measured.min = MIN(measured.min, value);
        measured.max = MAX(measured.max, value);
    }
    measured.median = observations_median(values);
    return measured;
}

static void measure_metrics(struct comparison *self)
{
    for (enum metric_kind kind = 0; kind < METRIC_COUNT; kind++) {
        struct metric *metric = &self->metrics[kind];
        metric->base = measure(self->base, kind);
        metric->new = measure(self->new, kind);
        metric->known = metric->base.median > 0 && metric->new.median > 0;
    }
    self->metrics[METRIC_CPU].known &= self->has_cpu;
}

static struct interval share_of_work(const struct comparison *self, struct interval change_ns)
{
    double base_ns = self->base_work_ns + 1;
    return (struct interval){change_ns.estimate / base_ns, change_ns.low / base_ns,
                             change_ns.high / base_ns};
}

/*
 * Without the contents of files, a job may have changed though it looks the same. Returns the share
 * by which all such jobs may have grown, where that was put down to the machine.
 */
static double unchecked_change(const struct comparison *self)
{
    const struct machine_speed *machine = &self->machine;
    return self->has_versions ? 0 : expm1(machine->log_factor - machine->timed_log);
}

/*
 * Where no change was found, the interval also says how much could be hidden: by the other jobs'
 * noise, and by all the doubt about the machine, of which a visible cause was spared a part.
 */
static struct interval with_hidden_work(const struct comparison *self, struct interval change)
{
    if (change.low > 0 || change.high < 0)
        return change;
    double squares = 0, counted_ns = 0, base_ns = self->base_work_ns + 1;
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        squares += job->counts ? 0 : pow(job->base_cost.work_ns * self->machine.noise, 2);
        counted_ns += job->counts ? job->base_cost.work_ns + job->work_ns.estimate : 0;
    }
    double margin = Z_95 * sqrt(squares) / base_ns;
    struct interval doubt = interval_of_log(0, self->machine.error);
    double below = MAX(change.estimate - change.low, -doubt.low * counted_ns / base_ns);
    double above = MAX(change.high - change.estimate, doubt.high * counted_ns / base_ns);
    double unchecked = unchecked_change(self);
    return (struct interval){change.estimate,
                             MAX(-1, change.estimate - hypot(below, margin) + MIN(unchecked, 0)),
                             change.estimate + hypot(above, margin) + MAX(unchecked, 0)};
}

static double range_error(const struct measured *measured)
{
    return (measured->max - measured->min) / MAX(measured->median, 1) / 3;
}

static struct interval memory_change(const struct metric *metric, double error)
{
    double floor_bytes = 1e6;
    double measured = hypot(range_error(&metric->base), range_error(&metric->new));
    return interval_of_log(
        log((metric->new.median + 1) / (metric->base.median + 1)),
        hypot(MAX(error, measured), floor_bytes / (metric->base.median + floor_bytes)));
}

/* The peak is sampled, and depends on which large jobs happen to overlap. */
static void judge_memory(struct comparison *self)
{
    struct metric *peak = &self->metrics[METRIC_PEAK_MEMORY];
    struct metric *largest = &self->metrics[METRIC_LARGEST_PROCESS];
    double luck = MAX(0.08, 0.4 * largest->base.median / MAX(peak->base.median, 1));
    largest->change = memory_change(largest, 0.025);
    peak->change = memory_change(peak, luck / sqrt(comparison_repeats(self)));
}

static enum change_status status_of(struct interval change, enum metric_kind kind)
{
    bool more_is_better = kind == METRIC_PARALLELISM;
    if (change.low > 0 && change.estimate >= metric_rules[kind].smallest)
        return more_is_better ? CHANGE_FASTER : CHANGE_SLOWER;
    if (change.high < 0 && change.estimate <= -metric_rules[kind].smallest)
        return more_is_better ? CHANGE_SLOWER : CHANGE_FASTER;
    return fabs(change.estimate) >= metric_rules[kind].doubtful ? CHANGE_INCONCLUSIVE : CHANGE_SAME;
}

/* Whether the work may have changed by more than the estimate shows. */
static bool hides_change(const struct comparison *self)
{
    double base_ns = self->base_work_ns + 1,
           new_ns = self->new_work_ns / exp(self->machine.timed_log) + 1;
    double doubtful = metric_rules[METRIC_CPU].doubtful;
    /* With only a job or two, their own change would pass for the machine's speed. */
    bool is_circular =
        self->machine.weight < 1.5 && fabs(new_ns - base_ns) > MAX(3 * doubtful * base_ns, 20e6);
    bool is_contradicted = self->machine.is_timed && fabs(unchecked_change(self)) > 2 * doubtful;
    return is_circular || is_contradicted || fabs(self->unproven_ns) > doubtful * base_ns;
}

/* In a very short build, any moment's delay is a large share, and no reason to record again. */
static bool is_passing_delay(const struct metric *metric, enum metric_kind kind)
{
    return (kind == METRIC_WALL || kind == METRIC_CRITICAL_PATH) &&
           metric->status == CHANGE_INCONCLUSIVE &&
           fabs(metric->change.estimate) * metric->base.median < 50e6;
}

/* A rise counts unless only the base missed some work. A fall may be work that was missed. */
static enum change_status despite_blind_spots(const struct metric *metric,
                                              enum change_status status)
{
    bool stands = status == CHANGE_SLOWER   ? !metric->base_blind_spot || metric->new_blind_spot
                  : status == CHANGE_FASTER ? !metric->new_blind_spot
                                            : !metric->base_blind_spot && !metric->new_blind_spot;
    return stands ? status : CHANGE_INCONCLUSIVE;
}

/* Jobs that queued behind each other on one side only would pass for a slower machine. */
static bool is_blurred(const struct comparison *self, enum metric_kind kind)
{
    const struct snapshot *base = side_latest(self->base), *new = side_latest(self->new);
    if ((kind != METRIC_WALL && kind != METRIC_CRITICAL_PATH) || self->has_queueing ||
        base->cpus <= 0 || new->cpus <= 0)
        return false;
    double base_crowd = MAX(base->peak_jobs / base->cpus, 1),
           new_crowd = MAX(new->peak_jobs / new->cpus, 1);
    return fabs(log(new_crowd / base_crowd)) > 0.1;
}

static void reach_verdict(struct comparison *self)
{
    enum change_status work = status_of(self->work_change, METRIC_CPU);
    if (work == CHANGE_SAME && hides_change(self))
        work = CHANGE_INCONCLUSIVE;
    work = despite_blind_spots(&self->metrics[METRIC_CPU], work);
    for (enum metric_kind kind = 0; kind < METRIC_COUNT; kind++) {
        struct metric *metric = &self->metrics[kind];
        metric->status = kind == METRIC_CPU ? work : status_of(metric->change, kind);
        if (is_passing_delay(metric, kind))
            metric->status = CHANGE_SAME;
        if (kind != METRIC_PARALLELISM)
            metric->status = despite_blind_spots(metric, metric->status);
        if (!self->comparable || !metric->known || is_blurred(self, kind))
            metric->status = CHANGE_INCONCLUSIVE;
    }

    static const enum change_status precedence[] = {CHANGE_SLOWER, CHANGE_FASTER,
                                                    CHANGE_INCONCLUSIVE};
    self->verdict = self->comparable ? CHANGE_SAME : CHANGE_INCONCLUSIVE;
    for (size_t i = 0; i < G_N_ELEMENTS(precedence) && self->verdict == CHANGE_SAME; i++) {
        if (work == precedence[i] || (!side_latest(self->base)->is_gathered &&
                                      self->metrics[METRIC_WALL].status == precedence[i]))
            self->verdict = precedence[i];
    }
}

struct comparison *comparison_new(const struct snapshot_set *set, struct side base, struct side new)
{
    struct comparison *self = g_new0(struct comparison, 1);
    *self = (struct comparison){.set = set,
                                .base = base,
                                .new = new,
                                .has_cpu = true,
                                .has_files = true,
                                .has_versions = true,
                                .has_queueing = true};
    for (uint32_t i = 0; i < base.count + new.count; i++) {
        const struct snapshot *snapshot = sides_at(base, new, i);
        self->has_cpu &= snapshot->has_cpu;
        self->has_queueing &= snapshot->has_queueing;
        self->has_files &= snapshot->has_files;
        self->has_versions &= snapshot->has_versions;
    }
    self->warnings = g_ptr_array_new_with_free_func(g_free);
    self->groups = g_ptr_array_new_with_free_func(cause_group_free);
    self->schedule_causes = g_array_new(FALSE, FALSE, sizeof(struct schedule_cause));

    comparison_pair_jobs(self);
    comparison_check(self);
    measure_metrics(self);
    self->work_change = share_of_work(self, comparison_judge_work(self));
    comparison_judge_time(self);
    self->metrics[METRIC_CPU].change = with_hidden_work(self, self->work_change);
    judge_memory(self);
    comparison_group(self);
    reach_verdict(self);
    comparison_explain_schedule(self);
    return self;
}

void comparison_free(struct comparison *self)
{
    for (uint32_t i = 0; i < self->job_count; i++) {
        g_clear_pointer(&self->jobs[i].causes.list, g_array_unref);
        g_clear_pointer(&self->jobs[i].edits, g_array_unref);
    }
    FOR_ROWS (const struct schedule_cause, cause, self->schedule_causes)
        g_free(cause->text);
    g_array_unref(self->schedule_causes);
    g_free(self->jobs);
    for (enum metric_kind kind = 0; kind < METRIC_COUNT; kind++) {
        g_free(self->metrics[kind].base_blind_spot);
        g_free(self->metrics[kind].new_blind_spot);
    }
    g_ptr_array_unref(self->groups);
    g_ptr_array_unref(self->warnings);

    g_free(self);
}

const char *comparison_obstacle(const struct comparison *self, enum metric_kind kind)
{
    const struct metric *metric = &self->metrics[kind];
    if (metric->new_blind_spot || metric->base_blind_spot)
        return metric->new_blind_spot ? metric->new_blind_spot : metric->base_blind_spot;
    if (!self->comparable)
        return self->warnings->pdata[0];
    if (!metric->known)
        return "a side has no figure for it; record both builds with 'buildprof -- COMMAND'";
    double base_cpus = side_latest(self->base)->cpus, new_cpus = side_latest(self->new)->cpus;
    if (kind == METRIC_WALL && base_cpus > 0 && new_cpus > 0 && base_cpus != new_cpus)
        return "the builds had different numbers of CPUs; record both with as many, or gate on cpu";
    if (is_blurred(self, kind))
        return "the builds ran different numbers of jobs at once, more than there are CPUs, and "
               "the time in the queue for a CPU was not recorded; record both again, or gate on "
               "cpu";
    return NULL;
}

enum gate_result comparison_gate(const struct comparison *self, enum metric_kind kind, double limit)
{
    const struct metric *metric = &self->metrics[kind];
    bool is_over = metric->change.estimate > limit;
    if (self->comparable && metric->known && !is_blurred(self, kind) && is_over &&
        metric->change.low > 0 && despite_blind_spots(metric, CHANGE_SLOWER) == CHANGE_SLOWER)
        return GATE_TRIPPED;
    if (comparison_obstacle(self, kind))
        return GATE_UNJUDGED;
    bool may_be_over = metric->status == CHANGE_INCONCLUSIVE && metric->change.high > limit;
    return is_over || may_be_over ? GATE_UNSURE : GATE_PASSED;
}
