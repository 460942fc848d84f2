/*
 * Some shells open `> out` and `< in` themselves and then fork, so the access is recorded for a
 * driver though it is the next job's. That job then starts with the file as a standard stream.
 */
#include "analysis/jobs/redirection.h"

#include <string.h>
#include <unistd.h>

/* Whether the first program at or below process @id started with @path to read, or to write. */
static bool has_stream(const struct recording *recording, uint32_t id, const char *path,
                       bool writes)
{
    while (id && !recording->processes[id].execed)
        id = recording->processes[id].successor ? recording->processes[id].successor
                                                : recording->processes[id].first_child;
    if (!id)
        return false;
    const char *const *stdio = recording->processes[id].context->stdio;
    if (!writes)
        return g_strcmp0(stdio[STDIN_FILENO], path) == 0;
    return g_strcmp0(stdio[STDOUT_FILENO], path) == 0 || g_strcmp0(stdio[STDERR_FILENO], path) == 0;
}

/* Whether the process of @access opens the same file again by @ts_ns. */
static bool is_opened_again(const struct file_access *access, int64_t ts_ns)
{
    for (struct file_access later = *access; file_access_next(&later) && later.ts_ns <= ts_ns;)
        if (later.path == access->path && later.op == access->op)
            return true;
    return false;
}

uint32_t redirection_find_job(const struct jobs *jobs, const struct process *process,
                              const struct file_access *access)
{
    if (jobs->job_of[process->id])
        return jobs->job_of[process->id];
    uint32_t credited = jobs_credited(jobs, process->id, access);
    if (credited)
        return credited;
    if (access->op > FILE_WRITE || (access->flags & FILE_EXECUTED))
        return 0;
    const struct recording *recording = jobs->recording;
    const char *path = recording_path(recording, access->path);
    bool writes = access->op == FILE_WRITE;
    uint32_t child = jobs_next_child(jobs, process->id, access->ts_ns);
    if (!jobs->job_of[child] || !has_stream(recording, child, path, writes))
        return 0;
    if (!writes)
        return jobs->job_of[child];
    /* After `exec >log`, or in `{ a; b; } >out`, the file is no one job's. */
    uint32_t next = recording->processes[child].next_sibling;
    bool is_shared = jobs->job_of[next] != jobs->job_of[child] &&
                     has_stream(recording, next, path, true) &&
                     !is_opened_again(access, recording->processes[next].start_ns);
    return is_shared || is_opened_again(access, recording->processes[child].start_ns)
               ? 0
               : jobs->job_of[child];
}
