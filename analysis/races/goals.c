#include "analysis/races/goals.h"

#include <string.h>

/* What the jobs at and below a node of the driver tree did. */
struct work {
    uint32_t first_job;
    uint32_t builder; /* one that made a file, or tried to */
    bool removes;     /* one ran rm or deleted a file */
    bool deleted;
    bool has_other; /* one did none of that */
};

GPtrArray *race_goals(const struct jobs *jobs, uint32_t make)
{
    GPtrArray *goals = g_ptr_array_new();
    for (char **word = program_args(&jobs->programs[make]); *word; word++) {
        if (g_strv_contains(WORDS("-C", "-f", "-I", "-o", "-W", "--directory", "--file"), *word) &&
            word[1])
            word++;
        else if (**word != '-' && !g_ascii_isdigit(**word) && !strchr(*word, '='))
            g_ptr_array_add(goals, *word);
    }
    return goals;
}

static bool cleans_first(const struct jobs *jobs, uint32_t make)
{
    if (!jobs->is_driver[make] || !tool_has(jobs->programs[make].tool, TOOL_WORKS_IN_PASSES))
        return false;
    g_autoptr(GPtrArray) goals = race_goals(jobs, make);
    return goals->len > 1 && strstr(goals->pdata[0], "clean") &&
           !strstr(goals->pdata[goals->len - 1], "clean");
}

static struct work describe_job(const struct jobs *jobs, const struct job *job)
{
    struct work work = {job->id, job->outputs->len ? job->id : 0};
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        const struct program *program = &jobs->programs[process->id];
        work.builder = program->kind != JOB_OTHER ? job->id : work.builder;
        work.removes |= tool_is(program->tool, "rm");
        FOR_ACCESSES (access, process) {
            work.deleted |= access->op == FILE_UNLINK;
            if (access->op == FILE_WRITE && !(access->flags & FILE_SPECIAL))
                work.builder = job->id;
        }
    }
    work.removes |= work.deleted;
    work.has_other = !work.removes && !work.builder;
    return work;
}

static void add_work(struct work *sum, const struct work *part)
{
    sum->first_job = part->first_job && (!sum->first_job || part->first_job < sum->first_job)
                         ? part->first_job
                         : sum->first_job;
    sum->builder = part->builder ? part->builder : sum->builder;
    sum->removes |= part->removes;
    sum->deleted |= part->deleted;
    sum->has_other |= part->has_other;
}

static struct work *sum_up(const struct driver_tree *tree)
{
    struct work *work = g_new0(struct work, tree->count);
    for (uint32_t id = tree->count - 1; id > 0; id--) {
        const struct tree_node *node = &tree->nodes[id];
        if (node->job)
            work[id] = describe_job(tree->jobs, &tree->jobs->jobs[node->job]);
        if (!node->is_shell_function)
            add_work(&work[node->parent], &work[id]);
    }
    return work;
}

static void check_make(struct race_search *search, const struct driver_tree *tree,
                       const struct work *work, uint32_t id)
{
    const struct tree_node *nodes = tree->nodes, *make = &nodes[id];
    uint32_t clean = make->first_child;
    while (clean && nodes[clean].is_shell_function)
        clean = nodes[clean].next_sibling;
    if (make->slots < 2 || !clean || work[clean].builder)
        return;
    uint32_t beside = nodes[clean].next_sibling;
    /* Its recipe may have other lines, such as an echo, before the one that deletes. */
    while (clean && (!work[clean].removes || work[clean].builder || nodes[clean].is_shell_function))
        clean = nodes[clean].next_sibling;
    if (!clean)
        return;
    while (beside && !(work[beside].builder && !nodes[beside].is_shell_function))
        beside = nodes[beside].next_sibling;
    /* Or it judged the other goal up to date while the files were still there. */
    bool left_undone = work[id].deleted && !work[id].builder && !work[id].has_other;
    if (!left_undone && !(beside && nodes[beside].start_ns < nodes[clean].end_ns))
        return;
    search->cleans = true;
    race_search_add(search, (struct race){RACE_CLEAN_GOAL, 0, work[beside].builder * !left_undone,
                                          work[clean].first_job, make->process,
                                          .ts_ns = nodes[beside].start_ns,
                                          .other_ns = nodes[clean].end_ns});
}

void races_in_goals(struct race_search *search)
{
    g_autofree struct work *work = NULL;
    for (uint32_t id = 1; id <= search->recording->process_count; id++) {
        if (!cleans_first(search->jobs, id))
            continue;
        const struct driver_tree *tree = build_graph(search->build)->tree;
        work = work ? work : sum_up(tree);
        check_make(search, tree, work, tree->of_process[id]);
    }
}
