#include "base/arrays.h"
#include "cli/report/report.h"

#include "analysis/simulate/queueing.h"
#include "cli/cause_text.h"
#include "cli/failure_text.h"
#include "cli/report/headers.h"
#include "cli/result.h"
#include "model/profile/profile.h"
#include "render/json.h"

static void put_ids(struct json_writer *json, const char *key, const GArray *ids, guint limit)
{
    json_begin_array(json, key);
    for (guint i = 0; i < MIN(ids->len, limit); i++)
        json_put_uint(json, NULL, g_array_index(ids, uint32_t, i));
    json_end_array(json);
}

static void put_job(struct json_writer *json, const struct report *report, const struct job *job)
{
    const struct graph_node *node = &report->graph->nodes[job->id];
    json_begin_object(json, NULL);
    json_put_uint(json, "id", job->id);
    json_put_string(json, "name", job->name);
    json_put_string(json, "tool", job->tool);
    json_put_int_or_null(json, "process", job->main, job->main);
    json_put_int(json, "ready_ns", node->ready_ns);
    json_put_int(json, "start_ns", job->start_ns);
    json_put_int(json, "end_ns", job->end_ns);
    int exit_code = job_exit_code(report->jobs, job);
    json_put_int_or_null(json, "exit_code", exit_code >= 0 && !job->own, exit_code);
    json_put_bool(json, "in_driver", job->own != NULL);
    json_put_string(json, "cache", cache_result_name(job_cache_result(report->jobs, job)));
    json_put_int(json, "cpu_ns", job->cpu_ns);
    json_put_int_or_null(json, "queued_ns", report->recording->start.facts & FACT_QUEUED,
                         queueing_of_job_ns(report->jobs, job));
    json_put_int(json, "weighted_ns", report->weighted_ns[job->id]);
    json_put_int(json, "slack_ns", node->slack_ns);
    json_put_uint(json, "max_rss_bytes", job->max_rss_bytes);
    json_put_int_or_null(json, "peak_rss_bytes", report->recording->start.facts & FACT_RESIDENT,
                         (int64_t)job->peak_rss_bytes);
    result_put_outputs(json, report->jobs, job);
    json_begin_array(json, "needs");
    for (guint i = 0; i < node->needs->len; i++)
        json_put_uint(json, NULL, g_array_index(node->needs, struct need, i).job);
    json_end_array(json);
    put_ids(json, "after", node->after, G_MAXUINT);
    json_end_object(json);
}

static void put_build(struct json_writer *json, const struct report *report)
{
    const struct recording *recording = report->recording;
    json_put_strv(json, "argv", recording->start.argv);
    json_put_string(json, "cwd", recording->start.cwd);
    json_put_int_or_null(json, "exit_code", recording->ended, recording->end.exit_code);
    json_put_bool(json, "complete", recording->complete);
    json_put_bool(json, "running", recording->is_live);
    failure_text_put(json, report->build, report->failures);
    json_begin_array(json, "gaps");
    FOR_ROWS (const struct gap, gap, recording->gaps) {
        json_begin_object(json, NULL);
        json_put_string(json, "kind", gap->kind);
        json_put_string(json, "detail", gap->detail);
        json_end_object(json);
    }
    json_end_array(json);
    json_put_uint(json, "cores", recording_cores(recording));
    json_put_int(json, "wall_ns", report->build->wall_ns);
    json_put_int(json, "cpu_ns", report->cpu_ns);
    json_put_uint(json, "peak_jobs", report->jobs->lane_count);
}

static void put_account(struct json_writer *json, const struct wall_account *account)
{
    static const char *const keys[WALL_USE_COUNT] = {
        [WALL_WORKING] = "working_ns",
        [WALL_SLOT] = "slot_ns",
        [WALL_DRIVER] = "driver_ns",
        [WALL_IDLE] = "idle_ns",
    };
    json_begin_object(json, "wall_account");
    for (int use = 0; use < WALL_USE_COUNT; use++)
        json_put_int(json, keys[use], account->total_ns[use]);
    json_end_object(json);
}

static void put_finding(struct json_writer *json, const struct finding *finding)
{
    json_begin_object(json, NULL);
    json_put_string(json, "kind", finding->kind->name);
    json_put_string(json, "message", finding->message);
    json_put_int(json, "cost_ns", finding->cost_ns);
    json_put_bool(json, "upper_bound", finding->is_upper_bound);
    put_ids(json, "jobs", finding->jobs, G_MAXUINT);
    json_put_strings(json, "evidence", (const char *const *)finding->evidence->pdata,
                     finding->evidence->len);
    json_put_string(json, "advice", finding->advice);
    json_end_object(json);
}

static void put_ranking(struct json_writer *json, const struct ranking *ranking, guint limit)
{
    static const char *const amount_keys[] = {
        [UNIT_NS] = "total_ns", [UNIT_BYTES] = "total_bytes", [UNIT_COUNT] = "total"};
    json_begin_array(json, ranking->kind->key);
    FOR_FIRST_ITEMS (const struct tally_row, row, ranking->tally->rows, limit) {
        json_begin_object(json, NULL);
        json_put_string(json, "name", row->name);
        json_put_uint(json, amount_keys[ranking->kind->unit], row->amount);
        json_put_uint(json, "count", row->count);
        if (ranking->kind->has_cpu)
            json_put_int(json, "cpu_ns", row->cpu_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_profile(struct json_writer *json, const struct profile *profile)
{
    json_begin_object(json, NULL);
    json_put_string(json, "source", profile_text(profile, profile->source));
    json_put_string(json, "format", format_rules[profile->format].name);
    json_put_uint(json, "functions", profile->functions->len);
    json_put_uint(json, "samples", profile->samples->len);
    json_put_uint(json, "spans", profile->spans->len);
    json_put_uint(json, "heap_ops", profile->heap->len);
    json_end_object(json);
}

void report_write_json(const struct report *report, FILE *out)
{
    g_autoptr(json_writer) json = json_writer_new(out, JSON_INDENTED);
    json_begin_object(json, NULL);
    put_build(json, report);
    put_account(json, report->account);
    json_put_int(json, "critical_path_ns", report->graph->critical_path_ns);
    cause_text_put(json, report->jobs, report->causes);
    put_ids(json, "critical_path", report->graph->critical_path, G_MAXUINT);

    const GPtrArray *limits = report->jobs->limits;
    json_put_strings(json, "limits", (const char *const *)limits->pdata, limits->len);

    json_begin_array(json, "findings");
    for (guint i = 0; i < report->findings->len; i++)
        put_finding(json, report->findings->pdata[i]);
    json_end_array(json);

    report_put_scaling(json, report);

    json_begin_array(json, "gates");
    FOR_ROWS (const struct finding_gate, gate, report->gates) {
        json_begin_object(json, NULL);
        json_put_string(json, "kind", gate->kind->name);
        json_put_string(json, "result",
                        gate->tripped    ? "failed"
                        : gate->obstacle ? "unjudged"
                                         : "passed");
        json_put_string(json, "reason", gate->obstacle);
        json_end_object(json);
    }
    json_end_array(json);

    json_begin_object(json, "memory_peak");
    json_put_uint(json, "bytes", report->memory.bytes);
    json_put_int(json, "ts_ns", report->memory.ts_ns);
    put_ids(json, "jobs", report->memory.jobs, G_MAXUINT);
    json_end_object(json);

    g_autoptr(GArray) largest = memory_largest_jobs(report->jobs);
    put_ids(json, "largest_jobs", largest, report->top);
    put_ids(json, "costliest_jobs", report->costliest, report->top);
    report_put_headers(json, report);
    for (guint i = 0; i < report->rankings->len; i++)
        put_ranking(json, &g_array_index(report->rankings, struct ranking, i), report->top);

    json_begin_array(json, "profiles");
    for (guint i = 0; i < report->recording->profiles->len; i++)
        put_profile(json, report->recording->profiles->pdata[i]);
    json_end_array(json);

    json_begin_array(json, "jobs");
    for (uint32_t id = 1; id <= report->jobs->count; id++)
        put_job(json, report, &report->jobs->jobs[id]);
    json_end_array(json);
    json_end_object(json);
}
