#include "base/arrays.h"
#include "cli/diff/diff.h"

#include "render/json.h"

#include <math.h>

static void put_whole(struct json_writer *json, const char *key, double value)
{
    json_put_int(json, key, llround(CLAMP(value, -9e18, 9e18)));
}

static void put_rounded(struct json_writer *json, const char *key, double value)
{
    json_put_double(json, key, round(value * 1000) / 1000);
}

static void put_causes(struct json_writer *json, const GArray *causes, bool several)
{
    json_begin_array(json, "causes");
    for (guint i = 0; causes && i < causes->len; i++) {
        g_autofree char *text = cause_describe(&g_array_index(causes, struct cause, i), several);
        json_put_string(json, NULL, text);
    }
    json_end_array(json);
}

static void put_side(struct json_writer *json, const char *key, struct side side)
{
    json_begin_array(json, key);
    for (uint32_t i = 0; i < side.count; i++)
        json_put_string(json, NULL, side.snapshots[i]->file);
    json_end_array(json);
}

static void put_measured(struct json_writer *json, const char *key, enum metric_kind kind,
                         const struct measured *measured)
{
    void (*put)(struct json_writer *, const char *, double) =
        kind == METRIC_PARALLELISM ? put_rounded : put_whole;
    json_begin_object(json, key);
    put(json, "median", measured->median);
    put(json, "min", measured->min);
    put(json, "max", measured->max);
    json_end_object(json);
}

static void put_metrics(struct json_writer *json, const struct comparison *comparison)
{
    static const char *const keys[METRIC_COUNT] = {
        [METRIC_CPU] = "cpu_ns",
        [METRIC_WALL] = "wall_ns",
        [METRIC_CRITICAL_PATH] = "critical_path_ns",
        [METRIC_PARALLELISM] = "parallelism",
        [METRIC_PEAK_MEMORY] = "peak_memory_bytes",
        [METRIC_LARGEST_PROCESS] = "largest_process_bytes",
    };
    json_begin_object(json, "metrics");
    for (enum metric_kind kind = 0; kind < METRIC_COUNT; kind++) {
        const struct metric *metric = &comparison->metrics[kind];
        if (!metric->known) {
            json_put_null(json, keys[kind]);
            continue;
        }
        json_begin_object(json, keys[kind]);
        json_put_string(json, "status", diff_status_name(metric->status));
        put_measured(json, "base", kind, &metric->base);
        put_measured(json, "new", kind, &metric->new);
        put_rounded(json, "change_percent", 100 * metric->change.estimate);
        put_rounded(json, "low_percent", 100 * metric->change.low);
        put_rounded(json, "high_percent", 100 * metric->change.high);
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_machine(struct json_writer *json, const struct comparison *comparison)
{
    const struct machine_speed *machine = &comparison->machine;
    json_begin_object(json, "machine");
    put_rounded(json, "time_factor", exp(machine->log_factor));
    put_rounded(json, "wall_factor", comparison->wall_factor);
    put_rounded(json, "error_percent", 100 * machine->error);
    put_rounded(json, "job_noise_percent", 100 * machine->noise);
    json_put_uint(json, "unchanged_jobs", machine->job_count);
    if (machine->is_timed)
        put_rounded(json, "timed_factor", exp(machine->timed_log));
    else
        json_put_null(json, "timed_factor");
    json_end_object(json);
}

static void put_schedule_causes(struct json_writer *json, const struct comparison *comparison)
{
    json_begin_array(json, "schedule_causes");
    FOR_ROWS (const struct schedule_cause, cause, comparison->schedule_causes) {
        json_begin_object(json, NULL);
        json_put_string(json, "kind", cause->kind);
        json_put_string(json, "message", cause->text);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_gates(struct json_writer *json, const struct diff *diff)
{
    const GArray *gates = diff->gates;
    static const char *const results[] = {[GATE_PASSED] = "passed",
                                          [GATE_UNSURE] = "unsure",
                                          [GATE_UNJUDGED] = "unjudged",
                                          [GATE_TRIPPED] = "failed"};
    json_begin_array(json, "gates");
    FOR_ROWS (const struct gate, gate, gates) {
        json_begin_object(json, NULL);
        json_put_string(json, "metric", gate->name);
        json_put_double(json, "limit_percent", gate->percent);
        json_put_string(json, "result", results[gate->result]);
        json_put_string(json, "reason",
                        gate->result == GATE_UNJUDGED
                            ? comparison_obstacle(diff->comparison, gate->metric)
                            : NULL);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_groups(struct json_writer *json, const struct comparison *comparison)
{
    json_begin_array(json, "groups");
    FOR_ITEMS (const struct cause_group, group, comparison->groups) {
        g_autofree char *text = diff_group_text(group);
        json_begin_object(json, NULL);
        json_put_string(json, "message", text);
        put_whole(json, "change_ns", group->work_ns);
        put_whole(json, "wait_change_ns", group->wait_ns);
        put_causes(json, group->causes, group->jobs->len > 1);
        json_begin_array(json, "jobs");
        for (guint j = 0; j < group->jobs->len; j++)
            json_put_string(json, NULL, ((const struct job_change *)group->jobs->pdata[j])->name);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_job(struct json_writer *json, const struct job_change *job)
{
    json_begin_object(json, NULL);
    json_put_string(json, "name", job->name);
    json_put_string(json, "status", diff_status_name(job->status));
    put_whole(json, "base_cpu_ns", job->base_cost.cpu_ns);
    put_whole(json, "new_cpu_ns", job->new_cost.cpu_ns);
    put_whole(json, "base_wall_ns", job->base_cost.wall_ns);
    put_whole(json, "new_wall_ns", job->new_cost.wall_ns);
    put_whole(json, "change_ns", job->work_ns.estimate);
    put_whole(json, "low_ns", job->work_ns.low);
    put_whole(json, "high_ns", job->work_ns.high);
    put_whole(json, "wait_change_ns", job->wait_ns);
    put_causes(json, job->causes.list, false);
    json_end_object(json);
}

static void put_point(struct json_writer *json, const struct trend_point *point)
{
    json_begin_object(json, NULL);
    json_put_string(json, "file", point->snapshot->file);
    json_put_int(json, "start_unix_ns", point->snapshot->start_unix_ns);
    json_put_bool(json, "new", point->is_new);
    put_whole(json, "measured_ns", point->measured_ns);
    if (point->comparable)
        put_whole(json, "steady_ns", point->steady_ns);
    else
        json_put_null(json, "steady_ns");
    if (point->step) {
        g_autofree char *text = diff_step_text(point);
        json_begin_object(json, "step");
        put_rounded(json, "change_percent", 100 * trend_change(point->step)->estimate);
        json_put_string(json, "message", text);
        json_end_object(json);
    }
    json_end_object(json);
}

void diff_write_json(const struct diff *diff, FILE *out)
{
    const struct comparison *comparison = diff->comparison;
    g_autoptr(json_writer) json = json_writer_new(out, JSON_INDENTED);
    g_autofree char *headline = diff_headline(diff);
    g_autofree char *advice = diff_advice(diff);
    g_autofree char *schedule = diff_schedule_text(comparison);
    json_begin_object(json, NULL);
    json_put_string(json, "verdict", diff_status_name(diff->verdict));
    json_put_string(json, "message", headline);
    json_put_string(json, "advice", advice);
    json_put_string(json, "schedule", schedule);
    put_schedule_causes(json, comparison);
    json_put_bool(json, "comparable", comparison->comparable);
    json_put_strings(json, "warnings", (const char *const *)diff->warnings->pdata,
                     diff->warnings->len);
    put_side(json, "base", comparison->base);
    put_side(json, "new", comparison->new);
    put_gates(json, diff);
    put_metrics(json, comparison);
    put_machine(json, comparison);
    put_groups(json, comparison);
    cache_miss_text_put(json, diff->misses, diff->new_names);
    diff_put_reproducibility(json, diff);

    json_begin_array(json, "jobs");
    for (const struct job_change *job = comparison->jobs;
         job < comparison->jobs + comparison->job_count; job++) {
        if (!job->is_drivers || job->status != CHANGE_SAME)
            put_job(json, job);
    }
    json_end_array(json);
    if (diff->trend) {
        json_begin_array(json, "trend");
        for (uint32_t i = 0; i < diff->trend->count; i++)
            put_point(json, &diff->trend->points[i]);
        json_end_array(json);
    }
    json_end_object(json);
}
