/*
 * Some shells open `> out` and `< in` themselves and then fork, so the access is recorded for a
 * driver though it is the next job's. Descriptors are not recorded; this goes by the timing.
 */
#include "analysis/jobs/redirection.h"

#include "analysis/tools/path_class.h"
#include "base/order.h"

#include <string.h>

#define MAX_FORK_DELAY_NS 250000000
#define MAX_OTHER_FORKS 256 /* by other processes, between the open and the fork */
#define MAX_REDIRECTIONS 8  /* of one command */

static const struct process *next_child(const struct recording *recording,
                                        const struct process *parent, int64_t ts_ns)
{
    /* Ids are given out as forks are seen, so they are in order of time. */
    uint32_t low = parent->id + 1 +
                   order_count_until(&parent[1].start_ns, sizeof *parent,
                                     recording->process_count - parent->id, ts_ns - 1);
    for (uint32_t id = low; id <= recording->process_count && id < low + MAX_OTHER_FORKS; id++) {
        const struct process *child = &recording->processes[id];
        if (child->parent == parent->id)
            return child->start_ns - ts_ns <= MAX_FORK_DELAY_NS ? child : NULL;
    }
    return NULL;
}

static bool writes_a_product(const struct recording *recording, const struct file_access *access)
{
    if (access->op != FILE_WRITE || (access->flags & FILE_SPECIAL))
        return false;
    const char *name = path_base(recording_path(recording, access->path));
    return !strstr(name, "err") && !strstr(name, "log");
}

/* Whether the file is more likely the output of @job than of a built-in command such as echo. */
static bool is_output_of(const struct jobs *jobs, const struct job *job,
                         const struct process *shell, const struct file_access *access)
{
    const struct recording *recording = jobs->recording;
    struct file_access later = *access;
    for (int count = 1; file_access_next(&later) && later.ts_ns <= job->start_ns;) {
        if ((!file_access_is_incidental(&later) && count++ > MAX_REDIRECTIONS) ||
            (shell->usage.write_bytes && writes_a_product(recording, &later)))
            return false;
    }
    bool wrote = false;
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        wrote |= process->usage.write_bytes > 0;
        if (!shell->usage.write_bytes)
            continue;
        FOR_ACCESSES (own, process) {
            if ((own->path == access->path && !file_access_is_incidental(own)) ||
                writes_a_product(recording, own))
                return false;
        }
    }
    return wrote;
}

uint32_t redirection_find_job(const struct jobs *jobs, const struct process *process,
                              const struct file_access *access)
{
    if (jobs->job_of[process->id])
        return jobs->job_of[process->id];
    const struct program *program = &jobs->programs[process->id];
    bool may_redirect = program->is_shell || program->role == ROLE_UNKNOWN;
    if (!may_redirect || access->op > FILE_WRITE || (access->flags & FILE_EXECUTED))
        return 0;
    const struct process *child = next_child(jobs->recording, process, access->ts_ns);
    uint32_t job = child ? jobs->job_of[child->id] : 0;
    if (job && access->op == FILE_WRITE && !is_output_of(jobs, &jobs->jobs[job], process, access))
        return 0;
    return job;
}
