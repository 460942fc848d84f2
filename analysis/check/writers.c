/* Finds files that two targets write, or would write, with no order between them. */
#include "analysis/check/checker.h"
#include "analysis/files/bookkeeping.h"
#include "analysis/tools/path_class.h"

/* Jobs share logs, locks and counters by design. */
static bool is_meant_to_be_shared(const struct checker *checker, uint32_t path,
                                  const struct file_change *change)
{
    const char *text = jobs_path(checker->jobs, path);
    return checker->graph->is_bookkeeping[path] &&
           (path_is_log(text) || path_is_lock(text) || g_str_has_suffix(text, ".gcda") ||
            bookkeeping_is_cache_entry(checker->jobs, change->process, path));
}

static void report(struct checker *checker, uint32_t path, struct affected first,
                   struct affected second, struct order_gap gap)
{
    first.other = second.target;
    first.other_job = second.job;
    second.other = first.target;
    second.other_job = first.job;
    first.rule = second.rule = gap.later;
    first.prerequisite = second.prerequisite = gap.earlier;
    checker_add(checker, PROBLEM_SHARED_OUTPUT, path, first);
    checker_add(checker, PROBLEM_SHARED_OUTPUT, path, second);
}

static struct affected writer_of(const struct checker *checker, const struct file_change *change)
{
    return (struct affected){checker->jobs->jobs[change->job].target, change->job,
                             .use = USE_WROTE};
}

static bool is_by_a_recipe(const struct checker *checker, const struct file_change *change)
{
    return change->version && checker->jobs->jobs[change->job].target &&
           !checker->nodes[checker_node(checker, 0, change->job)].is_setup &&
           !process_is_left_running(&checker->jobs->recording->processes[change->process]);
}

/* With one job at a time, the second rule for a file finds it up to date. With more, both run. */
static void check_idle_rules(struct checker *checker, uint32_t path, const struct file_change *made)
{
    const struct targets *targets = checker->targets;
    struct affected writer = writer_of(checker, made);
    uint32_t node = checker_node(checker, 0, made->job);
    for (uint32_t id = targets_at(targets, path); id; id = targets->all[id].next_alike) {
        uint32_t rule = targets_first(targets, id);
        const struct target *idle = &targets->all[rule];
        struct order_gap gap, reverse;
        if (targets->all[id].path != path || !checker_is_idle(checker, rule) ||
            !order_is_missing_for(checker, rule, node, &gap))
            continue;
        bool comes_later =
            idle->graph == targets->all[gap.later].graph
                ? walks_orders(checker->walks, rule, gap.later)
                : !order_is_missing(checker, node, checker_node(checker, idle->graph->process, 0),
                                    &reverse);
        if (!comes_later)
            report(checker, path, writer, (struct affected){rule, .use = USE_WOULD_WRITE},
                   (struct order_gap){gap.later, gap.earlier});
    }
}

static void check_path(struct checker *checker, uint32_t path)
{
    const struct jobs *jobs = checker->jobs;
    uint32_t count;
    const struct file_change *changes = file_history_changes(checker->graph->history, path, &count);
    const struct file_change *last = NULL;
    for (const struct file_change *change = changes; count--; change++) {
        if (!is_by_a_recipe(checker, change) || is_meant_to_be_shared(checker, path, change))
            continue;
        struct order_gap gap;
        if (!last)
            check_idle_rules(checker, path, change);
        else if (order_is_missing(checker, checker_node(checker, 0, last->job),
                                  checker_node(checker, 0, change->job), &gap) &&
                 !(job_takes_lock(jobs, &jobs->jobs[last->job]) &&
                   job_takes_lock(jobs, &jobs->jobs[change->job])))
            report(checker, path, writer_of(checker, last), writer_of(checker, change), gap);
        last = change;
    }
}

void check_writers(struct checker *checker)
{
    for (uint32_t path = 1; path < string_table_end(checker->jobs->paths); path++)
        if (checker->is_projects[path])
            check_path(checker, path);
}
