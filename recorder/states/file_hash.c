#include "recorder/states/file_hash.h"

#include "recorder/sys/mounts.h"
#include "recorder/sys/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH64_state_t, XXH64_freeState)

enum {
    BLOCK_BYTES = 64 << 10,
    FRESH_ACCESS_S = 23 * 60 * 60, /* relatime renews an access time that is a day old */
};

/* A folder on the way may have become a link since, and lead to any mount. Linux 5.6 can tell. */
static int open_canonical(const char *path)
{
    struct open_how how = {.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS};
    int found = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
    return found < 0 && (errno == ENOSYS || errno == EPERM) ? open(path, (int)how.flags) : found;
}

int file_hash_find(const char *path, enum hash_status *reason)
{
    const struct mount_table *mounts = mounts_of(0, NULL);
    *reason = HASH_UNREADABLE;
    if (!mounts || !mounts_path_is_local(mounts, path))
        return -1;
    int found = open_canonical(path);
    if (found < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
        *reason = HASH_CHANGED;
    return found;
}

struct file_status file_hash_status(int found)
{
    struct stat info;
    return found >= 0 && fstat(found, &info) == 0 ? file_status_of(&info) : (struct file_status){0};
}

static bool read_keeps_access_time(int found)
{
    struct statvfs mount;
    struct stat info;
    if (fstatvfs(found, &mount) < 0 || fstat(found, &info) < 0)
        return false;
    int64_t changed_ns = MAX(file_time_ns(info.st_mtim), file_time_ns(info.st_ctim));
    return mount.f_flag & (ST_RDONLY | ST_NOATIME) ||
           (mount.f_flag & ST_RELATIME && file_time_ns(info.st_atim) > changed_ns &&
            info.st_atime > time(NULL) - FRESH_ACCESS_S);
}

/* Only a file's owner may ask for O_NOATIME. O_NONBLOCK keeps from waiting for a lease. */
int file_hash_open(int found)
{
    struct proc_path link = proc_fd_path(getpid(), found);
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK, fd = open(link.text, flags | O_NOATIME);
    return fd < 0 && errno == EPERM && read_keeps_access_time(found) ? open(link.text, flags) : fd;
}

static struct digest read_digest(int fd, uint64_t size)
{
    char block[BLOCK_BYTES];
    g_autoptr(XXH64_state_t) state = XXH64_createState();
    if (!state)
        return (struct digest){HASH_UNREADABLE};
    XXH64_reset(state, 0);
    ssize_t got = 0;
    for (uint64_t left = size; left; left -= (uint64_t)got) {
        got = TEMP_FAILURE_RETRY(read(fd, block, MIN(left, sizeof block)));
        if (got <= 0)
            return (struct digest){got ? HASH_UNREADABLE : HASH_CHANGED};
        XXH64_update(state, block, (size_t)got);
    }
    return (struct digest){HASH_KNOWN, XXH64_digest(state),
                           size && size == (uint64_t)got ? g_strndup(block, strnlen(block, size))
                                                         : NULL};
}

static bool is_still(int found, const struct file_status *expected)
{
    struct file_status now = file_hash_status(found);
    return file_status_is_regular(&now) && file_status_matches(expected, &now);
}

struct digest file_hash(int found, const struct file_status *expected)
{
    if (!is_still(found, expected))
        return (struct digest){HASH_CHANGED};
    int fd = file_hash_open(found);
    if (fd < 0)
        return (struct digest){HASH_UNREADABLE};
    struct digest digest = read_digest(fd, expected->size);
    close(fd);
    if (is_still(found, expected))
        return digest;
    g_free(digest.text);
    return (struct digest){HASH_CHANGED};
}

char *file_hash_read(int found, const struct file_status *expected)
{
    int fd = is_still(found, expected) ? file_hash_open(found) : -1;
    if (fd < 0)
        return NULL;
    g_autofree char *text = g_malloc(expected->size + 1);
    text[expected->size] = '\0';
    bool is_whole = TEMP_FAILURE_RETRY(read(fd, text, expected->size)) == (ssize_t)expected->size;
    close(fd);
    return is_whole && is_still(found, expected) ? g_steal_pointer(&text) : NULL;
}
