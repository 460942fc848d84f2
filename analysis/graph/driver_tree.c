#include "analysis/graph/driver_tree.h"

#include "analysis/jobs/targets.h"
#include "analysis/tools/path_class.h"
#include "base/order.h"

static uint32_t add_node(struct driver_tree *tree, struct tree_node node)
{
    const struct tree_node *root = &tree->nodes[0];
    node.depth = tree->nodes[node.parent].depth + 1;
    node.target = tree->jobs->targets ? tree->jobs->targets->of_run[node.process] : 0;
    /* What outlasts the command is no part of its wall time. */
    node.start_ns = CLAMP(node.start_ns, 0, root->end_ns);
    node.end_ns = CLAMP(node.end_ns, node.start_ns, root->end_ns);
    tree->nodes[tree->count] = node;
    return tree->count++;
}

/* Returns the node for what @driver started at @ts_ns. What a server starts is its client's, which
 * it outlives. */
static uint32_t node_of_driver(const struct driver_tree *tree, uint32_t driver, int64_t ts_ns)
{
    uint32_t client = jobs_client_at(tree->jobs, driver, ts_ns);
    return tree
        ->of_process[tree->of_process[client] && !tree->jobs->job_of[client] ? client : driver];
}

/* Leaves out what is in no job and leads to none, such as the tee that make is piped to. */
static void add_drivers(struct driver_tree *tree)
{
    const struct jobs *jobs = tree->jobs;
    const struct process *processes = jobs->recording->processes;
    uint32_t count = jobs->recording->process_count;
    g_autofree bool *leads = g_new0(bool, count + 1);
    for (uint32_t id = count; id > 0; id--) {
        /* What a server runs is in a job, but does not make the server that job's driver. */
        leads[id] |= jobs->is_driver[id] || jobs->jobs[jobs->job_of[id]].root == id;
        uint32_t client = jobs->job_of[id] ? id : jobs_client_of(jobs, id);
        leads[client != id ? client : processes[id].parent] |= leads[id];
    }
    for (uint32_t id = 1; id <= count; id++) {
        if (!leads[id] || jobs->job_of[id])
            continue;
        if (jobs_client_of(jobs, id) != id) {
            tree->of_process[id] = tree->of_process[jobs_client_of(jobs, id)];
            continue;
        }
        struct tree_node driver = {
            .kind = NODE_SEQUENCE,
            .process = id,
            .parent = node_of_driver(tree, processes[id].parent, processes[id].start_ns),
            .start_ns = processes[id].start_ns,
            .end_ns = recording_last_exec(jobs->recording, id)->end_ns,
        };
        tree->of_process[id] = add_node(tree, driver);
    }
}

static void add_jobs(struct driver_tree *tree)
{
    const struct jobs *jobs = tree->jobs;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        struct tree_node node = {
            .job = id,
            .process = job->own ? 0 : job->root,
            .parent = node_of_driver(tree, job->driver, job->start_ns),
            .start_ns = job->start_ns,
            .end_ns = job->end_ns,
        };
        tree->of_job[id] = add_node(tree, node);
    }
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++)
        if (jobs->job_of[id])
            tree->of_process[id] = tree->of_job[jobs->job_of[id]];
}

/* At one instant: ends, inner ones first; then starts, outer ones first; then the ends of what took
 * no time. */
static int64_t rank_of(const struct driver_tree *tree, struct tree_event event)
{
    const struct tree_node *node = &tree->nodes[event.node];
    if (!event.is_end)
        return node->depth;
    return (node->start_ns == node->end_ns ? INT64_MAX : 0) - node->depth;
}

static int by_time(const void *a, const void *b, void *tree)
{
    struct tree_event x = *(const struct tree_event *)a, y = *(const struct tree_event *)b;
    int64_t left = driver_tree_event_ns(tree, x), right = driver_tree_event_ns(tree, y);
    if (left == right) {
        left = rank_of(tree, x);
        right = rank_of(tree, y);
    }
    return COMPARE(left, right);
}

static void order_nodes(struct driver_tree *tree)
{
    for (uint32_t id = 1; id < tree->count; id++)
        g_array_append_vals(tree->events, ((struct tree_event[]){{id, false}, {id, true}}), 2);
    g_array_sort_with_data(tree->events, by_time, tree);
    for (guint i = tree->events->len; i-- > 0;) {
        struct tree_event event = g_array_index(tree->events, struct tree_event, i);
        struct tree_node *node = &tree->nodes[event.node];
        if (event.is_end)
            continue;
        node->next_sibling = tree->nodes[node->parent].first_child;
        tree->nodes[node->parent].first_child = event.node;
    }
}

/* Returns, by node, the most children that held a slot at once. A $(shell ...) needs none,
 * and the times of a driver's own work are too rough to tell, but for its modules. */
static uint32_t *find_peaks(const struct driver_tree *tree)
{
    uint32_t *peak = g_new0(uint32_t, tree->count);
    g_autofree uint32_t *running = g_new0(uint32_t, tree->count);
    for (guint i = 0; i < tree->events->len; i++) {
        struct tree_event event = g_array_index(tree->events, struct tree_event, i);
        uint32_t parent = tree->nodes[event.node].parent;
        const struct job *job = &tree->jobs->jobs[tree->nodes[event.node].job];
        if (tree->nodes[event.node].is_shell_function || (job->own && !job_is_own(job, OWN_MODULE)))
            continue;
        running[parent] += event.is_end ? -1 : 1;
        peak[parent] = MAX(peak[parent], running[parent]);
    }
    return peak;
}

static bool is_shell(const struct driver_tree *tree, const struct tree_node *node)
{
    return node->process && tree->jobs->programs[node->process].is_shell;
}

static bool is_setup(const struct driver_tree *tree, const struct tree_node *node)
{
    const struct jobs *jobs = tree->jobs;
    const struct tree_node *parent = &tree->nodes[node->parent];
    const struct tool *driver = jobs->programs[parent->process].tool;
    return parent->is_setup || node->is_shell_function ||
           tool_has(jobs->programs[node->process].tool, TOOL_CONFIGURES) ||
           path_is_trial(jobs_path(jobs, jobs->recording->processes[node->process].cwd)) ||
           (node->job &&
            (tool_has(driver, TOOL_GENERATES) || job_is_trial(jobs, &jobs->jobs[node->job])));
}

static void classify(struct driver_tree *tree, struct tree_node *node, uint32_t peak)
{
    const struct tree_node *parent = &tree->nodes[node->parent];
    bool is_root = node == tree->nodes;
    node->is_scheduled = !is_root && (parent->is_scheduled || parent->kind == NODE_SCHEDULER);
    node->most_slots = parent->most_slots;
    node->is_setup = !is_root && is_setup(tree, node);
    if (node->job)
        return;
    struct slot_limit limit = {.is_scheduler = tree->jobs->are_from_log};
    if (tree->jobs->is_driver[node->process]) /* and no mere proxy, as rustup's cargo is */
        limit = job_slots_limit(tree->jobs, node->process, peak);
    if (!limit.is_scheduler && (peak < 2 || is_root || is_shell(tree, node)))
        return;
    node->kind = NODE_SCHEDULER;
    const struct tool *tool = tree->jobs->programs[node->process].tool;
    node->traits = tool ? tool->traits : 0;
    node->is_throttled = limit.is_throttled;
    bool inherits = !limit.slots && (limit.is_shared || (node->traits & TOOL_WORKS_IN_PASSES));
    node->slots = MAX(MAX(inherits ? parent->most_slots : limit.slots, peak), 1);
    node->most_slots = MAX(node->most_slots, node->slots);
    node->is_sub_build = limit.is_scheduler;
}

/* The -j of the build is not that of the little builds that a configure step tries. */
static const struct tree_node *main_scheduler(const struct driver_tree *tree)
{
    g_autofree int64_t *work_ns = g_new0(int64_t, tree->count);
    g_autofree uint32_t *owner = g_new0(uint32_t, tree->count); /* who set its most_slots */
    uint32_t busiest = 0;
    for (uint32_t id = 1; id < tree->count; id++) {
        const struct tree_node *node = &tree->nodes[id];
        bool raises = node->most_slots > tree->nodes[node->parent].most_slots;
        owner[id] = raises ? id : owner[node->parent];
        if (node->job && node->is_scheduled)
            work_ns[owner[id]] += node->end_ns - node->start_ns + 1;
        busiest = work_ns[owner[id]] > work_ns[busiest] ? owner[id] : busiest;
    }
    return &tree->nodes[busiest];
}

struct driver_tree *driver_tree_build(const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    struct driver_tree *tree = g_new(struct driver_tree, 1);
    *tree = (struct driver_tree){
        .jobs = jobs,
        .nodes = g_new0(struct tree_node, 1 + (size_t)recording->process_count + jobs->count),
        .count = 1,
        .of_job = g_new0(uint32_t, jobs->count + 1),
        .of_process = g_new0(uint32_t, recording->process_count + 1),
        .events = g_array_new(FALSE, FALSE, sizeof(struct tree_event)),
    };
    struct tree_node *nodes = tree->nodes;
    nodes[0] = (struct tree_node){.kind = NODE_SEQUENCE, .end_ns = recording->wall_ns};
    add_drivers(tree);
    add_jobs(tree);
    order_nodes(tree);

    for (uint32_t id = 0; id < tree->count; id++)
        nodes[id].is_shell_function =
            nodes[id].process && job_slots_is_shell_function(jobs, nodes[id].process);
    g_autofree uint32_t *peak = find_peaks(tree);
    for (uint32_t id = 0; id < tree->count; id++)
        classify(tree, &nodes[id], peak[id]);
    for (uint32_t id = tree->count - 1; id > 0; id--)
        if (nodes[id].is_sub_build && is_shell(tree, &nodes[nodes[id].parent]))
            nodes[nodes[id].parent].is_sub_build = true;
    const struct tree_node *busiest = main_scheduler(tree);
    tree->slots = busiest->most_slots ? busiest->most_slots : MAX(jobs->lane_count, 1);
    tree->traits = busiest->traits;
    return tree;
}

bool driver_tree_lift(const struct driver_tree *tree, uint32_t *one, uint32_t *other)
{
    const struct tree_node *nodes = tree->nodes;
    for (int i = 0; nodes[*one].parent != nodes[*other].parent; i++) {
        if (i == MAX_NESTING) {
            jobs_note_limit(tree->jobs, "Drivers are nested more than 64 deep, so some order "
                                        "between their sub-builds is missing.");
            return false;
        }
        uint32_t *deeper = nodes[*one].depth > nodes[*other].depth ? one : other;
        *deeper = nodes[*deeper].parent;
    }
    return *one && *other && *one != *other;
}

static bool is_make(const struct driver_tree *tree, const struct tree_node *node)
{
    const struct tool *tool = tree->jobs->programs[node->process].tool;
    return node->kind == NODE_SCHEDULER && tool && tool->jobs.by_default == DEFAULT_MAKEFLAGS;
}

uint32_t *driver_tree_find_serial_makes(const struct driver_tree *tree)
{
    uint32_t *serial_make = g_new0(uint32_t, tree->count);
    g_autofree uint32_t *slots = g_new0(uint32_t, tree->count); /* of the nearest make, or 0 */
    for (uint32_t id = 1; id < tree->count; id++) {
        const struct tree_node *node = &tree->nodes[id];
        slots[id] = is_make(tree, node) ? node->slots : slots[node->parent];
        if (slots[id] == 1)
            serial_make[id] = slots[node->parent] > 1 ? node->process : serial_make[node->parent];
    }
    return serial_make;
}

void driver_tree_free(struct driver_tree *tree)
{
    g_free(tree->nodes);
    g_free(tree->of_job);
    g_free(tree->of_process);
    g_array_unref(tree->events);
    g_free(tree);
}

bool driver_tree_generates(const struct driver_tree *tree, const struct tree_node *node)
{
    const struct program *program = &tree->jobs->programs[node->process];
    return tool_has(program->tool, TOOL_GENERATES) && program->role == ROLE_BUILD_TOOL &&
           !tool_has(program->tool, TOOL_CONFIGURES) && !node->is_sub_build &&
           !program_option(program, "--build") && !program_option(program, "--workflow") &&
           g_strcmp0(*program_args(program), "compile") != 0;
}
