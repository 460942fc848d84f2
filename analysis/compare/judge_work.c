/*
 * Decides which changes in work are real. The stronger the visible reason for a change, the less
 * the timings have to prove; a job with no reason has to move further than noise ever takes it.
 */
#include "analysis/compare/internal.h"
#include "base/arrays.h"
#include "base/statistics.h"

#define RISK 0.05          /* of naming any job or group by luck */
#define MILD_RISK 0.005    /* of blaming a difference that is usually free */
#define JITTER_NS 1.5e6    /* of starting a job, whatever its length */
#define SMALLEST_NS 5e6    /* a smaller change is not worth naming */
#define COLD_START_NS 50e6 /* the CPU time that loading a large program from disk can take */
/* A log: how far other load on the machine may move one job in a calm build. */
#define UNEXPLAINED_FLOOR 0.3

/* A sum of jobs' work, with its uncertainty. */
struct work_sum {
    double base_ns, new_ns; /* both at the base's speed */
    double variance;        /* from each job's own noise */
    double machine_ns;      /* the standard error from the machine's, which all jobs share */
};

static double job_error(const struct comparison *self, const struct job_change *job)
{
    double size_ns = MAX(job->base_cost.work_ns, job->new_cost.work_ns) + JITTER_NS;
    return hypot(MAX(self->machine.noise, job->own_error), JITTER_NS / size_ns);
}

/*
 * If a job has a real cause and nothing shows that the machine changed, its change is put down to
 * the cause. The more the machine is seen to have changed, the wider the error becomes again.
 */
static double machine_error(const struct comparison *self, const struct job_change *job)
{
    double seen = MAX(0, fabs(self->machine.log_factor) - self->machine.error);
    if (job->causes.evidence == EVIDENCE_COUNTS)
        return MIN(self->machine.error, 0.015 + seen / 10);
    if (job->causes.evidence == EVIDENCE_NONE)
        return self->machine.error / sqrt(comparison_repeats(self));
    /* With the same counts, the machine may have slowed the compiler more than its helpers. */
    double error = self->machine.error;
    if (self->machine.tool_count > 0)
        error = hypot(error, 0.06 + seen / 4);
    return job->causes.evidence == EVIDENCE_POTENT ? MIN(error, 0.05 + seen / 2) : error;
}

static void sum_add(struct work_sum *sum, const struct comparison *self,
                    const struct job_change *job)
{
    double new_ns = job->new_cost.work_ns / exp(self->machine.log_factor);
    sum->base_ns += job->base_cost.work_ns;
    sum->new_ns += new_ns;
    sum->variance += pow(new_ns * job_error(self, job), 2);
    sum->machine_ns += new_ns * machine_error(self, job);
}

/* Noise multiplies, so the interval is even about the new work on a log scale. */
static struct interval sum_change(const struct work_sum *sum, double z)
{
    double error = hypot(sqrt(sum->variance), sum->machine_ns) / MAX(sum->new_ns, 1);
    return (struct interval){sum->new_ns - sum->base_ns,
                             sum->new_ns * exp(-z * error) - sum->base_ns,
                             sum->new_ns * exp(z * error) - sum->base_ns};
}

static enum change_status sum_status(const struct work_sum *sum, double z, double smallest_share)
{
    struct interval change = sum_change(sum, z);
    if (fabs(change.estimate) < MAX(SMALLEST_NS, smallest_share * sum->base_ns))
        return CHANGE_SAME;
    if (change.low > 0)
        return CHANGE_SLOWER;
    return change.high < 0 ? CHANGE_FASTER : CHANGE_SAME;
}

static struct work_sum sum_of(const struct comparison *self, const struct job_change *job)
{
    struct work_sum sum = {0};
    sum_add(&sum, self, job);
    return sum;
}

static struct work_sum sum_of_all(const struct comparison *self, const GPtrArray *jobs)
{
    struct work_sum sum = {0};
    for (guint i = 0; i < jobs->len; i++)
        sum_add(&sum, self, jobs->pdata[i]);
    return sum;
}

static bool has_mild_cause(const struct job_change *job)
{
    return job->causes.evidence == EVIDENCE_MILD;
}

static bool has_counted_cause(const struct job_change *job)
{
    return job->counts && job_change_is_matched(job);
}

/*
 * Jobs with only a new -DVERSION or the like count as unchanged, unless they stand out against
 * what else is known of the machine. Returns the change that this leaves unproven.
 */
static double discount_mild_causes(struct comparison *self)
{
    g_autoptr(GPtrArray) groups = comparison_split_by_cause(self, has_mild_cause);
    double z = statistics_threshold(MILD_RISK, groups->len);
    double unproven_ns = 0;
    FOR_ITEMS (const GPtrArray, jobs, groups) {
        struct work_sum sum = sum_of_all(self, jobs);
        if (sum_status(&sum, z, 0.05) != CHANGE_SAME)
            continue;
        if (sum_status(&sum, 1, 0.05) != CHANGE_SAME)
            unproven_ns += sum.new_ns - sum.base_ns;
        for (guint i = 0; i < jobs->len; i++)
            ((struct job_change *)jobs->pdata[i])->counts = false;
    }
    if (groups->len > 0)
        comparison_measure_machine(self);
    return unproven_ns;
}

/* A change too small to show in any one job can show in all that share its cause. */
static void judge_explained(struct comparison *self)
{
    g_autoptr(GPtrArray) groups = comparison_split_by_cause(self, has_counted_cause);
    double group_z = statistics_threshold(RISK, groups->len);
    double job_z = statistics_threshold(RISK, self->job_count);
    FOR_ITEMS (const GPtrArray, jobs, groups) {
        struct work_sum together = sum_of_all(self, jobs);
        enum change_status shared = sum_status(&together, group_z, 0.02);
        FOR_ITEMS (struct job_change, job, jobs) {
            struct work_sum alone = sum_of(self, job);
            job->status = sum_status(&alone, job_z, 0.05);
            if (job->status == CHANGE_SAME)
                job->status = shared;
        }
    }
}

/* Small differences in bytes read and in peak memory together point at an edited source. */
static bool looks_edited(const struct job_change *job)
{
    double base = (double)job->base->max_rss_bytes, new = (double)job->new->max_rss_bytes;
    return job->base->read_bytes != job->new->read_bytes &&fabs(new - base) > 0.04 * base + 1e6;
}

static void judge_unexplained(struct comparison *self, struct job_change *job, double z)
{
    struct work_sum alone = sum_of(self, job);
    enum change_status status = sum_status(&alone, z, 0.05);
    if (status == CHANGE_SAME ||
        fabs(alone.new_ns - alone.base_ns) < COLD_START_NS / comparison_repeats(self))
        return;
    double floor = UNEXPLAINED_FLOOR / comparison_repeats(self) / (looks_edited(job) ? 3 : 1);
    double needed = floor + MAX(z, 3.5) * job_error(self, job);
    double sign = status == CHANGE_SLOWER ? 1 : -1;
    bool is_sure = sign * log_ratio(alone.new_ns, alone.base_ns) > needed &&
                   sign * log_ratio(job->new_cost.work_ns, job->base_cost.work_ns) > floor;
    job->is_suspect = !is_sure;
    if (!is_sure)
        return;
    job->status = status;
    job->counts = true;

    g_autofree char *object = g_strdup_printf("%s %s", status == CHANGE_SLOWER ? "more" : "less",
                                              self->has_cpu ? "CPU with the same command" : "time");
    bool read_other = job->base->read_bytes != job->new->read_bytes;
    causes_insert(&job->causes, 0, CAUSE_USES, object,
                  read_other ? " (the size of its input changed)" : "");
}

struct interval comparison_judge_work(struct comparison *self)
{
    struct job_change *end = self->jobs + self->job_count;
    for (struct job_change *job = self->jobs; job < end; job++)
        job->counts = !job_change_is_matched(job) || job->causes.evidence != EVIDENCE_NONE;
    comparison_measure_machine(self);
    double unproven_ns = discount_mild_causes(self);
    judge_explained(self);

    double z = statistics_threshold(RISK, self->job_count);
    struct work_sum total = {0};
    for (struct job_change *job = self->jobs; job < end; job++) {
        if (!job->counts)
            judge_unexplained(self, job, z);
        struct work_sum alone = sum_of(self, job);
        job->work_ns = sum_change(&alone, Z_95);
        if (job->counts)
            sum_add(&total, self, job);
        else if (job->is_suspect)
            unproven_ns += job->work_ns.estimate;
    }
    struct interval change = sum_change(&total, Z_95);
    change.low += MIN(unproven_ns, 0);
    change.high += MAX(unproven_ns, 0);
    self->unproven_ns = unproven_ns;
    return change;
}
