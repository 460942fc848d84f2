#include "analysis/causes/build_files.h"

#include "analysis/tools/path_class.h"

static uint32_t find_source(const struct evidence *evidence, uint32_t path)
{
    const struct recording *recording = evidence->graph->jobs->recording;
    const struct file_version *version = file_history_final(evidence->graph->history, path);
    const struct content_change *change = contents_of(evidence->contents, path);
    if (!version || !change || change->before->presence != PRESENCE_FILE)
        return 0;
    struct dated_file newest = {.mtime_ns = contents_previous_build_ns(evidence->contents)};
    FOR_ACCESSES (access, &recording->processes[version->process]) {
        const char *text = jobs_path(evidence->graph->jobs, access->path);
        int64_t mtime_ns = access->op == FILE_READ
                               ? recording_state(recording, access, STATE_FOUND)->mtime_unix_ns
                               : 0;
        if (mtime_ns > newest.mtime_ns && mtime_ns < recording->start.start_unix_ns &&
            !contents_of(evidence->contents, access->path) &&
            !path_is_environment(text, recording->start.cwd) && !path_is_installed(text, recording))
            newest = (struct dated_file){access->path, mtime_ns};
    }
    return newest.path;
}

struct build_file *build_files_find(const struct evidence *evidence, uint32_t driver)
{
    struct build_file *files = g_new0(struct build_file, 2);
    const struct recording *recording = evidence->graph->jobs->recording;
    FOR_ACCESSES (access, &recording->processes[driver]) {
        const char *path = jobs_path(evidence->graph->jobs, access->path);
        const struct content_change *change = contents_of(evidence->contents, access->path);
        const struct file_state *state = recording_state(recording, access, STATE_FOUND);
        struct build_file *file = &files[path_is_command_record(path)];
        if (access->op == FILE_READ &&
            state->mtime_unix_ns > (file->path ? file->state->mtime_unix_ns : 0) &&
            !path_is_generated_dependencies(path) &&
            !path_is_environment(path, recording->start.cwd) &&
            !path_is_installed(path, recording) &&
            !(change && contents_compare(change->before, change->after) == LIKENESS_SAME))
            *file = (struct build_file){access->path, state};
    }
    for (int i = 0; i < 2; i++)
        files[i].source = find_source(evidence, files[i].path);
    return files;
}
