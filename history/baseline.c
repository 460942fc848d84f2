#include "history/baseline.h"

#include "analysis/compare/comparison.h"
#include "base/arrays.h"
#include "base/error.h"
#include "base/units.h"
#include "history/changes.h"
#include "history/last_runs.h"
#include "history/summary.h"
#include "model/labels.h"

#include <math.h>
#include <string.h>

enum {
    MOST_BUILDS = 5, /* in a base */
    REACH = 30,      /* how far back builds on like machines are looked for */
    SHORTEST_COMMIT = 7,
};

/* The older builds of a base may differ from its latest by no more than this share. */
#define MOST_DRIFT 0.005

/* Of a whole build. Against the few jobs of an incremental one, any new job would trip a gate. */
#define LEAST_ADDED 0.05

struct search {
    const struct baseline_request *request;
    const struct snapshot *new;
    struct series *series;
    GHashTable *distances; /* the start of an ancestor's name -> its position, from 1 */
    GHashTable *own_ids;
};

static bool agree(const char *own, const char *stored)
{
    return !*own || !*stored || g_str_equal(own, stored);
}

/* Takes over @all. Returns those whose key has @value at @offset, or all if none does. */
static GArray *prefer(GArray *all, size_t offset, const char *value)
{
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct stored_series));
    FOR_ROWS (const struct stored_series, series, all) {
        if (g_str_equal(G_STRUCT_MEMBER(const char *, &series->key, offset), value))
            g_array_append_vals(kept, series, 1);
    }
    if (!kept->len)
        return all;
    g_array_unref(all);
    return g_steal_pointer(&kept);
}

/* Leaves the series that a pull request may go against. Another pull request's are none. */
static void keep_targets(GArray *all, const char *target, const char *default_branch,
                         const char *own_branch)
{
    for (guint i = all->len; i-- > 0;) {
        const char *branch = g_array_index(all, struct stored_series, i).key.branch;
        bool is_default = g_str_equal(branch, default_branch) || label_is_usual_default(branch);
        if (g_str_equal(branch, own_branch) ||
            (*branch && !is_default && !g_str_equal(branch, target)))
            g_array_remove_index(all, i);
    }
}

/* A build from outside CI has no job, and may still be compared with CI's. */
static bool choose_series(const GArray *all, const struct baseline_request *request,
                          struct series_key *chosen)
{
    struct series_key own = summary_series(request->labels);
    g_autoptr(GArray) left = g_array_new(FALSE, FALSE, sizeof(struct stored_series));
    FOR_ROWS (const struct stored_series, series, all) {
        if (agree(own.project, series->key.project) && agree(own.ci_job, series->key.ci_job) &&
            (!request->branch || g_str_equal(request->branch, series->key.branch)))
            g_array_append_vals(left, series, 1);
    }
    const char *target = label_get(request->labels, LABEL_TARGET_BRANCH);
    /* The branch comes first, as the target's builds may be from before they had all labels. */
    if (*target && !request->branch)
        keep_targets(left, target, request->default_branch, own.branch);
    left = prefer(left, offsetof(struct series_key, project), own.project);
    left = prefer(left, offsetof(struct series_key, ci_job), own.ci_job);
    if (*target)
        left = prefer(left, offsetof(struct series_key, branch), target);
    const struct stored_series *main =
        series_choose_main(left, own.project, request->default_branch);
    if (main)
        *chosen = main->key;
    return main != NULL;
}

/* Returns how near the commit of @build is, from 1; or 0 if it is no ancestor. */
static guint distance_of(const struct search *search, const struct history_build *build)
{
    const char *commit = label_get(build->sum.labels, LABEL_COMMIT);
    g_autofree char *start = g_strndup(commit, SHORTEST_COMMIT);
    guint distance = GPOINTER_TO_UINT(g_hash_table_lookup(search->distances, start));
    if (!distance)
        return 0;
    const char *ancestor = search->request->ancestors[distance - 1];
    return g_str_has_prefix(ancestor, commit) || g_str_has_prefix(commit, ancestor) ? distance : 0;
}

static bool is_own(const struct search *search, const struct history_build *build)
{
    FOR_ITEMS (const struct stored_recording, shard, build->shards)
        if (g_hash_table_contains(search->own_ids, shard->id))
            return true;
    return false;
}

/* Returns the count of builds up to the latest that may be in the base. */
static guint find_end(const struct search *search, guint *distance)
{
    guint end = 0, nearest = 0;
    *distance = 0;
    for (; end < search->series->builds->len; end++) {
        const struct history_build *build = series_at(search->series, end);
        if (is_own(search, build))
            break;
        guint own = distance_of(search, build);
        if (own && (!*distance || own <= *distance)) {
            *distance = own;
            nearest = end + 1;
        }
    }
    return nearest ? nearest : end;
}

/* Returns the builds before @end that the project has not changed since, oldest first. */
static GPtrArray *choose_builds(const struct search *search, guint end, guint distance)
{
    const struct history_build *latest = series_at(search->series, end - 1);
    g_autofree char *machine = summary_machine(search->new);
    g_autoptr(GPtrArray) alike = g_ptr_array_new(), any = g_ptr_array_new();
    double drift = 0;
    for (guint i = end; i-- > end - MIN(end, REACH) && fabs(drift) <= MOST_DRIFT;) {
        struct history_build *build = series_at(search->series, i);
        /* A shallow checkout knows too few ancestors to ask that of every build. */
        bool is_related =
            !search->request->needs_ancestor || distance_of(search, build) == distance;
        if (is_related && build->shards->len == latest->shards->len) {
            if (any->len < MOST_BUILDS)
                g_ptr_array_insert(any, 0, build);
            if (alike->len < MOST_BUILDS && g_str_equal(build->sum.machine, machine))
                g_ptr_array_insert(alike, 0, build);
        }
        const struct stored_change *change = build->change;
        if (!change || change->is_by_job || !g_str_equal(change->base, change->previous))
            break;
        /* A change with no cause in the project is as likely a fluke, which a median is proof to.
         */
        drift += *change->causes ? change->cpu.estimate : 0;
        drift += change->wall.low > 0 || change->wall.high < 0 ? change->wall.estimate : 0;
    }
    return g_ptr_array_ref(alike->len ? alike : any);
}

static bool use_last_runs(struct baseline *self, const struct search *search, guint end,
                          bool is_clean, struct snapshot_set *set, GError **error)
{
    struct last_runs runs;
    if (!last_runs_find(search->series, end, set, search->new, is_clean, LEAST_ADDED, &runs, error))
        return false;
    if (!runs.base && !is_clean)
        last_runs_without_any(search->series, end, set, search->new, LEAST_ADDED, &runs);
    if (search->new->job_count == 1) /* the drivers alone */
        texts_add(self->warnings, "the new build ran no job");
    if (!runs.base)
        return true;
    g_ptr_array_set_size(self->base, 0);
    g_ptr_array_add(self->base, (void *)runs.base);
    g_ptr_array_set_size(self->new, 0);
    g_ptr_array_add(self->new, (void *)runs.new);
    if (runs.unjudged)
        texts_add(self->warnings,
                  "not judged for want of an earlier run of the same kind: %s, which took %s",
                  units_count(runs.unjudged, "job").text,
                  units_duration((double)runs.unjudged_ns).text);
    return true;
}

static bool load_base(struct baseline *self, const struct search *search, struct snapshot_set *set,
                      GError **error)
{
    const struct baseline_request *request = search->request;
    guint distance, end = find_end(search, &distance);
    if (request->needs_ancestor && request->ancestors && !distance)
        return error_set(error,
                         "%s has no build of %.40s, or of a commit before it, that succeeded",
                         store_name(search->series->store), request->ancestors[0]);
    if (!end)
        return true;
    g_autoptr(GPtrArray) builds = choose_builds(search, end, distance);
    g_autoptr(GPtrArray) base = history_builds_load(search->series->store, set, builds, error);
    if (!base)
        return false;
    g_ptr_array_extend(self->base, base, NULL, NULL);

    const struct history_build *latest = builds->pdata[builds->len - 1];
    g_autoptr(comparison) direct =
        comparison_new(set, (struct side){(const struct snapshot **)&base->pdata[base->len - 1], 1},
                       (struct side){&search->new, 1});
    const struct history_build *whole = last_runs_whole(search->series, end);
    bool is_clean = request->is_clean &&
                    !(whole && series_is_a_remnant(search->new->job_count - 1, search->new->command,
                                                   (double)whole->sum.job_count, latest));
    bool is_whole = is_clean || (double)search->new->job_count - 1 >=
                                    WHOLE_SHARE *(double)latest->sum.job_count;
    bool are_whole = latest->is_whole && is_whole &&
                     changes_shards_agree(direct, latest->shards->len, request->shard_count);
    return !snapshot_succeeded(search->new) || last_runs_are_needless(direct, are_whole) ||
           use_last_runs(self, search, end, is_clean, set, error);
}

static bool search_series(struct baseline *self, struct store *store, struct series_key key,
                          struct snapshot_set *set, const struct baseline_request *request,
                          GError **error)
{
    g_autoptr(GPtrArray) builds = history_builds_of(store, key, error);
    g_autoptr(series) series =
        builds ? series_new(store, key, builds, request->wording, error) : NULL;
    if (!series || !changes_complete(series, MOST_BUILDS, error))
        return false;
    g_autoptr(GHashTable) distances = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = request->ancestors ? g_strv_length(request->ancestors) : 0; i > 0; i--)
        g_hash_table_insert(distances, g_strndup(request->ancestors[i - 1], SHORTEST_COMMIT),
                            GUINT_TO_POINTER(i));
    g_autoptr(GHashTable) own_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_ITEMS (const struct snapshot, recording, request->recordings)
        g_hash_table_add(own_ids, summary_id(recording));
    struct search search = {request, request->builds->pdata[request->builds->len - 1], series,
                            distances, own_ids};
    return load_base(self, &search, set, error);
}

struct baseline *baseline_find(struct store *store, struct snapshot_set *set,
                               const struct baseline_request *request, GError **error)
{
    g_autoptr(baseline) self = g_new(struct baseline, 1);
    *self = (struct baseline){g_ptr_array_new(), g_ptr_array_new(),
                              g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_extend(self->new, (GPtrArray *)request->builds, NULL, NULL);
    const GArray *all = store_list_series(store, error);
    struct series_key key;
    if (!all || (choose_series(all, request, &key) &&
                 !search_series(self, store, key, set, request, error)))
        return NULL;
    return g_steal_pointer(&self);
}

void baseline_free(struct baseline *self)
{
    g_ptr_array_unref(self->base);
    g_ptr_array_unref(self->new);
    g_ptr_array_unref(self->warnings);
    g_free(self);
}
