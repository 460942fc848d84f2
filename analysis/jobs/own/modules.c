#include "analysis/jobs/own/modules.h"

#include "analysis/jobs/own/module_folders.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/order.h"
#include "base/units.h"

#include <string.h>

/* A task hashes its outputs this soon after it has written them, or within this part of its length.
 */
#define TAIL_NS (200 * NS_PER_MS)
#define TAIL_DIVISOR 10

/* A module, or one task of it. */
struct unit {
    struct job job; /* its start is -1 until it has begun */
    const char *folder;
    int64_t first_use_ns;  /* of one of its files, which may be after its start */
    uint32_t last_written; /* the id of a path, unless that is an archive */
    bool has_written;
    bool has_only_read;
};

struct finder {
    struct jobs *jobs;
    const struct process *process;
    const struct module_layout *layout;
    struct module_folders *folders;
    GHashTable *last_named; /* a module's folder -> its "*" task that was last at work */
    GHashTable *by_name;    /* struct unit, owned */
    GHashTable *by_path;    /* path id -> struct unit, or NULL */
    GHashTable *written;    /* the set of the ids of the paths that it wrote */
    GPtrArray *units;       /* struct unit: those that have begun, in that order */
    GArray *reads;          /* struct file_access: of files that the build may have made */
    GArray *stray_ns;       /* int64_t: when it wrote a module's file that is no unit's */
    int64_t opened_ns;      /* when it first used a path of the layout's opening, or 0 */
};

static char *name_unit(const struct finder *finder, const char *folder, const char *task)
{
    const struct module_layout *layout = finder->layout;
    const char *top = module_folders_top(finder->folders);
    g_autofree char *below = path_relative(top, folder);
    bool is_top = strcmp(folder, top) == 0;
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
    const char *rest = NULL;
    g_autofree char *inside = NULL;
    const char *folder = module_folders_find(finder->folders, path, &inside);
    if (!folder || strstr(inside, "node_modules/"))
        return NULL;
    const struct module_part *part = finder->layout->parts;
    while (part->folder && !(rest = after_folder(inside, part->folder)))
        part++;
    if (!rest)
        return NULL;
    if (part->is_shared && g_hash_table_contains(finder->last_named, folder))
        return g_hash_table_lookup(finder->last_named, folder);
    bool is_named = g_strcmp0(part->task, "*") == 0;
    g_autofree char *task = is_named ? g_strndup(rest, strcspn(rest, "/")) : g_strdup(part->task);
    if (is_named && !g_ascii_isalpha(*task))
        return NULL;
    g_autofree char *name = name_unit(finder, folder, task);
    struct unit *unit = g_hash_table_lookup(finder->by_name, name);
    if (!unit) {
        unit = g_new(struct unit, 1);
        *unit =
            (struct unit){job_new_own(finder->process->id, OWN_MODULE, g_strdup(name), -1), folder};
        unit->job.own->folder = string_table_intern(finder->jobs->paths, folder);
        g_hash_table_insert(finder->by_name, g_steal_pointer(&name), unit);
    }
    if (is_named)
        g_hash_table_insert(finder->last_named, (char *)folder, unit);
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

/* Settings are read and old outputs deleted for all modules at once. So are folders listed, except
 * by a tool that has tasks. */
static bool shows_work(const struct finder *finder, const struct file_access *access)
{
    if (access->op != FILE_READ)
        return access->op == FILE_MKDIR || access->op == FILE_WRITE || access->op == FILE_RENAME;
    const char *path = jobs_path(finder->jobs, access->path);
    return access->flags & FILE_DIRECTORY ? finder->layout->parts->task && strstr(path, "/src/")
                                          : !g_str_has_suffix(path, ".json");
}

/* A build script may read a source, as for the version, long before the task that compiles it. */
static void forget_last_reads(struct finder *finder)
{
    while (finder->units->len) {
        struct unit *unit = finder->units->pdata[finder->units->len - 1];
        if (!unit->has_only_read)
            return;
        unit->job.start_ns = -1;
        g_array_set_size(unit->job.own->accesses, 0);
        g_ptr_array_set_size(finder->units, (gint)finder->units->len - 1);
    }
}

static void begin(struct finder *finder, struct unit *unit, int64_t ts_ns)
{
    unit->first_use_ns = unit->job.end_ns = ts_ns;
    unit->job.start_ns = !finder->units->len && finder->opened_ns ? finder->opened_ns : ts_ns;
    unit->has_only_read = true;
    g_ptr_array_add(finder->units, unit);
}

static bool is_in_project(const struct finder *finder, const char *path)
{
    return module_folders_find(finder->folders, path, NULL) &&
           !path_is_tool_state(path, module_folders_top(finder->folders));
}

static void follow(struct finder *finder, const struct file_access *access)
{
    const struct module_layout *layout = finder->layout;
    const char *name = jobs_path(finder->jobs, access->path);
    if (access->op == FILE_READ && layout->scripts && ends_with_any(name, layout->scripts))
        forget_last_reads(finder);
    if (!finder->opened_ns && layout->opening && strstr(name, layout->opening))
        finder->opened_ns = access->ts_ns;
    uint32_t path = access->to ? access->to : access->path;
    struct unit *unit = shows_work(finder, access) ? unit_of(finder, path) : NULL;
    if (!unit && access->op == FILE_WRITE && is_in_project(finder, name))
        g_array_append_val(finder->stray_ns, access->ts_ns);
    if (!unit)
        return;
    struct job *job = &unit->job;
    if (job->start_ns < 0)
        begin(finder, unit, access->ts_ns);
    unit->has_only_read &= access->op == FILE_READ;
    if (access->op == FILE_READ && g_hash_table_contains(finder->written, GUINT_TO_POINTER(path))) {
        const struct unit *newest = finder->units->pdata[finder->units->len - 1];
        if (access->ts_ns - job->end_ns < MAX(TAIL_NS, job_duration_ns(job) / TAIL_DIVISOR) &&
            newest->job.start_ns <= job->end_ns)
            job->end_ns = MAX(job->end_ns, access->ts_ns);
        g_array_append_vals(finder->reads, access, 1);
        return;
    }
    g_array_append_vals(job->own->accesses, access, 1);
    if (access->op == FILE_READ || access->op == FILE_MKDIR)
        return;
    /* Maven rewrites its lists of files even for a module that is up to date. */
    unit->has_written |=
        !path_is_tool_state(jobs_path(finder->jobs, path), module_folders_top(finder->folders));
    /* An archive is open for as long as it takes to make; but a log may stay open to the end. */
    bool is_archive =
        access->op == FILE_WRITE && path_has_extension(name, WORDS("jar", "war", "zip"));
    job->end_ns =
        MAX(job->end_ns,
            is_archive ? jobs_written_ns(finder->jobs, finder->process, access) : access->ts_ns);
    unit->last_written = is_archive ? 0 : path;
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
                                         unit->first_use_ns - 1);
        for (size_t i = first; i < finder->reads->len && reads[i].ts_ns <= unit->job.end_ns; i++)
            if (unit_of(finder, reads[i].path) != unit)
                g_array_append_vals(own, &reads[i], 1);
        g_array_sort(own, by_time);
    }
}

/* Whether @job read the last file that @unit wrote, as javadoc reads the options of its task. */
static bool takes_over(const struct jobs *jobs, const struct job *job, const struct unit *unit)
{
    for (guint i = 0; unit->last_written && i < job->processes->len; i++)
        FOR_ACCESSES (access, job_process(jobs, job, i))
            if (access->op == FILE_READ && access->path == unit->last_written)
                return true;
    return false;
}

/* A JVM for the tests, or a code generator, runs in the folder of its module. */
static void adopt_children(const struct finder *finder)
{
    struct jobs *jobs = finder->jobs;
    const struct process *processes = jobs->recording->processes;
    FOR_ITEMS (struct unit, unit, finder->units) {
        struct job *whole = &unit->job;
        uint32_t id = jobs_next_child(jobs, whole->driver, whole->start_ns);
        for (; id && processes[id].start_ns <= whole->end_ns + TAIL_NS;
             id = jobs_next_child(jobs, whole->driver, processes[id].start_ns + 1)) {
            struct job *job = &jobs->jobs[jobs->job_of[id]];
            if (!job->id || !job->processes->len || job_exit_code(jobs, job))
                continue;
            const char *cwd = jobs_path(jobs, recording_last_exec(jobs->recording, id)->cwd);
            bool is_within = job->start_ns <= whole->end_ns &&
                             job->end_ns <= whole->end_ns + TAIL_NS &&
                             module_folders_find(finder->folders, cwd, NULL) == unit->folder;
            if (!is_within && !takes_over(jobs, job, unit))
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

/* Whether the tool wrote a file or started a process in that time, as a task of unknown folders
 * would; or began another build. */
static bool did_other_work(const struct finder *finder, int64_t from_ns, int64_t to_ns)
{
    const int64_t *strays = (const int64_t *)finder->stray_ns->data;
    guint count = finder->stray_ns->len;
    size_t next = count ? order_count_until(strays, sizeof *strays, count, from_ns) : 0;
    uint32_t child = jobs_next_child(finder->jobs, finder->process->id, from_ns);
    return jobs_client_at(finder->jobs, finder->process->id, from_ns) !=
               jobs_client_at(finder->jobs, finder->process->id, to_ns) ||
           (next < count && strays[next] < to_ns) ||
           (child && finder->jobs->recording->processes[child].start_ns < to_ns);
}

DEFINE_ORDER(by_end, struct job, end_ns, ASCENDING)

/*
 * Gives out the time between a unit's start and the last end before that. A task goes on with its
 * bookkeeping until the next of its module begins. Maven plans a module as soon as it is done with
 * the one before.
 */
static void close_gaps(const struct finder *finder)
{
    guint count = finder->units->len;
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(struct job));
    FOR_ITEMS (const struct unit, unit, finder->units)
        g_array_append_val(ends, unit->job);
    g_array_sort(ends, by_end);
    const struct job *by_ends = (const struct job *)ends->data;
    FOR_ITEMS (struct unit, unit, finder->units) {
        size_t ended =
            order_count_until(&by_ends->end_ns, sizeof *by_ends, count, unit->job.start_ns - 1);
        struct unit *last =
            ended ? g_hash_table_lookup(finder->by_name, by_ends[ended - 1].own->subject) : NULL;
        int64_t gap_ns = last ? unit->job.start_ns - last->job.end_ns : 0;
        if (gap_ns <= 0 || did_other_work(finder, last->job.end_ns, unit->job.start_ns))
            continue;
        if (last->folder == unit->folder)
            last->job.end_ns += gap_ns;
        else if (finder->layout->opening && gap_ns < TAIL_NS)
            unit->job.start_ns -= gap_ns;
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
    g_autoptr(module_folders) folders = module_folders_new(jobs, driver);
    g_autoptr(GHashTable) last_named = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, unit_free);
    g_autoptr(GHashTable) by_path = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) units = g_ptr_array_new();
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(struct file_access));
    g_autoptr(GArray) stray_ns = g_array_new(FALSE, FALSE, sizeof(int64_t));
    struct finder finder = {jobs,
                            &processes[driver],
                            jobs->programs[driver].tool->modules,
                            folders,
                            last_named,
                            by_name,
                            by_path,
                            written,
                            units,
                            reads,
                            stray_ns};
    FOR_ACCESSES (access, finder.process)
        follow(&finder, access);
    adopt_children(&finder);
    close_gaps(&finder);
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
