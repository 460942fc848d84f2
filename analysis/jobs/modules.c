#include "analysis/jobs/modules.h"

#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/order.h"
#include "base/units.h"

#include <string.h>

/* A task hashes its outputs this soon after it has written them. */
#define TAIL_NS (200 * NS_PER_MS)

/* A module, or one task of it. */
struct unit {
    struct job job; /* its start is -1 until it has begun */
    const char *folder;
    bool has_written;
};

struct finder {
    struct jobs *jobs;
    const struct process *process;
    const struct module_layout *layout;
    const char *top;     /* the folder that the tool was run in */
    GHashTable *folders; /* the set of those of the modules */
    GHashTable *by_name; /* struct unit, owned */
    GHashTable *by_path; /* path id -> struct unit, or NULL */
    GHashTable *written; /* the set of the ids of the paths that it wrote */
    GPtrArray *units;    /* struct unit: those that have begun, in that order */
    GArray *reads;       /* struct file_access: of files that the build may have made */
};

static void find_folders(struct finder *finder)
{
    const char *marker = finder->layout->marker;
    FOR_ACCESSES (access, finder->process) {
        const char *path = jobs_path(finder->jobs, access->path), *at = g_strrstr(path, marker);
        if (at && access->op != FILE_MISS && (g_str_has_suffix(marker, "/") || !at[strlen(marker)]))
            g_hash_table_add(finder->folders, g_strndup(path, at - path));
    }
}

/* Returns the folder of the innermost module that holds @path or is it; or NULL. */
static const char *module_of(const struct finder *finder, const char *path)
{
    g_autofree char *folder = g_strdup(path);
    for (char *end = folder + strlen(folder); end; end = strrchr(folder, '/')) {
        *end = '\0';
        const char *known = g_hash_table_lookup(finder->folders, folder);
        if (known)
            return known;
    }
    return NULL;
}

static char *name_unit(const struct finder *finder, const char *folder, const char *task)
{
    const struct module_layout *layout = finder->layout;
    g_autofree char *below = path_relative(finder->top, folder);
    bool is_top = strcmp(folder, finder->top) == 0;
    if (is_top && task)
        return g_strconcat(layout->prefix, task, NULL);
    char separator[] = {layout->separator, '\0'};
    return g_strconcat(layout->prefix,
                       is_top ? path_base(folder) : g_strdelimit(below, "/", layout->separator),
                       task ? separator : NULL, task, NULL);
}

/* Returns what follows @folder and its slash in @path, or NULL if that is not at or below it. */
static const char *after_folder(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    if (length && (strncmp(path, folder, length) != 0 || !strchr("/", path[length])))
        return NULL;
    return path + length + (path[length] == '/');
}

static struct unit *classify(struct finder *finder, const char *path)
{
    const char *folder = module_of(finder, path), *rest = NULL;
    const char *inside = folder ? after_folder(path, folder) : NULL;
    if (!inside || strstr(inside, "node_modules/"))
        return NULL;
    const struct module_part *part = finder->layout->parts;
    while (part->folder && !(rest = after_folder(inside, part->folder)))
        part++;
    if (!rest)
        return NULL;
    bool is_named = g_strcmp0(part->task, "*") == 0;
    g_autofree char *task = is_named ? g_strndup(rest, strcspn(rest, "/")) : g_strdup(part->task);
    if (is_named && !g_ascii_isalpha(*task))
        return NULL;
    g_autofree char *name = name_unit(finder, folder, task);
    struct unit *unit = g_hash_table_lookup(finder->by_name, name);
    if (unit)
        return unit;
    unit = g_new(struct unit, 1);
    *unit = (struct unit){job_new_own(finder->process->id, OWN_MODULE, g_strdup(name), -1), folder};
    g_hash_table_insert(finder->by_name, g_steal_pointer(&name), unit);
    return unit;
}

static struct unit *unit_of(struct finder *finder, uint32_t path)
{
    void *unit;
    if (!g_hash_table_lookup_extended(finder->by_path, GUINT_TO_POINTER(path), NULL, &unit)) {
        unit = classify(finder, jobs_path(finder->jobs, path));
        g_hash_table_insert(finder->by_path, GUINT_TO_POINTER(path), unit);
    }
    return unit;
}

/* Folders are listed, settings read and old outputs deleted for all modules at once. */
static bool shows_work(const struct finder *finder, const struct file_access *access)
{
    if (access->op != FILE_READ)
        return access->op == FILE_MKDIR || access->op == FILE_WRITE || access->op == FILE_RENAME;
    return !(access->flags & FILE_DIRECTORY) &&
           !g_str_has_suffix(jobs_path(finder->jobs, access->path), ".json");
}

static void follow(struct finder *finder, const struct file_access *access)
{
    uint32_t path = access->to ? access->to : access->path;
    struct unit *unit = shows_work(finder, access) ? unit_of(finder, path) : NULL;
    if (!unit)
        return;
    struct job *job = &unit->job;
    if (job->start_ns < 0) {
        job->start_ns = job->end_ns = access->ts_ns;
        g_ptr_array_add(finder->units, unit);
    }
    if (access->op == FILE_READ && g_hash_table_contains(finder->written, GUINT_TO_POINTER(path))) {
        const struct unit *newest = finder->units->pdata[finder->units->len - 1];
        if (access->ts_ns - job->end_ns < TAIL_NS && newest->job.start_ns <= job->end_ns)
            job->end_ns = MAX(job->end_ns, access->ts_ns);
        g_array_append_vals(finder->reads, access, 1);
        return;
    }
    g_array_append_vals(job->own->accesses, access, 1);
    if (access->op == FILE_READ || access->op == FILE_MKDIR)
        return;
    /* Maven rewrites its lists of files even for a module that is up to date. */
    unit->has_written |= !path_is_tool_state(jobs_path(finder->jobs, path), finder->top);
    job->end_ns = MAX(job->end_ns, access->ts_ns);
    g_hash_table_add(finder->written, GUINT_TO_POINTER(path));
}

DEFINE_ORDER(by_time, struct file_access, ts_ns, ASCENDING)

/* Which thread read a file is not recorded, so a read counts for each unit that was at work. */
static void share_reads(struct finder *finder)
{
    FOR_ROWS (const struct reread, again, finder->jobs->recording->rereads)
        if (again->process == finder->process->id)
            g_array_append_vals(finder->reads, &again->access, 1);
    g_array_sort(finder->reads, by_time);
    const struct file_access *reads = (const struct file_access *)finder->reads->data;
    FOR_ITEMS (struct unit, unit, finder->units) {
        GArray *own = unit->job.own->accesses;
        if (!unit->has_written || !finder->reads->len)
            continue;
        size_t first = order_count_until(&reads->ts_ns, sizeof *reads, finder->reads->len,
                                         unit->job.start_ns - 1);
        for (size_t i = first; i < finder->reads->len && reads[i].ts_ns <= unit->job.end_ns; i++)
            if (unit_of(finder, reads[i].path) != unit)
                g_array_append_vals(own, &reads[i], 1);
        g_array_sort(own, by_time);
    }
}

/* A JVM for the tests, or a code generator, runs in the folder of its module. */
static void adopt_children(const struct finder *finder)
{
    struct jobs *jobs = finder->jobs;
    const struct process *processes = jobs->recording->processes;
    FOR_ITEMS (struct unit, unit, finder->units) {
        struct job *whole = &unit->job;
        uint32_t id = jobs_next_child(jobs, whole->driver, whole->start_ns);
        for (; id && processes[id].start_ns <= whole->end_ns;
             id = jobs_next_child(jobs, whole->driver, processes[id].start_ns + 1)) {
            struct job *job = &jobs->jobs[jobs->job_of[id]];
            const char *cwd = jobs_path(jobs, recording_last_exec(jobs->recording, id)->cwd);
            if (!job->id || !job->processes->len || job->end_ns > whole->end_ns + TAIL_NS ||
                job_exit_code(jobs, job) || module_of(finder, cwd) != unit->folder)
                continue;
            g_array_append_vals(whole->processes, job->processes->data, job->processes->len);
            g_array_set_size(job->processes, 0);
            unit->has_written = true;
            whole->end_ns = MAX(whole->end_ns, job->end_ns);
            whole->cpu_ns += job->cpu_ns;
            whole->max_rss_bytes = MAX(whole->max_rss_bytes, job->max_rss_bytes);
        }
    }
}

static void unit_free(void *data)
{
    struct unit *unit = data;
    if (!unit->has_written)
        job_release(&unit->job);
    g_free(unit);
}

void modules_find(struct jobs *jobs, uint32_t driver, GArray *found)
{
    const struct process *processes = jobs->recording->processes;
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, unit_free);
    g_autoptr(GHashTable) by_path = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) units = g_ptr_array_new();
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(struct file_access));
    struct finder finder = {jobs,
                            &processes[driver],
                            jobs->programs[driver].tool->modules,
                            jobs_path(jobs, processes[jobs_client_of(jobs, driver)].cwd),
                            folders,
                            by_name,
                            by_path,
                            written,
                            units,
                            reads};
    find_folders(&finder);
    FOR_ACCESSES (access, finder.process)
        follow(&finder, access);
    adopt_children(&finder);
    share_reads(&finder);
    FOR_ITEMS (struct unit, unit, units) {
        GArray *own = unit->job.own->accesses;
        while (own->len &&
               g_array_index(own, struct file_access, own->len - 1).ts_ns > unit->job.end_ns)
            g_array_set_size(own, own->len - 1);
        if (unit->has_written)
            g_array_append_val(found, unit->job);
    }
}
