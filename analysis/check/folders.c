/*
 * Finds jobs that put a file in a folder which another makes, with no order between them. A mkdir
 * that finds its folder already there leaves no trace, so any job that may have tried one counts.
 */
#include "analysis/check/checker.h"
#include "analysis/jobs/redirection.h"
#include "analysis/tools/path_class.h"

struct folders {
    struct checker *checker;
    uint32_t *made_by;    /* by path: the last job that made the folder, or 0 */
    GHashTable *tried_by; /* path -> GArray of the uint32_t jobs that may have tried to */
};

static bool may_make(const struct jobs *jobs, const struct job *job, uint32_t folder)
{
    const char *name = path_base(jobs_path(jobs, folder));
    for (guint i = 0; job->id && i < job->processes->len; i++)
        for (char **word = process_argv(job_process(jobs, job, i)); *word; word++)
            if (strstr(*word, name))
                return job_can_make_folders(jobs, job);
    return false;
}

static const GArray *list_triers(struct folders *folders, uint32_t folder)
{
    const struct jobs *jobs = folders->checker->jobs;
    GArray *triers = g_hash_table_lookup(folders->tried_by, GUINT_TO_POINTER(folder));
    if (triers)
        return triers;
    triers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id <= jobs->count; id++)
        if (jobs->jobs[id].kind == JOB_OTHER && may_make(jobs, &jobs->jobs[id], folder))
            g_array_append_val(triers, id);
    g_hash_table_insert(folders->tried_by, GUINT_TO_POINTER(folder), triers);
    return triers;
}

/* Whether the folder is there for @job in any order. */
static bool is_provided(struct folders *folders, const struct job *job, uint32_t folder)
{
    struct checker *checker = folders->checker;
    const struct jobs *jobs = checker->jobs;
    const struct targets *targets = checker->targets;
    uint32_t node = checker_node(checker, 0, job->id);
    struct order_gap gap;
    if (job_can_make_folders(jobs, job))
        return true;
    for (uint32_t run = targets->all[job->target].first_run; run; run = targets->next_run[run])
        if (may_make(jobs, &jobs->jobs[jobs->job_of[run]], folder))
            return true;
    for (uint32_t id = targets_at(targets, folder); id; id = targets->all[id].next_alike)
        if (checker_is_idle(checker, id) && !order_is_missing_for(checker, id, node, &gap))
            return true;
    FOR_ROWS (const uint32_t, other, list_triers(folders, folder))
        if (jobs->jobs[*other].end_ns <= job->start_ns &&
            !order_is_missing(checker, checker_node(checker, 0, *other), node, &gap))
            return true;
    return false;
}

static void check_creation(struct folders *folders, const struct job *job, uint32_t path,
                           bool has_failed)
{
    struct checker *checker = folders->checker;
    const struct targets *targets = checker->targets;
    g_autofree char *name = g_path_get_dirname(jobs_path(checker->jobs, path));
    uint32_t folder = string_table_find(checker->jobs->paths, name),
             maker = folders->made_by[folder];
    uint32_t node = checker_node(checker, 0, job->id), rule = targets_at(targets, folder);
    struct order_gap gap;
    bool is_missing = maker ? order_is_missing(checker, checker_node(checker, 0, maker), node, &gap)
                            : has_failed && target_has(targets, rule, TARGET_HAS_RECIPE) &&
                                  order_is_missing_for(checker, rule, node, &gap);
    if (!is_missing || checker_has(checker, PROBLEM_MISSING_ORDER, folder, job->target) ||
        is_provided(folders, job, folder))
        return;
    checker_add(checker, PROBLEM_MISSING_ORDER, folder,
                (struct affected){job->target, job->id,
                                  maker ? checker->jobs->jobs[maker].target : rule, maker,
                                  gap.later, gap.earlier, USE_FOLDER});
}

void check_folders(struct checker *checker)
{
    const struct jobs *jobs = checker->jobs;
    const struct recording *recording = jobs->recording;
    g_autofree uint32_t *made_by = g_new0(uint32_t, string_table_end(jobs->paths));
    g_autoptr(GHashTable) tried_by =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    struct folders folders = {checker, made_by, tried_by};
    for (uint32_t id = 1; id <= recording->process_count; id++)
        FOR_ACCESSES (access, &recording->processes[id])
            if (access->op == FILE_MKDIR)
                made_by[access->path] = jobs->job_of[id];
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        FOR_ACCESSES (access, &recording->processes[id]) {
            uint32_t path = access->to                     ? access->to
                            : access->flags & FILE_CREATED ? access->path
                                                           : 0;
            if (!checker->is_projects[path])
                continue;
            const struct job *job =
                &jobs->jobs[redirection_find_job(jobs, &recording->processes[id], access)];
            if (job->target)
                check_creation(&folders, job, path, access->op == FILE_MISS);
        }
    }
}
