#include "analysis/graph/needs.h"

#include "analysis/jobs/redirection.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/order.h"

#include <string.h>

/* How far chains are followed: of writes in place, of symbolic links, of changes to one name. */
#define MAX_CHAIN 64

/* A symbolic link that the build made. Reads are recorded by the name of its target. */
struct link {
    const struct file_change *made;
    uint32_t path;
    uint32_t next; /* another link to the same file, or 0 */
};

struct finder {
    struct graph_node *nodes;
    const struct jobs *jobs;
    const struct file_history *history;
    const struct recording *recording;
    bool *is_product;     /* by path: changed by the build, and not bookkeeping */
    uint32_t *first_link; /* by path: index in links, or 0 */
    GArray *links;        /* struct link; [0] is unused */
    uint32_t *need_index; /* by job: where it is in the needs of the last job that needed it */
    uint32_t *flowed_to;  /* by process: the last process that a flow from it went to */
    GArray *flows;
};

struct reading {
    const struct process *process;
    const struct file_access *access;
    uint32_t job;
};

/* Cargo starts a crate as soon as the metadata of its dependencies is there. */
static bool is_handed_over_early(const char *path)
{
    return g_str_has_suffix(path, ".rmeta");
}

static struct need describe_need(const struct finder *finder, const struct reading *reading,
                                 const struct job *writer, int64_t written_ns)
{
    const struct jobs *jobs = finder->jobs;
    const struct job *reader = &jobs->jobs[reading->job];
    struct need need = {writer->id, reading->access->path, MIN(written_ns, writer->end_ns)};
    if (is_handed_over_early(jobs_path(jobs, need.path))) {
        need.is_awaited = true;
        need.release_ns = MIN(need.release_ns, reader->start_ns);
    } else if (writer->end_ns <= reader->start_ns) {
        need.is_awaited = true;
        need.release_ns = writer->end_ns;
    } else { /* make and Ninja wait for a whole command, but a script may watch for the file */
        bool waits_for_commands = jobs->programs[reader->driver].role == ROLE_SCHEDULER;
        if (waits_for_commands)
            need.release_ns = MAX(need.release_ns, job_awaited_ns(jobs, writer));
        need.is_awaited = need.release_ns <= reader->start_ns;
    }
    return need;
}

/* Returns *@list, to add to. While it is empty, other nodes may share it. */
static GArray *own_list(GArray **list, guint element_size)
{
    if (!(*list)->len) {
        g_array_unref(*list);
        *list = g_array_new(FALSE, FALSE, element_size);
    }
    return *list;
}

/* Of two needs on one job, the one that says the most about the reader's start. */
static int compare_needs(const struct need *a, const struct need *b)
{
    return a->is_awaited != b->is_awaited ? COMPARE(a->is_awaited, b->is_awaited)
                                          : COMPARE(a->release_ns, b->release_ns);
}

static void add_flow(struct finder *finder, uint32_t from, uint32_t to)
{
    if (from != to && finder->flowed_to[from] != to)
        g_array_append_vals(finder->flows, (&(struct driver_flow){from, to}), 1);
    finder->flowed_to[from] = to;
}

static void add_need(struct finder *finder, const struct reading *reading, uint32_t process,
                     uint32_t job, int64_t written_ns)
{
    const struct job *jobs = finder->jobs->jobs;
    if (!job || !reading->job) {
        add_flow(finder, job ? jobs[job].root : process,
                 reading->job ? jobs[reading->job].root : reading->process->id);
        return;
    }
    if (job == reading->job)
        return;
    struct need need = describe_need(finder, reading, &jobs[job], written_ns);
    /* Another thread of the driver may have been the reader. */
    if (jobs[reading->job].own && jobs[job].end_ns > jobs[reading->job].start_ns)
        return;
    GArray *needs = own_list(&finder->nodes[reading->job].needs, sizeof need);
    uint32_t index = finder->need_index[job];
    struct need *known = index < needs->len ? &g_array_index(needs, struct need, index) : NULL;
    if (!known || known->job != job) {
        finder->need_index[job] = needs->len;
        g_array_append_val(needs, need);
    } else if (compare_needs(&need, known) > 0) {
        *known = need;
    }
}

/* Jobs that use one scratch name at once may read each other's file. That is an accident, no need.
 */
static bool is_own_scratch(const struct finder *finder, const struct reading *reading,
                           const struct file_change *seen)
{
    uint32_t count;
    const struct file_change *first =
        file_history_changes(finder->history, reading->access->path, &count);
    for (int back = 1; reading->job && back <= MIN(MAX_CHAIN, seen - first); back++)
        if (seen[-back].job == reading->job && seen[-back].version)
            return seen->job != reading->job;
    return false;
}

static void take_version(struct finder *finder, const struct reading *reading)
{
    const struct file_access *access = reading->access;
    /* What a change takes over is what was there just before it. */
    int64_t ts_ns = access->ts_ns - (access->op != FILE_READ);
    const struct file_change *seen = file_history_at(finder->history, access->path, ts_ns);
    if (!seen || !seen->version || is_own_scratch(finder, reading, seen))
        return;
    const struct file_version *version = seen->version;
    if (seen->op != FILE_WRITE)
        add_need(finder, reading, seen->process, seen->job, seen->ts_ns);
    /* The writes of one job count as one step, up to a point. */
    for (int i = 0; version && i < MAX_CHAIN * MAX_CHAIN; version = version->base) {
        add_need(finder, reading, version->process, version->job, version->end_ns);
        i += version->base && version->base->job == version->job ? 1 : MAX_CHAIN;
    }
    if (version && access->op == FILE_READ)
        jobs_note_limit(finder->jobs, "More than 64 jobs changed one file in place, and its "
                                      "readers are shown to need only the last 64.");
}

static bool mentions(const struct process *process, const char *name)
{
    size_t length = strlen(name);
    for (char **argument = process_arguments(process); *argument; argument++) {
        const char *at = strstr(*argument, name);
        for (; at; at = strstr(at + 1, name))
            if ((at == *argument || strchr("/ <=@\"'", at[-1])) && strchr(" ;&|)>\"'", at[length]))
                return true;
    }
    return false;
}

/* Goes by the command line, but for shared libraries, which are found by their links. */
static bool went_through(const struct finder *finder, const struct reading *reading,
                         const struct link *link)
{
    const char *path = jobs_path(finder->jobs, link->path), *name = path_base(path);
    const char *target = jobs_path(finder->jobs, reading->access->path);
    if (!*name || (reading->access->op != FILE_READ))
        return false;
    if (strcmp(name, path_base(target)) == 0) { /* the directory has to tell them apart */
        const char *slash = g_strrstr_len(path, MAX(name - path - 1, 0), "/");
        name = slash ? slash + 1 : path;
    } else if (g_str_has_prefix(name, "lib") && strstr(name, ".so")) {
        return true;
    }
    uint32_t root = finder->jobs->jobs[reading->job].root;
    return mentions(reading->process, name) || mentions(&finder->recording->processes[root], name);
}

static void take_links(struct finder *finder, const struct reading *reading)
{
    uint32_t index = finder->first_link[reading->access->path];
    for (int i = 0; reading->job && index && i < MAX_CHAIN; i++) {
        const struct link *link = &g_array_index(finder->links, struct link, index);
        const struct file_change *made = link->made;
        if (made->ts_ns <= finder->jobs->jobs[reading->job].start_ns &&
            went_through(finder, reading, link))
            add_need(finder, reading, made->process, made->job, made->ts_ns);
        index = link->next;
    }
    if (reading->job && index)
        jobs_note_limit(finder->jobs, "The build made more than 64 links to one file, so needs on "
                                      "the jobs that made the others are missing.");
}

/* Returns a bit for each `states` of an access: whether its path is a product, or has a link to it.
 * Few are, and this is small enough to stay in the cache, where tables by path are not. */
static uint8_t *mark_sources_of_needs(const struct finder *finder)
{
    const GArray *path_ids = finder->recording->path_ids;
    uint8_t *marks = g_new0(uint8_t, path_ids->len / 8 + 1);
    for (guint id = 1; id < path_ids->len; id++) {
        uint32_t path = g_array_index(path_ids, uint32_t, id);
        marks[id / 8] |= (finder->is_product[path] || finder->first_link[path]) << id % 8;
    }
    return marks;
}

static void scan_process(struct finder *finder, const struct process *process, const uint8_t *marks)
{
    FOR_ACCESSES (next, process) {
        if (!(marks[next->states / 8] >> next->states % 8 & 1) || !file_access_takes_content(next))
            continue;
        const struct file_access copy = *next,
                                 *access = &copy; /* the loop's own stays in registers */
        struct reading reading = {process, access,
                                  redirection_find_job(finder->jobs, process, access)};
        if (finder->is_product[access->path])
            take_version(finder, &reading);
        take_links(finder, &reading);
    }
}

/* One read of a driver's may count for several pieces of its work. */
static void scan_own_work(struct finder *finder, const struct job *job)
{
    const struct process *driver = &finder->recording->processes[job->driver];
    FOR_ROWS (const struct file_access, access, job->own->accesses)
        if (access->op == FILE_READ && finder->is_product[access->path])
            take_version(finder, &(struct reading){driver, access, job->id});
}

static const struct file_change *last_link_at(const struct file_history *history, uint32_t path)
{
    const struct file_change *last = file_history_at(history, path, INT64_MAX);
    return last && last->version && last->version->target ? last : NULL;
}

static void survey_path(struct finder *finder, uint32_t path, bool is_bookkeeping)
{
    const struct file_history *history = finder->history;
    uint32_t count;
    file_history_changes(history, path, &count);
    finder->is_product[path] = count && !is_bookkeeping;

    const struct file_change *made = last_link_at(history, path), *hop = made;
    if (!made || !made->job)
        return;
    uint32_t target = path;
    for (int i = 0; hop && i < MAX_CHAIN; i++, hop = last_link_at(history, target))
        target = hop->version->target;
    struct link link = {made, path, finder->first_link[target]};
    finder->first_link[target] = finder->links->len;
    g_array_append_val(finder->links, link);
}

/* Whoever renames a directory takes over the files in it, though it names none of them. */
static void take_renamed_files(struct finder *finder, uint32_t path)
{
    uint32_t count;
    const struct file_change *changes = file_history_changes(finder->history, path, &count);
    for (uint32_t i = 1; i < count; i++) {
        const struct file_change *change = &changes[i];
        if (change->op != FILE_RENAME || change->version || !change->job)
            continue;
        struct file_access access = {.ts_ns = change->ts_ns, .path = path, .op = FILE_RENAME};
        const struct process *process = &finder->recording->processes[change->process];
        take_version(finder, &(struct reading){process, &access, change->job});
    }
}

static int by_job_then_latest(const void *a, const void *b)
{
    const struct need *x = a, *y = b;
    if (x->job != y->job)
        return COMPARE(x->job, y->job);
    return compare_needs(y, x);
}

/* Sorts @needs and keeps, of those on one job, the one that was met last. */
static void sort_needs(GArray *needs)
{
    g_array_sort(needs, by_job_then_latest);
    struct need *all = (struct need *)needs->data;
    guint kept = 0;
    for (guint i = 0; i < needs->len; i++)
        if (!kept || all[kept - 1].job != all[i].job)
            all[kept++] = all[i];
    g_array_set_size(needs, kept);
}

static void reverse_needs(struct graph_node *nodes, uint32_t count)
{
    for (uint32_t id = 1; id <= count; id++)
        g_array_set_size(nodes[id].needed_by, 0);
    for (uint32_t id = 1; id <= count; id++) {
        const GArray *needs = nodes[id].needs;
        for (guint i = 0; i < needs->len; i++) {
            struct graph_node *needed = &nodes[g_array_index(needs, struct need, i).job];
            g_array_append_val(own_list(&needed->needed_by, sizeof id), id);
        }
    }
}

static void drop_unmet_needs(GArray *needs, const bool *is_done)
{
    struct need *all = (struct need *)needs->data;
    guint kept = 0;
    for (guint i = 0; i < needs->len; i++)
        if (is_done[all[i].job])
            all[kept++] = all[i];
    g_array_set_size(needs, kept);
}

/* Jobs that overlap can read each other's files. This takes jobs off in dependency order; when it
 * is stuck, the job that started first loses its needs on those that are left. */
static void break_cycles(struct graph_node *nodes, uint32_t count, uint32_t *queue)
{
    uint32_t queued = 0, first_left = 1;
    g_autofree uint32_t *unmet = g_new0(uint32_t, count + 1);
    g_autofree bool *is_done = g_new0(bool, count + 1);
    for (uint32_t id = 1; id <= count; id++)
        if (!(unmet[id] = nodes[id].needs->len))
            queue[queued++] = id;
    for (uint32_t taken = 0; taken < count; taken++) {
        if (taken == queued) {
            while (is_done[first_left])
                first_left++;
            drop_unmet_needs(nodes[first_left].needs, is_done);
            unmet[first_left] = 0;
            queue[queued++] = first_left;
        }
        is_done[queue[taken]] = true;
        const GArray *users = nodes[queue[taken]].needed_by;
        for (guint i = 0; i < users->len; i++) {
            uint32_t user = g_array_index(users, uint32_t, i);
            if (unmet[user] && !--unmet[user])
                queue[queued++] = user;
        }
    }
    reverse_needs(nodes, count);
}

GArray *needs_find(struct graph_node *nodes, uint32_t *order, const struct jobs *jobs,
                   const struct file_history *history, const bool *is_bookkeeping)
{
    const struct recording *recording = jobs->recording;
    uint32_t path_end = string_table_end(jobs->paths);
    g_autofree bool *is_product = g_new0(bool, path_end);
    g_autofree uint32_t *first_link = g_new0(uint32_t, path_end);
    g_autofree uint32_t *need_index = g_new0(uint32_t, jobs->count + 1);
    g_autofree uint32_t *flowed_to = g_new0(uint32_t, recording->process_count + 1);
    g_autoptr(GArray) links = g_array_new(FALSE, TRUE, sizeof(struct link));
    struct finder finder = {
        .nodes = nodes,
        .jobs = jobs,
        .history = history,
        .recording = recording,
        .is_product = is_product,
        .first_link = first_link,
        .links = g_array_set_size(links, 1),
        .need_index = need_index,
        .flowed_to = flowed_to,
        .flows = g_array_new(FALSE, FALSE, sizeof(struct driver_flow)),
    };
    for (uint32_t path = 1; path < path_end; path++)
        survey_path(&finder, path, is_bookkeeping[path]);
    g_autofree uint8_t *marks = mark_sources_of_needs(&finder);
    for (uint32_t id = 1; id <= recording->process_count; id++)
        scan_process(&finder, &recording->processes[id], marks);
    for (uint32_t id = 1; id <= jobs->count; id++)
        if (jobs->jobs[id].own)
            scan_own_work(&finder, &jobs->jobs[id]);
    for (uint32_t path = 1; path < path_end; path++)
        if (is_product[path])
            take_renamed_files(&finder, path);
    for (uint32_t id = 1; id <= jobs->count; id++)
        sort_needs(nodes[id].needs);
    reverse_needs(nodes, jobs->count);
    break_cycles(nodes, jobs->count, order);
    return finder.flows;
}
