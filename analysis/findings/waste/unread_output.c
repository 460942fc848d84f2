/* Jobs whose every output was deleted or overwritten before anything used it. */
#include "analysis/findings/build_rules.h"
#include "analysis/findings/fixes.h"
#include "analysis/graph/rebuild.h"
#include "analysis/jobs/redirection.h"
#include "analysis/tools/path_class.h"
#include "base/order.h"

/* What became of the files that one job made. */
struct fate {
    bool is_used;                  /* one lasted, or went to a job that was of use */
    uint32_t path;                 /* the first that another discarded, or 0 */
    const struct file_change *end; /* of that one */
    uint32_t reader;               /* the scheduler that read its list of dependencies, or 0 */
};

struct handover {
    uint32_t maker, user;
};

static bool scans_dependencies(const struct jobs *jobs, uint32_t job)
{
    const struct program *main = &jobs->programs[jobs->jobs[job].main];
    const char *const *args = (const char *const *)program_args(main);
    return main->role == ROLE_CC && (g_strv_contains(args, "-M") || g_strv_contains(args, "-MM"));
}

/* A log is no product, and tells that the job ran for some other reason. */
static void follow_file(const struct finding_context *context, struct fate *fates, uint32_t path)
{
    uint32_t count;
    const struct file_change *made = file_history_changes(context->graph->history, path, &count);
    for (; count--; made++) {
        const struct file_change *next = count ? made + 1 : NULL;
        struct fate *fate = &fates[made->job];
        if (!made->job || !made->version || (next && next->job == made->job) ||
            (context->graph->is_bookkeeping[path] && !scans_dependencies(context->jobs, made->job)))
            continue;
        if (!next || path_is_log(jobs_path(context->jobs, path)) ||
            (next->version ? next->version->base != NULL : next->op == FILE_RENAME))
            fate->is_used = true;
        else if (!fate->path)
            *fate = (struct fate){fate->is_used, path, next};
    }
}

static void follow_access(const struct finding_context *context, struct fate *fates,
                          GArray *handovers, const struct process *process,
                          const struct file_access *access)
{
    const struct jobs *jobs = context->jobs;
    const struct file_change *seen = file_history_at(context->graph->history, access->path,
                                                     access->ts_ns - (access->op != FILE_READ));
    if (!seen || !seen->version || fates[seen->job].is_used || !fates[seen->job].path)
        return;
    uint32_t user = redirection_find_job(jobs, process, access);
    if (user > seen->job)
        g_array_append_vals(handovers, (&(struct handover){seen->job, user}), 1);
    else if (!user && jobs->programs[process->id].role == ROLE_SCHEDULER &&
             scans_dependencies(jobs, seen->job))
        fates[seen->job].reader = process->id;
    else if (user != seen->job && !context->graph->is_bookkeeping[access->path])
        fates[seen->job].is_used = true;
}

static bool is_left_empty(const struct finding_context *context, const struct file_access *write)
{
    const struct file_state *left = recording_state(context->recording, write, STATE_LEFT);
    return left->presence == PRESENCE_FILE && !left->size;
}

DEFINE_ORDER(by_last_maker, struct handover, maker, DESCENDING)

/* A job is also wasted if all that used its files were. Those started later, so they come first. */
static void follow_uses(const struct finding_context *context, struct fate *fates,
                        const bool *is_doubtful)
{
    g_autoptr(GArray) handovers = g_array_new(FALSE, FALSE, sizeof(struct handover));
    for (uint32_t id = 1; id <= context->recording->process_count; id++) {
        const struct process *process = &context->recording->processes[id];
        FOR_ACCESSES (access, process) {
            if (is_doubtful[access->path] && file_access_takes_content(access))
                follow_access(context, fates, handovers, process, access);
            /* An empty file, such as a stamp or a lock, does its work by being there. */
            if (is_doubtful[access->path] && access->op == FILE_WRITE &&
                is_left_empty(context, access))
                fates[redirection_find_job(context->jobs, process, access)].is_used = true;
        }
    }
    g_array_sort(handovers, by_last_maker);
    FOR_ROWS (const struct handover, handover, handovers)
        fates[handover->maker].is_used |=
            fates[handover->user].is_used || !fates[handover->user].path;
}

/* Returns the fate of each job by id, or NULL if no file was discarded. */
static struct fate *find_fates(const struct finding_context *context)
{
    const struct jobs *jobs = context->jobs;
    uint32_t path_end = string_table_end(jobs->paths);
    g_autofree struct fate *fates = g_new0(struct fate, jobs->count + 1);
    g_autofree bool *is_candidate = rebuild_find_candidates(context->graph);
    for (uint32_t id = 0; id <= jobs->count; id++)
        fates[id].is_used = !is_candidate[id] || jobs->jobs[id].own ||
                            job_exit_code(jobs, &jobs->jobs[id]) ||
                            jobs->programs[jobs->jobs[id].main].is_probe;
    for (uint32_t path = 1; path < path_end; path++)
        follow_file(context, fates, path);

    g_autofree bool *is_doubtful = g_new0(bool, path_end);
    bool has_doubt = false;
    for (uint32_t path = 1; path < path_end; path++) {
        uint32_t count;
        const struct file_change *made =
            file_history_changes(context->graph->history, path, &count);
        for (; count--; made++)
            is_doubtful[path] |= fates[made->job].path && !fates[made->job].is_used;
        has_doubt |= is_doubtful[path];
    }
    if (!has_doubt)
        return NULL;
    follow_uses(context, fates, is_doubtful);
    return g_steal_pointer(&fates);
}

static const char *verb_of(const struct fate *fate)
{
    return fate->end->version ? "overwritten" : "deleted";
}

static const char *discarder_of(const struct jobs *jobs, const struct fate *fate)
{
    return fate->end->job ? jobs->jobs[fate->end->job].name
                          : jobs->programs[fate->end->process].name;
}

static char *advise(const struct finding_context *context, const struct job *job,
                    const struct fate *fate)
{
    const char *path = context_path(context, fate->path);
    if (fate->reader)
        return g_strdup_printf("Take the include of %s out of %s, and have each compile write its "
                               "own dependencies (-MMD) if it does not yet.",
                               path, build_rules_file(context->jobs, fate->reader));
    uint32_t count;
    const struct file_change *all =
        file_history_changes(context->graph->history, fate->path, &count);
    if (!fate->end->version && fate->end < all + count - 1)
        return g_strdup_printf("%s is made again after that: clean before the build or not at all, "
                               "and make it once.",
                               path);
    return g_strdup_printf("Do not make %s %s, unless %s runs only to see that it succeeds.", path,
                           fate->end->version ? "the first time" : "in this build", job->name);
}

static void report(struct finding_context *context, const struct fate *fates, GPtrArray *wasted,
                   struct finding *finding)
{
    FOR_FIRST_ITEMS (const struct job, job, wasted, EXAMPLES_PER_FINDING) {
        const struct fate *fate = &fates[job->id];
        finding_evidence(
            finding, "%s took %s, and %s was %s %s later by %s%s", job->name,
            units_duration(job_duration_ns(job)).text, context_path(context, fate->path),
            verb_of(fate), units_duration(MAX(fate->end->ts_ns - job->end_ns, 0)).text,
            discarder_of(context->jobs, fate), fate->reader ? "; only make had read it" : "");
    }
    FOR_ITEMS (const struct job, job, wasted)
        finding_add_job(finding, job->id);
    const struct job *longest = wasted->pdata[0];
    finding->advice = advise(context, longest, &fates[longest->id]);
}

static void find(struct finding_context *context)
{
    g_autofree char *spot = blind_spot(context->recording, ASPECT_FILES);
    g_autofree struct fate *fates =
        !spot && context->build->has_open_flags ? find_fates(context) : NULL;
    if (!fates)
        return;
    g_autofree int64_t *cut_ns = g_new0(int64_t, context->jobs->count + 1);
    g_autoptr(GPtrArray) wasted = g_ptr_array_new();
    for (uint32_t id = 1; id <= context->jobs->count; id++) {
        if (fates[id].path && !fates[id].is_used) {
            cut_ns[id] = job_duration_ns(&context->jobs->jobs[id]);
            g_ptr_array_add(wasted, &context->jobs->jobs[id]);
        }
    }
    g_autoptr(fix) fix = fix_from_cuts(context, cut_ns);
    int64_t saving_ns = wasted->len ? fix_saving_ns(context, fix) : 0;
    if (!context_matters(context, saving_ns, MINOR_PERCENT, 50 * NS_PER_MS))
        return;
    g_ptr_array_sort(wasted, job_compare_longest);
    const struct fate *fate = &fates[((const struct job *)wasted->pdata[0])->id];
    const char *path = context_path(context, fate->path);
    struct finding *finding =
        wasted->len == 1
            ? context_report(context, saving_ns, "%s was made, and then %s unused", path,
                             verb_of(fate))
            : context_report(context, saving_ns,
                             "%s and the outputs of %s were made, and then discarded unused", path,
                             units_count(wasted->len - 1, "other job").text);
    finding->fix = g_steal_pointer(&fix);
    report(context, fates, wasted, finding);
}

const struct finding_kind unread_output_finding = {"unread-output", find, .needs = ASPECT_MISSES};
