#include "recorder/sys/served.h"

#include "base/words.h"
#include "recorder/sys/mounts.h"
#include "recorder/sys/procfs.h"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

static bool begun;
static int mounting;

bool served_is_possible(const char *type, const char *source)
{
    static const char *const types[] = {"fuse", "nfs",    "9p",   "cifs", "smb3",
                                        "ceph", "autofs", "coda", "afs",  NULL};
    static const char *const devices[] = {"/dev/nbd", "/dev/ublk", NULL};
    return (starts_with_any(type, types) && strcmp(type, "fusectl") != 0) ||
           starts_with_any(source, devices);
}

void served_begin(void)
{
    begun = true;
    proc_avoid_files();
}

bool served_has_begun(void)
{
    return begun;
}

void served_count_mounting(int step)
{
    mounting += step;
}

bool served_allows_path(pid_t tid, const char *root, const char *path)
{
    if (!begun)
        return true;
    /* A mount can appear anywhere between a look at the table and a look at the file. */
    const struct mount_table *table = mounting ? NULL : mounts_of(tid, root);
    return table && mounts_path_is_independent(table, path);
}

static struct mount_table *mounts_of_thread(pid_t tid)
{
    char root[PATH_MAX];
    return proc_read_link(proc_path(tid, "root").text, root) ? mounts_of(tid, root) : NULL;
}

bool served_allows_link(pid_t tid, const char *link)
{
    struct mount_table *table = begun ? mounts_of_thread(tid) : NULL;
    return !begun || (table && mounts_link_is_independent(table, link));
}

static bool is_present(pid_t tid, uint64_t address, size_t size)
{
    uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    int fd = open(proc_path(tid, "pagemap").text, O_RDONLY | O_CLOEXEC);
    bool present = fd >= 0;
    for (uint64_t page = address / page_size; present && page * page_size < address + size;
         page++) {
        uint64_t entry = 0;
        present = pread(fd, &entry, sizeof entry, (off_t)(page * sizeof entry)) > 0 && entry >> 63;
    }
    close(fd);
    return present;
}

static bool maps_only_independent_files(pid_t tid, uint64_t address, size_t size)
{
    const struct mount_table *table = mounts_of_thread(tid);
    g_autoptr(GArray) mappings = table ? proc_mappings(tid) : NULL;
    for (unsigned i = 0; mappings && i < mappings->len; i++) {
        const struct proc_mapping *each = &g_array_index(mappings, struct proc_mapping, i);
        if (each->end > address && each->start < address + size && each->device &&
            !mounts_device_is_independent(table, each->device))
            return false;
    }
    return mappings;
}

bool served_allows_memory(pid_t tid, uint64_t address, size_t size)
{
    return !begun || is_present(tid, address, size) ||
           maps_only_independent_files(tid, address, size);
}
