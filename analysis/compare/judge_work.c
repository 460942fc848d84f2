/*
 * Decides which changes in work are real. The stronger the visible reason for a change, the less
 * the timings have to prove; a job with no reason has to move further than noise ever takes it.
 */
#include "analysis/compare/internal.h"
#include "analysis/compare/work_sum.h"
#include "base/arrays.h"
#include "base/statistics.h"

#define RISK 0.05          /* of naming any job or group by luck */
#define MILD_RISK 0.005    /* of blaming a difference that is usually free */
#define NOTABLE_SHARE 0.01 /* of the whole build */
#define COLD_START_NS 50e6 /* the CPU time that loading a large program from disk can take */
/* A log: how far other load on the machine may move one job in a calm build. */
#define UNEXPLAINED_FLOOR 0.3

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
        struct work_sum sum = work_sum_of_all(self, jobs);
        if (work_sum_status(&sum, z, 0.05) != CHANGE_SAME)
            continue;
        if (work_sum_status(&sum, 1, 0.05) != CHANGE_SAME)
            unproven_ns += sum.new_ns - sum.base_ns;
        for (guint i = 0; i < jobs->len; i++)
            ((struct job_change *)jobs->pdata[i])->counts = false;
    }
    if (groups->len > 0)
        comparison_measure_machine(self);
    return unproven_ns;
}

static bool has_only_edits(const struct job_change *job)
{
    return job->counts && causes_are_edits(&job->causes);
}

/*
 * An edit to a common header leaves few jobs to measure the machine by, and the noise of all its
 * readers would drown a real change in a few others. So where there is such a change, the edits
 * that show none count as unchanged. Returns by how much those may have risen or fallen.
 */
static struct interval discount_quiet_edits(struct comparison *self)
{
    g_autoptr(GPtrArray) groups = comparison_split_by_cause(self, has_only_edits);
    g_autoptr(GPtrArray) quiet = g_ptr_array_new();
    FOR_ITEMS (GPtrArray, jobs, groups) {
        struct work_sum sum = work_sum_of_all(self, jobs);
        if (work_sum_status(&sum, Z_95, 0) == CHANGE_SAME)
            g_ptr_array_extend(quiet, jobs, NULL, NULL);
    }
    struct work_sum together = work_sum_of_all(self, quiet), rest = {0};
    if (2 * together.base_ns < self->base_work_ns ||
        work_sum_status(&together, Z_95, 0) != CHANGE_SAME)
        return (struct interval){0};
    FOR_ITEMS (struct job_change, job, quiet)
        job->counts = false;
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        if (job->counts)
            work_sum_add(&rest, self, job);
    }
    /* The rest were picked for standing out, which one of many does by luck. */
    double z = statistics_threshold(RISK, groups->len);
    if (fabs(rest.new_ns - rest.base_ns) >= NOTABLE_SHARE * self->base_work_ns &&
        work_sum_status(&rest, z, 0) != CHANGE_SAME) {
        comparison_measure_machine(self);
        return work_sum_change(&together, Z_95);
    }
    FOR_ITEMS (struct job_change, job, quiet)
        job->counts = true;
    return (struct interval){0};
}

/* A change too small to show in any one job can show in all that share its cause. */
static void judge_explained(struct comparison *self)
{
    g_autoptr(GPtrArray) groups = comparison_split_by_cause(self, has_counted_cause);
    double group_z = statistics_threshold(RISK, groups->len);
    double job_z = statistics_threshold(RISK, self->job_count);
    FOR_ITEMS (const GPtrArray, jobs, groups) {
        struct work_sum together = work_sum_of_all(self, jobs);
        enum change_status shared = work_sum_status(&together, group_z, 0.02);
        FOR_ITEMS (struct job_change, job, jobs) {
            struct work_sum alone = work_sum_of(self, job);
            job->status = work_sum_status(&alone, job_z, 0.05);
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
    struct work_sum alone = work_sum_of(self, job);
    enum change_status status = work_sum_status(&alone, z, 0.05);
    if (status == CHANGE_SAME ||
        fabs(alone.new_ns - alone.base_ns) < COLD_START_NS / comparison_repeats(self))
        return;
    double floor = UNEXPLAINED_FLOOR / comparison_repeats(self) / (looks_edited(job) ? 3 : 1);
    double needed = floor + MAX(z, 3.5) * work_sum_job_error(self, job);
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
    comparison_blame_files(self);
    double unproven_ns = discount_mild_causes(self);
    struct interval quiet = discount_quiet_edits(self);
    judge_explained(self);

    double z = statistics_threshold(RISK, self->job_count);
    struct work_sum total = {0};
    for (struct job_change *job = self->jobs; job < end; job++) {
        if (!job->counts)
            judge_unexplained(self, job, z);
        struct work_sum alone = work_sum_of(self, job);
        job->work_ns = work_sum_change(&alone, Z_95);
        if (job->counts)
            work_sum_add(&total, self, job);
        else if (job->is_suspect)
            unproven_ns += job->work_ns.estimate;
    }
    struct interval change = work_sum_change(&total, Z_95);
    /* The edits that were left out may add to a change, and are not taken to undo it. */
    change.low += change.estimate < 0 ? MIN(quiet.low, 0) : 0;
    change.high += change.estimate > 0 ? MAX(quiet.high, 0) : 0;
    change.low += MIN(unproven_ns, 0);
    change.high += MAX(unproven_ns, 0);
    self->unproven_ns = unproven_ns;
    return change;
}
