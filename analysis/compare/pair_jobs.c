/* Pairs the jobs of the two sides, and sums up each job's runs as one cost for each side. */
#include "analysis/compare/changed_inputs.h"
#include "analysis/compare/internal.h"
#include "analysis/compare/matching.h"
#include "base/arrays.h"
#include "base/order.h"
#include "base/statistics.h"

#define OUTLYING 0.4 /* the log of how far a run is from the usual one */

/* The columns of the matching that hold one side. */
struct columns {
    uint32_t first, count;
    bool is_new;
};

static double work_of(const struct comparison *self, const struct snapshot_job *run)
{
    return (double)(self->has_cpu ? run->cpu_ns : run->wall_ns);
}

/* Sets @values to the int64_t at @offset in those of @runs that are not NULL, and returns it. */
static GArray *observe(const struct snapshot_job **runs, uint32_t count, size_t offset,
                       GArray *values)
{
    g_array_set_size(values, 0);
    for (uint32_t i = 0; i < count; i++) {
        if (runs[i])
            observations_add(values, (double)G_STRUCT_MEMBER(int64_t, runs[i], offset), 1);
    }
    return values;
}

/* Runs on unlike machines have no one machine. */
static struct pace usual_pace(const struct snapshot_job **runs, uint32_t count, GArray *scratch)
{
    struct pace usual = {0};
    g_array_set_size(scratch, 0);
    for (uint32_t i = 0; i < count; i++) {
        if (!runs[i])
            continue;
        const struct pace *pace = &runs[i]->pace;
        if (scratch->len && pace->version != usual.version)
            return (struct pace){0};
        usual.machine = !scratch->len || pace->machine == usual.machine ? pace->machine : 0;
        usual.version = pace->version;
        usual.samples += MIN(pace->samples, UINT32_MAX - usual.samples);
        observations_add(scratch, pace->work_ns, 1);
    }
    usual.work_ns = (uint32_t)observations_median(scratch);
    return usual;
}

/* Returns a run that stands for all, or NULL if most of the side's recordings lack the job. */
static const struct snapshot_job *summarise(const struct comparison *self,
                                            const struct snapshot_job **runs, uint32_t count,
                                            struct job_cost *cost, GArray *scratch)
{
    size_t cpu = offsetof(struct snapshot_job, cpu_ns),
           wall = offsetof(struct snapshot_job, wall_ns);
    size_t own = self->has_queueing ? offsetof(struct snapshot_job, own_ns) : wall;
    if (2 * observe(runs, count, own, scratch)->len < count)
        return NULL;
    cost->own_ns = observations_median(scratch);
    cost->cpu_ns = observations_median(observe(runs, count, cpu, scratch));
    cost->wall_ns = observations_median(observe(runs, count, wall, scratch));
    cost->pace = usual_pace(runs, count, scratch);
    cost->work_ns = observations_median(observe(runs, count, self->has_cpu ? cpu : wall, scratch));

    /* Causes are sought in one run. In an outlier, such as a cache miss among hits, they would not
     * explain the median. Of two costs that are as common, the lower is the usual one. */
    double usual_ns = g_array_index(scratch, struct observation, (scratch->len - 1) / 2).value;
    while (!runs[count - 1] || fabs(log_ratio(work_of(self, runs[count - 1]), usual_ns)) > OUTLYING)
        count--;
    return runs[count - 1];
}

/* How far one run is from its side's median, as a log; NAN if there is none. */
static double deviation(const struct comparison *self, GArray *matching, struct columns side,
                        uint32_t row, uint32_t i)
{
    const struct job_change *job = &self->jobs[row];
    const struct snapshot_job *run = matching_row(matching, row)[side.first + i];
    if (!run || !job_change_is_matched(job))
        return NAN;
    return log_ratio(work_of(self, run), (side.is_new ? job->new_cost : job->base_cost).work_ns);
}

/* Finds the jobs that vary from run to run, beyond how the whole of each run varied. */
static void add_own_errors(struct comparison *self, GArray *matching, struct columns side)
{
    if (side.count < 2)
        return;
    g_autofree double *pace = g_new(double, side.count);
    for (uint32_t i = 0; i < side.count; i++) {
        g_autoptr(GArray) deviations = observations_new();
        for (uint32_t row = 0; row < matching->len; row++) {
            double value = deviation(self, matching, side, row, i);
            if (!isnan(value))
                observations_add(deviations, value, job_change_weight(&self->jobs[row]));
        }
        pace[i] = observations_median(deviations);
    }
    for (uint32_t row = 0; row < matching->len; row++) {
        double squares = 0;
        for (uint32_t i = 0; i < side.count; i++) {
            double value = deviation(self, matching, side, row, i) - pace[i];
            squares += isnan(value) ? 0 : value * value;
        }
        /* A lone recording on the other side is as erratic, and does not average out. */
        double error = sqrt(squares / (side.count - 1) / comparison_repeats(self));
        self->jobs[row].own_error = hypot(self->jobs[row].own_error, error);
    }
}

static void explain(struct comparison *self, struct cause_finder *finder,
                    struct changed_inputs *inputs, struct job_change *job)
{
    const struct snapshot_job *run = job->new ? job->new : job->base;
    job->name = snapshot_set_text(self->set, run->name);
    job->tool = snapshot_set_text(self->set, run->tool);
    job->is_drivers = run->is_drivers;
    self->base_work_ns += job->base_cost.work_ns;
    self->new_work_ns += job->new_cost.work_ns;
    if (job_change_is_matched(job)) {
        job->causes = causes_find(finder, job->base, job->new, changed_inputs_find(inputs, job));
        return;
    }
    job->status = job->new ? CHANGE_ADDED : CHANGE_REMOVED;
    causes_insert(&job->causes, 0, job->new ? CAUSE_ADDED : CAUSE_REMOVED, "", "");
}

static int by_new_start(const void *a, const void *b)
{
    const struct job_change *x = *(void *const *)a, *y = *(void *const *)b;
    return COMPARE(x->new ? x->new->start_ns : 0, y->new ? y->new->start_ns : 0);
}

static void explain_all(struct comparison *self)
{
    g_autoptr(GPtrArray) in_order = g_ptr_array_sized_new(self->job_count);
    for (uint32_t i = 0; i < self->job_count; i++)
        g_ptr_array_add(in_order, &self->jobs[i]);
    g_ptr_array_sort(in_order, by_new_start);

    g_autofree uint32_t *marks = g_new0(uint32_t, snapshot_set_text_end(self->set));
    struct cause_finder finder = {self->set, self->has_files, marks};
    g_autoptr(changed_inputs) inputs = changed_inputs_new(self);
    FOR_ITEMS (struct job_change, job, in_order) {
        explain(self, &finder, inputs, job);
        changed_inputs_note_products(inputs, job);
    }
    g_clear_pointer(&finder.tails, path_tails_free);
}

void comparison_pair_jobs(struct comparison *self)
{
    struct columns base = {0, self->base.count, false};
    struct columns new = {self->base.count, self->new.count, true};
    g_autofree const struct snapshot **snapshots =
        g_new(const struct snapshot *, base.count + new.count);
    for (uint32_t i = 0; i < base.count + new.count; i++)
        snapshots[i] = sides_at(self->base, self->new, i);
    g_autoptr(GArray) table = matching_build(snapshots, base.count + new.count);

    g_autoptr(GArray) scratch = observations_new();
    self->jobs = g_new0(struct job_change, table->len);
    for (uint32_t row = 0; row < table->len; row++) {
        struct job_change *job = &self->jobs[row];
        const struct snapshot_job **runs = matching_row(table, row);
        job->base = summarise(self, runs + base.first, base.count, &job->base_cost, scratch);
        job->new = summarise(self, runs + new.first, new.count, &job->new_cost, scratch);
    }
    add_own_errors(self, table, base);
    add_own_errors(self, table, new);

    for (uint32_t row = 0; row < table->len; row++) {
        if (self->jobs[row].base || self->jobs[row].new)
            self->jobs[self->job_count++] = self->jobs[row];
    }
    explain_all(self);
}
