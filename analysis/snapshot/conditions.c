/* Notes the conditions under which the jobs ran: what held each back, and how fast the machine was.
 */
#include "analysis/snapshot/builder.h"
#include "analysis/snapshot/snapshot.h"
#include "base/arrays.h"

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

void snapshot_describe_conditions(struct snapshot_builder *self, struct snapshot *snapshot)
{
    const struct driver_tree *tree = self->graph->tree;
    g_autofree uint32_t *serial_make = driver_tree_find_serial_makes(tree);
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
