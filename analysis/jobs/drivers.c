/* A child's id is above its parent's, so a pass by falling id goes up the tree and one by rising id
 * goes down it. A program that replaces another by exec is one more child of that one. */
#include "analysis/jobs/drivers.h"

#include "analysis/jobs/pipelines.h"
#include "base/arrays.h"

#include <string.h>

struct node {
    int64_t end_ns;       /* of the last program in its chain of execs */
    const char *source;   /* one source that is compiled at or below it, or NULL */
    const char *work;     /* the first program at or below it that is no mere wrapper, or NULL */
    uint32_t piped_from;  /* the sibling before it in a pipeline, or 0 */
    uint32_t steps;       /* its children, with a pipeline counted once */
    bool has_driver;      /* it is a driver, or has one below it */
    bool leads_to_driver; /* it has one below it */
    bool is_client;       /* of a server that builds for it */
    bool waits_on_pipe;   /* it lasts as long as the driver at the other end: `yes | make | tee` */
};

struct tree {
    const struct recording *recording;
    const struct process *processes;
    const struct program *programs;
    struct node *nodes;
    const uint8_t *plumbing; /* enum plumbing */
};

/* How a process ran its children. */
struct behaviour {
    bool compiles_several; /* different children compiled different sources */
    bool overlaps_alike;   /* it ran the same program twice at once */
    uint32_t overlaps;     /* children that it started while another was running */
};

static bool differ(const char *source, const char *other)
{
    return source && other && strcmp(source, other) != 0;
}

/* Sums up the children of @id, whose own nodes are complete, into its node. */
static struct behaviour observe(struct tree *tree, uint32_t id)
{
    struct node *node = &tree->nodes[id];
    struct behaviour seen = {0};
    const struct node *longest = NULL;
    uint32_t previous = 0;
    for (uint32_t child = tree->processes[id].first_child; child;
         previous = child, child = tree->processes[child].next_sibling) {
        struct node *below = &tree->nodes[child];
        node->leads_to_driver |= below->has_driver;
        node->has_driver |= below->has_driver;
        seen.compiles_several |= differ(node->source, below->source);
        node->source = node->source ? node->source : below->source;
        node->work = node->work ? node->work : below->work;
        if (tree->plumbing[child] == PLUMBING_STAGE) {
            struct node *left = &tree->nodes[previous];
            left->waits_on_pipe |= below->has_driver && left->end_ns >= below->end_ns;
            below->piped_from = previous;
            continue;
        }
        below->waits_on_pipe = tree->plumbing[child] == PLUMBING_SINK;
        if (below->waits_on_pipe)
            continue;
        node->steps++;
        if (!below->work)
            continue;
        if (longest && tree->processes[child].start_ns < longest->end_ns) {
            seen.overlaps++;
            seen.overlaps_alike |= strcmp(longest->work, below->work) == 0;
        }
        if (!longest || below->end_ns > longest->end_ns)
            longest = below;
    }
    return seen;
}

/* Whether the recorded command became @id by exec, as a version manager's shim becomes python. */
static bool is_recorded_command(const struct tree *tree, uint32_t id)
{
    while (tree->processes[id].parent &&
           tree->processes[tree->processes[id].parent].successor == id)
        id = tree->processes[id].parent;
    return !tree->processes[id].parent;
}

static bool schedules(const struct tree *tree, uint32_t id, struct behaviour seen)
{
    const struct program *program = &tree->programs[id];
    bool execed = tree->processes[id].execed;
    if (execed && (program->role == ROLE_SCHEDULER || program_builds_modules(program)))
        return true;
    if (execed && program->role == ROLE_BUILD_TOOL)
        return tree->nodes[id].steps > 0;
    if (program->role == ROLE_RECIPE)
        return false;
    /* A subshell that ends by becoming cmp or grep leaves its pipelines below that. */
    if (program->role == ROLE_FILTER || program->role == ROLE_UTILITY)
        return seen.compiles_several;
    bool shows_pipelines = tree->recording->start.facts & FACT_DESCRIPTORS;
    return seen.compiles_several || seen.overlaps_alike ||
           (seen.overlaps && !program->is_shell && is_recorded_command(tree, id)) ||
           (seen.overlaps >= 2 && (shows_pipelines || !program->is_shell));
}

static void classify(struct tree *tree, uint32_t id)
{
    const struct process *process = &tree->processes[id];
    const struct program *program = &tree->programs[id];
    struct node *node = &tree->nodes[id];
    node->end_ns = recording_last_exec(tree->recording, id)->end_ns;
    if (process->execed && program->role != ROLE_RECIPE && program->role != ROLE_WRAPPER)
        node->work = program->name;

    if (program_is_toolchain(program)) { /* even the make that GCC runs for LTO is no driver */
        node->source = program->kind == JOB_COMPILE ? program->source : NULL;
        return;
    }
    struct behaviour seen = observe(tree, id);
    node->has_driver |= process->is_known_driver || schedules(tree, id, seen);
}

static uint32_t first_step(const struct tree *tree, uint32_t id)
{
    uint32_t child = tree->processes[id].first_child;
    while (tree->plumbing[child] == PLUMBING_SINK)
        child = tree->processes[child].next_sibling;
    return child;
}

/* Below any wrappers, the recorded command is the build's driver if it takes several steps. */
static void find_top_driver(struct tree *tree, uint32_t root)
{
    uint32_t top = root;
    while (!tree->nodes[top].has_driver && tree->nodes[top].steps == 1)
        top = first_step(tree, top);
    if (tree->nodes[top].steps < 2 && tree->programs[top].role != ROLE_BUILD_TOOL)
        return;
    for (; top; top = tree->processes[top].parent)
        tree->nodes[top].has_driver = true;
}

/* The script that is called mvn or gradle runs uname and the like before it starts the tool. */
static bool is_launcher(const struct tree *tree, uint32_t id)
{
    const struct program *program = &tree->programs[id];
    return program->is_shell && tool_has(program->tool, TOOL_HAS_LAUNCHER) &&
           tree->nodes[id].leads_to_driver;
}

uint32_t *drivers_divide(const struct recording *recording, const struct program *programs,
                         const GArray *clients, bool *is_driver)
{
    uint32_t count = recording->process_count;
    g_autofree struct node *nodes = g_new0(struct node, count + 1);
    g_autofree uint8_t *plumbing = pipelines_find(recording, programs);
    struct tree tree = {recording, recording->processes, programs, nodes, plumbing};
    FOR_ROWS (const uint32_t, id, clients)
        nodes[*id].has_driver = nodes[*id].is_client = true;
    for (uint32_t id = count; id > 0; id--) {
        classify(&tree, id);
        if (!recording->processes[id].parent)
            find_top_driver(&tree, id);
    }

    uint32_t *head = g_new0(uint32_t, count + 1);
    for (uint32_t id = 1; id <= count; id++) {
        struct node *node = &nodes[id];
        uint32_t parent = recording->processes[id].parent, left = node->piped_from;
        if (head[parent]) {
            head[id] = head[parent];
        } else if (node->has_driver) {
            is_driver[id] = (node->steps != 1 && !is_launcher(&tree, id)) ||
                            programs[id].role == ROLE_SCHEDULER || node->is_client ||
                            (!node->leads_to_driver && program_builds_modules(&programs[id]));
        } else if (node->waits_on_pipe || nodes[parent].waits_on_pipe || (left && !head[left]) ||
                   (parent && is_launcher(&tree, parent))) {
            node->waits_on_pipe = true;
        } else {
            head[id] = left ? head[left] : id;
            is_driver[parent] = parent != 0;
        }
    }
    return head;
}
