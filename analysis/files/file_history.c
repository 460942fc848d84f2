/* Changes are few and reads are many, so only the changes are sorted and replayed. A read finds its
 * version by a search among those of its path. */
#include "analysis/files/file_history.h"

#include "analysis/files/bookkeeping.h"
#include "analysis/files/mutations.h"
#include "analysis/files/name_tree.h"
#include "analysis/tools/path_class.h"

#include <string.h>

struct file_history {
    const struct recording *recording;
    uint32_t path_end;
    struct file_version *versions;
    struct file_change *changes; /* those of a path begin at change_start[path] */
    uint32_t *change_start;
    struct file_use *uses; /* likewise, once asked for */
    uint32_t *use_start;
    bool *is_bookkeeping;
};

struct logged_change {
    struct file_change change;
    uint32_t path;
};

struct replay {
    const struct jobs *jobs;
    struct name_tree *names;
    struct file_version *next_version;
    bool knows_open_flags;
    struct file_change current; /* who is changing things, and when */
    GArray *log;                /* struct logged_change */
};

static bool has_history(const struct recording *recording, const struct file_access *access)
{
    if ((access->flags & FILE_SPECIAL) ||
        (access->op == FILE_WRITE && (access->flags & FILE_DIRECTORY)))
        return false;
    if (access->op == FILE_WRITE || access->op == FILE_UNLINK)
        return access->path && !path_is_pseudo_file(recording_path(recording, access->path));
    return access->path && access->to;
}

static void log_change(void *data, uint32_t path, struct file_version *version)
{
    struct replay *replay = data;
    struct logged_change logged = {replay->current, path};
    logged.change.version = version;
    if (version && logged.change.op == FILE_RENAME)
        version->end_ns = MIN(version->end_ns, logged.change.ts_ns);
    g_array_append_val(replay->log, logged);
}

static struct file_version *new_version(struct replay *replay, uint32_t path)
{
    const struct file_change *change = &replay->current;
    *replay->next_version = (struct file_version){
        .process = change->process,
        .job = change->job,
        .path = path,
        .start_ns = change->ts_ns,
        .end_ns = change->ts_ns,
    };
    return replay->next_version++;
}

static void replay_write(struct replay *replay, const struct process *process,
                         const struct file_access *access)
{
    const struct jobs *jobs = replay->jobs;
    struct file_version *version = new_version(replay, access->path);
    bool is_redirection = version->job != jobs->job_of[process->id];
    version->end_ns = is_redirection ? jobs->jobs[version->job].end_ns : process->end_ns;
    version->flags = access->flags;
    if (replay->knows_open_flags && !(access->flags & FILE_TRUNCATED))
        version->base = name_tree_get(replay->names, access->path);
    name_tree_write(replay->names, access->path, version);
}

static void replay_mutation(struct replay *replay, const struct mutation *mutation)
{
    const struct file_access *access = mutation->access;
    struct name_tree *names = replay->names;
    if (!has_history(replay->jobs->recording, access))
        return;
    replay->current = (struct file_change){
        .ts_ns = access->ts_ns,
        .process = mutation->process->id,
        .job = mutation->job,
        .op = access->op,
    };
    switch (access->op) {
    case FILE_WRITE:
        replay_write(replay, mutation->process, access);
        break;
    case FILE_RENAME:
        if (!name_tree_move(names, access->path, access->to) && !(access->flags & FILE_DIRECTORY)) {
            name_tree_replace(names, access->path, NULL);
            name_tree_replace(names, access->to, new_version(replay, access->to));
        }
        break;
    case FILE_LINK:
        if (name_tree_get(names, access->path))
            name_tree_link(names, access->path, access->to);
        else
            name_tree_replace(names, access->to, new_version(replay, access->to));
        break;
    case FILE_SYMLINK: {
        struct file_version *link = new_version(replay, access->to);
        link->target = access->path;
        name_tree_replace(names, access->to, link);
        break;
    }
    default:
        name_tree_replace(names, access->path, NULL);
    }
}

/* Turns the count of each group, at [group + 2], into where it starts, at [group + 1]. Placing an
 * item at start[group + 1]++ then leaves each group's start at [group]. */
static void counts_to_starts(uint32_t *start, uint32_t group_count)
{
    for (uint32_t i = 0; i < group_count; i++)
        start[i + 2] += start[i + 1];
}

static void group_changes(struct file_history *history, const GArray *log)
{
    const struct logged_change *logged = (const struct logged_change *)log->data;
    uint32_t *start = history->change_start = g_new0(uint32_t, history->path_end + 2);
    for (guint i = 0; i < log->len; i++)
        start[logged[i].path + 2]++;
    counts_to_starts(start, history->path_end);
    history->changes = g_new(struct file_change, log->len + 1);
    for (guint i = 0; i < log->len; i++)
        history->changes[start[logged[i].path + 1]++] = logged[i].change;
}

struct file_history *file_history_build(const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    g_autoptr(GArray) mutations = mutations_in_order(jobs);
    struct file_history *history = g_new0(struct file_history, 1);
    history->recording = recording;
    history->path_end = string_table_end(recording->paths);
    history->versions = g_new(struct file_version, mutations->len);

    g_autoptr(GArray) log = g_array_new(FALSE, FALSE, sizeof(struct logged_change));
    struct replay replay = {
        .jobs = jobs,
        .next_version = history->versions,
        .knows_open_flags = g_strcmp0(recording->start.backend, "fanotify") != 0,
        .log = log,
    };
    g_autoptr(name_tree) names = name_tree_new(recording->paths, log_change, &replay);
    replay.names = names;
    for (guint i = 0; i < mutations->len; i++)
        replay_mutation(&replay, &g_array_index(mutations, struct mutation, i));
    group_changes(history, log);
    history->is_bookkeeping = bookkeeping_find(jobs, history, history->path_end);
    return history;
}

void file_history_free(struct file_history *history)
{
    if (!history)
        return;
    g_free(history->versions);
    g_free(history->changes);
    g_free(history->change_start);
    g_free(history->uses);
    g_free(history->use_start);
    g_free(history->is_bookkeeping);
    g_free(history);
}

const struct file_change *file_history_changes(const struct file_history *history, uint32_t path,
                                               uint32_t *count)
{
    path = path < history->path_end ? path : 0;
    *count = history->change_start[path + 1] - history->change_start[path];
    return &history->changes[history->change_start[path]];
}

const struct file_change *file_history_at(const struct file_history *history, uint32_t path,
                                          int64_t ts_ns)
{
    uint32_t low = 0, high;
    const struct file_change *changes = file_history_changes(history, path, &high);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (changes[middle].ts_ns <= ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &changes[low - 1] : NULL;
}

static void index_uses(struct file_history *history)
{
    const struct recording *recording = history->recording;
    uint32_t *start = history->use_start = g_new0(uint32_t, history->path_end + 2);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        for (uint32_t i = 0; i < process->access_count; i++)
            start[process->accesses[i].path + 2] += file_access_is_use(&process->accesses[i]);
    }
    counts_to_starts(start, history->path_end);
    history->uses = g_new(struct file_use, start[history->path_end + 1] + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        for (uint32_t i = 0; i < process->access_count; i++)
            if (file_access_is_use(&process->accesses[i]))
                history->uses[start[process->accesses[i].path + 1]++] = (struct file_use){id, i};
    }
}

const struct file_use *file_history_uses(struct file_history *history, uint32_t path,
                                         uint32_t *count)
{
    if (!history->uses)
        index_uses(history);
    path = path < history->path_end ? path : 0;
    *count = history->use_start[path + 1] - history->use_start[path];
    return &history->uses[history->use_start[path]];
}

bool file_history_is_bookkeeping(const struct file_history *history, uint32_t path)
{
    return path < history->path_end && history->is_bookkeeping[path];
}
