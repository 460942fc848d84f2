#include "analysis/races/races.h"

#include "analysis/files/bookkeeping.h"
#include "analysis/jobs/failures.h"
#include "analysis/races/goals.h"
#include "base/order.h"
#include "base/shell_quote.h"

static void clear_race(void *data)
{
    struct race *race = data;
    g_array_unref(race->jobs);
}

static int rank_of(const struct jobs *jobs, const struct race *race)
{
    if (race->kind == RACE_CLEAN_GOAL)
        return 0;
    if (job_failed(jobs, &jobs->jobs[race->job]))
        return 1;
    return race->kind == RACE_WON || race->kind == RACE_FOLDER_WON ? 3 : 2;
}

static int by_weight(const void *left, const void *right, void *jobs)
{
    const struct race *a = left, *b = right;
    int order = COMPARE(rank_of(jobs, a), rank_of(jobs, b));
    return order ? order : COMPARE(a->ts_ns, b->ts_ns);
}

GArray *races_find(struct build *build)
{
    GArray *races = g_array_new(FALSE, FALSE, sizeof(struct race));
    g_array_set_clear_func(races, clear_race);
    const struct jobs *jobs = build_jobs(build);
    if (!build->has_processes || !jobs->count)
        return races;
    const struct file_history *history = build_history(build);
    uint32_t path_end = string_table_end(jobs->paths);
    g_autofree bool *may_race = bookkeeping_find(jobs, history);
    for (uint32_t path = 0; path < path_end; path++)
        may_race[path] = !may_race[path] && file_history_at(history, path, INT64_MAX);
    g_autofree bool *was_read = g_new0(bool, path_end);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct race_search search = {
        build, build->recording, jobs, history, may_race, was_read, races, known, listed};
    races_in_goals(&search);
    races_in_uses(&search);
    races_in_changes(&search);
    races_in_folders(&search);
    g_array_sort_with_data(races, by_weight, (void *)jobs);
    return races;
}

static char *describe_goals(const struct jobs *jobs, const struct race *race, const char *job)
{
    g_autofree char *command =
        shell_quote_command(process_argv(&jobs->recording->processes[race->make]), 60);
    return job ? g_strdup_printf("%s was still cleaning when it started %s", command, job)
               : g_strdup_printf("%s found nothing to build, and deleted what was there", command);
}

char *race_describe(const struct jobs *jobs, const struct race *race)
{
    g_autofree char *job = job_title(jobs, race->job), *other = job_title(jobs, race->other);
    const char *path = jobs_short_path(jobs, race->path), *verb = race->verb;
    switch (race->kind) {
    case RACE_TOO_EARLY:
        return g_strdup_printf("%s %s %s before %s wrote it", job, verb, path, other);
    case RACE_HALF_MADE:
        return g_strdup_printf("%s %s %s while %s was writing it", job, verb, path, other);
    case RACE_WON:
        return g_strdup_printf("%s %s %s without waiting for %s, which wrote it", job, verb, path,
                               other);
    case RACE_SAME_FILE:
        return g_strdup_printf("%s and %s both wrote %s at once", job, other, path);
    case RACE_DELETED:
        return g_strdup_printf("%s %s %s, which %s deleted while both ran", job, verb, path, other);
    case RACE_NO_FOLDER:
        return g_strdup_printf("%s %s the folder %s before %s made it", job, verb, path, other);
    case RACE_FOLDER_WON:
        return g_strdup_printf("%s %s the folder %s without waiting for %s, which made it", job,
                               verb, path, other);
    case RACE_SAME_FOLDER:
        return g_strdup_printf("%s failed to make the folder %s, which %s had just made", job, path,
                               other);
    default:
        return describe_goals(jobs, race, job);
    }
}
