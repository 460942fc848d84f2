#include "recorder/states/unopened_edit.h"

#include "base/arrays.h"
#include "base/order.h"
#include "recorder/states/file_hash.h"
#include "recorder/sys/mounts.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_ENTRIES = 10000,
};

/* The products of one build follow each other more closely than this, as a rule. */
#define PAUSE_NS (10 * NS_PER_S)

struct newer_file {
    int64_t mtime_ns;
    bool is_old; /* it was there before the previous build ended */
};

struct walk {
    const struct unopened_search *search;
    GPtrArray *folders; /* those that the build used come first */
    GHashTable *listed; /* the same, as a set */
    GArray *newer;
    unsigned entries;
};

static void add_folder(const struct walk *walk, const char *path, size_t length)
{
    g_autofree char *folder = g_strndup(path, length);
    if (g_hash_table_contains(walk->listed, folder))
        return;
    g_hash_table_add(walk->listed, folder);
    g_ptr_array_add(walk->folders, g_steal_pointer(&folder));
}

static void add_used_folders(const struct walk *walk)
{
    g_autofree char *prefix = g_strconcat(walk->search->project, "/", NULL);
    size_t length = strlen(walk->search->project);
    add_folder(walk, prefix, length);
    for (GTreeNode *node = g_tree_lower_bound(walk->search->used, prefix);
         node && g_str_has_prefix(g_tree_node_key(node), prefix); node = g_tree_node_next(node)) {
        const char *path = g_tree_node_key(node);
        if (!strstr(path + length, "/."))
            add_folder(walk, path, (size_t)(strrchr(path, '/') - path));
    }
}

/* Logs and recordings are written between two builds as a matter of course. */
static bool is_ignored(const char *name)
{
    return *name == '.' || g_str_has_suffix(name, ".log") || g_str_has_suffix(name, ".buildprof");
}

static bool is_our_output(const struct file_status *status)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct file_status ours = file_hash_status(fd);
        if (ours.dev == status->dev && ours.ino == status->ino)
            return true;
    }
    return false;
}

static void look_at(const struct walk *walk, int folder, const char *name)
{
    struct stat info;
    if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return;
    struct file_status status = file_status_of(&info);
    if (!file_status_is_regular(&status) || status.mtime_ns <= walk->search->previous_ns ||
        status.mtime_ns >= walk->search->start_ns || is_our_output(&status))
        return;
    struct statx birth;
    bool is_old =
        statx(folder, name, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &birth) == 0 &&
        birth.stx_mask & STATX_BTIME &&
        file_time_ns((struct timespec){birth.stx_btime.tv_sec, birth.stx_btime.tv_nsec}) <=
            walk->search->previous_ns;
    g_array_append_val(walk->newer, ((struct newer_file){status.mtime_ns, is_old}));
}

static void list_folder(struct walk *walk, const char *folder, bool descends)
{
    int found = file_hash_find(folder, &(enum hash_status){0});
    if (found < 0)
        return;
    int fd = S_ISDIR(file_hash_status(found).mode) ? file_hash_open(found) : -1;
    close(found);
    DIR *list = fd < 0 ? NULL : fdopendir(fd);
    if (!list) {
        if (fd >= 0)
            close(fd);
        return;
    }
    const struct mount_table *mounts = mounts_of(0, NULL);
    for (const struct dirent *entry; walk->entries++ < MAX_ENTRIES && (entry = readdir(list));) {
        if (is_ignored(entry->d_name))
            continue;
        g_autofree char *path = g_strconcat(folder, "/", entry->d_name, NULL);
        if (entry->d_type == DT_DIR && descends)
            add_folder(walk, path, strlen(path));
        else if (entry->d_type != DT_DIR && !g_tree_lookup(walk->search->used, path) &&
                 mounts_path_is_local(mounts, path)) /* a single file can be a mount too */
            look_at(walk, fd, entry->d_name);
    }
    closedir(list);
}

DEFINE_ORDER(oldest_first, struct newer_file, mtime_ns, ASCENDING)

int64_t unopened_edit_find(const struct unopened_search *search)
{
    if (!search->previous_ns || !search->project || strlen(search->project) < 2)
        return 0;
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) newer = g_array_new(FALSE, FALSE, sizeof(struct newer_file));
    struct walk walk = {search, folders, listed, newer};
    add_used_folders(&walk);
    for (guint i = 0, used = folders->len; i < folders->len && walk.entries < MAX_ENTRIES; i++)
        list_folder(&walk, folders->pdata[i], i < used);

    /* A new file may be a late product of the previous build, or be from an editor or a checkout.
     */
    g_array_sort(newer, oldest_first);
    int64_t edit_ns = 0, last_ns = search->previous_ns;
    FOR_ROWS (const struct newer_file, file, newer) {
        if (edit_ns || file->is_old || file->mtime_ns - last_ns > PAUSE_NS)
            edit_ns = file->mtime_ns;
        last_ns = file->mtime_ns;
    }
    return edit_ns;
}
