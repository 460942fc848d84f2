#include "analysis/compare/work_sum.h"

#include "analysis/compare/internal.h"

#define JITTER_NS 1.5e6 /* of starting a job, whatever its length */
#define SMALLEST_NS 5e6 /* a smaller change is not worth naming */

double work_sum_job_error(const struct comparison *self, const struct job_change *job)
{
    double size_ns = MAX(job->base_cost.work_ns, job->new_cost.work_ns) + JITTER_NS;
    return hypot(MAX(self->machine.noise, job->own_error), JITTER_NS / size_ns);
}

/*
 * Without timed work, if a job has a real cause and nothing shows that the machine changed, its
 * change is put down to the cause. The more the machine is seen to have changed, the wider the
 * error becomes again. An edit alone is no such cause, since every commit has one and few cost
 * anything.
 */
static double machine_error(const struct comparison *self, const struct job_change *job)
{
    if (self->machine.is_timed && job->causes.evidence != EVIDENCE_NONE)
        return self->machine.error;
    double seen = MAX(0, fabs(self->machine.log_factor) - self->machine.error);
    if (job->causes.evidence == EVIDENCE_COUNTS)
        return MIN(self->machine.error, 0.015 + seen / 10);
    if (job->causes.evidence == EVIDENCE_NONE)
        return self->machine.error / sqrt(comparison_repeats(self));
    /* With the same counts, the machine may have slowed the compiler more than its helpers. */
    double error = self->machine.error;
    if (self->machine.tool_count > 0)
        error = hypot(error, 0.06 + seen / 4);
    bool is_potent = job->causes.evidence == EVIDENCE_POTENT && !causes_are_edits(&job->causes);
    return is_potent ? MIN(error, 0.05 + seen / 2) : error;
}

void work_sum_add(struct work_sum *sum, const struct comparison *self, const struct job_change *job)
{
    double new_ns = job->new_cost.work_ns / exp(self->machine.log_factor + job->pace_offset);
    sum->base_ns += job->base_cost.work_ns;
    sum->new_ns += new_ns;
    sum->variance += pow(new_ns * work_sum_job_error(self, job), 2);
    sum->machine_ns += new_ns * machine_error(self, job);
}

void work_sum_merge(struct work_sum *sum, const struct work_sum *other)
{
    sum->base_ns += other->base_ns;
    sum->new_ns += other->new_ns;
    sum->variance += other->variance;
    sum->machine_ns += other->machine_ns;
}

double work_sum_error(const struct work_sum *sum)
{
    return hypot(sqrt(sum->variance), sum->machine_ns) / MAX(sum->new_ns, 1);
}

/* Noise multiplies, so the interval is even about the new work on a log scale. */
struct interval work_sum_change(const struct work_sum *sum, double z)
{
    double error = work_sum_error(sum);
    return (struct interval){sum->new_ns - sum->base_ns,
                             sum->new_ns * exp(-z * error) - sum->base_ns,
                             sum->new_ns * exp(z * error) - sum->base_ns};
}

enum change_status work_sum_status(const struct work_sum *sum, double z, double smallest_share)
{
    struct interval change = work_sum_change(sum, z);
    if (fabs(change.estimate) < MAX(SMALLEST_NS, smallest_share * sum->base_ns))
        return CHANGE_SAME;
    if (change.low > 0)
        return CHANGE_SLOWER;
    return change.high < 0 ? CHANGE_FASTER : CHANGE_SAME;
}

struct work_sum work_sum_of(const struct comparison *self, const struct job_change *job)
{
    struct work_sum sum = {0};
    work_sum_add(&sum, self, job);
    return sum;
}

struct work_sum work_sum_of_all(const struct comparison *self, const GPtrArray *jobs)
{
    struct work_sum sum = {0};
    for (guint i = 0; i < jobs->len; i++)
        work_sum_add(&sum, self, jobs->pdata[i]);
    return sum;
}
