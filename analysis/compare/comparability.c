/* Finds what makes a comparison meaningless, or less sure than it looks. */
#include "analysis/compare/comparison.h"
#include "analysis/compare/internal.h"
#include "base/arrays.h"

#include <string.h>

/* The reason goes ahead of all other warnings. */
#define refuse(self, ...)                                                                      \
    (g_ptr_array_insert((self)->warnings, 0, g_strdup_printf("not comparable: " __VA_ARGS__)), \
     (self)->comparable = false)

/* To reuse less than this share of the other build's work does not make a build incremental. */
#define NOTABLE_SHARE 0.02

static void check_outcomes(struct comparison *self, struct side side, const struct snapshot *other)
{
    for (uint32_t i = 0; i < side.count; i++) {
        const struct snapshot *snapshot = side.snapshots[i];
        if (snapshot->is_live)
            refuse(self, "the build in %s is still running; wait until it has ended",
                   snapshot->file);
        else if (!snapshot->complete)
            refuse(self, "%s was cut short; record the build again", snapshot->file);
        else if (snapshot->exit_code != 0)
            refuse(self, "the build in %s failed with status %d; fix it and record it again",
                   snapshot->file, snapshot->exit_code);
        else if (snapshot->hidden_failure && (snapshot->hidden_failure != other->hidden_failure ||
                                              snapshot->job_count != other->job_count))
            refuse(self,
                   "%s failed in %s, though a script or pipe dropped the status; fix it and record "
                   "the build again",
                   snapshot_set_text(self->set, snapshot->hidden_failure), snapshot->file);
        else if (snapshot->gap_count > 0 && i + 1 == side.count)
            texts_add(self->warnings,
                      "%s may have missed some work; 'buildprof report' lists its gaps",
                      snapshot->file);
    }
}

const struct snapshot *comparison_find_streamless(struct side base, struct side new)
{
    const struct snapshot *streamless = NULL;
    bool has_streams = false, has_shell_driver = false;
    for (uint32_t i = 0; i < base.count + new.count; i++) {
        const struct snapshot *snapshot = sides_at(base, new, i);
        has_streams |= snapshot->has_streams;
        has_shell_driver |= snapshot->has_shell_driver;
        if (snapshot->has_processes && !snapshot->has_streams)
            streamless = snapshot;
    }
    return has_streams && has_shell_driver ? streamless : NULL;
}

static void check_limits(struct comparison *self)
{
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    for (uint32_t i = self->base.count + self->new.count; i-- > 0;) {
        const struct snapshot *snapshot = sides_at(self->base, self->new, i);
        FOR_ITEMS (char, sentence, snapshot->limits)
            if (g_hash_table_add(told, sentence))
                texts_add(self->warnings, "%s: %s", snapshot->file, sentence);
    }
}

/* A job that gave up is no faster, even if its driver went on. A probe leaves no output anyway. */
static void check_failed_jobs(struct comparison *self)
{
    for (const struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        if (!job_change_is_matched(job) || job->base->has_failed == job->new->has_failed)
            continue;
        const struct snapshot_job *failed = job->new->has_failed ? job->new : job->base;
        const struct snapshot_job *whole = job->new->has_failed ? job->base : job->new;
        if (failed->outputs->count < whole->outputs->count) {
            refuse(self,
                   "%s failed in the %s build, which went on without its output; fix it and record "
                   "the build again",
                   job->name, failed == job->new ? "new" : "base");
            return;
        }
    }
    uint32_t failure = side_latest(self->new)->hidden_failure;
    if (failure)
        texts_add(self->warnings, "%s failed in both builds, though their status is 0",
                  snapshot_set_text(self->set, failure));
}

/* One side's jobs, and what shows whether it skipped those that only the other side ran. */
struct side_summary {
    uint32_t jobs, shared;
    uint32_t compiles;  /* that left an output, unlike the probes of a configure script */
    bool found_outputs; /* most of its compiles replaced an object from before the build */
    bool reused;        /* it read the outputs of jobs that it lacks */
    bool dropped;       /* a job of both sides does without those outputs here, and not there */
};

static void mark(bool *marks, const struct id_list *list, bool value)
{
    for (uint32_t i = 0; i < list->count; i++)
        marks[list->ids[i]] = value;
}

static bool any_marked(const bool *marks, const struct id_list *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if (marks[list->ids[i]])
            return true;
    }
    return false;
}

static struct side_summary summarise_side(const struct comparison *self, bool of_new)
{
    g_autofree bool *is_found = g_new0(bool, snapshot_set_text_end(self->set));
    g_autofree bool *is_needed_there = g_new0(bool, snapshot_set_text_end(self->set));
    const struct job_change *end = self->jobs + self->job_count;
    struct side_summary summary = {0};
    uint32_t replacing = 0;
    const struct snapshot *here = side_latest(of_new ? self->new : self->base);
    const struct snapshot *there = side_latest(of_new ? self->base : self->new);
    mark(is_found, here->driver_inputs, true);
    for (const struct job_change *job = self->jobs; job < end; job++) {
        const struct snapshot_job *own = of_new ? job->new : job->base;
        if (!own || job->is_drivers)
            continue;
        summary.jobs++;
        summary.shared += job_change_is_matched(job);
        summary.compiles += own->is_compile && own->outputs->count;
        replacing += own->is_compile && own->found_output;
        mark(is_found, own->inputs, true);
        if (job_change_is_matched(job))
            mark(is_needed_there, (of_new ? job->base : job->new)->inputs, true);
    }
    for (const struct job_change *job = self->jobs; job < end; job++) {
        const struct snapshot_job *own = of_new ? job->new : job->base;
        if (own)
            mark(is_found, own->outputs, false);
    }
    mark(is_found, here->driver_outputs, false);
    /* Go's compiles leave no output: its driver moves their results to a cache. */
    bool found_cache = any_marked(is_found, there->driver_outputs);
    double all_ns = of_new ? self->base_work_ns : self->new_work_ns, reused_ns = 0;
    uint32_t signs = 0;
    for (const struct job_change *job = self->jobs; job < end; job++) {
        const struct snapshot_job *other = of_new ? job->base : job->new;
        if (!other || job_change_is_matched(job))
            continue;
        bool is_cached = found_cache && other->is_compile && !other->outputs->count;
        if (is_cached || any_marked(is_found, other->outputs)) {
            reused_ns += (of_new ? job->base_cost : job->new_cost).work_ns;
            /* One reused file that is no object may be a source that is now generated. */
            signs += other->is_compile ? 2 : 1;
        } else {
            summary.dropped |= any_marked(is_needed_there, other->outputs);
        }
    }
    summary.reused = signs >= 2 && reused_ns >= NOTABLE_SHARE * all_ns;
    summary.found_outputs = 2 * replacing > summary.compiles;
    return summary;
}

/* Returns what shows that @own is the incremental one of the two, or NULL. */
static const char *incremental_sign(const struct side_summary *own,
                                    const struct side_summary *other)
{
    if (own->reused)
        return "it read files that only the other build made";
    if (own->found_outputs && !other->found_outputs && own->jobs < other->jobs && !own->dropped)
        return "it replaced objects that were already there";
    return NULL;
}

static bool is_far_fewer(uint32_t own, uint32_t other)
{
    return other >= 3 * own && other - own >= (own ? 4 : 1);
}

static bool is_far_smaller(const struct side_summary *own, const struct side_summary *other)
{
    return is_far_fewer(own->jobs, other->jobs) ||
           (own->jobs < other->jobs && is_far_fewer(own->compiles, other->compiles));
}

static void check_jobs(struct comparison *self)
{
    struct side_summary base = summarise_side(self, false), new = summarise_side(self, true);
    const char *new_sign = incremental_sign(&new, &base),
               *base_sign = incremental_sign(&base, &new);
    bool has_files = side_latest(self->base)->has_files && side_latest(self->new)->has_files;
    if (!base.jobs || !new.jobs)
        refuse(self,
               "the %s build ran no jobs, like an incremental one that is up to date; record a "
               "clean build",
               new.jobs ? "base" : "new");
    else if (new_sign || base_sign)
        refuse(self,
               "the %s build looks incremental, as %s (%u jobs against %u); start both from the "
               "same state",
               new_sign ? "new" : "base", new_sign ? new_sign : base_sign,
               new_sign ? new.jobs : base.jobs, new_sign ? base.jobs : new.jobs);
    /* Targets that nothing reads are skipped without a trace, and that must not pass for a gain. */
    else if (is_far_smaller(&new, &base) && !new.dropped)
        refuse(
            self,
            "the new build may be incremental, as it ran %u jobs of %u and nothing shows that the "
            "rest were removed; build the same targets from the same state",
            new.jobs, base.jobs);
    else if (is_far_smaller(&base, &new) && !has_files)
        refuse(self,
               "the base build may be incremental (%u jobs against %u), which only file events "
               "would show; record both with them",
               base.jobs, new.jobs);
    else if (base.shared * 4 < MIN(base.jobs, new.jobs))
        refuse(
            self,
            "of %u and %u jobs, the builds have %u in common; check that they build the same thing",
            base.jobs, new.jobs, base.shared);
}

/* Medians are not moved by a few recordings among many. */
static char *find_blind_spot(struct side side, enum aspect aspect)
{
    const struct snapshot *latest = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < side.count; i++) {
        if (side.snapshots[i]->blind_spots[aspect]) {
            latest = side.snapshots[i];
            count++;
        }
    }
    if (!latest || 2 * count < side.count)
        return NULL;
    return g_strdup_printf("%s does not show enough, as %s", latest->file,
                           latest->blind_spots[aspect]);
}

static void check_settings(struct comparison *self, const struct snapshot *base,
                           const struct snapshot *new)
{
    if (base->has_cpu != new->has_cpu)
        texts_add(self->warnings,
                  "only one side has CPU times, so jobs are compared by wall time alone");
    if (!base->has_cpu || !new->has_cpu)
        return;
    if (strcmp(base->backend, new->backend) != 0)
        texts_add(
            self->warnings,
            "recorded with different back ends (%s and %s), whose overheads are not comparable; "
            "give both the same --backend",
            base->backend, new->backend);
    if (base->has_files != new->has_files)
        texts_add(self->warnings,
                  "only one side has file events, so new headers and inputs cannot be named");
    if (strcmp(base->cpu_model, new->cpu_model) != 0)
        texts_add(self->warnings, "recorded on different processors (%s and %s)", base->cpu_model,
                  new->cpu_model);
    if (base->cpus != new->cpus)
        texts_add(self->warnings, "recorded with %g and %g CPUs, so wall times say little",
                  base->cpus, new->cpus);
}

static void note_what_jobs_cannot_show(struct comparison *self)
{
    for (enum metric_kind kind = 0; kind < METRIC_COUNT; kind++) {
        if (kind != METRIC_CPU && kind != METRIC_LARGEST_PROCESS &&
            !self->metrics[kind].base_blind_spot)
            self->metrics[kind].base_blind_spot =
                g_strdup("the builds did not run the same jobs, so each job was compared with its "
                         "last run; gate on cpu");
    }
}

void comparison_check(struct comparison *self)
{
    self->comparable = true;
    check_outcomes(self, self->base, side_latest(self->new));
    check_outcomes(self, self->new, side_latest(self->base));
    if (self->comparable)
        check_failed_jobs(self);
    const struct snapshot *streamless = comparison_find_streamless(self->base, self->new);
    if (self->comparable && streamless)
        refuse(self,
               "only %s lacks standard streams, so its pipelines make other jobs; give the "
               "other recordings as files, not through pipes",
               streamless->file);
    if (self->comparable && !side_latest(self->base)->is_gathered)
        check_jobs(self);
    check_limits(self);

    /* Wall time needs the work too: a wait for unseen work in most jobs is like a busy machine. */
    static const enum aspect needs[METRIC_COUNT] = {
        [METRIC_CPU] = ASPECT_WORK,
        [METRIC_WALL] = ASPECT_WORK,
        [METRIC_CRITICAL_PATH] = ASPECT_FILES,
        [METRIC_PARALLELISM] = ASPECT_WORK,
        [METRIC_PEAK_MEMORY] = ASPECT_MEMORY,
        [METRIC_LARGEST_PROCESS] = ASPECT_MEMORY,
    };
    for (enum metric_kind kind = 0; kind < METRIC_COUNT; kind++) {
        self->metrics[kind].base_blind_spot = find_blind_spot(self->base, needs[kind]);
        self->metrics[kind].new_blind_spot = find_blind_spot(self->new, needs[kind]);
    }

    if (side_latest(self->base)->is_gathered)
        note_what_jobs_cannot_show(self);

    /* Of several recordings, one that differs is enough to warn of. */
    guint before = self->warnings->len;
    for (uint32_t i = self->base.count; i-- > 0 && self->warnings->len == before;)
        check_settings(self, self->base.snapshots[i], side_latest(self->new));
}
