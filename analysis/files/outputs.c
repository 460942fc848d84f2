#include "analysis/files/outputs.h"

#include "analysis/files/bookkeeping.h"
#include "analysis/files/mutations.h"
#include "analysis/tools/path_class.h"
#include "base/order.h"

#include <string.h>

/* More renames of the directories above one file than any build makes. */
#define MAX_DIRECTORY_MOVES 8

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
    const struct jobs *jobs;
    struct string_table *paths;
    GArray *names;  /* struct name, by path id */
    GArray *files;  /* struct file; [0] is unused */
    GArray *claims; /* struct claim */
    bool directories_moved;
};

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

static void claim(struct tracker *tracker, const struct mutation *mutation, uint32_t path)
{
    struct name *name = name_at(tracker, path);
    if (!name->file) {
        name->file = tracker->files->len;
        g_array_set_size(tracker->files, name->file + 1);
    }
    struct file *file = file_at(tracker, name->file);
    if (mutation->job && file->last_job != mutation->job)
        g_array_append_vals(tracker->claims, &(struct claim){mutation->job, name->file}, 1);
    /* What a compiler cache keeps for itself is no output. */
    bool fills_cache = bookkeeping_is_cache_entry(tracker->jobs, mutation->process->id,
                                                  recording_path(tracker->jobs->recording, path));
    *file = (struct file){fills_cache ? 0 : path, mutation->access->ts_ns, mutation->job};
}

static void apply_rename(struct tracker *tracker, const struct mutation *mutation)
{
    const struct file_access *access = mutation->access;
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
        claim(tracker, mutation, access->to);
}

static void apply(struct tracker *tracker, const struct mutation *mutation)
{
    const struct file_access *access = mutation->access;
    if (access->op == FILE_RENAME) {
        apply_rename(tracker, mutation);
    } else if (access->op == FILE_UNLINK) {
        struct name *name = name_at(tracker, access->path);
        file_at(tracker, name->file)->path = 0;
        name->file = 0;
        name->unlinked_ns = access->ts_ns;
    } else if (access->op != FILE_WRITE) {
        claim(tracker, mutation, access->to);
    } else if (!(access->flags & (FILE_SPECIAL | FILE_DIRECTORY))) {
        claim(tracker, mutation, access->path);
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
    g_autoptr(GArray) mutations = mutations_in_order(jobs);
    g_autoptr(GArray) names = g_array_new(FALSE, TRUE, sizeof(struct name));
    g_autoptr(GArray) files = g_array_new(FALSE, TRUE, sizeof(struct file));
    g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(struct claim));
    struct tracker tracker = {jobs, jobs->recording->paths, names, g_array_set_size(files, 1),
                              claims};
    for (guint i = 0; i < mutations->len; i++)
        apply(&tracker, &g_array_index(mutations, struct mutation, i));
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
