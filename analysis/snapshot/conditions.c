/* Notes the conditions under which the jobs ran: what held each back, and how fast the machine was.
 */
#include "analysis/snapshot/builder.h"
#include "analysis/snapshot/snapshot.h"
#include "base/arrays.h"
#include "base/order.h"
#include "base/statistics.h"
#include "base/units.h"

#include <math.h>

#define PACE_MARGIN_NS (200 * NS_PER_MS) /* samples so near to a job count for it */
#define PACE_REACH 0.7 /* a log; a sample further from the usual one was interrupted */

enum {
    FEWEST_SAMPLES = 3
};

/* How far a compiler's time follows each part's. They sum to 1, and belong to PACE_VERSION. */
static const double part_weights[PACE_PART_COUNT] = {
    [PACE_COLD] = 0.35, [PACE_WARM] = 0.45, [PACE_FAULTS] = 0.2};

static void describe_wait(const struct graph_node *node, const struct snapshot *snapshot,
                          struct snapshot_job *out)
{
    out->ready_ns = node->ready_ns;
    if (!node->last_awaited)
        return;
    out->awaited = snapshot->jobs[node->last_awaited - 1].name;
    FOR_ROWS (const struct need, need, node->needs)
        out->needs_awaited |= need->job == node->last_awaited;
}

/* Of a scheduler that does not say, the tree has only how many jobs it happened to run at once. */
static uint32_t stated_slots(const struct driver_tree *tree)
{
    const struct jobs *jobs = tree->jobs;
    for (const struct tree_node *node = tree->nodes; node < tree->nodes + tree->count; node++) {
        if (node->kind == NODE_SCHEDULER && node->process && node->slots == tree->slots &&
            job_slots_limit(jobs, node->process, node->slots).slots == tree->slots)
            return tree->slots;
    }
    return 0;
}

/* Returns, for each number of samples from 0, the sum of the logs of the first so many. */
static double *sum_samples(const GArray *points)
{
    double *sums = g_new0(double, points->len + 1);
    for (enum pace_part part = 0; part < PACE_PART_COUNT; part++) {
        g_autoptr(GArray) logs = observations_new();
        FOR_ROWS (const struct pace_point, point, points)
            observations_add(logs, log(point->sample.part_ns[part]), 1);
        double usual = observations_median(logs), sum = 0, *out = sums;
        FOR_ROWS (const struct pace_point, point, points) {
            sum += CLAMP(log(point->sample.part_ns[part]), usual - PACE_REACH, usual + PACE_REACH);
            *++out += part_weights[part] * sum;
        }
    }
    return sums;
}

static guint count_before(const GArray *points, int64_t ts_ns)
{
    return (guint)order_count_until(&g_array_index(points, struct pace_point, 0).ts_ns,
                                    sizeof(struct pace_point), points->len, ts_ns - 1);
}

static void describe_pace(const struct recording *recording, struct snapshot *snapshot)
{
    const GArray *points = recording->pace;
    if (points->len < FEWEST_SAMPLES)
        return;
    g_autofree double *sums = sum_samples(points);
    /* A history stores this, so it is not one of base/hash.h's. */
    uint32_t machine = g_str_hash(recording->start.cpu_model) ^ g_str_hash(recording->start.kernel);
    for (struct snapshot_job *job = snapshot->jobs; job < snapshot->jobs + snapshot->job_count;
         job++) {
        guint first = count_before(points, job->start_ns - PACE_MARGIN_NS);
        guint end = count_before(points, job->end_ns + PACE_MARGIN_NS);
        if (job->is_drivers || end < first + FEWEST_SAMPLES)
            first = 0, end = points->len;
        double work_ns = exp((sums[end] - sums[first]) / (end - first));
        double share = (double)job->cpu_ns / (double)MAX(snapshot->cpu_ns, 1);
        job->pace = (struct pace){PACE_VERSION, machine, (uint32_t)CLAMP(work_ns, 1, UINT32_MAX),
                                  (uint32_t)MIN(1000.0 * points->len * share, UINT32_MAX)};
    }
}

void snapshot_describe_conditions(struct snapshot_builder *self, struct snapshot *snapshot)
{
    const struct driver_tree *tree = self->graph->tree;
    g_autofree uint32_t *serial_make = driver_tree_find_serial_makes(tree);
    describe_pace(self->recording, snapshot);
    snapshot->slots = stated_slots(tree);
    for (uint32_t id = 1; id <= self->jobs->count; id++) {
        struct snapshot_job *out = &snapshot->jobs[id - 1];
        describe_wait(&self->graph->nodes[id], snapshot, out);
        uint32_t make = serial_make[tree->of_job[id]];
        if (make) /* with -C, only its children start in its folder */
            out->serial_make =
                snapshot_note_path(
                    self,
                    self->recording->processes[self->recording->processes[make].first_child].cwd)
                    ->id;
    }
}
