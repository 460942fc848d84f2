#include "analysis/files/bookkeeping.h"

#include "analysis/tools/path_class.h"

#include <string.h>

/* A file that this many jobs update in turn is shared state, not a product handed on. */
#define MANY_UPDATERS 3

/* What a changed file may turn out to be, depending on who reads it. */
enum doubt {
    DOUBT_NONE,
    DOUBT_COUNTER, /* taken for a product, but changed so often that it may be shared state */
    DOUBT_PRODUCT, /* named like bookkeeping, but gen.d may be a D source and yarn.lock a list */
};

/* A compiler cache may keep its files anywhere, but nothing else reads or names them. */
bool bookkeeping_is_cache_entry(const struct jobs *jobs, uint32_t process, uint32_t id)
{
    if (!tool_has(jobs->programs[process].exe, TOOL_CACHE))
        return false;
    const char *path = jobs_path(jobs, id), *name = path_base(path);
    const char *output = jobs->programs[process].output;
    if (output && g_str_has_suffix(path, path_base(output)))
        return false;
    return !strchr(name, '.') || g_strv_contains(WORDS("CACHEDIR.TAG", ".cleaned"), name) ||
           g_str_has_prefix(name, "inode-cache");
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

/* Whether @job, which read the file at @ts_ns, was the next to change it, as with a counter. */
static bool rewrites(const struct file_history *history, uint32_t path, int64_t ts_ns, uint32_t job)
{
    uint32_t count;
    const struct file_change *all = file_history_changes(history, path, &count);
    const struct file_change *read = file_history_at(history, path, ts_ns);
    const struct file_change *next = read ? read + 1 : all;
    return next < all + count && next->version && next->job == job && (!read || read->job != job);
}

/*
 * Whether a file that is named like bookkeeping is a real input of @reader. It is if the reader is
 * a compiler. For other readers, it is unless a compiler wrote it or the reader is a build tool.
 */
static bool is_input_of(const struct jobs *jobs, const bool *has_compiler,
                        const struct file_change *seen, uint32_t reader)
{
    const struct program *program = &jobs->programs[reader];
    if (!seen || !seen->version || seen->version->job == jobs->job_of[reader])
        return false;
    bool is_build_tool = program->tool && program->tool->role == ROLE_BUILD_TOOL;
    return program_is_toolchain(program) || (!has_compiler[seen->version->job] && !is_build_tool);
}

static void settle_doubts(const struct jobs *jobs, const struct file_history *history,
                          const uint8_t *doubts, bool *is_bookkeeping)
{
    g_autofree struct updates *updates = g_new0(struct updates, string_table_end(jobs->paths));
    g_autofree bool *has_compiler = g_new0(bool, jobs->count + 1);
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++)
        has_compiler[jobs->job_of[id]] |= program_is_toolchain(&jobs->programs[id]);
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        FOR_ACCESSES (access, &jobs->recording->processes[id]) {
            uint32_t path = access->path;
            if (doubts[path] == DOUBT_NONE || access->op != FILE_READ || !jobs->job_of[id])
                continue;
            if (doubts[path] == DOUBT_PRODUCT) {
                const struct file_change *seen = file_history_at(history, path, access->ts_ns);
                is_bookkeeping[path] &= !is_input_of(jobs, has_compiler, seen, id);
            } else if (rewrites(history, path, access->ts_ns, jobs->job_of[id])) {
                count_update(&updates[path], jobs->job_of[id]);
                is_bookkeeping[path] = updates[path].count >= MANY_UPDATERS;
            }
        }
    }
}

/* Returns whether the name and the @count @changes of a file make it bookkeeping so far. */
static bool judge_file(const struct jobs *jobs, uint32_t id, const struct file_change *changes,
                       uint32_t count, uint8_t *doubt)
{
    const char *path = jobs_path(jobs, id);
    const char *cwd = jobs_path(jobs, jobs->recording->processes[changes->process].cwd);
    if (g_str_has_suffix(path, ".a")) /* an archive may grow a member at a time */
        return false;
    if (path_is_tool_state(path, cwd) || path_is_nameless(path) ||
        bookkeeping_is_cache_entry(jobs, changes->process, id) ||
        count_in_place(changes, count) >= (path_is_log(path) ? 1 : MANY_UPDATERS))
        return true;
    /* A real lock or coverage counter is changed again and again, or is opened as it is. */
    bool is_made_once = count == 1 && changes->version;
    if (path_is_lock(path))
        *doubt =
            is_made_once && (changes->version->flags & FILE_TRUNCATED) ? DOUBT_PRODUCT : DOUBT_NONE;
    else if (g_str_has_suffix(path, ".gcda"))
        *doubt = is_made_once ? DOUBT_PRODUCT : DOUBT_NONE;
    else if (path_is_depfile(path))
        *doubt = DOUBT_PRODUCT;
    else {
        *doubt = count >= MANY_UPDATERS ? DOUBT_COUNTER : DOUBT_NONE;
        return false;
    }
    return true;
}

bool *bookkeeping_find(const struct jobs *jobs, const struct file_history *history)
{
    uint32_t path_end = string_table_end(jobs->paths);
    bool *is_bookkeeping = g_new0(bool, path_end), has_doubts = false;
    g_autofree uint8_t *doubts = g_new0(uint8_t, path_end);
    for (uint32_t id = 1; id < path_end; id++) {
        uint32_t count;
        const struct file_change *changes = file_history_changes(history, id, &count);
        is_bookkeeping[id] = count && judge_file(jobs, id, changes, count, &doubts[id]);
        has_doubts |= doubts[id] != DOUBT_NONE;
    }
    if (has_doubts)
        settle_doubts(jobs, history, doubts, is_bookkeeping);
    return is_bookkeeping;
}
