#include "cli/watch/status.h"

#include "analysis/jobs/failures.h"
#include "base/arrays.h"
#include "base/units.h"
#include "cli/watch/window.h"

#define BUSY_SPAN_NS (NS_PER_S / 2)

static void running_job_clear(void *job)
{
    g_free(((struct running_job *)job)->name);
}

static void failed_job_clear(void *job)
{
    g_free(((struct failed_job *)job)->text);
}

struct build_status *status_new(struct forecast *forecast)
{
    struct build_status *status = g_new(struct build_status, 1);
    *status = (struct build_status){
        .running = g_array_new(FALSE, FALSE, sizeof(struct running_job)),
        .failures = g_array_new(FALSE, FALSE, sizeof(struct failed_job)),
        .window = window_new(),
        .forecast = forecast,
    };
    g_array_set_clear_func(status->running, running_job_clear);
    g_array_set_clear_func(status->failures, failed_job_clear);
    return status;
}

void status_free(struct build_status *status)
{
    g_strfreev(status->start.argv);
    g_free(status->start.cwd);
    g_free(status->gap);
    g_array_unref(status->running);
    g_array_unref(status->failures);
    window_free(status->window);
    g_free(status);
}

/* Scripts and configure checks try commands that are meant to fail, as does $(shell ...). */
static bool is_failure(const struct driver_tree *tree, const struct job *job)
{
    const struct jobs *jobs = tree->jobs;
    const struct tree_node *node = &tree->nodes[tree->of_job[job->id]];
    const struct program *program = &jobs->programs[job->main];
    if (job_exit_code(jobs, job) <= 0 || node->is_setup || program->is_probe ||
        program->reads_stdin)
        return false;
    return tree->nodes[node->parent].kind == NODE_SCHEDULER || job->kind != JOB_OTHER;
}

/* A job's number among its namesakes would count only those in the window. */
static const char *name_of(const struct job *job)
{
    return job->is_numbered ? job->plain_name : job->name;
}

static void add_ended(struct build_status *status, const struct driver_tree *tree,
                      const struct job *job)
{
    status->done++;
    if (!is_failure(tree, job))
        return;
    g_autofree char *how =
        failure_describe_end(tree->jobs, job->id, job_deciding_process(tree->jobs, job));
    struct failed_job failed = {
        window_notes(status->window, job->root)->id,
        job->driver ? window_notes(status->window, job->driver)->id : 0,
        g_strdup_printf("%s %s", name_of(job), how),
    };
    g_array_append_val(status->failures, failed);
}

static void add_running(struct build_status *status, const struct job *job, uint32_t match)
{
    struct running_job running = {g_strdup(name_of(job)), status->now_ns - job->start_ns,
                                  match ? forecast_earlier_ns(status->forecast, match) : -1};
    FOR_ROWS (const uint32_t, process, job->processes)
        running.bytes += window_notes(status->window, *process)->resident_bytes;
    g_array_append_val(status->running, running);
}

/* A driver that succeeded has ignored the failures of its jobs. */
static void forgive(struct build_status *status, const struct recording *recording)
{
    g_autoptr(GHashTable) succeeded = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; status->failures->len && id <= recording->process_count; id++)
        if (process_exit_code(recording_last_exec(recording, id)) == 0)
            g_hash_table_add(succeeded, GUINT_TO_POINTER(window_notes(status->window, id)->id));
    GArray *left = g_array_new(FALSE, FALSE, sizeof(struct failed_job));
    g_array_set_clear_func(left, failed_job_clear);
    FOR_ROWS (struct failed_job, failed, status->failures) {
        if (!g_hash_table_contains(succeeded, GUINT_TO_POINTER(failed->driver))) {
            g_array_append_val(left, *failed);
            failed->text = NULL;
        }
    }
    g_array_unref(status->failures);
    status->failures = left;
}

static void update_jobs(struct build_status *status)
{
    g_autoptr(recording) recording =
        window_recording(status->window, &status->start, status->now_ns);
    g_autoptr(build) build = build_new(recording);
    const struct jobs *jobs = build_jobs(build);
    struct driver_tree *tree = driver_tree_build(jobs);
    g_array_set_size(status->running, 0);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        const struct job *job = &jobs->jobs[id];
        struct window_notes *notes = window_notes(status->window, job->root);
        if (notes->is_counted)
            continue;
        bool has_ended = notes->is_counted = !window_job_runs(jobs, job);
        if (status->forecast && !notes->match)
            notes->match = forecast_match(status->forecast, jobs, job, has_ended);
        if (status->forecast)
            forecast_note(status->forecast, notes->match, job_duration_ns(job), has_ended);
        if (has_ended)
            add_ended(status, tree, job);
        else
            add_running(status, job, notes->match);
    }
    for (uint32_t id = 1; id < tree->count; id++)
        if (tree->nodes[id].kind == NODE_SCHEDULER)
            status->slots = MAX(status->slots, tree->nodes[id].slots);
    driver_tree_free(tree);
    forgive(status, recording);
    window_drop_ended(status->window, jobs);
}

static void add_start(struct build_status *status, const struct build_start *start)
{
    status->start = (struct build_start){
        .argv = g_strdupv(start->argv),
        .cwd = g_strdup(start->cwd),
        .cpu_count = start->cpu_count,
        .cpu_millicores = start->cpu_millicores,
        .memory_bytes = start->memory_bytes,
        .start_unix_ns = start->start_unix_ns,
        .facts = start->facts,
    };
}

static void add_load(struct build_status *status, struct load_point point)
{
    if (point.ts_ns - status->newer.ts_ns >= BUSY_SPAN_NS) {
        status->older = status->newer;
        status->newer = point;
    }
    double used_ns = (double)point.sample.cpu_ns - (double)status->older.sample.cpu_ns;
    status->busy_cores = MAX(used_ns, 0) / (double)MAX(point.ts_ns - status->older.ts_ns, 1);
    status->bytes = point.sample.rss_bytes;
    status->peak_bytes = MAX(status->peak_bytes, status->bytes);
}

void status_add(void *data, const struct event *event)
{
    struct build_status *status = data;
    if (event->kind == EVENT_BUILD_START && !status->start.argv)
        add_start(status, &event->start);
    if (!status->start.argv || status->has_ended || event->ts_ns < 0)
        return;
    status->now_ns = MAX(status->now_ns, event->ts_ns);
    if (event->kind == EVENT_LOAD) {
        add_load(status, (struct load_point){event->ts_ns, event->load});
    } else if (event->kind == EVENT_GAP && !status->gap) {
        status->gap = g_strdup(event->gap.kind);
    } else if (event->kind == EVENT_BUILD_END) {
        status->has_ended = true;
        status->now_ns = event->ts_ns;
        status->exit_code = event->end.exit_code;
        status->is_interrupted = event->end.interrupt_signal != 0;
    }
    window_add(status->window, event);
    if (window_is_full(status->window))
        update_jobs(status);
}

void status_update(struct build_status *status)
{
    if (!status->start.argv)
        return;
    update_jobs(status);
    if (status->forecast && !status->has_ended)
        status->outlook =
            forecast_outlook(status->forecast, &status->start, status->slots, status->now_ns);
}
