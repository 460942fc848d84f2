/* A child's id is above its parent's, so a pass by falling id goes up the tree and one by rising id
 * goes down it. A program that replaces another by exec is one more child of that one. */
#include "analysis/jobs/drivers.h"

#include "analysis/tools/path_class.h"

#include <string.h>

struct node {
    int64_t end_ns;      /* of the last program in its chain of execs */
    const char *source;  /* one source that is compiled at or below it, or NULL */
    const char *work;    /* the first program at or below it that is no mere wrapper, or NULL */
    uint32_t piped_from; /* the sibling before it in a pipeline, or 0 */
    uint32_t steps;      /* its children, with a pipeline counted once */
    bool has_driver;     /* it is a driver, or has one below it */
    bool filters_driver; /* it only takes a driver's output, as in "make | tee" */
};

struct tree {
    const struct recording *recording;
    const struct process *processes;
    const struct program *programs;
    struct node *nodes;
};

/* How a process ran its children. */
struct behaviour {
    bool compiles_several; /* different children compiled different sources */
    bool overlaps_alike;   /* it ran the same program twice at once */
    uint32_t overlaps;     /* children that it started while another was running */
};

/* Whether a filter read the file that ends its command line, and so not its standard input. */
static bool reads_its_operand(const struct tree *tree, uint32_t id)
{
    char **args = program_args(&tree->programs[id]);
    guint count = g_strv_length(args);
    if (!count || g_strv_contains((const char *const *)args, "-") ||
        (count > 1 && *args[count - 2] == '-' && g_str_has_suffix(args[count - 2], "f")))
        return false;
    FOR_ACCESSES (access, &tree->processes[id]) {
        const char *path = recording_path(tree->recording, access->path);
        if (access->op == FILE_READ && !(access->flags & FILE_EXECUTED) &&
            strcmp(path_base(path), path_base(args[count - 1])) == 0)
            return true;
    }
    return false;
}

/* Pipes are not recorded, so this goes by a recipe's text, or else by programs and times. */
static bool is_piped(const struct tree *tree, uint32_t parent, uint32_t left, uint32_t right)
{
    const struct program *shell = &tree->programs[parent];
    if (!left || !shell->is_shell || right == tree->processes[parent].successor)
        return false;
    bool overlaps = tree->processes[right].start_ns < tree->nodes[left].end_ns;
    if (shell->role == ROLE_RECIPE) {
        if (!(shell->syntax & SYNTAX_PIPE))
            return false;
        if (shell->syntax == SYNTAX_PIPE || (overlaps && !(shell->syntax & SYNTAX_BACKGROUND)))
            return true;
    }
    /* A built-in command such as echo may be done before the next stage is forked. */
    bool is_builtin = !tree->processes[left].execed && !tree->processes[left].first_child;
    return tree->programs[right].role == ROLE_FILTER && (overlaps || is_builtin) &&
           !reads_its_operand(tree, right);
}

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
        node->has_driver |= below->has_driver;
        seen.compiles_several |= differ(node->source, below->source);
        node->source = node->source ? node->source : below->source;
        node->work = node->work ? node->work : below->work;
        if (is_piped(tree, id, previous, child)) {
            below->piped_from = previous;
            continue;
        }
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

static bool schedules(const struct tree *tree, uint32_t id, struct behaviour seen)
{
    const struct program *program = &tree->programs[id];
    bool execed = tree->processes[id].execed;
    if (execed && program->role == ROLE_SCHEDULER)
        return true;
    if (execed && program->role == ROLE_BUILD_TOOL)
        return tree->nodes[id].steps > 0;
    if (program->role == ROLE_RECIPE)
        return false;
    /* A subshell that ends by becoming cmp or grep leaves its pipelines below that. */
    if (program->role == ROLE_FILTER || program->role == ROLE_UTILITY)
        return seen.compiles_several;
    /* In a shell script, different programs that overlap may well be a pipeline. */
    return seen.compiles_several || seen.overlaps_alike ||
           (seen.overlaps >= 2 && !program->is_shell);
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
    node->has_driver |= schedules(tree, id, seen);
}

/* Below any wrappers, the recorded command is the build's driver if it takes several steps. */
static void find_top_driver(struct tree *tree, uint32_t root)
{
    uint32_t top = root;
    while (!tree->nodes[top].has_driver && tree->nodes[top].steps == 1)
        top = tree->processes[top].first_child;
    if (tree->nodes[top].steps < 2 && tree->programs[top].role != ROLE_BUILD_TOOL)
        return;
    for (; top; top = tree->processes[top].parent)
        tree->nodes[top].has_driver = true;
}

uint32_t *drivers_divide(const struct recording *recording, const struct program *programs,
                         bool *is_driver)
{
    uint32_t count = recording->process_count;
    g_autofree struct node *nodes = g_new0(struct node, count + 1);
    struct tree tree = {recording, recording->processes, programs, nodes};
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
            is_driver[id] = node->steps != 1 || programs[id].role == ROLE_SCHEDULER;
        } else if (nodes[parent].filters_driver || (left && !head[left])) {
            node->filters_driver = true;
        } else {
            head[id] = left ? head[left] : id;
            is_driver[parent] = parent != 0;
        }
    }
    return head;
}
