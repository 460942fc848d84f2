/* One JSON object a line. The rows and their fields are a contract, which may only grow. */
#include "analysis/simulate/queueing.h"
#include "cli/export/export.h"
#include "cli/export/facts.h"
#include "cli/export/jsonl_profiles.h"
#include "render/json.h"

static void put_mark(struct json_writer *json, const char *key, bool applies)
{
    if (applies)
        json_put_bool(json, key, true);
}

static void put_if_known(struct json_writer *json, const char *key, const char *text)
{
    if (text)
        json_put_string(json, key, text);
}

static void put_gaps(struct json_writer *json, const GArray *gaps)
{
    json_begin_array(json, "gaps");
    for (unsigned i = 0; i < gaps->len; i++) {
        const struct gap *gap = &g_array_index(gaps, struct gap, i);
        json_begin_object(json, NULL);
        json_put_string(json, "kind", gap->kind);
        json_put_string(json, "detail", gap->detail);
        json_put_int_or_null(json, "process", gap->process, gap->process);
        json_put_int(json, "ts_ns", gap->ts_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_facts(struct json_writer *json, const struct recording *recording)
{
    const struct build_start *start = &recording->start;
    struct contention contention = queueing_contention(recording);
    json_put_int_or_null(json, "cgroup_millicores", start->cgroup_millicores,
                         start->cgroup_millicores);
    json_put_int_or_null(json, "cgroup_memory_bytes", start->cgroup_memory_bytes,
                         (int64_t)start->cgroup_memory_bytes);
    json_put_int_or_null(json, "other_cpu_ns", start->facts & FACT_OTHER_WORK,
                         contention.other_cpu_ns);
    json_put_int_or_null(json, "throttled_ns", start->facts & FACT_THROTTLING,
                         contention.throttled_ns);
    json_put_int_or_null(json, "oom_kills", recording->ended && start->facts & FACT_OOM_KILLS,
                         recording->end.oom_kills);
    json_begin_object(json, "missing_facts");
    for (const struct named_bit *fact = export_fact_names; fact->name; fact++)
        put_if_known(json, fact->name, export_why_missing(recording, fact->bit));
    json_end_object(json);
}

static void put_circumstances(struct json_writer *json, const struct recording *recording)
{
    const struct build_start *start = &recording->start;
    json_put_string(json, "version", start->version);
    json_put_int(json, "start_unix_ns", start->start_unix_ns);
    json_put_string(json, "hostname", start->hostname);
    json_put_string(json, "kernel", start->kernel);
    json_put_string(json, "machine", start->machine);
    json_put_string(json, "cpu_model", start->cpu_model);
    json_put_uint(json, "cpu_count", start->cpu_count);
    json_put_uint(json, "cpu_millicores", start->cpu_millicores);
    json_put_uint(json, "memory_bytes", start->memory_bytes);
    json_put_bool(json, "file_events", start->file_events);
    json_put_int_or_null(json, "recorder_cpu_ns", recording->ended, recording->end.recorder_cpu_ns);
    json_put_int_or_null(json, "stopped_ns", recording->ended, recording->end.stopped_ns);
    json_put_int_or_null(json, "stops", recording->end.stops, (int64_t)recording->end.stops);
    json_put_int_or_null(json, "slow_opens", recording->end.stops,
                         (int64_t)recording->end.slow_opens);
    put_facts(json, recording);
}

static void put_build(struct json_writer *json, const struct recording *recording)
{
    json_begin_object(json, NULL);
    json_put_string(json, "type", "build");
    json_put_uint(json, "format", recording->format);
    json_put_strv(json, "argv", recording->start.argv);
    json_put_string(json, "cwd", recording->start.cwd);
    json_put_string(json, "backend", recording->start.backend);
    json_put_int_or_null(json, "exit_code", recording->ended, recording->end.exit_code);
    json_put_int(json, "wall_ns", recording->wall_ns);
    json_put_bool(json, "complete", recording->complete);
    json_put_assignments(json, "labels", recording->start.labels);
    put_gaps(json, recording->gaps);
    if (recording->has_build)
        put_circumstances(json, recording);
    if (recording->end.interrupt_signal) {
        json_put_bool(json, "interrupted", true);
        json_put_int(json, "interrupt_signal", recording->end.interrupt_signal);
        json_put_int(json, "interrupt_ns", recording->end.interrupt_ns);
    }
    put_mark(json, "redacted", recording->start.redacted);
    json_end_object(json);
}

static void put_program(struct json_writer *json, const struct recording *recording,
                        const struct process *process)
{
    json_put_bool(json, "execed", process->execed);
    json_put_strv(json, "argv", process_argv(process));
    if (process_argv_expanded(process))
        json_put_strv(json, "argv_expanded", process_argv_expanded(process));
    json_put_string(json, "exe", recording_path(recording, process->exe));
    json_put_string(json, "exe_id", process->context->exe_id);
    if (process->script)
        json_put_string(json, "script", recording_path(recording, process->script));
    json_put_string(json, "cwd", recording_path(recording, process->cwd));
    json_put_assignments(json, "env", process->context->env);
    put_mark(json, "redacted",
             process->redacted || recording_path_is_redacted(recording, process->exe) ||
                 recording_path_is_redacted(recording, process->script) ||
                 recording_path_is_redacted(recording, process->cwd));
}

static void put_process(struct json_writer *json, const struct recording *recording,
                        const struct process *process)
{
    json_begin_object(json, NULL);
    json_put_string(json, "type", "process");
    json_put_uint(json, "id", process->id);
    json_put_int_or_null(json, "parent", process->parent, process->parent);
    json_put_int(json, "pid", process->pid);
    json_put_int(json, "ppid", process->ppid);
    put_program(json, recording, process);
    json_put_int(json, "start_ns", process->start_ns);
    json_put_int(json, "end_ns", process->end_ns);
    json_put_int_or_null(json, "exit_code", process_exit_code(process) >= 0,
                         process_exit_code(process));
    if (process->end == PROCESS_KILLED)
        json_put_int(json, "signal", process->status);
    put_mark(json, "replaced", process->end == PROCESS_REPLACED);
    put_mark(json, "released", process->end == PROCESS_RELEASED);
    put_mark(json, "running", process->end == PROCESS_RUNNING);
    put_mark(json, "interrupted", process->interrupted);
    json_put_int(json, "user_ns", process->usage.user_ns);
    json_put_int(json, "sys_ns", process->usage.sys_ns);
    json_put_uint(json, "max_rss_bytes", process->usage.max_rss_bytes);
    json_put_uint(json, "read_bytes", process->usage.read_bytes);
    json_put_uint(json, "write_bytes", process->usage.write_bytes);
    json_put_int_or_null(json, "queued_ns", recording->start.facts & FACT_QUEUED,
                         process->usage.queued_ns);
    put_if_known(json, "stdin", process->context->stdio[0]);
    put_if_known(json, "stdout", process->context->stdio[1]);
    put_if_known(json, "stderr", process->context->stdio[2]);
    put_if_known(json, "jobserver", process->context->jobserver);
    put_mark(json, "owns_jobserver", process->owns_jobserver);
    put_mark(json, "oom_killed", process->oom_killed);
    json_end_object(json);
}

static void put_state(struct json_writer *json, const struct file_state *state)
{
    if (state->presence != PRESENCE_FILE)
        return;
    json_put_uint(json, "size", state->size);
    json_put_int(json, "mtime_unix_ns", state->mtime_unix_ns);
    put_if_known(json, "hash", export_hash(state, &(struct hash_text){0}));
    put_if_known(json, "unhashed", export_why_unhashed(state));
}

static void put_before(struct json_writer *json, const struct file_state *state)
{
    if (state->presence == PRESENCE_ABSENT) {
        json_put_null(json, "before");
    } else if (state->presence == PRESENCE_FILE) {
        json_begin_object(json, "before");
        put_state(json, state);
        json_end_object(json);
    }
}

static void put_access(struct json_writer *json, const struct recording *recording,
                       uint32_t process, const struct file_access *access)
{
    json_begin_object(json, NULL);
    json_put_string(json, "type", "file");
    json_put_uint(json, "process", process);
    json_put_string(json, "op", export_op_name(access->op, access->flags));
    json_put_string(json, "path", recording_path(recording, access->path));
    if (access->to)
        json_put_string(json, "to", recording_path(recording, access->to));
    json_put_int(json, "ts_ns", access->ts_ns);
    json_put_int(json, "last_ts_ns", access->last_ts_ns);
    json_put_uint(json, "count", access->count);
    for (const struct named_bit *flag = export_flag_names; access->flags && flag->name; flag++)
        put_mark(json, flag->name, access->flags & flag->bit);
    put_state(json, export_version(recording, access));
    put_before(json, export_before(recording, access));
    put_mark(json, "redacted",
             recording_path_is_redacted(recording, access->path) ||
                 (access->to && recording_path_is_redacted(recording, access->to)));
    json_end_object(json);
}

bool export_jsonl(FILE *out, struct recording *recording, GError **error G_GNUC_UNUSED)
{
    g_autoptr(json_writer) json = json_writer_new(out, JSON_COMPACT);
    put_build(json, recording);
    for (uint32_t id = 1; id <= recording->process_count; id++)
        put_process(json, recording, &recording->processes[id]);
    for (uint32_t id = 1; id <= recording->process_count && !ferror(out); id++) {
        const struct process *process = &recording->processes[id];
        FOR_ACCESSES (access, process)
            put_access(json, recording, id, access);
    }
    for (guint i = 0; i < recording->profiles->len && !ferror(out); i++)
        export_profile_rows(json, recording->profiles->pdata[i]);
    return true;
}
