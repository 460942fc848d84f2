/* Changes are few and reads are many, so only the changes are sorted and replayed. A read finds its
 * version by a search among those of its path. */
#include "analysis/files/file_history.h"

#include "analysis/files/name_tree.h"
#include "analysis/jobs/redirection.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/order.h"

struct file_history {
    const struct recording *recording;
    uint32_t path_end;
    struct file_version *versions;
    struct file_change *changes; /* those of a path begin at change_start[path] */
    uint32_t *change_start;
    struct file_use *uses; /* likewise, once asked for */
    uint32_t *use_start;
    GArray *destinations;
};

/* An access that changed a file or a name. */
struct mutation {
    int64_t ts_ns;
    uint32_t process, job;
    uint32_t path, to;
    uint8_t op, flags;
    bool has_read_target; /* its process had read what a rename replaces */
};

struct logged_change {
    struct file_change change;
    uint32_t path;
};

struct replay {
    const struct jobs *jobs;
    struct name_tree *names;
    struct file_version *next_version;
    bool has_open_flags;
    const struct mutation *mutations; /* a step of the tree is one more than an index in these */
    struct file_change current;       /* who is changing things, and when */
    GArray *log;                      /* struct logged_change */
    GArray *destinations;             /* until the replay is over, each has an entry for its path */
};

static bool has_history(const struct recording *recording, const struct file_access *access)
{
    if (((access->flags & FILE_SPECIAL) && access->op != FILE_SYMLINK) ||
        (access->op == FILE_WRITE && (access->flags & FILE_DIRECTORY)))
        return false;
    if (access->op == FILE_WRITE || access->op == FILE_UNLINK)
        return access->path && !path_is_pseudo_file(recording_path(recording, access->path));
    return access->path && access->to && (access->op != FILE_RENAME || access->path != access->to);
}

/* touch opens a file that is there for writing, only to set its times. */
static bool only_touches(const struct process *process, const struct file_access *access)
{
    if (access->op != FILE_WRITE || process->usage.write_bytes ||
        access->flags & (FILE_CREATED | FILE_TRUNCATED) ||
        !(process->context->recording->start.facts & FACT_CREATED))
        return false;
    struct file_access next = *access;
    return file_access_next(&next) && next.op == FILE_TOUCH && next.path == access->path;
}

DEFINE_ORDER(by_time, struct mutation, ts_ns, ASCENDING)

static GArray *list_mutations(const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    GArray *mutations = g_array_new(FALSE, FALSE, sizeof(struct mutation));
    g_autofree uint32_t *read_by = g_new0(uint32_t, string_table_end(recording->paths));
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        FOR_ACCESSES (access, process) {
            if (process->access_count - access->position.left > process->changes_end)
                break;
            if (access->op == FILE_READ)
                read_by[access->path] = id;
            if (!file_access_is_change(access) || !has_history(recording, access) ||
                only_touches(process, access))
                continue;
            struct mutation mutation = {
                .ts_ns = access->ts_ns,
                .process = id,
                .job = redirection_find_job(jobs, process, access),
                .path = access->path,
                .to = access->to,
                .op = access->op,
                .flags = access->flags,
                .has_read_target = read_by[access->to] == id,
            };
            g_array_append_val(mutations, mutation);
        }
    }
    return mutations;
}

/* Adds, as FILE_READ, each use of a name that a directory's rename may have changed. */
static void add_visits(const struct recording *recording, struct name_tree *names,
                       GArray *mutations)
{
    bool renames_folders = false;
    g_autofree bool *is_made = g_new0(bool, string_table_end(recording->paths));
    FOR_ROWS (const struct mutation, mutation, mutations) {
        /* What the build did not make may be a directory whose type was not seen. */
        bool is_file = is_made[mutation->path] && !(mutation->flags & FILE_DIRECTORY);
        if (mutation->op != FILE_UNLINK && (is_file || mutation->op != FILE_RENAME))
            is_made[mutation->to ? mutation->to : mutation->path] = true;
        if (mutation->op != FILE_RENAME || is_file)
            continue;
        renames_folders = true;
        name_tree_expect_move(names, mutation->path);
        name_tree_expect_move(names, mutation->to);
    }
    if (!renames_folders)
        return;
    g_autofree bool *may_move = g_new0(bool, string_table_end(recording->paths));
    for (uint32_t path = 1; path < string_table_end(recording->paths); path++)
        may_move[path] = name_tree_may_move(names, path);
    for (uint32_t id = 1; id <= recording->process_count; id++)
        FOR_ACCESSES (access, &recording->processes[id])
            if (may_move[access->path] && !file_access_is_change(access))
                g_array_append_val(
                    mutations,
                    ((struct mutation){access->ts_ns, .path = access->path, .op = FILE_READ}));
}

static struct file_change change_of(const struct mutation *mutation)
{
    return (struct file_change){mutation->ts_ns, NULL, mutation->process, mutation->job,
                                mutation->op};
}

static void log_change(void *data, uint32_t path, struct file_version *version, uint32_t step)
{
    struct replay *replay = data;
    struct logged_change logged = {change_of(&replay->mutations[step - 1]), path};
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

/* Notes that the current job wrote, linked or renamed the file now at @path, if there is one. */
static void follow(struct replay *replay, uint32_t path)
{
    struct file_destination destination = {replay->current.job,
                                           name_tree_entry(replay->names, path)};
    if (destination.job && destination.path)
        g_array_append_val(replay->destinations, destination);
}

static void replay_write(struct replay *replay, const struct mutation *mutation)
{
    const struct jobs *jobs = replay->jobs;
    const struct process *process = &jobs->recording->processes[mutation->process];
    struct file_version *version = new_version(replay, mutation->path);
    bool is_redirection = version->job != jobs->job_of[process->id];
    version->end_ns = is_redirection ? jobs->jobs[version->job].end_ns : process->end_ns;
    version->flags = mutation->flags;
    if (replay->has_open_flags && !(mutation->flags & FILE_TRUNCATED))
        version->base = name_tree_get(replay->names, mutation->path);
    if (version->base)
        version->original = version->base->original ? version->base->original : version->base;
    if (!name_tree_write(replay->names, mutation->path, version))
        jobs_note_limit(jobs, "A file with more than 256 hard links was written, so needs through "
                              "the other links are missing.");
}

/* Whether @rename moves a file from before the build, of which there is no version yet. */
static bool renames_old_file(const struct replay *replay, const struct mutation *rename)
{
    return !(rename->flags & FILE_DIRECTORY) && !name_tree_knows(replay->names, rename->path);
}

/* sed -i, patch and strip read a file, write a new one, and rename that over it. */
static void note_patch(const struct replay *replay, const struct mutation *rename)
{
    struct file_version *new = name_tree_get(replay->names, rename->path);
    const struct file_version *old = name_tree_get(replay->names, rename->to);
    if (new &&old && rename->has_read_target)
        new->original = old->original ? old->original : old;
}

/* @back is the other half of an exchange, or NULL. */
static void replay_rename(struct replay *replay, const struct mutation *rename,
                          const struct mutation *back)
{
    if (!back)
        note_patch(replay, rename);
    bool is_old = renames_old_file(replay, rename);
    bool other_is_old = back && renames_old_file(replay, back);
    if (is_old)
        name_tree_delete(replay->names, rename->path);
    name_tree_move(replay->names, rename->path, rename->to, back != NULL);
    if (is_old)
        name_tree_create(replay->names, rename->to, new_version(replay, rename->to));
    if (other_is_old)
        name_tree_create(replay->names, back->to, new_version(replay, back->to));
    if (back)
        follow(replay, back->to);
}

/* The recorder writes RENAME_EXCHANGE as two renames, there and back, with one time. */
static bool is_exchange(const struct mutation *there, const struct mutation *back)
{
    return there->op == FILE_RENAME && back->op == FILE_RENAME && there->ts_ns == back->ts_ns &&
           there->process == back->process && there->path == back->to && there->to == back->path;
}

static void replay_mutation(struct replay *replay, const struct mutation *mutation,
                            const struct mutation *back)
{
    struct name_tree *names = replay->names;
    if (mutation->op == FILE_READ) {
        name_tree_visit(names, mutation->path);
        return;
    }
    replay->current = change_of(mutation);
    name_tree_step(names, mutation - replay->mutations + 1);
    if (mutation->op == FILE_WRITE) {
        replay_write(replay, mutation);
    } else if (mutation->op == FILE_UNLINK) {
        name_tree_delete(names, mutation->path);
    } else if (mutation->op == FILE_RENAME) {
        replay_rename(replay, mutation, back);
    } else if (mutation->op == FILE_LINK && name_tree_get(names, mutation->path)) {
        name_tree_link(names, mutation->path, mutation->to);
    } else {
        struct file_version *link = new_version(replay, mutation->to);
        link->target = mutation->op == FILE_SYMLINK ? mutation->path : 0;
        name_tree_create(names, mutation->to, link);
    }
    if (mutation->op != FILE_UNLINK)
        follow(replay, mutation->op == FILE_WRITE ? mutation->path : mutation->to);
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

struct file_history *file_history_build(struct jobs *jobs, bool has_open_flags)
{
    g_autoptr(GArray) mutations = list_mutations(jobs);
    struct file_history *history = g_new0(struct file_history, 1);
    history->recording = jobs->recording;
    history->versions = g_new(struct file_version, mutations->len);
    history->destinations = g_array_new(FALSE, FALSE, sizeof(struct file_destination));

    g_autoptr(GArray) log = g_array_new(FALSE, FALSE, sizeof(struct logged_change));
    struct replay replay = {
        .jobs = jobs,
        .next_version = history->versions,
        .has_open_flags = has_open_flags,
        .log = log,
        .destinations = history->destinations,
    };
    g_autoptr(name_tree) names = name_tree_new(jobs->paths, log_change, &replay);
    add_visits(jobs->recording, names, mutations);
    g_array_sort(mutations, by_time); /* stable */
    replay.names = names;
    replay.mutations = (const struct mutation *)mutations->data;
    for (guint i = 0; i < mutations->len; i++) {
        const struct mutation *mutation = &g_array_index(mutations, struct mutation, i);
        bool exchanges = i + 1 < mutations->len && is_exchange(mutation, mutation + 1);
        replay_mutation(&replay, mutation, exchanges ? mutation + 1 : NULL);
        i += exchanges;
    }
    name_tree_visit_all(names);
    for (guint i = 0; i < history->destinations->len; i++) {
        uint32_t *path = &g_array_index(history->destinations, struct file_destination, i).path;
        *path = name_tree_locate(names, *path);
    }
    history->path_end = string_table_end(jobs->paths);
    group_changes(history, log);
    return history;
}

void file_history_free(struct file_history *history)
{
    g_free(history->versions);
    g_free(history->changes);
    g_free(history->change_start);
    g_free(history->uses);
    g_free(history->use_start);
    g_array_unref(history->destinations);
    g_free(history);
}

const struct file_change *file_history_changes(const struct file_history *history, uint32_t path,
                                               uint32_t *count)
{
    path = path < history->path_end ? path : 0;
    *count = history->change_start[path + 1] - history->change_start[path];
    return &history->changes[history->change_start[path]];
}

const struct file_change *file_history_first_write(const struct file_history *history,
                                                   uint32_t path)
{
    uint32_t count;
    const struct file_change *changes = file_history_changes(history, path, &count);
    for (uint32_t i = 0; i < count; i++)
        if (changes[i].version)
            return &changes[i];
    return NULL;
}

const struct file_change *file_history_at(const struct file_history *history, uint32_t path,
                                          int64_t ts_ns)
{
    uint32_t count;
    const struct file_change *changes = file_history_changes(history, path, &count);
    count = order_count_until(&changes->ts_ns, sizeof *changes, count, ts_ns);
    return count ? &changes[count - 1] : NULL;
}

bool file_history_is_by(const struct file_history *history, const struct file_access *access,
                        uint32_t job)
{
    const struct file_change *seen = file_history_at(history, access->path, access->ts_ns);
    return seen && seen->job == job;
}

const struct file_version *file_history_final(const struct file_history *history, uint32_t path)
{
    const struct file_change *last = file_history_at(history, path, INT64_MAX);
    return last ? last->version : NULL;
}

bool file_history_is_gone(const struct file_history *history, uint32_t path)
{
    const struct file_change *last = file_history_at(history, path, INT64_MAX);
    return last && !last->version;
}

const GArray *file_history_destinations(const struct file_history *history)
{
    return history->destinations;
}

static void index_uses(struct file_history *history)
{
    const struct recording *recording = history->recording;
    uint32_t *start = history->use_start = g_new0(uint32_t, history->path_end + 2);
    for (uint32_t id = 1; id <= recording->process_count; id++)
        FOR_ACCESSES (access, &recording->processes[id])
            start[access->path + 2] += file_access_is_use(access);
    counts_to_starts(start, history->path_end);
    history->uses = g_new(struct file_use, start[history->path_end + 1] + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        FOR_ACCESSES (access, &recording->processes[id])
            if (file_access_is_use(access))
                history->uses[start[access->path + 1]++] =
                    (struct file_use){access->ts_ns, id, access->op, access->flags};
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
