#include "recorder/backends/fanotify_mounts.h"

#include "base/error.h"
#include "recorder/sys/machine.h"
#include "recorder/sys/mounts.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/served.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

enum {
    MAX_DIRECTORIES = 1 << 16
};

/* No descriptor is kept, since that would stop the build from unmounting. */
struct mount {
    fsid_t id;
    char *folder;
};

struct fanotify_mounts {
    GArray *mounts;          /* struct mount; one filesystem may be mounted in several places */
    GHashTable *directories; /* identity -> struct directory */
    unsigned round;
};

struct directory {
    dev_t device;
    ino_t inode;
    unsigned round; /* in which it was last found at its path */
    char path[];
};

static struct file_handle *handle_of(const struct fanotify_event_info_fid *info)
{
    return (struct file_handle *)info->handle;
}

const char *fanotify_name(const struct fanotify_event_info_fid *info)
{
    return (const char *)handle_of(info)->f_handle + handle_of(info)->handle_bytes;
}

GBytes *fanotify_identity(const struct fanotify_event_info_fid *info)
{
    return g_bytes_new_static(&info->fsid,
                              (size_t)(fanotify_name(info) - (const char *)&info->fsid));
}

static bool is_at_its_path(const struct directory *directory)
{
    struct stat info;
    return served_allows_path(0, NULL, directory->path) && lstat(directory->path, &info) == 0 &&
           info.st_ino == directory->inode && info.st_dev == directory->device;
}

/* Through a mount of another part of the filesystem, the name that comes back leads elsewhere. */
static struct directory *resolve_through(const struct mount *mount, struct file_handle *handle)
{
    if (!served_allows_path(0, NULL, mount->folder))
        return NULL;
    int anchor = open(mount->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int fd = open_by_handle_at(anchor, handle, O_PATH | O_CLOEXEC);
    char path[PATH_MAX];
    struct stat info;
    bool opened =
        fd >= 0 && proc_read_link(proc_fd_path(getpid(), fd).text, path) && fstat(fd, &info) == 0;
    close(fd);
    close(anchor);
    if (!opened)
        return NULL;
    size_t size = strlen(path) + 1;
    g_autofree struct directory *directory = g_malloc(sizeof *directory + size);
    *directory = (struct directory){info.st_dev, info.st_ino};
    memcpy(directory->path, path, size);
    return is_at_its_path(directory) ? g_steal_pointer(&directory) : NULL;
}

const char *fanotify_mounts_resolve(struct fanotify_mounts *mounts,
                                    const struct fanotify_event_info_fid *info, bool *moved)
{
    g_autoptr(GBytes) identity = fanotify_identity(info);
    struct directory *known = g_hash_table_lookup(mounts->directories, identity), *found = NULL;
    bool current = known && (known->round == mounts->round || is_at_its_path(known));
    for (unsigned i = 0; i < mounts->mounts->len && !current && !found; i++) {
        const struct mount *mount = &g_array_index(mounts->mounts, struct mount, i);
        if (memcmp(&mount->id, &info->fsid, sizeof mount->id) == 0)
            found = resolve_through(mount, handle_of(info));
    }
    *moved = known && found;
    if (found) {
        if (g_hash_table_size(mounts->directories) >= MAX_DIRECTORIES)
            fanotify_mounts_forget(mounts);
        g_hash_table_insert(mounts->directories,
                            g_bytes_new(&info->fsid, g_bytes_get_size(identity)), known = found);
    }
    if (known) /* one that is gone keeps its last name */
        known->round = mounts->round;
    return known ? known->path : NULL;
}

void fanotify_mounts_refresh(struct fanotify_mounts *mounts)
{
    mounts->round++;
}

void fanotify_mounts_forget(struct fanotify_mounts *mounts)
{
    g_hash_table_remove_all(mounts->directories);
}

/* Opens the folder, and looks for that event. */
static bool events_arrive(struct fanotify_mounts *mounts, int fd, const char *folder)
{
    close(open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    bool arrived = false;
    char buffer[8192];
    for (ssize_t size; !arrived && (size = read(fd, buffer, sizeof buffer)) > 0;) {
        struct fanotify_event_metadata event;
        for (ssize_t at = 0; at < size && !arrived; at += event.event_len) {
            memcpy(&event, buffer + at, sizeof event);
            const struct fanotify_event_info_fid *info = (const void *)(buffer + at + sizeof event);
            const struct mount *newest =
                &g_array_index(mounts->mounts, struct mount, mounts->mounts->len - 1);
            if (event.pid != getpid() || event.event_len == sizeof event ||
                memcmp(&newest->id, &info->fsid, sizeof newest->id) != 0)
                continue;
            g_autofree struct directory *found = resolve_through(newest, handle_of(info));
            arrived = found && strcmp(found->path, folder) == 0;
        }
    }
    return arrived;
}

/* Returns why @folder cannot be watched, or NULL. */
static const char *watch(struct fanotify_mounts *mounts, int fd, uint64_t mask, const char *folder)
{
    struct statfs filesystem;
    if (statfs(folder, &filesystem) < 0 ||
        fanotify_mark(fd, FAN_MARK_ADD | FAN_MARK_FILESYSTEM, mask, AT_FDCWD, folder) < 0)
        return g_strerror(errno);
    struct mount mount = {filesystem.f_fsid, g_strdup(folder)};
    g_array_append_val(mounts->mounts, mount);
    return events_arrive(mounts, fd, folder) ? NULL : "its events do not arrive, or name no file";
}

/* A file that is mounted by itself, as a container's /etc/hosts is, has no directory to go by. */
static bool is_worth_watching(const struct mntent *entry)
{
    return !mounts_is_virtual_type(entry->mnt_type) &&
           g_file_test(entry->mnt_dir, G_FILE_TEST_IS_DIR);
}

struct fanotify_mounts *fanotify_mounts_new(struct tracer *tracer, int fd, uint64_t mask,
                                            GError **error)
{
    struct fanotify_mounts *mounts = g_new0(struct fanotify_mounts, 1);
    mounts->mounts = g_array_new(FALSE, FALSE, sizeof(struct mount));
    mounts->directories =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);

    /* The working directory comes first, so that its name wins where a folder has two. */
    g_autofree char *cwd = machine_current_directory();
    const char *why = watch(mounts, fd, mask, cwd);
    if (why) {
        error_set(error, "the filesystem of %s cannot be watched (%s); use --backend auto", cwd,
                  why);
        return NULL;
    }
    FILE *table = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *entry; table && (entry = getmntent(table));) {
        why = is_worth_watching(entry) ? watch(mounts, fd, mask, entry->mnt_dir) : NULL;
        if (why)
            emit_gap(tracer->emitter, GAP_FILESYSTEM, 0,
                     "fanotify cannot watch %s (%s), so opens there are not seen; the other back "
                     "ends see them",
                     entry->mnt_dir, why);
    }
    if (table)
        endmntent(table);
    return mounts;
}
