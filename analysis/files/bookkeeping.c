#include "analysis/files/bookkeeping.h"

#include "analysis/tools/path_class.h"

#include <string.h>

/* A file that this many jobs update in turn is shared state, not a product handed on. */
#define MANY_UPDATERS 3

static const char *const bookkeeping_suffixes[] = {
    ".d",          ".Po",         ".Plo",           ".Tpo",
    ".ninja_log",  ".ninja_deps", ".package-cache", ".rustc_info.json",
    ".cargo-lock", ".gcda",       ".lock",          ".lck",
};

static const char *const cache_directories[] = {
    "/.cache/", "/.ccache/", "/go-build/", "/__pycache__/", "/ModuleCache/", "/.fingerprint/",
};

static const char *const cache_programs[] = {"ccache", "sccache", "buildcache", NULL};
static const char *const cache_markers[] = {"CACHEDIR.TAG", ".cleaned", NULL};

/* Returns what is left of @path after the directories it shares with @directory. */
static const char *beyond(const char *path, const char *directory)
{
    size_t shared = 0;
    for (size_t i = 0; path[i]; i++) {
        if (path[i] == '/' && (directory[i] == '/' || !directory[i]))
            shared = i;
        if (path[i] != directory[i])
            break;
    }
    return path + shared;
}

/* A build may itself take place below ~/.cache, so only what lies outside @cwd counts. */
static bool is_named_so(const char *path, const char *cwd)
{
    for (size_t i = 0; i < G_N_ELEMENTS(bookkeeping_suffixes); i++)
        if (g_str_has_suffix(path, bookkeeping_suffixes[i]))
            return true;
    const char *own_part = beyond(path, cwd);
    for (size_t i = 0; i < G_N_ELEMENTS(cache_directories); i++)
        if (strstr(own_part, cache_directories[i]))
            return true;
    return false;
}

/* A compiler cache may keep its files anywhere, but nothing else reads or names them. */
bool bookkeeping_is_cache_entry(const struct jobs *jobs, uint32_t process, uint32_t id)
{
    const char *path = jobs_path(jobs, id);
    const struct recording *recording = jobs->recording;
    const char *exe = recording_path(recording, recording->processes[process].exe);
    if (!g_strv_contains(cache_programs, path_base(exe)))
        return false;
    const char *output = jobs->programs[process].output, *name = path_base(path);
    if (output && g_str_has_suffix(path, path_base(output)))
        return false;
    return !strchr(name, '.') || g_strv_contains(cache_markers, name);
}

struct updates {
    uint32_t count;    /* of jobs that changed the file while keeping what another had put there */
    uint32_t last_job; /* that was counted */
};

static void count_update(struct updates *updates, uint32_t job)
{
    updates->count += job && job != updates->last_job;
    updates->last_job = job ? job : updates->last_job;
}

/* Counts the jobs that read a file and were the next to change it, as with a counter. */
static void count_rewrites(const struct jobs *jobs, const struct file_history *history,
                           const bool *is_suspect, struct updates *updates)
{
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        const struct process *process = &jobs->recording->processes[id];
        for (uint32_t i = 0; jobs->job_of[id] && i < process->access_count; i++) {
            const struct file_access *access = &process->accesses[i];
            if (!is_suspect[access->path] || access->op != FILE_READ)
                continue;
            uint32_t count;
            const struct file_change *all = file_history_changes(history, access->path, &count);
            const struct file_change *read = file_history_at(history, access->path, access->ts_ns);
            const struct file_change *next = read ? read + 1 : all;
            if (next < all + count && next->version && next->job == jobs->job_of[id] &&
                (!read || read->job != next->job))
                count_update(&updates[access->path], next->job);
        }
    }
}

/* Returns how many jobs appended to the file or wrote it in place. */
static uint32_t count_in_place(const struct file_change *changes, uint32_t count)
{
    struct updates updates = {0};
    for (const struct file_change *change = changes; change < changes + count; change++) {
        const struct file_version *version = change->version;
        if (change->op != FILE_WRITE || (version->flags & FILE_TRUNCATED))
            continue;
        if (version->base || (version->flags & (FILE_APPENDED | FILE_ALSO_READ)))
            count_update(&updates, change->job);
    }
    return updates.count;
}

static bool is_log(const char *path)
{
    return g_str_has_suffix(path, ".log") || strcmp(path_base(path), "log") == 0;
}

bool *bookkeeping_find(const struct jobs *jobs, const struct file_history *history)
{
    uint32_t path_end = string_table_end(jobs->paths);
    const struct recording *recording = jobs->recording;
    bool *is_bookkeeping = g_new0(bool, path_end);
    g_autofree bool *is_suspect = g_new0(bool, path_end);
    bool any_suspect = false;
    for (uint32_t id = 1; id < path_end; id++) {
        uint32_t count;
        const struct file_change *changes = file_history_changes(history, id, &count);
        const char *path = jobs_path(jobs, id);
        if (!count || g_str_has_suffix(path, ".a")) /* an archive may grow a member at a time */
            continue;
        const char *cwd = recording_path(recording, recording->processes[changes->process].cwd);
        is_bookkeeping[id] = is_named_so(path, cwd) ||
                             bookkeeping_is_cache_entry(jobs, changes->process, id) ||
                             count_in_place(changes, count) >= (is_log(path) ? 1 : MANY_UPDATERS);
        is_suspect[id] = !is_bookkeeping[id] && count >= MANY_UPDATERS;
        any_suspect |= is_suspect[id];
    }
    if (any_suspect) {
        g_autofree struct updates *updates = g_new0(struct updates, path_end);
        count_rewrites(jobs, history, is_suspect, updates);
        for (uint32_t id = 1; id < path_end; id++)
            is_bookkeeping[id] |= updates[id].count >= MANY_UPDATERS;
    }
    return is_bookkeeping;
}
