#include "history/series.h"

#include "base/arrays.h"
#include "base/order.h"
#include "model/labels.h"

#define REMNANT_SHARE 0.25

static void change_free(void *data)
{
    g_strfreev(((struct stored_change *)data)->causes);
    g_free(data);
}

bool series_is_a_remnant(int64_t jobs, const char *command, double whole_jobs,
                         const struct history_build *before)
{
    return (double)jobs < REMNANT_SHARE * whole_jobs && g_str_equal(command, before->sum.command);
}

/* It depends only on the builds before, so that no later one outdates a stored change. */
static void find_whole_builds(const struct series *self)
{
    double whole_jobs = 0;
    const struct history_build *before = NULL;
    FOR_ITEMS (struct history_build, build, self->builds) {
        const struct stored_recording *sum = &build->sum;
        build->is_whole = sum->job_count > 0 && !sum->cache_hits &&
                          (sum->is_clean || (double)sum->job_count >= WHOLE_SHARE * whole_jobs);
        bool is_remnant =
            before && series_is_a_remnant(sum->job_count, sum->command, whole_jobs, before);
        /* It comes down slowly, or one small build that looks clean would make all others whole. */
        if (build->is_whole || sum->cache_hits)
            whole_jobs = MAX((double)sum->job_count, WHOLE_SHARE * whole_jobs);
        build->is_whole &= !is_remnant;
        before = build;
    }
}

struct series *series_new(struct store *store, struct series_key key, const GPtrArray *all,
                          struct wording wording, GError **error)
{
    const GArray *changes = store_list_changes(store, key, error);
    if (!changes)
        return NULL;
    struct series self = {store, key, wording, g_ptr_array_new(),
                          g_ptr_array_new_with_free_func(change_free)};
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_ITEMS (struct history_build, build, all) {
        if (!build->sum.succeeded || !series_key_equal(build->sum.series, key))
            continue;
        g_hash_table_insert(positions, build->id, GUINT_TO_POINTER(self.builds->len));
        g_ptr_array_add(self.builds, build);
    }
    FOR_ROWS (const struct stored_change, change, changes) {
        guint at = GPOINTER_TO_UINT(g_hash_table_lookup(positions, change->build));
        if (at > 0 && g_str_equal(series_at(&self, at - 1)->id, change->previous))
            series_at(&self, at)->change = change;
    }
    find_whole_builds(&self);
    return g_memdup2(&self, sizeof self);
}

void series_free(struct series *self)
{
    FOR_ITEMS (struct history_build, build, self->builds)
        build->change = NULL;
    g_ptr_array_unref(self->builds);
    g_ptr_array_unref(self->changes);
    g_free(self);
}

static int rank_of(const struct stored_series *series, const char *project, const char *branch)
{
    return 4 * g_str_equal(series->key.project, project) +
           2 * (*branch && g_str_equal(series->key.branch, branch)) +
           label_is_usual_default(series->key.branch);
}

const struct stored_series *series_choose_main(const GArray *all, const char *project,
                                               const char *default_branch)
{
    const struct stored_series *best = NULL;
    FOR_ROWS (const struct stored_series, series, all) {
        int order =
            best ? rank_of(series, project, default_branch) - rank_of(best, project, default_branch)
                 : 1;
        /* Once master is renamed to main, the longer of the two is the dead one. */
        if (!order && label_is_usual_default(best->key.branch) &&
            !g_str_equal(series->key.branch, best->key.branch))
            order = COMPARE(series->latest_unix_ns, best->latest_unix_ns);
        order = order ? order : COMPARE(series->recordings, best->recordings);
        order = order ? order : COMPARE(series->latest_unix_ns, best->latest_unix_ns);
        best = order > 0 ? series : best;
    }
    return best;
}
