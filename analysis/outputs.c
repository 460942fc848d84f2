#include "analysis/outputs.h"

#include "analysis/bookkeeping.h"
#include "analysis/file_history.h"
#include "analysis/path_name.h"
#include "model/order.h"

#include <string.h>

/* More renames of the directories above one file than any build makes. */
#define MAX_DIRECTORY_MOVES 8

struct change {
    const struct file_access *access;
    uint32_t job; /* 0 if a driver made it */
    uint32_t order;
    bool fills_cache; /* the file that it leaves is a compiler cache's, and so no output */
};

/* A file, whatever its name. */
struct file {
    uint32_t path;    /* 0 once deleted, or put in a cache */
    int64_t named_ns; /* when it got that name */
    uint32_t last_job;
};

struct claim {
    uint32_t job, file;
};

struct name {
    uint32_t file;       /* that it stands for now, or 0 */
    uint32_t moved_to;   /* if it was renamed while no known file, as a directory is */
    int64_t moved_ns;    /* when that was */
    int64_t unlinked_ns; /* when it was last deleted */
    uint32_t listed_for; /* the last job that got it as an output */
};

struct tracker {
    struct string_table *paths;
    GArray *names;  /* struct name, by path id */
    GArray *files;  /* struct file; [0] is unused */
    GArray *claims; /* struct claim */
    bool directories_moved;
};

static int by_time(const void *a, const void *b)
{
    const struct change *x = a, *y = b;
    if (x->access->ts_ns != y->access->ts_ns)
        return COMPARE(x->access->ts_ns, y->access->ts_ns);
    return x->order < y->order ? -1 : 1;
}

static GArray *changes_in_order(const struct jobs *jobs)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct change));
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        const struct process *process = &jobs->recording->processes[id];
        for (uint32_t i = 0; i < process->access_count; i++) {
            const struct file_access *access = &process->accesses[i];
            if (access->op == FILE_READ || access->op == FILE_MISS)
                continue;
            struct change change = {access, file_access_job(jobs, process, access), changes->len};
            const char *left =
                recording_path(jobs->recording, access->to ? access->to : access->path);
            change.fills_cache = bookkeeping_is_cache_entry(jobs, id, left);
            g_array_append_val(changes, change);
        }
    }
    g_array_sort(changes, by_time);
    return changes;
}

static struct name *name_at(struct tracker *tracker, uint32_t path)
{
    if (path >= tracker->names->len)
        g_array_set_size(tracker->names, path + 1);
    return &g_array_index(tracker->names, struct name, path);
}

static struct file *file_at(struct tracker *tracker, uint32_t file)
{
    return &g_array_index(tracker->files, struct file, file);
}

static void claim(struct tracker *tracker, const struct change *change, uint32_t path)
{
    struct name *name = name_at(tracker, path);
    if (!name->file) {
        name->file = tracker->files->len;
        g_array_set_size(tracker->files, name->file + 1);
    }
    struct file *file = file_at(tracker, name->file);
    if (change->job && file->last_job != change->job)
        g_array_append_vals(tracker->claims, &(struct claim){change->job, name->file}, 1);
    *file = (struct file){change->fills_cache ? 0 : path, change->access->ts_ns, change->job};
}

static void apply_rename(struct tracker *tracker, const struct change *change)
{
    const struct file_access *access = change->access;
    struct name *from = name_at(tracker, access->path);
    uint32_t file = from->file;
    from->file = 0;
    if (!file) {
        from->moved_to = access->to;
        from->moved_ns = access->ts_ns;
        tracker->directories_moved = true;
    }
    name_at(tracker, access->to)->file = file;
    if (!(access->flags & FILE_DIRECTORY))
        claim(tracker, change, access->to);
}

static void apply(struct tracker *tracker, const struct change *change)
{
    const struct file_access *access = change->access;
    if (access->op == FILE_RENAME) {
        apply_rename(tracker, change);
    } else if (access->op == FILE_UNLINK) {
        struct name *name = name_at(tracker, access->path);
        file_at(tracker, name->file)->path = 0;
        name->file = 0;
        name->unlinked_ns = access->ts_ns;
    } else if (access->op != FILE_WRITE) {
        claim(tracker, change, access->to);
    } else if (!(access->flags & (FILE_SPECIAL | FILE_DIRECTORY))) {
        claim(tracker, change, access->path);
    }
}

/* Renames @file if a directory above it was renamed later, and returns whether one was. */
static bool follow_directory(struct tracker *tracker, struct file *file)
{
    const char *path = string_table_get(tracker->paths, file->path);
    g_autofree char *directory = g_strdup(path);
    for (char *slash; (slash = strrchr(directory, '/'));) {
        *slash = '\0';
        struct name above = *name_at(tracker, string_table_find(tracker->paths, directory));
        if (!above.moved_to || above.moved_ns < file->named_ns)
            continue;
        g_autofree char *moved = g_strconcat(string_table_get(tracker->paths, above.moved_to),
                                             path + (slash - directory), NULL);
        file->path = string_table_intern(tracker->paths, moved);
        file->named_ns = above.moved_ns;
        return true;
    }
    return false;
}

/* Gives @file its last name, or none if it is no output. */
static void settle(struct tracker *tracker, struct file *file)
{
    if (!file->path)
        return;
    for (int i = 0; tracker->directories_moved && i < MAX_DIRECTORY_MOVES; i++)
        if (!follow_directory(tracker, file))
            break;
    const struct name *name = name_at(tracker, file->path);
    if ((!name->file && name->unlinked_ns > file->named_ns) ||
        path_is_pseudo_file(string_table_get(tracker->paths, file->path)))
        file->path = 0;
}

static int by_job(const void *a, const void *b)
{
    const struct claim *x = a, *y = b;
    return COMPARE(x->job, y->job);
}

void outputs_find(struct jobs *jobs)
{
    g_autoptr(GArray) changes = changes_in_order(jobs);
    g_autoptr(GArray) names = g_array_new(FALSE, TRUE, sizeof(struct name));
    g_autoptr(GArray) files = g_array_new(FALSE, TRUE, sizeof(struct file));
    g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(struct claim));
    struct tracker tracker = {jobs->recording->paths, names, g_array_set_size(files, 1), claims};
    for (guint i = 0; i < changes->len; i++)
        apply(&tracker, &g_array_index(changes, struct change, i));
    for (guint i = 1; i < files->len; i++)
        settle(&tracker, file_at(&tracker, i));

    g_array_sort(claims, by_job); /* stable */
    for (guint i = 0; i < claims->len; i++) {
        const struct claim *claimed = &g_array_index(claims, struct claim, i);
        uint32_t path = file_at(&tracker, claimed->file)->path;
        struct name *name = name_at(&tracker, path);
        if (path && name->listed_for != claimed->job)
            g_array_append_val(jobs->jobs[claimed->job].outputs, path);
        name->listed_for = claimed->job;
    }
}
