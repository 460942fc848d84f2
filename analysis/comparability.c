/* Finds what makes a comparison meaningless, or less sure than it looks. */
#include "analysis/comparison_steps.h"

#include <string.h>

#define warn(self, ...) g_ptr_array_add((self)->warnings, g_strdup_printf(__VA_ARGS__))

static void check_outcomes(struct comparison *self, struct side side)
{
    for (uint32_t i = 0; i < side.count; i++) {
        const struct digest *digest = side.digests[i];
        if (!digest->complete)
            warn(self, "not comparable: %s was cut short; record the build again", digest->file);
        else if (digest->exit_code != 0)
            warn(
                self,
                "not comparable: the build in %s failed with status %d; fix it and record it again",
                digest->file, digest->exit_code);
        else if (digest->gap_count > 0 && i + 1 == side.count)
            warn(self, "%s may have missed some work; 'buildprof report' lists its gaps",
                 digest->file);
        self->comparable &= digest_succeeded(digest);
    }
}

/* Counts the jobs that one side lacks though it reads their outputs: it found them already made. */
static uint32_t count_reused(const struct comparison *self, bool by_new)
{
    g_autofree bool *is_reused = g_new0(bool, digest_set_text_end(self->set));
    const struct digest *reader = side_latest(by_new ? self->new : self->base);
    for (const struct digest_job *job = reader->jobs; job < reader->jobs + reader->job_count;
         job++) {
        for (uint32_t i = 0; i < job->inputs->count; i++)
            is_reused[job->inputs->ids[i]] = true;
    }
    for (const struct digest_job *job = reader->jobs; job < reader->jobs + reader->job_count;
         job++) {
        for (uint32_t i = 0; i < job->outputs->count; i++)
            is_reused[job->outputs->ids[i]] = false;
    }
    uint32_t count = 0;
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        const struct digest_job *absent = by_new ? job->base : job->new;
        bool reused = false;
        for (uint32_t i = 0; absent && !job_change_is_matched(job) && i < absent->outputs->count;
             i++)
            reused |= is_reused[absent->outputs->ids[i]];
        count += reused;
    }
    return count;
}

/* One reused file is no sign: it may be a source that is now generated. */
static bool is_incremental(const struct comparison *self, bool is_new, uint32_t own, uint32_t other)
{
    if (own >= other)
        return false;
    if (own == 0 || (other >= 3 * own && other - own >= 4))
        return true;
    return count_reused(self, is_new) >= MAX(2, other / 10);
}

static void check_jobs(struct comparison *self)
{
    uint32_t base = 0, new = 0, shared = 0;
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        base += job->base && !job->is_drivers;
        new += job->new && !job->is_drivers;
        shared += job_change_is_matched(job) && !job->is_drivers;
    }
    bool new_is_incremental = is_incremental(self, true, new, base);
    if (new_is_incremental || is_incremental(self, false, base, new))
        warn(self,
             "not comparable: the %s build looks incremental (%u jobs) and the other clean (%u); "
             "start both from the same state",
             new_is_incremental ? "new" : "base", MIN(base, new), MAX(base, new));
    else if (shared * 4 < MIN(base, new))
        warn(self,
             "not comparable: of %u and %u jobs, the builds have %u in common; "
             "check that they build the same thing",
             base, new, shared);
    else
        return;
    self->comparable = false;
}

static void check_settings(struct comparison *self, const struct digest *base,
                           const struct digest *new)
{
    if (base->has_cpu != new->has_cpu)
        warn(self, "only one side has CPU times, so jobs are compared by wall time alone");
    if (!base->has_cpu || !new->has_cpu)
        return;
    if (strcmp(base->backend, new->backend) != 0)
        warn(self,
             "recorded with different back ends (%s and %s), whose overheads are not comparable; "
             "give both the same --backend",
             base->backend, new->backend);
    if (base->has_files != new->has_files)
        warn(self, "only one side has file events, so new headers and inputs cannot be named");
    if (strcmp(base->cpu_model, new->cpu_model) != 0)
        warn(self, "recorded on different processors (%s and %s)", base->cpu_model, new->cpu_model);
    if (base->cpus != new->cpus)
        warn(self, "recorded with %g and %g CPUs, so wall times say little", base->cpus, new->cpus);
}

void comparison_check(struct comparison *self)
{
    self->comparable = true;
    check_outcomes(self, self->base);
    check_outcomes(self, self->new);
    if (self->comparable)
        check_jobs(self);

    /* Of several recordings, one that differs is enough to warn of. */
    guint before = self->warnings->len;
    for (uint32_t i = self->base.count; i-- > 0 && self->warnings->len == before;)
        check_settings(self, self->base.digests[i], side_latest(self->new));
}
