#include "analysis/simulate/ties.h"

#include "analysis/files/bookkeeping.h"
#include "analysis/jobs/redirection.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/hash.h"
#include "base/order.h"
#include "model/blind_spots.h"

enum {
    MAX_TIES = 2000000,
    MAX_LISTED = 20000000, /* changes that are looked at for those who listed their folder */
};

/* A node changed, made, removed, touched or linked to a path. */
struct mark {
    int64_t ts_ns;
    uint32_t node, path;
};

struct finder {
    const struct graph *graph;
    const struct jobs *jobs;
    const struct tree_node *nodes;
    struct ties *ties;
    GHashTable *known; /* the pairs in ties->all */
    GArray **marks;    /* by path: struct mark, in order of time; or NULL */
    GArray **entries;  /* by path of a folder: the struct mark of what is in it; or NULL */
    uint32_t *above;   /* by path: the nearest folder above it that has marks, or 0 */
    bool *is_read;     /* by path */
    bool *is_stamp;    /* by path: it was left empty */
    GHashTable *names; /* the base names of the paths that have marks */
    uint64_t listed;
};

/* One use of a path. */
struct use {
    uint32_t node, path;
    int64_t ts_ns;
    bool is_read;
};

char *ties_obstacle(const struct recording *recording)
{
    char *spot = blind_spot(recording, ASPECT_MISSES);
    if (spot || recording->start.facts & FACT_MKDIR)
        return spot;
    return g_strdup("it does not show who made each folder; record the build again");
}

static void append_mark(GArray **list, struct mark mark)
{
    if (!*list)
        *list = g_array_new(FALSE, FALSE, sizeof mark);
    g_array_append_val(*list, mark);
}

static void add_mark(struct finder *finder, struct mark mark)
{
    const char *path = jobs_path(finder->jobs, mark.path);
    if (mark.node && !path_is_tool_state(path, finder->jobs->recording->start.cwd))
        append_mark(&finder->marks[mark.path], mark);
}

static uint32_t node_of(const struct finder *finder, uint32_t process, uint32_t job)
{
    return job ? finder->graph->tree->of_job[job] : finder->graph->tree->of_process[process];
}

/* The history of files has all else. A read through a link is recorded by the link's target. */
static void mark_access(struct finder *finder, uint32_t process, const struct file_access *access)
{
    struct mark mark = {access->ts_ns, node_of(finder, process, 0), access->path};
    bool moves_folder =
        access->flags & FILE_DIRECTORY && file_access_is_change(access) && access->op != FILE_WRITE;
    if (access->op == FILE_READ)
        finder->is_read[access->path] = true;
    if (access->op == FILE_WRITE || access->op == FILE_TOUCH) {
        const struct file_state *left =
            recording_state(finder->jobs->recording, access, STATE_LEFT);
        finder->is_stamp[access->path] = left->presence != PRESENCE_FILE || !left->size;
    }
    if (moves_folder || access->op == FILE_MKDIR || access->op == FILE_TOUCH ||
        access->op == FILE_SYMLINK)
        add_mark(finder, mark);
    if (moves_folder && access->to)
        add_mark(finder, (struct mark){mark.ts_ns, mark.node, access->to});
}

static void mark_changes(struct finder *finder, uint32_t path)
{
    uint32_t count;
    const struct file_change *changes = file_history_changes(finder->graph->history, path, &count);
    for (const struct file_change *change = changes; count--; change++)
        if (!bookkeeping_is_cache_entry(finder->jobs, change->process, path))
            add_mark(finder, (struct mark){change->ts_ns,
                                           node_of(finder, change->process, change->job), path});
}

/* Returns the child of @driver that @node is or is below, or 0. */
static uint32_t child_toward(const struct finder *finder, uint32_t driver, uint32_t node)
{
    const struct tree_node *nodes = finder->nodes;
    for (int i = 0; i < MAX_NESTING && nodes[node].depth > nodes[driver].depth + 1; i++)
        node = nodes[node].parent;
    return nodes[node].parent == driver ? node : 0;
}

static void add_tie(struct finder *finder, struct tie tie)
{
    if (!tie.earlier || !tie.later || tie.earlier == tie.later ||
        finder->nodes[tie.earlier].end_ns > finder->nodes[tie.later].start_ns)
        return;
    if (finder->ties->all->len == MAX_TIES)
        finder->ties->is_complete = false;
    else if (!(*hash_pairs_at(finder->known, tie.earlier, tie.later))++)
        g_array_append_val(finder->ties->all, tie);
}

/* A scheduler also reads its jobs' depfiles and deletes their temporaries, which orders nothing. */
static void tie_to_use(struct finder *finder, uint32_t earlier, struct use use)
{
    add_tie(finder, (struct tie){earlier, use.node, use.path});
    const struct tree_node *user = &finder->nodes[use.node];
    if (!user->job &&
        (user->kind == NODE_SEQUENCE || (use.is_read && !finder->graph->is_bookkeeping[use.path])))
        finder->ties->is_heeded[child_toward(finder, use.node, earlier)] = true;
}

/* A use stays between the marks before and after it, of its path and of each folder above. */
static void keep_in_place(struct finder *finder, struct use use)
{
    if (!finder->marks[use.path]) {
        use.path = finder->above[use.path];
        use.is_read = false;
    }
    for (; use.path; use.path = finder->above[use.path], use.is_read = false) {
        const struct mark *marks = (const struct mark *)finder->marks[use.path]->data;
        size_t count = finder->marks[use.path]->len;
        size_t before = order_count_until(&marks->ts_ns, sizeof *marks, count, use.ts_ns);
        if (before)
            tie_to_use(finder, marks[before - 1].node, use);
        if (before < count)
            tie_to_use(finder, use.node, (struct use){marks[before].node, use.path});
    }
}

/*
 * make looks at a prerequisite without opening it, but it does list the folder. So it may have been
 * after a stamp there: a file that no compiler made and nothing reads. It lists its own folder
 * anyway, so there the file must also be empty.
 */
static bool make_may_check(const struct finder *finder, const struct process *make, uint32_t folder,
                           uint32_t path)
{
    uint32_t cwd =
        make->first_child ? finder->jobs->recording->processes[make->first_child].cwd : make->cwd;
    const struct file_version *left = file_history_final(finder->graph->history, path);
    return !finder->is_read[path] && !finder->graph->is_bookkeeping[path] && left &&
           !left->target && finder->jobs->jobs[left->job].kind == JOB_OTHER &&
           (folder != cwd || finder->is_stamp[path]);
}

/* Whoever lists a folder, as a wildcard does, may act on any name in it. */
static void keep_listing(struct finder *finder, const struct process *process, struct use use)
{
    const struct program *program = &finder->jobs->programs[process->id];
    const GArray *entries = finder->entries[use.path];
    /* These open a folder only to put something in it. */
    if (!entries || tool_has(program->tool, TOOL_MAKES_LAST_ARGUMENT) ||
        tool_is(program->tool, "mkdir") || program_is_toolchain(program))
        return;
    if ((finder->listed += entries->len) > MAX_LISTED) {
        finder->ties->is_complete = false;
        return;
    }
    FOR_ROWS (const struct mark, entry, entries) {
        if (program->role == ROLE_SCHEDULER) {
            if (make_may_check(finder, process, use.path, entry->path))
                add_tie(finder, (struct tie){entry->node, use.node, entry->path});
        } else if (entry->ts_ns <= use.ts_ns) {
            tie_to_use(finder, entry->node, use);
        } else {
            add_tie(finder, (struct tie){use.node, entry->node, use.path});
        }
    }
}

/* test, chmod and a rm that finds nothing leave no access, but their command lines name the file.
 */
static void keep_named(struct finder *finder, const struct process *process, uint32_t node)
{
    const char *cwd = jobs_path(finder->jobs, process->cwd);
    if (!process->execed || !finder->nodes[node].job || *cwd != '/' ||
        program_is_toolchain(&finder->jobs->programs[process->id]))
        return;
    g_autofree char *line = g_strjoinv(" ", process_arguments(process));
    char *rest = NULL;
    for (char *word = line; (word = strtok_r(word, " \t\n;&|()<>=\"'`", &rest)); word = NULL) {
        if (g_str_has_suffix(word, "/"))
            word[strlen(word) - 1] = '\0';
        if (!g_hash_table_contains(finder->names, path_base(word)))
            continue;
        g_autofree char *path = g_canonicalize_filename(word, cwd);
        keep_in_place(finder, (struct use){node, string_table_find(finder->jobs->paths, path),
                                           process->start_ns});
    }
}

static void keep_uses(struct finder *finder, const struct process *process)
{
    uint32_t own_node = node_of(finder, process->id, 0);
    keep_in_place(finder, (struct use){own_node, process->cwd, process->start_ns});
    keep_named(finder, process, own_node);
    FOR_ACCESSES (access, process) {
        uint32_t path = access->path;
        if (!finder->marks[path] && !finder->above[path] && !finder->entries[path] && !access->to)
            continue;
        struct use use = {
            node_of(finder, process->id, redirection_find_job(finder->jobs, process, access)), path,
            access->ts_ns, access->op == FILE_READ && !(access->flags & FILE_DIRECTORY)};
        keep_in_place(finder, use);
        keep_in_place(finder, (struct use){use.node, access->to, access->ts_ns});
        if (access->op == FILE_READ && access->flags & FILE_DIRECTORY)
            keep_listing(finder, process, use);
    }
}

DEFINE_ORDER(by_time, struct mark, ts_ns, ASCENDING)

static void index_path(struct finder *finder, uint32_t path)
{
    const char *text = jobs_path(finder->jobs, path);
    g_autofree char *name = g_strdup(text);
    GArray *marks = finder->marks[path];
    if (marks) {
        g_array_sort(marks, by_time);
        g_hash_table_add(finder->names, (char *)path_base(text));
    }
    for (char *slash; !finder->above[path] && (slash = strrchr(name, '/')) && slash > name;) {
        *slash = '\0';
        uint32_t folder = string_table_find(finder->jobs->paths, name);
        if (folder && marks && slash - name == path_base(text) - text - 1)
            FOR_ROWS (const struct mark, mark, marks)
                append_mark(&finder->entries[folder], *mark);
        if (finder->marks[folder])
            finder->above[path] = folder;
    }
    for (guint i = 1; marks && i < marks->len; i++)
        tie_to_use(finder, g_array_index(marks, struct mark, i - 1).node,
                   (struct use){g_array_index(marks, struct mark, i).node, path});
}

struct ties *ties_find(const struct graph *graph)
{
    const struct recording *recording = graph->jobs->recording;
    uint32_t end = string_table_end(graph->jobs->paths);
    struct ties *ties = g_new(struct ties, 1);
    *ties = (struct ties){g_array_new(FALSE, FALSE, sizeof(struct tie)),
                          g_new0(bool, graph->tree->count), true};
    g_autoptr(GHashTable) known = hash_pairs_new(),
                          names = g_hash_table_new(hash_text, g_str_equal);
    g_autofree GArray **marks = g_new0(GArray *, end), **entries = g_new0(GArray *, end);
    g_autofree uint32_t *above = g_new0(uint32_t, end);
    g_autofree bool *is_read = g_new0(bool, end), *is_stamp = g_new0(bool, end);
    struct finder finder = {graph, graph->jobs, graph->tree->nodes, ties, known, marks, entries,
                            above, is_read,     is_stamp,           names};
    for (uint32_t id = 1; id <= recording->process_count; id++)
        FOR_ACCESSES (access, &recording->processes[id])
            mark_access(&finder, id, access);
    for (uint32_t path = 1; path < end; path++)
        mark_changes(&finder, path);
    for (uint32_t path = 1; path < end; path++)
        index_path(&finder, path);
    for (uint32_t id = 1; id <= recording->process_count && ties->is_complete; id++)
        keep_uses(&finder, &recording->processes[id]);
    for (uint32_t path = 1; path < end; path++) {
        g_clear_pointer(&marks[path], g_array_unref);
        g_clear_pointer(&entries[path], g_array_unref);
    }
    ties->is_stamp = g_steal_pointer(&is_stamp);
    return ties;
}

void ties_free(struct ties *ties)
{
    g_array_unref(ties->all);
    g_free(ties->is_heeded);
    g_free(ties->is_stamp);
    g_free(ties);
}
