/* The JSON of `buildprof history`. Its man page lists the members. */
#include "render/json.h"
#include "base/arrays.h"
#include "cli/history/history.h"

#include <math.h>

enum {
    RANKED_JOBS = 100
};

static void put_percent(struct json_writer *json, const char *key, double share)
{
    json_put_double(json, key, round(share * 1e4) / 100);
}

static void put_ns(struct json_writer *json, const char *key, double ns)
{
    json_put_int(json, key, (int64_t)CLAMP(ns, -9e18, 9e18));
}

static void put_key(struct json_writer *json, struct series_key key)
{
    json_put_string(json, "project", key.project);
    json_put_string(json, "ci_job", key.ci_job);
    json_put_string(json, "branch", key.branch);
}

static void put_build(struct json_writer *json, const struct history *history,
                      const struct history_build *build, const struct level_point *point)
{
    struct job_sum measured = history_measured(history, build);
    if (history->sums && !measured.jobs)
        return;
    json_begin_object(json, NULL);
    json_put_string(json, "id", build->id);
    json_put_assignments(json, "labels", build->sum.labels);
    json_put_int(json, "start_unix_ns", build->sum.start_unix_ns);
    json_put_int(json, "wall_ns", measured.wall_ns);
    json_put_int_or_null(json, "cpu_ns", build->sum.has_cpu, measured.cpu_ns);
    if (point)
        put_ns(json, "steady_cpu_ns", exp(point->level));
    else
        json_put_null(json, "steady_cpu_ns");
    json_put_int(json, "jobs", measured.jobs);
    json_put_uint(json, "shards", build->shards->len);
    json_put_bool(json, "succeeded", build->sum.succeeded);
    json_put_bool(json, "incremental", !build->sum.is_clean);
    json_put_string(json, "machine", build->sum.machine);
    json_put_int(json, "cache_hits", build->sum.cache_hits);
    json_put_int(json, "cache_misses", build->sum.cache_misses);
    json_end_object(json);
}

static void put_builds(struct json_writer *json, const struct history *history)
{
    const struct placed_builds *placed = history->trend ? &history->trend->placing->cpu : NULL;
    guint next = 0;
    json_begin_array(json, "builds");
    FOR_ITEMS (const struct history_build, build, history->builds) {
        bool is_placed =
            placed && next < placed->builds->len && placed->builds->pdata[next] == build;
        put_build(json, history, build, is_placed ? placed_point(placed, next++) : NULL);
    }
    json_end_array(json);
}

static void put_steps(struct json_writer *json, const struct history_trend *trend)
{
    json_begin_array(json, "steps");
    for (guint i = 0; trend && i < trend->steps->len; i++) {
        const struct history_step *step = &g_array_index(trend->steps, struct history_step, i);
        json_begin_object(json, NULL);
        json_put_string(json, "id", step->build->id);
        json_put_assignments(json, "labels", step->build->sum.labels);
        json_put_string(json, "before", step->before->id);
        json_put_string(json, "metric", step->metric == METRIC_CPU ? "cpu" : "wall");
        put_percent(json, "change_percent", step->change);
        json_put_strv(json, "causes", step->causes);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_growth(struct json_writer *json, const struct history_trend *trend)
{
    bool has_cpu = trend && trend->placing->cpu.builds->len;
    bool has_wall = trend && trend->placing->wall.builds->len;
    put_percent(json, "growth_percent", has_cpu ? trend->growth.estimate : NAN);
    put_percent(json, "growth_low_percent", has_cpu ? trend->growth.low : NAN);
    put_percent(json, "growth_high_percent", has_cpu ? trend->growth.high : NAN);
    put_percent(json, "wall_growth_percent", has_wall ? trend->wall_growth.estimate : NAN);
}

static void put_creep(struct json_writer *json, const struct history_trend *trend)
{
    if (!trend || !trend->creep.from) {
        json_put_null(json, "creep");
        return;
    }
    json_begin_object(json, "creep");
    json_put_string(json, "from", trend->creep.from->id);
    json_put_string(json, "to", trend->creep.to->id);
    put_percent(json, "change_percent", trend->creep.change);
    json_put_strv(json, "causes", trend->creep.causes);
    json_begin_array(json, "jobs");
    FOR_ROWS (const struct creeping_job, job, trend->creep.jobs) {
        json_begin_object(json, NULL);
        json_put_string(json, "name", job->name);
        put_ns(json, "before_ns", job->before_ns);
        put_ns(json, "change_ns", job->change_ns);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_job(struct json_writer *json, const struct job_total *job)
{
    json_begin_object(json, NULL);
    json_put_string(json, "name", job->key.name);
    json_put_string(json, "output", *job->key.output ? job->key.output : NULL);
    json_put_int(json, "runs", job->recordings);
    put_ns(json, "cpu_ns", job->cpu_ns);
    put_ns(json, "usual_cpu_ns", job->full_cpu_ns / (double)MAX(job->full_runs, 1));
    put_ns(json, "spread_ns", history_spread_ns(job));
    json_put_int(json, "failures", job->failures);
    json_put_int(json, "cache_hits", job->cache_hits);
    json_put_int(json, "cache_misses", job->cache_misses);
    json_end_object(json);
}

static void put_rankings(struct json_writer *json, const struct history *history)
{
    static const char *const keys[RANKING_COUNT] = {
        [RANKING_COSTLIEST] = "costliest_jobs",
        [RANKING_FAILING] = "failing_jobs",
        [RANKING_VARYING] = "varying_jobs",
        [RANKING_MISSING] = "missing_jobs",
    };
    for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++) {
        const GPtrArray *jobs = history->rankings[ranking];
        json_begin_array(json, keys[ranking]);
        for (guint i = 0; jobs && i < MIN(jobs->len, RANKED_JOBS); i++)
            put_job(json, jobs->pdata[i]);
        json_end_array(json);
    }
    json_begin_array(json, "caches");
    for (guint i = 0; history->caches && i < history->caches->len; i++) {
        const struct cache_total *cache = &g_array_index(history->caches, struct cache_total, i);
        json_begin_object(json, NULL);
        json_put_string(json, "name", cache->name);
        json_put_int(json, "builds", cache->builds);
        json_put_int(json, "hits", cache->hits);
        json_put_int(json, "misses", cache->misses);
        put_percent(json, "hit_percent",
                    (double)cache->hits / (double)(cache->hits + cache->misses));
        json_end_object(json);
    }
    json_end_array(json);
}

void history_write_json(const struct history *history, FILE *out)
{
    g_autoptr(json_writer) json = json_writer_new(out, JSON_INDENTED);
    g_autoptr(GPtrArray) warnings = history_warnings(history);
    json_begin_object(json, NULL);
    json_put_strings(json, "warnings", (const char *const *)warnings->pdata, warnings->len);
    json_begin_array(json, "series");
    FOR_ROWS (const struct stored_series, series, history->listed) {
        json_begin_object(json, NULL);
        put_key(json, series->key);
        json_put_int(json, "recordings", series->recordings);
        json_put_bool(json, "followed",
                      history->series && series_key_equal(series->key, history->series->key));
        json_end_object(json);
    }
    json_end_array(json);
    put_growth(json, history->trend);
    put_steps(json, history->trend);
    put_creep(json, history->trend);
    put_rankings(json, history);
    put_builds(json, history);
    json_end_object(json);
}
