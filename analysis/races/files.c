/* Races on a file: between a use and a change, and between two changes. */
#include "analysis/jobs/failures.h"
#include "analysis/jobs/job_slots.h"
#include "analysis/jobs/redirection.h"
#include "analysis/races/search.h"

#include <string.h>

/* A job's use of a file, among the changes to it. */
struct use {
    const struct job *job;
    const struct process *process;
    const struct file_access *access;
    const struct file_change *next, *end; /* next is the first after the use */
};

/* Returns the job that answers for @change, or NULL. A server that a job left behind, such as a
 * compiler cache's, works for other jobs. */
static const struct job *maker_of(const struct race_search *search,
                                  const struct file_change *change)
{
    const struct process *process = &search->recording->processes[change->process];
    return change->job && !process_is_left_running(process) ? race_search_job(search, change->job)
                                                            : NULL;
}

/* Whether a program that missed a file put it in place whole, for other runs of itself to find. */
static bool fills_cache(const struct race_search *search, uint32_t path,
                        const struct file_change *change, uint32_t user)
{
    const struct program *programs = search->jobs->programs;
    if (change->op != FILE_RENAME || tool_has(programs[user].tool, TOOL_MAKES_LAST_ARGUMENT) ||
        strcmp(programs[change->process].name, programs[user].name) != 0)
        return false;
    FOR_ACCESSES (access, &search->recording->processes[change->process])
        if (access->path == path)
            return access->op == FILE_MISS;
    return false;
}

static const char *verb_of(const struct file_access *access)
{
    if (access->op == FILE_READ)
        return access->flags & FILE_EXECUTED ? "ran" : "read";
    return access->op == FILE_MISS ? "looked for" : "tried to run";
}

static void report_use(struct race_search *search, enum race_kind kind, const struct use *use,
                       const struct file_change *change)
{
    if (!fills_cache(search, use->access->path, change, use->process->id))
        race_search_add(search,
                        (struct race){kind, use->access->path, use->job->id, change->job,
                                      .verb = verb_of(use->access), .ts_ns = use->access->ts_ns,
                                      .other_ns = change->ts_ns});
}

/* Looks at what the use found, which @last had put there or taken away. */
static void check_earlier(struct race_search *search, const struct use *use,
                          const struct file_change *last)
{
    const struct job *maker = maker_of(search, last);
    if (!maker || maker == use->job)
        return;
    bool overlaps = race_order_overlap(search, maker, use->job);
    /* Cargo starts a crate as soon as the compiler of another says that its metadata is there. */
    bool hands_over = maker->driver == use->job->driver &&
                      tool_has(search->jobs->programs[maker->driver].tool, TOOL_HIDES_WORK);
    bool is_scheduled = search->jobs->programs[use->job->driver].role == ROLE_SCHEDULER;
    if (!last->version) {
        if (overlaps && !search->cleans && job_failed(search->jobs, use->job))
            report_use(search, RACE_DELETED, use, last);
    } else if (!overlaps || hands_over || use->access->op == FILE_MISS) {
        return;
    } else if (last->op == FILE_WRITE && last->version->flags & (FILE_TRUNCATED | FILE_CREATED) &&
               use->access->ts_ns < last->version->end_ns) {
        report_use(search, RACE_HALF_MADE, use, last);
    } else if (is_scheduled || last->version->end_ns > use->job->start_ns) {
        report_use(search, RACE_WON, use, last);
    }
}

/* Returns the change by which the file was next made, unless the user's own job comes first. */
static const struct file_change *next_production(const struct use *use)
{
    const struct file_change *change = use->next;
    while (change < use->end && !change->version && change->job != use->job->id)
        change++;
    return change < use->end && change->job != use->job->id ? change : NULL;
}

/* Looks at what became of the file after the use. */
static void check_later(struct race_search *search, const struct use *use, bool was_made)
{
    const struct file_change *made = next_production(use);
    const struct job *maker = made ? maker_of(search, made) : NULL;
    bool is_miss = use->access->op != FILE_READ, lasted = use->end[-1].version != NULL;
    bool overlaps = maker && race_order_overlap(search, use->job, maker);
    /* A file that this build had already made may be reworked later by design, as ranlib does. */
    if (maker &&
        (was_made ? overlaps && made->ts_ns < use->job->end_ns
                  : (is_miss && race_order_failed_before(search, use->job, maker)) ||
                        (lasted && (overlaps ||
                                    race_order_only_queued(search, use->job, maker,
                                                           is_miss && use->job->outputs->len))))) {
        report_use(search, RACE_TOO_EARLY, use, made);
        return;
    }
    const struct job *remover = use->next->version ? NULL : maker_of(search, use->next);
    if (!is_miss && remover && !search->cleans && race_order_overlap(search, use->job, remover))
        report_use(search, RACE_DELETED, use, use->next);
}

static void check_use(struct race_search *search, const struct process *process,
                      const struct file_access *access)
{
    uint32_t id = redirection_find_job(search->jobs, process, access), count;
    if (!id || process_is_left_running(process))
        return;
    const struct file_change *first = file_history_changes(search->history, access->path, &count);
    const struct file_change *last = file_history_at(search->history, access->path, access->ts_ns);
    const struct use use = {race_search_job(search, id), process, access, last ? last + 1 : first,
                            first + count};
    if (last)
        check_earlier(search, &use, last);
    if (use.next < use.end && !(last && last->job == id) &&
        !job_slots_is_shell_function(search->jobs, use.job->root))
        check_later(search, &use, last && last->version);
}

/* A program is refused while its linker is still at work. */
static bool is_use(const struct file_access *access)
{
    return access->op == FILE_EXEC_MISS ||
           (file_access_is_use(access) &&
            !(access->flags & (FILE_DIRECTORY | FILE_SPECIAL | FILE_DENIED | FILE_CREATED)));
}

void races_in_uses(struct race_search *search)
{
    for (uint32_t id = 1; id <= search->recording->process_count; id++) {
        const struct process *process = &search->recording->processes[id];
        FOR_ACCESSES (access, process) {
            if (!search->may_race[access->path] || !is_use(access))
                continue;
            search->was_read[access->path] |= access->op == FILE_READ;
            check_use(search, process, access);
        }
    }
}

/* Appending is how a log is shared, and a database is opened without being emptied. */
static bool replaces(const struct race_search *search, const struct file_change *first,
                     const struct file_change *second)
{
    if (second->op != FILE_WRITE || !second[-1].version || second->version->flags & FILE_TRUNCATED)
        return true;
    return search->build->has_open_flags &&
           !((first->version->flags | second->version->flags) & (FILE_APPENDED | FILE_ALSO_READ));
}

/* A file that each job makes and deletes in turn, and that none reads, is a lock. */
static bool is_lock(const struct race_search *search, uint32_t path, const struct file_change *made)
{
    return !search->was_read[path] && made[1].op == FILE_UNLINK && made[1].job == made->job;
}

static void check_change(struct race_search *search, uint32_t path, const struct file_change *made,
                         const struct file_change *change, bool is_remade)
{
    const struct job *first = maker_of(search, made), *second = maker_of(search, change);
    if (!first || !second || !race_order_overlap(search, first, second))
        return;
    struct race race = {RACE_SAME_FILE,
                        path,
                        first->id,
                        second->id,
                        .verb = "wrote",
                        .ts_ns = made->ts_ns,
                        .other_ns = change->ts_ns};
    if (!change->version) {
        race.kind = RACE_DELETED;
        if (change == made + 1 && !is_remade && !search->cleans)
            race_search_add(search, race);
    } else if (replaces(search, made, change) && !is_lock(search, path, made) &&
               !fills_cache(search, path, change, made->process)) {
        race_search_add(search, race);
    }
}

void races_in_changes(struct race_search *search)
{
    for (uint32_t path = 1; path < string_table_end(search->jobs->paths); path++) {
        uint32_t count = 0;
        const struct file_change *changes =
            search->may_race[path] ? file_history_changes(search->history, path, &count) : NULL;
        const struct file_change *made = NULL;
        for (uint32_t i = 0; i < count; i++) {
            const struct file_change *change = &changes[i];
            if (made)
                check_change(search, path, made, change,
                             i + 1 < count && change[1].job == change->job);
            made = change->version ? change : made;
        }
    }
}
