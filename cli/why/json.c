#include "base/arrays.h"
#include "cli/why/why.h"

#include "analysis/metrics/driver_time.h"
#include "cli/cause_text.h"
#include "cli/export/facts.h"
#include "cli/failure_text.h"
#include "cli/result.h"
#include "render/json.h"

static void put_path(struct json_writer *json, const char *key, const struct jobs *jobs,
                     uint32_t path)
{
    json_put_string(json, key, path ? jobs_path(jobs, path) : NULL);
}

/* Refers to a job, or to none. */
static void put_reference(struct json_writer *json, const char *key, const struct jobs *jobs,
                          uint32_t id)
{
    if (!id) {
        json_put_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_put_uint(json, "id", id);
    json_put_string(json, "name", jobs->jobs[id].name);
    json_end_object(json);
}

static void put_references(struct json_writer *json, const char *key, const struct jobs *jobs,
                           const GArray *ids)
{
    json_begin_array(json, key);
    for (guint i = 0; i < ids->len; i++)
        put_reference(json, NULL, jobs, g_array_index(ids, uint32_t, i));
    json_end_array(json);
}

/* Says who did something to a file, and when. */
static void put_actor(struct json_writer *json, const struct jobs *jobs, uint32_t job,
                      uint32_t process, int64_t ts_ns)
{
    json_put_int(json, "ts_ns", ts_ns);
    put_reference(json, "job", jobs, job);
    json_put_uint(json, "process", process);
    json_put_string(json, "program", jobs->programs[process].name);
}

static void put_uses(struct json_writer *json, const char *key, const struct graph *graph,
                     uint32_t path, enum file_op op)
{
    g_autoptr(GArray) uses = why_first_uses(graph, path, op);
    json_begin_array(json, key);
    FOR_ROWS (const struct first_use, use, uses) {
        json_begin_object(json, NULL);
        put_actor(json, graph->jobs, use->job, use->process, use->ts_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_file(struct json_writer *json, const struct graph *graph, uint32_t path)
{
    const struct jobs *jobs = graph->jobs;
    uint32_t count;
    const struct file_change *changes = file_history_changes(graph->history, path, &count);
    json_begin_object(json, NULL);
    put_path(json, "path", jobs, path);
    put_reference(json, "made_by", jobs, why_maker(graph, path));
    json_put_bool(json, "bookkeeping", graph->is_bookkeeping[path]);
    json_begin_array(json, "changes");
    for (uint32_t i = 0; i < count; i++) {
        const struct file_version *version = changes[i].version;
        json_begin_object(json, NULL);
        json_put_string(json, "op", export_op_name(changes[i].op, 0));
        put_actor(json, jobs, changes[i].job, changes[i].process, changes[i].ts_ns);
        put_path(json, "written_as", jobs, version ? version->path : 0);
        put_path(json, "target", jobs, version ? version->target : 0);
        json_end_object(json);
    }
    json_end_array(json);
    put_uses(json, "used_by", graph, path, FILE_READ);
    put_uses(json, "missed_by", graph, path, FILE_MISS);
    json_end_object(json);
}

static void put_start(struct json_writer *json, const struct graph *graph, uint32_t id)
{
    static const char *const delays[] = {[DELAY_SLOT] = "slot", [DELAY_DRIVER] = "driver"};
    struct job_start start = why_job_start(graph, id);
    json_put_int(json, "ready_ns", graph->nodes[id].ready_ns);
    put_reference(json, "waited_for", graph->jobs, graph->nodes[id].last_awaited);
    put_path(json, "waited_for_path", graph->jobs, start.awaited_path);
    json_put_int(json, "delay_ns", start.delay_ns);
    json_put_string(json, "delayed_by", delays[start.delay]);
    put_reference(json, "slot_freed_by", graph->jobs, start.freed_by);
}

static void put_job(struct json_writer *json, const struct graph *graph,
                    const struct root_causes *causes, uint32_t id)
{
    const struct jobs *jobs = graph->jobs;
    const struct job *job = &jobs->jobs[id];
    const struct graph_node *node = &graph->nodes[id];
    json_begin_object(json, NULL);
    json_put_uint(json, "id", id);
    json_put_string(json, "name", job->name);
    if (job->root)
        json_put_strv(json, "argv",
                      process_argv(&jobs->recording->processes[job_command_process(jobs, job)]));
    else /* it is from a Ninja log */
        json_put_null(json, "argv");
    int exit_code = job_exit_code(jobs, job);
    json_put_int_or_null(json, "exit_code", exit_code >= 0 && !job->own, exit_code);
    json_put_int_or_null(json, "cpu_ns", job->root, job->cpu_ns);
    json_put_int(json, "start_ns", job->start_ns);
    json_put_int(json, "end_ns", job->end_ns);
    json_put_int(json, "slack_ns", node->slack_ns);
    put_start(json, graph, id);
    json_begin_array(json, "chain");
    for (const struct cause_link *link = &causes->links[id]; link->cause;
         link = &causes->links[link->from]) {
        json_begin_object(json, NULL);
        put_path(json, "path", jobs, link->path);
        put_reference(json, "job", jobs, link->from);
        json_put_string(json, "kind", link->from ? NULL : cause_kind_name(link->cause->kind));
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "needs");
    FOR_ROWS (const struct need, need, node->needs) {
        json_begin_object(json, NULL);
        put_path(json, "path", jobs, need->path);
        put_reference(json, "job", jobs, need->job);
        json_put_bool(json, "awaited", need->is_awaited);
        json_end_object(json);
    }
    json_end_array(json);
    put_references(json, "after", jobs, node->after);
    put_references(json, "needed_by", jobs, node->needed_by);
    result_put_outputs(json, jobs, job);
    json_end_object(json);
}

void why_write_json(const struct why *why, FILE *out)
{
    const struct graph *graph = why->graph;
    g_autofree bool *is_wanted = g_new0(bool, graph->jobs->count + 1);
    for (guint i = 0; i < why->jobs->len; i++)
        is_wanted[g_array_index(why->jobs, uint32_t, i)] = true;

    g_autoptr(json_writer) json = json_writer_new(out, JSON_INDENTED);
    json_begin_object(json, NULL);
    json_put_bool(json, "file_events", why->build->has_files);
    failure_text_put(json, why->build, why->failures);
    cause_text_put(json, graph->jobs, why->causes);
    if (why->misses)
        cache_miss_text_put(json, why->misses, why->names);
    g_autoptr(GArray) items = why->is_overview ? driver_time_find(graph) : NULL;
    if (items)
        cause_text_put_driver_time(json, items);
    json_begin_array(json, "files");
    for (guint i = 0; i < why->paths->len; i++) {
        uint32_t path = g_array_index(why->paths, uint32_t, i);
        put_file(json, graph, path);
        is_wanted[why_maker(graph, path)] = true;
    }
    json_end_array(json);
    json_begin_array(json, "jobs");
    for (uint32_t id = 1; id <= graph->jobs->count; id++) {
        if (why->is_overview)
            put_reference(json, NULL, graph->jobs, id);
        else if (is_wanted[id])
            put_job(json, graph, why->causes, id);
    }
    json_end_array(json);
    json_end_object(json);
}
