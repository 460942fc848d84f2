/* Tables for a database. Their columns are a contract: new ones go at the end. */
#include "render/csv.h"
#include "analysis/simulate/queueing.h"
#include "base/error.h"
#include "base/shell_quote.h"
#include "cli/export/export.h"
#include "cli/export/facts.h"
#include "cli/io/output.h"
#include "cli/report/report.h"
#include "cli/result.h"
#include "model/profile/demangle.h"
#include "model/profile/profile.h"

#include <sys/stat.h>

static void put_command(const struct csv *csv, char **argv)
{
    g_autofree char *line = shell_quote_command(argv, G_MAXINT32);
    csv_text(csv, line);
}

static void put_path(const struct csv *csv, const struct report *report, uint32_t path)
{
    csv_text(csv, path ? jobs_path(report->jobs, path) : NULL);
}

static void write_builds(const struct csv *csv, const struct report *report)
{
    const struct recording *recording = report->recording;
    csv_begin_row(csv);
    put_command(csv, recording->start.argv);
    csv_text(csv, recording->start.cwd);
    csv_text(csv, recording->start.hostname);
    csv_text(csv, recording->start.backend);
    csv_int(csv, recording->start.start_unix_ns);
    csv_int_or_null(csv, recording->ended, recording->end.exit_code);
    csv_int(csv, recording->complete);
    csv_uint(csv, recording_cores(recording));
    csv_int(csv, report->build->wall_ns);
    csv_int(csv, report->cpu_ns);
    csv_int(csv, report->graph->critical_path_ns);
    csv_uint(csv, report->memory.bytes);
    const struct build_start *start = &recording->start;
    struct contention contention = queueing_contention(recording);
    csv_int_or_null(csv, start->cgroup_millicores, start->cgroup_millicores);
    csv_int_or_null(csv, start->cgroup_memory_bytes, (int64_t)start->cgroup_memory_bytes);
    csv_int_or_null(csv, start->facts & FACT_OTHER_WORK, contention.other_cpu_ns);
    csv_int_or_null(csv, start->facts & FACT_THROTTLING, contention.throttled_ns);
    csv_int_or_null(csv, recording->ended && start->facts & FACT_OOM_KILLS,
                    recording->end.oom_kills);
    csv_end_row(csv);
}

static void write_missing_facts(const struct csv *csv, const struct report *report)
{
    for (const struct named_bit *fact = export_fact_names; fact->name; fact++) {
        const char *reason = export_why_missing(report->recording, fact->bit);
        if (!reason)
            continue;
        csv_begin_row(csv);
        csv_text(csv, fact->name);
        csv_text(csv, reason);
        csv_end_row(csv);
    }
}

static void write_labels(const struct csv *csv, const struct report *report)
{
    for (char **label = report->recording->start.labels; *label; label++) {
        g_auto(GStrv) parts = g_strsplit(*label, "=", 2);
        csv_begin_row(csv);
        csv_text(csv, parts[0]);
        csv_text(csv, parts[0] ? parts[1] : NULL);
        csv_end_row(csv);
    }
}

static void write_gaps(const struct csv *csv, const struct report *report)
{
    for (guint i = 0; i < report->recording->gaps->len; i++) {
        const struct gap *gap = &g_array_index(report->recording->gaps, struct gap, i);
        csv_begin_row(csv);
        csv_text(csv, gap->kind);
        csv_text(csv, gap->detail);
        csv_int_or_null(csv, gap->process, gap->process);
        csv_int(csv, gap->ts_ns);
        csv_end_row(csv);
    }
}

static void write_processes(const struct csv *csv, const struct report *report)
{
    for (uint32_t id = 1; id <= report->recording->process_count; id++) {
        const struct process *process = &report->recording->processes[id];
        csv_begin_row(csv);
        csv_uint(csv, id);
        csv_int_or_null(csv, process->parent, process->parent);
        csv_int_or_null(csv, report->jobs->job_of[id], report->jobs->job_of[id]);
        csv_int(csv, process->pid);
        csv_int(csv, process->execed);
        put_command(csv, process_argv(process));
        put_path(csv, report, process->exe);
        put_path(csv, report, process->cwd);
        csv_int(csv, process->start_ns);
        csv_int(csv, process->end_ns);
        csv_int_or_null(csv, process_exit_code(process) >= 0, process_exit_code(process));
        csv_int(csv, process->usage.user_ns);
        csv_int(csv, process->usage.sys_ns);
        csv_uint(csv, process->usage.max_rss_bytes);
        csv_uint(csv, process->usage.read_bytes);
        csv_uint(csv, process->usage.write_bytes);
        csv_int_or_null(csv, report->recording->start.facts & FACT_QUEUED,
                        process->usage.queued_ns);
        for (size_t fd = 0; fd < G_N_ELEMENTS(process->context->stdio); fd++)
            csv_text(csv, process->context->stdio[fd]);
        csv_text(csv, process->context->jobserver);
        csv_int(csv, process->owns_jobserver);
        csv_int(csv, process->oom_killed);
        csv_end_row(csv);
    }
}

static void put_state(const struct csv *csv, const struct file_state *state)
{
    csv_int_or_null(csv, state->presence == PRESENCE_FILE, (int64_t)state->size);
    csv_int_or_null(csv, state->presence == PRESENCE_FILE, state->mtime_unix_ns);
    csv_text(csv, export_hash(state, &(struct hash_text){0}));
    csv_text(csv, export_why_unhashed(state));
}

static void write_files(const struct csv *csv, const struct report *report)
{
    for (uint32_t id = 1; id <= report->recording->process_count && !ferror(csv->out); id++) {
        const struct process *process = &report->recording->processes[id];
        FOR_ACCESSES (access, process) {
            csv_begin_row(csv);
            csv_uint(csv, id);
            csv_text(csv, export_op_name(access->op, access->flags));
            put_path(csv, report, access->path);
            put_path(csv, report, access->to);
            csv_int(csv, access->ts_ns);
            csv_int(csv, access->last_ts_ns);
            csv_uint(csv, access->count);
            for (const struct named_bit *flag = export_flag_names; flag->name; flag++)
                csv_int(csv, (access->flags & flag->bit) != 0);
            put_state(csv, export_version(report->recording, access));
            const struct file_state *before = export_before(report->recording, access);
            csv_int_or_null(csv, before->presence, before->presence == PRESENCE_FILE);
            put_state(csv, before);
            csv_end_row(csv);
        }
    }
}

static void write_jobs(const struct csv *csv, const struct report *report)
{
    g_autofree bool *is_critical = export_critical_jobs(report->graph);
    for (uint32_t id = 1; id <= report->jobs->count; id++) {
        const struct job *job = &report->jobs->jobs[id];
        csv_begin_row(csv);
        csv_uint(csv, id);
        csv_text(csv, job->name);
        csv_text(csv, job->tool);
        put_path(csv, report, job->source);
        csv_int_or_null(csv, job->main, job->main);
        csv_int(csv, report->graph->nodes[id].ready_ns);
        csv_int(csv, job->start_ns);
        csv_int(csv, job->end_ns);
        csv_int(csv, job->cpu_ns);
        csv_int(csv, report->weighted_ns[id]);
        csv_uint(csv, job->max_rss_bytes);
        csv_int(csv, is_critical[id]);
        csv_uint(csv, job->peak_rss_bytes);
        csv_end_row(csv);
    }
}

static void write_outputs(const struct csv *csv, const struct report *report)
{
    for (uint32_t id = 1; id <= report->jobs->count; id++) {
        const GArray *outputs = report->jobs->jobs[id].outputs;
        for (guint i = 0; i < outputs->len; i++) {
            csv_begin_row(csv);
            csv_uint(csv, id);
            put_path(csv, report, g_array_index(outputs, uint32_t, i));
            csv_end_row(csv);
        }
    }
}

static void put_edge(const struct csv *csv, const struct report *report, uint32_t job,
                     const char *kind, struct need need)
{
    csv_begin_row(csv);
    csv_uint(csv, job);
    csv_text(csv, kind);
    csv_uint(csv, need.job);
    put_path(csv, report, need.path);
    csv_end_row(csv);
}

static void write_edges(const struct csv *csv, const struct report *report)
{
    for (uint32_t id = 1; id <= report->jobs->count; id++) {
        const struct graph_node *node = &report->graph->nodes[id];
        for (guint i = 0; i < node->needs->len; i++)
            put_edge(csv, report, id, "needs", g_array_index(node->needs, struct need, i));
        for (guint i = 0; i < node->after->len; i++)
            put_edge(csv, report, id, "after",
                     (struct need){g_array_index(node->after, uint32_t, i)});
    }
}

static void write_findings(const struct csv *csv, const struct report *report)
{
    for (guint i = 0; i < report->findings->len; i++) {
        const struct finding *finding = report->findings->pdata[i];
        csv_begin_row(csv);
        csv_text(csv, finding->kind->name);
        csv_text(csv, finding->message);
        csv_int(csv, finding->cost_ns);
        csv_end_row(csv);
    }
}

static void begin_profile_row(const struct csv *csv, const struct profile *profile)
{
    csv_begin_row(csv);
    csv_text(csv, profile_text(profile, profile->source));
}

static void write_spans(const struct csv *csv, const struct profile *profile)
{
    for (guint i = 0; i < profile->spans->len; i++) {
        const struct profile_span *span = &g_array_index(profile->spans, struct profile_span, i);
        begin_profile_row(csv, profile);
        csv_int_or_null(csv, profile->process, profile->process);
        csv_uint(csv, profile_thread_at(profile, span->thread)->tid);
        csv_text(csv, profile_text(profile, span->name));
        csv_text(csv, span->detail ? profile_text(profile, span->detail) : NULL);
        csv_int(csv, span->start_ns + profile->offset_ns);
        csv_int(csv, span->end_ns + profile->offset_ns);
        csv_end_row(csv);
    }
}

static void write_functions(const struct csv *csv, const struct profile *profile)
{
    for (guint i = 0; i < profile->functions->len; i++) {
        const struct profile_function *function =
            &g_array_index(profile->functions, struct profile_function, i);
        g_autofree char *demangled = demangle(profile_text(profile, function->name));
        begin_profile_row(csv, profile);
        csv_text(csv, profile_text(profile, function->name));
        csv_text(csv, demangled);
        csv_uint(csv, profile_function_heat(profile, function));
        csv_end_row(csv);
    }
}

static void write_samples(const struct csv *csv, const struct profile *profile)
{
    g_autofree struct named_stack *stacks = profile_name_stacks(profile);
    g_autoptr(GString) stack = g_string_new(NULL);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample =
            &g_array_index(profile->samples, struct profile_sample, i);
        const struct profile_thread *thread = profile_thread_at(profile, sample->thread);
        g_string_truncate(stack, 0);
        for (uint32_t k = 0; k < stacks[sample->stack].depth; k++)
            g_string_append(g_string_append(stack, k ? ";" : ""), stacks[sample->stack].frames[k]);
        begin_profile_row(csv, profile);
        csv_int(csv, sample->ts_ns + profile->offset_ns);
        csv_uint(csv, thread->pid);
        csv_uint(csv, thread->tid);
        csv_uint(csv, sample->weight);
        csv_text(csv, stack->str);
        csv_end_row(csv);
    }
}

static void write_heap(const struct csv *csv, const struct profile *profile)
{
    for (guint i = 0; i < profile->heap->len; i++) {
        const struct profile_heap_op *op = &g_array_index(profile->heap, struct profile_heap_op, i);
        begin_profile_row(csv, profile);
        csv_text(csv, export_heap_op_names[op->op]);
        csv_uint(csv, op->size);
        csv_int_or_null(csv, op->op == HEAP_GROW || op->op == HEAP_SHRINK, op->new_size);
        csv_end_row(csv);
    }
}

/* The first is the one for standard output. No column is named by a reserved word of SQL. */
static const struct csv_table {
    const char *name;
    const char *columns; /* after recording_id */
    void (*write)(const struct csv *csv, const struct report *report);
    void (*write_profile)(const struct csv *csv, const struct profile *profile);
} tables[] = {
    {"processes",
     "id,parent,job,pid,execed,command,exe,cwd,start_ns,end_ns,exit_code,user_ns,sys_ns,max_rss_"
     "bytes,read_bytes,write_bytes,queued_ns,stdin,stdout,stderr,jobserver,owns_jobserver,"
     "oom_killed",
     write_processes},
    {"builds",
     "command,cwd,hostname,backend,start_unix_ns,exit_code,complete,cores,wall_ns,cpu_ns,critical_"
     "path_ns,memory_peak_bytes,cgroup_millicores,cgroup_memory_bytes,other_cpu_ns,throttled_ns,"
     "oom_kills",
     write_builds},
    {"labels", "name,value", write_labels},
    {"gaps", "kind,detail,process,ts_ns", write_gaps},
    {"missing_facts", "fact,reason", write_missing_facts},
    {"files",
     "process,op,path,to_path,ts_ns,last_ts_ns,count,truncated,appended,also_read,directory,"
     "executed,special,denied,created,size,mtime_unix_ns,hash,unhashed,existed,before_size,"
     "before_mtime_unix_ns,before_hash,before_unhashed",
     write_files},
    {"jobs",
     "id,name,tool,source,process,ready_ns,start_ns,end_ns,cpu_ns,weighted_ns,max_rss_bytes,"
     "critical,peak_rss_bytes",
     write_jobs},
    {"outputs", "job,path", write_outputs},
    {"edges", "job,kind,other_job,path", write_edges},
    {"findings", "kind,message,cost_ns", write_findings},
    {"spans", "source,process,thread,name,detail,start_ns,end_ns", .write_profile = write_spans},
    {"functions", "source,name,demangled,max_count", .write_profile = write_functions},
    {"samples", "source,ts_ns,pid,tid,weight,stack", .write_profile = write_samples},
    {"heap", "source,op,size,new_size", .write_profile = write_heap},
};

static void write_table(FILE *out, const struct csv_table *table, const struct report *report,
                        const char *id)
{
    const struct csv csv = {out, id};
    const GPtrArray *profiles = report->recording->profiles;
    /* A reader may infer from an empty table's header how all the files beside it are quoted. */
    g_auto(GStrv) columns = g_strsplit(table->columns, ",", -1);
    fputs("\"recording_id\"", out);
    for (char **column = columns; *column; column++)
        csv_text(&csv, *column);
    csv_end_row(&csv);
    if (table->write)
        table->write(&csv, report);
    for (guint i = 0; table->write_profile && i < profiles->len; i++)
        table->write_profile(&csv, profiles->pdata[i]);
}

static ssize_t add_to_checksum(void *checksum, const char *bytes, size_t length)
{
    g_checksum_update(checksum, (const guchar *)bytes, (gssize)length);
    return (ssize_t)length;
}

/* Profiles alone are known by their rows. The letter keeps databases from seeing a number. */
static char *recording_id(const struct report *report)
{
    const struct recording *recording = report->recording;
    g_autoptr(GChecksum) checksum = export_identity(recording);
    FILE *sink = fopencookie(checksum, "w", (cookie_io_functions_t){.write = add_to_checksum});
    for (size_t i = 0; !recording->has_build && i < G_N_ELEMENTS(tables); i++) {
        for (guint k = 0; tables[i].write_profile && k < recording->profiles->len; k++)
            tables[i].write_profile(&(struct csv){sink, ""}, recording->profiles->pdata[k]);
    }
    fclose(sink);
    return g_strdup_printf("r%.15s", g_checksum_get_string(checksum));
}

bool export_csv_table(FILE *out, struct recording *recording, const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (const struct csv_table *table = tables; table < tables + G_N_ELEMENTS(tables); table++) {
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", table->name);
        if (strcmp(table->name, name) != 0)
            continue;
        g_autoptr(build) build = build_new(recording);
        g_autoptr(report) report = report_new("", build, 1, 0);
        g_autofree char *id = recording_id(report);
        write_table(out, table, report, id);
        result_tell_limits(report->jobs->limits);
        return true;
    }
    return error_set(error, "there is no table '%s'; choose one of %s", name, known->str);
}

bool export_csv(FILE *out, struct recording *recording, GError **error)
{
    return export_csv_table(out, recording, tables[0].name, error);
}

bool export_csv_wants_folder(const char *path)
{
    struct stat status;
    if (!path || strcmp(path, "-") == 0)
        return false;
    return stat(path, &status) == 0 ? S_ISDIR(status.st_mode) : !g_str_has_suffix(path, ".csv");
}

bool export_csv_folder(const char *folder, struct recording *recording, const char *input,
                       GError **error)
{
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return error_set_errno(error, "cannot make the folder %s", folder);
    g_autoptr(build) build = build_new(recording);
    g_autoptr(report) report = report_new("", build, 1, 0);
    g_autofree char *id = recording_id(report);
    /* None is put in place until all are written, so that a failure leaves no mix of two builds. */
    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func((GDestroyNotify)output_free);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autofree char *path = g_strdup_printf("%s/%s.csv", folder, tables[i].name);
        struct output *output = output_spares(path, input, error) ? output_open(path, error) : NULL;
        if (!output)
            return false;
        g_ptr_array_add(outputs, output);
        write_table(output_stream(output), &tables[i], report, id);
        if (fflush(output_stream(output)) != 0 || ferror(output_stream(output)))
            return error_set_errno(error, "cannot write %s", path);
    }
    result_tell_limits(report->jobs->limits);
    for (guint i = 0; i < outputs->len; i++) {
        if (!output_commit(outputs->pdata[i], error))
            return false;
    }
    return true;
}
