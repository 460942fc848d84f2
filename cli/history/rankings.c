/* Ranks the jobs of all builds, and sums up the caches. */
#include "base/arrays.h"
#include "base/order.h"
#include "cli/history/history.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_RUNS = 3, /* that have a spread */
    LATEST_BUILDS = 10,
};

double history_spread_ns(const struct job_total *job)
{
    double runs = (double)job->full_runs;
    if (job->full_runs < FEWEST_RUNS)
        return 0;
    return sqrt(MAX(job->full_cpu_squares - job->full_cpu_ns * job->full_cpu_ns / runs, 0) /
                (runs - 1));
}

static double score_of(const struct job_total *job, enum ranking ranking)
{
    const double scores[RANKING_COUNT] = {
        [RANKING_COSTLIEST] = job->cpu_ns,
        [RANKING_FAILING] = (double)job->failures,
        [RANKING_VARYING] = history_spread_ns(job),
        [RANKING_MISSING] = (double)job->cache_misses,
    };
    return scores[ranking];
}

static int highest_first(const void *a, const void *b, void *data)
{
    const struct job_total *x = *(void *const *)a, *y = *(void *const *)b;
    double own = score_of(x, GPOINTER_TO_INT(data)), other = score_of(y, GPOINTER_TO_INT(data));
    int order = COMPARE(other, own);
    order = order ? order : strcmp(x->key.name, y->key.name);
    return order ? order : strcmp(x->key.output, y->key.output);
}

static struct cache_total *cache_named(GArray *caches, const char *name)
{
    FOR_ROWS (struct cache_total, cache, caches)
        if (strcmp(cache->name, name) == 0)
            return cache;
    g_array_append_vals(caches, &(struct cache_total){name}, 1);
    return &g_array_index(caches, struct cache_total, caches->len - 1);
}

static GArray *sum_caches(const struct history *history)
{
    GArray *caches = g_array_new(FALSE, FALSE, sizeof(struct cache_total));
    struct series_key key = history->series->key;
    for (guint i = history->builds->len; i-- > 0;) {
        const struct stored_recording *sum =
            &((struct history_build *)history->builds->pdata[i])->sum;
        key.branch = sum->series.branch;
        if (!*sum->cache || !series_key_equal(sum->series, key))
            continue;
        struct cache_total *cache = cache_named(caches, sum->cache);
        cache->hits += sum->cache_hits;
        cache->misses += sum->cache_misses;
        if (++cache->builds <= LATEST_BUILDS) {
            cache->latest_hits = cache->hits;
            cache->latest_misses = cache->misses;
        }
    }
    return caches;
}

void history_rank(struct history *history, const GArray *totals)
{
    history->job_count = totals->len;
    for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++) {
        GPtrArray *jobs = history->rankings[ranking] = g_ptr_array_new();
        FOR_ROWS (struct job_total, job, totals) {
            if (score_of(job, ranking) > 0)
                g_ptr_array_add(jobs, job);
        }
        g_ptr_array_sort_with_data(jobs, highest_first, GINT_TO_POINTER(ranking));
    }
    history->caches = sum_caches(history);
}
