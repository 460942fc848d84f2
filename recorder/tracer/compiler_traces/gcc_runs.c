#include "recorder/tracer/compiler_traces/gcc_runs.h"

#include "base/hash.h"
#include "recorder/sys/procfs.h"
#include "recorder/tracer/compiler_traces/gcc_progress.h"
#include "recorder/tracer/usage.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#define USUAL_INTERVAL_NS (50 * NS_PER_MS)

struct gcc_runs {
    GHashTable *programs; /* identity of a file -> struct gcc_variables */
    GQueue parsing;       /* struct gcc_run */
    int64_t due_ns;
};

struct gcc_run {
    const struct thread_group *thread_group;
    struct gcc_variables variables;
    struct gcc_progress *progress;
    int64_t start_ns;
    GQueue *queue; /* gcc_runs.parsing, for as long as the link is in it */
    GList link;
};

struct gcc_runs *gcc_runs_new(void)
{
    struct gcc_runs runs = {g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&runs, sizeof runs);
}

static const struct gcc_variables *identify(const struct gcc_runs *runs, pid_t tid,
                                            const struct file_status *status)
{
    gpointer key = GSIZE_TO_POINTER(hash_mix(hash_mix(status->dev, status->ino), status->ctime_ns));
    if (!g_hash_table_contains(runs->programs, key)) {
        struct gcc_variables found = {0};
        int fd = open(proc_path(tid, "exe").text, O_RDONLY | O_CLOEXEC);
        if (fd >= 0) {
            found = gcc_variables_find(fd);
            close(fd);
        }
        g_hash_table_insert(runs->programs, key, g_memdup2(&found, sizeof found));
    }
    return g_hash_table_lookup(runs->programs, key);
}

void gcc_runs_on_exec(struct tracer *tracer, struct task *task, const struct initial_stack *stack,
                      const char *exe, const struct file_status *status, char **argv)
{
    bool is_wanted = tracer->compiler_traces
                         ? g_str_has_suffix(exe, "/cc1") || g_str_has_suffix(exe, "/cc1plus")
                         : g_str_has_suffix(exe, "/cc1plus") && tracer->session->file_events;
    if (!is_wanted || g_strv_contains((const char *const *)argv, "-E"))
        return;
    const struct gcc_variables *variables = identify(tracer->gcc_runs, task->tid, status);
    if (!variables->line_table)
        return;
    struct gcc_run *run = task->thread_group->gcc = g_new(struct gcc_run, 1);
    *run = (struct gcc_run){
        task->thread_group,
        gcc_variables_at(*variables, initial_stack_auxiliary(stack, AT_ENTRY)),
        gcc_progress_new(variables->lexes_ahead),
        tracer->now_ns,
        &tracer->gcc_runs->parsing,
        {run},
    };
    g_queue_push_tail_link(run->queue, &run->link);
}

static void stop_sampling(struct gcc_run *run)
{
    if (run->queue)
        g_queue_unlink(g_steal_pointer(&run->queue), &run->link);
}

void gcc_run_free(struct gcc_run *run)
{
    if (!run)
        return;
    stop_sampling(run);
    gcc_progress_free(run->progress);
    g_free(run);
}

bool gcc_runs_sample(struct tracer *tracer)
{
    struct gcc_runs *runs = tracer->gcc_runs;
    const GList *link = tracer->now_ns >= runs->due_ns ? runs->parsing.head : NULL;
    if (link)
        runs->due_ns = tracer->now_ns +
                       (tracer->compiler_traces ? GCC_TRACE_INTERVAL_NS : USUAL_INTERVAL_NS) / 2;
    while (link) {
        struct gcc_run *run = link->data;
        link = link->next;
        uint64_t place =
            gcc_read_place(run->thread_group->pid, &run->variables, tracer->compiler_traces);
        int64_t cpu_ns = usage_cpu_ns(run->thread_group);
        if (cpu_ns < 0 || !gcc_progress_add(run->progress, place, cpu_ns))
            stop_sampling(run);
    }
    return tracer->compiler_traces && runs->parsing.length;
}

char *gcc_runs_on_exit(struct tracer *tracer, struct thread_group *thread_group)
{
    struct gcc_run *run = g_steal_pointer(&thread_group->gcc);
    g_autoptr(GArray) changes =
        run ? gcc_read_file_changes(thread_group->pid, &run->variables, tracer->compiler_traces)
            : NULL;
    char *trace = NULL;
    if (changes) {
        int64_t cpu_ns = usage_cpu_ns(thread_group);
        thread_group->headers_cpu_ns = gcc_progress_finish(run->progress, changes, cpu_ns);
        if (tracer->compiler_traces)
            trace =
                gcc_progress_trace(run->progress, changes, cpu_ns, tracer->now_ns - run->start_ns);
    }
    gcc_run_free(run);
    return trace;
}
