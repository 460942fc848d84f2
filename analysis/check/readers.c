/* Judges each file that a job read: was it made in time, is it named, and would a change be seen?
 */
#include "analysis/check/checker.h"
#include "analysis/graph/staleness.h"
#include "analysis/jobs/failures.h"
#include "analysis/jobs/redirection.h"
#include "analysis/tools/path_class.h"

#define MAX_WRITERS_TRIED 64

struct reader {
    struct checker *checker;
    bool *always_runs; /* by target */
};

struct reading {
    uint32_t node, path;
    struct affected affected; /* so far its target, job and use */
};

/* Whether another rule for the file, which found it up to date, comes before the reader. */
static bool has_other_rule(struct checker *checker, const struct reading *reading, uint32_t maker)
{
    const struct targets *targets = checker->targets;
    const uint32_t paths[] = {reading->path, maker ? targets->all[maker].real_path : 0};
    struct order_gap gap;
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        for (uint32_t id = targets_at(targets, paths[i]); id; id = targets->all[id].next_alike)
            if ((checker_is_idle(checker, targets_first(targets, id)) ||
                 targets->all[id].comes_first) &&
                !order_is_missing_for(checker, targets_first(targets, id), reading->node, &gap))
                return true;
    return false;
}

/* Where several jobs write a file in no order, that is the problem, and any one of them will do. */
static bool follows_a_writer(struct checker *checker, const struct reading *reading)
{
    uint32_t count = 0;
    const struct file_change *changes =
        checker_has(checker, PROBLEM_SHARED_OUTPUT, reading->path, 0)
            ? file_history_changes(checker->graph->history, reading->path, &count)
            : NULL;
    struct order_gap gap;
    for (uint32_t i = 0; i < MIN(count, MAX_WRITERS_TRIED); i++)
        if (changes[i].version && changes[i].job &&
            !order_is_missing(checker, checker_node(checker, 0, changes[i].job), reading->node,
                              &gap))
            return true;
    return count > MAX_WRITERS_TRIED;
}

static void report_order(struct checker *checker, const struct reading *reading, uint32_t maker_job,
                         struct order_gap gap)
{
    struct affected affected = reading->affected;
    affected.other = maker_job ? checker->jobs->jobs[maker_job].target : gap.earlier;
    affected.other_job = maker_job;
    affected.rule = gap.later;
    affected.prerequisite = gap.earlier;
    if (!follows_a_writer(checker, reading) && !has_other_rule(checker, reading, affected.other))
        checker_add(checker, PROBLEM_MISSING_ORDER, reading->path, affected);
}

static bool is_by_a_job(const struct checker *checker, const struct file_change *change)
{
    return change && change->version && change->job &&
           !process_is_left_running(&checker->jobs->recording->processes[change->process]);
}

/* Looks at the job that made what was read, and at the next that wrote the file. */
static void check_order(struct checker *checker, struct reading reading,
                        const struct file_change *seen)
{
    struct order_gap gap, reverse;
    if (is_by_a_job(checker, seen) &&
        order_is_missing(checker, checker_node(checker, 0, seen->job), reading.node, &gap))
        report_order(checker, &reading, seen->job, gap);
    uint32_t count;
    const struct file_change *all =
        file_history_changes(checker->graph->history, reading.path, &count);
    const struct file_change *next = seen ? seen + 1 : all;
    while (count && next < all + count && !next->version)
        next++;
    if (!count || next == all + count || !is_by_a_job(checker, next) ||
        (seen && seen->job == reading.affected.job))
        return;
    uint32_t maker = checker_node(checker, 0, next->job);
    reading.affected.use = reading.affected.use == USE_MISSED ? USE_MISSED : USE_READ_EARLY;
    if (order_is_missing(checker, reading.node, maker, &reverse))
        report_order(checker, &reading, next->job,
                     (struct order_gap){reverse.later, reverse.earlier});
}

/* The rule for the file did not run: it was up to date, or the build stopped before it came to it.
 * A makefile may also have rules that only its maintainers run, and those count only after a miss.
 */
static void check_idle_maker(struct checker *checker, struct reading reading)
{
    const struct targets *targets = checker->targets;
    struct order_gap gap;
    for (uint32_t id = targets_at(targets, reading.path); id; id = targets->all[id].next_alike) {
        uint32_t rule = targets_first(targets, id);
        const struct target *maker = &targets->all[rule];
        bool counts =
            reading.affected.use == USE_MISSED
                ? target_has(targets, rule, TARGET_HAS_RULE)
                : checker_is_idle(checker, rule) || (maker->graph->tool == DECLARED_NINJA &&
                                                     target_has(targets, rule, TARGET_HAS_RECIPE));
        if (counts && !target_has(targets, rule, TARGET_PHONY) && !maker->first_run &&
            targets->all[id].path == reading.path &&
            order_is_missing_for(checker, rule, reading.node, &gap))
            report_order(checker, &reading, 0, gap);
    }
}

static bool is_named(const struct targets *targets, uint32_t path)
{
    uint32_t id = targets_at(targets, path);
    while (id && !target_has(targets, id, TARGET_HAS_RULE))
        id = targets->all[id].next_alike;
    return id != 0;
}

/* A stamp stands for the files that its recipe makes, as does libtool's .lo or .la. */
static bool stands_for_others(const struct checker *checker, uint32_t maker, uint32_t path)
{
    const struct target *target = &checker->targets->all[maker];
    g_autofree char *name = g_ascii_strdown(path_base(target->declared->name), -1);
    if (strstr(jobs_path(checker->jobs, path), "/.libs/") ||
        path_has_extension(name, WORDS("lo", "la")))
        return true;
    if (target_has(checker->targets, maker, TARGET_ALWAYS_RUNS) || checker->is_read[target->path])
        return false;
    if (strstr(name, "stamp") || g_str_has_suffix(name, "done"))
        return true;
    for (uint32_t run = target->first_run; run; run = checker->targets->next_run[run]) {
        const struct job *job = &checker->jobs->jobs[checker->jobs->job_of[run]];
        for (guint i = 0; job->id && i < job->processes->len; i++)
            FOR_ACCESSES (access, job_process(checker->jobs, job, i)) {
                const struct file_state *left =
                    recording_state(checker->jobs->recording, access, STATE_LEFT);
                if (access->path == target->path && left->presence == PRESENCE_FILE && !left->size)
                    return true;
            }
    }
    return false;
}

static void check_named(struct checker *checker, const struct reading *reading,
                        const struct file_change *seen)
{
    const struct affected *user = &reading->affected;
    uint32_t maker = checker->jobs->jobs[seen->job].target;
    if (!maker || !user->target || maker == user->target ||
        is_named(checker->targets, reading->path) ||
        checker->nodes[checker_node(checker, 0, seen->job)].is_setup ||
        checker_has(checker, PROBLEM_UNDECLARED_OUTPUT, reading->path, maker) ||
        checker_has(checker, PROBLEM_SHARED_OUTPUT, reading->path, 0))
        return;
    if (!target_has(checker->targets, maker, TARGET_MAKES_MORE) &&
        !stands_for_others(checker, maker, reading->path))
        checker_add(
            checker, PROBLEM_UNDECLARED_OUTPUT, reading->path,
            (struct affected){maker, seen->job, user->target, user->job, maker, .use = USE_WROTE});
}

static bool is_part_of(const struct checker *checker, uint32_t job, uint32_t target)
{
    uint32_t node = job ? checker->recipe_of[checker_node(checker, 0, job)] : 0;
    while (node && checker->nodes[node].target != target)
        node = checker->recipe_of[checker->nodes[node].parent];
    return node != 0;
}

/* A change must rerun the job's own target, and also each outer one that starts its driver. */
static void check_reruns(struct reader *reader, const struct reading *reading,
                         const struct file_change *seen)
{
    struct checker *checker = reader->checker;
    struct affected affected = reading->affected;
    affected.other_job = seen ? seen->job : 0;
    affected.other = checker->jobs->jobs[affected.other_job].target;
    for (uint32_t node = checker->recipe_of[reading->node]; node;
         node = checker->recipe_of[checker->nodes[node].parent]) {
        affected.rule = checker->nodes[node].target;
        if (!affected.rule || target_has(checker->targets, affected.rule, TARGET_BUILD_FILE) ||
            is_part_of(checker, affected.other_job, affected.rule))
            return;
        if ((walks_reruns(checker->walks, affected.rule, reading->path, affected.other) ||
             reader->always_runs[affected.rule]) &&
            !target_has(checker->targets, affected.rule, TARGET_ABANDONED))
            continue;
        const struct target *all = checker->targets->all;
        bool is_beside = affected.other && all[affected.other].graph == all[affected.rule].graph;
        affected.prerequisite = is_beside && !is_named(checker->targets, reading->path) &&
                                        !target_has(checker->targets, affected.other, TARGET_PHONY)
                                    ? affected.other
                                    : 0;
        checker_add(checker, PROBLEM_MISSING_INPUT, reading->path, affected);
        return;
    }
}

/* A driver writes a long command line to a response file, so that is a part of the recipe. */
static bool is_response_file(const struct checker *checker, uint32_t path,
                             const struct file_change *seen)
{
    const char *name = jobs_path(checker->jobs, path);
    return seen && checker->targets->graph_of[seen->process] && !path_is_header(name) &&
           !path_is_source(name);
}

static void check_access(struct reader *reader, const struct process *process,
                         const struct file_access *access)
{
    struct checker *checker = reader->checker;
    const struct jobs *jobs = checker->jobs;
    uint32_t job = redirection_find_job(jobs, process, access), path = access->path;
    uint32_t node = checker_node(checker, process->id, job);
    bool is_miss = access->op == FILE_MISS || access->op == FILE_EXEC_MISS;
    struct reading reading = {node, path, {checker_target(checker, node), job}};
    reading.affected.use = is_miss                         ? USE_MISSED
                           : access->flags & FILE_EXECUTED ? USE_RAN
                                                           : USE_READ;
    const struct file_change *seen =
        file_history_at(checker->graph->history, path, access->ts_ns - !file_access_is_use(access));
    if (!reading.affected.target || (is_miss && !(job && job_failed(jobs, &jobs->jobs[job]))))
        return;
    check_order(checker, reading, seen);
    if (!seen &&
        (is_miss || !target_has(checker->targets, reading.affected.target, TARGET_BUILD_FILE)))
        check_idle_maker(checker, reading);
    if (is_miss || checker->nodes[node].is_setup || is_response_file(checker, path, seen))
        return;
    if (is_by_a_job(checker, seen))
        check_named(checker, &reading, seen);
    /* What a recipe updates or moves is its output, and a file that is gone cannot change. */
    const struct file_change *last = file_history_at(checker->graph->history, path, INT64_MAX);
    if (access->op == FILE_READ && !(last && !last->version) &&
        !(last && jobs->jobs[last->job].target == reading.affected.target) &&
        !checker_has(checker, PROBLEM_MISSING_ORDER, path, reading.affected.target))
        check_reruns(reader, &reading, seen);
}

static bool is_use_of_input(const struct checker *checker, const struct file_access *access)
{
    return checker->is_projects[access->path] && !checker->graph->is_bookkeeping[access->path] &&
           !(access->flags & (FILE_DIRECTORY | FILE_SPECIAL | FILE_DENIED | FILE_CREATED)) &&
           (file_access_takes_content(access) || access->op == FILE_MISS ||
            access->op == FILE_EXEC_MISS) &&
           access->op != FILE_SYMLINK;
}

/* git reads whatever may have been edited, to say whether the tree is clean. */
static void check_process(struct reader *reader, const struct process *process)
{
    const struct checker *checker = reader->checker;
    if (process_is_left_running(process) ||
        tool_is(checker->jobs->programs[process->id].tool, "git"))
        return;
    bool is_python =
        starts_with_any(path_base(jobs_path(checker->jobs, process->exe)), WORDS("python", "pypy"));
    FOR_ACCESSES (access, process) {
        struct file_access use = *access;
        void *source =
            is_python && access->op == FILE_READ
                ? g_hash_table_lookup(checker->targets->source_of, GUINT_TO_POINTER(access->path))
                : NULL;
        use.path = source ? GPOINTER_TO_UINT(source) : use.path;
        if (is_use_of_input(checker, &use))
            check_access(reader, process, &use);
    }
}

void check_readers(struct checker *checker)
{
    const struct jobs *jobs = checker->jobs;
    const struct recording *recording = jobs->recording;
    for (uint32_t id = 1; id <= recording->process_count; id++)
        FOR_ACCESSES (access, &recording->processes[id])
            checker->is_read[access->path] |= access->op == FILE_READ;
    g_autofree bool *always_runs = staleness_find_always_run(checker->graph);
    struct reader reader = {checker, always_runs};
    /* Job by job, so that each search for a target is made once. */
    for (uint32_t id = 1; id <= jobs->count; id++)
        for (guint i = 0; i < jobs->jobs[id].processes->len; i++)
            check_process(&reader, job_process(jobs, &jobs->jobs[id], i));
    for (uint32_t id = 1; id <= recording->process_count; id++)
        if (!jobs->job_of[id])
            check_process(&reader, &recording->processes[id]);
}
