#include "analysis/files/comparing.h"

bool comparing_only_reads(const struct program *program)
{
    return tool_has(program->tool, TOOL_COMPARES) ||
           g_strcmp0(program_option(program, "-E"), "compare_files") == 0;
}

bool comparing_is_done_by(const struct jobs *jobs, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++) {
        const struct program *program = &jobs->programs[job_process(jobs, job, i)->id];
        if (comparing_only_reads(program) ||
            g_strcmp0(program_option(program, "-E"), "copy_if_different") == 0)
            return true;
    }
    return false;
}

bool *comparing_find_paths(const struct jobs *jobs, const struct file_history *history)
{
    bool *is_compared = g_new0(bool, string_table_end(jobs->paths));
    /* Before then, a miss did not say what the open had asked for. */
    if (!(jobs->recording->start.facts & FACT_CREATED))
        return is_compared;
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        uint32_t job = jobs->job_of[id];
        if (job && jobs->jobs[job].kind != JOB_OTHER)
            continue;
        FOR_ACCESSES (access, &jobs->recording->processes[id]) {
            /* cp and mv only ask whether the target is a folder. */
            if (!file_access_is_use(access) || access->flags & (FILE_DIRECTORY | FILE_CREATED))
                continue;
            const struct file_change *write = file_history_first_write(history, access->path);
            is_compared[access->path] |= write && access->ts_ns < write->ts_ns &&
                                         (job ? write->job == job : write->process == id);
        }
    }
    return is_compared;
}
