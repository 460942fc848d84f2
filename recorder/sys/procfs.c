#include "recorder/sys/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Has room for the "Groups:" line of a user in a thousand groups, which comes early. */
enum {
    STATUS_SIZE = 16384
};

static const char *mount_point = "/proc";

bool proc_verify(void)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    bool usable = self && strtol(self, NULL, 10) == getpid();
    mount_point = usable ? "/proc" : "/dev/null";
    return usable;
}

struct proc_path proc_path(pid_t tid, const char *name)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "%s/%d/%.64s", mount_point, tid, name);
    return path;
}

struct proc_path proc_fd_path(pid_t tid, int fd)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "%s/%d/fd/%d", mount_point, tid, fd);
    return path;
}

bool proc_read(pid_t tid, const char *name, char *buffer, size_t size)
{
    return proc_read_path(proc_path(tid, name).text, buffer, size);
}

bool proc_read_path(const char *path, char *buffer, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, buffer, size - 1);
    close(fd);
    buffer[MAX(length, 0)] = '\0';
    return length > 0;
}

static const char *find_line(const char *text, const char *label)
{
    for (const char *at = text; (at = strstr(at, label)); at++) {
        if (at == text || at[-1] == '\n')
            return at + strlen(label);
    }
    return NULL;
}

uint64_t proc_field(const char *text, const char *label, unsigned base)
{
    const char *value = find_line(text, label);
    return value ? strtoull(value, NULL, (int)base) : 0;
}

uint64_t proc_status_field(pid_t tid, const char *label, unsigned base)
{
    char status[STATUS_SIZE];
    return proc_read(tid, "status", status, sizeof status) ? proc_field(status, label, base) : 0;
}

bool proc_has_signal(pid_t tid, const char *label, int signal)
{
    return proc_status_field(tid, label, 16) >> (signal - 1) & 1;
}

bool proc_signal_is_default(pid_t tid, int signal)
{
    char status[STATUS_SIZE];
    return proc_read(tid, "status", status, sizeof status) &&
           !((proc_field(status, "SigCgt:", 16) | proc_field(status, "SigIgn:", 16)) >>
                 (signal - 1) &
             1);
}

bool proc_is_unlimited(pid_t tid, int resource, const char *label)
{
    struct rlimit limit;
    if (prlimit(tid, resource, NULL, &limit) == 0)
        return limit.rlim_cur == RLIM_INFINITY;
    /* For another user's process that call needs a capability which containers lack. */
    char limits[2048];
    const char *value =
        proc_read(tid, "limits", limits, sizeof limits) ? find_line(limits, label) : NULL;
    return value && g_str_has_prefix(value + strspn(value, " "), "unlimited");
}

static bool avoids_files;

void proc_avoid_files(void)
{
    avoids_files = true;
}

size_t proc_name_length(const char *name)
{
    static const char deleted[] = " (deleted)";
    struct stat info;
    bool marked = g_str_has_suffix(name, deleted) && (avoids_files || lstat(name, &info) < 0);
    return strlen(name) - (marked ? strlen(deleted) : 0);
}

bool proc_read_link(const char *link, char *buffer)
{
    ssize_t length = readlink(link, buffer, PATH_MAX - 1);
    buffer[MAX(length, 0)] = '\0';
    if (buffer[0] != '/')
        return false;
    buffer[proc_name_length(buffer)] = '\0';
    return true;
}

/* 7f00-7f10 r--p 00000000 fe:01 1234 /usr/lib/libc.so.6 */
GArray *proc_mappings(pid_t tid)
{
    g_autofree char *maps = NULL;
    if (!g_file_get_contents(proc_path(tid, "maps").text, &maps, NULL, NULL))
        return NULL;
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct proc_mapping));
    for (char *rest = maps, *at; (at = strsep(&rest, "\n")) && *at;) {
        struct proc_mapping mapping = {.start = strtoull(at, &at, 16)};
        mapping.end = strtoull(at + 1, &at, 16);
        g_strlcpy(mapping.rights, at + 1, sizeof mapping.rights);
        mapping.offset = strtoull(at + sizeof mapping.rights, &at, 16);
        unsigned major = (unsigned)strtoul(at, &at, 16);
        mapping.device = makedev(major, (unsigned)strtoul(at + 1, &at, 16));
        mapping.inode = strtoull(at, NULL, 10);
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

bool proc_holds(dev_t device)
{
    struct stat info;
    return stat(mount_point, &info) == 0 && info.st_dev == device;
}

pid_t proc_inner_tid(pid_t tid)
{
    char status[STATUS_SIZE];
    const char *at =
        proc_read(tid, "status", status, sizeof status) ? find_line(status, "NSpid:") : NULL;
    for (char *end; at && *at == '\t'; at = end)
        tid = (pid_t)strtol(at, &end, 10);
    return tid;
}

ino_t proc_namespace(pid_t tid, const char *link)
{
    struct stat info;
    return stat(proc_path(tid, link).text, &info) == 0 ? info.st_ino : 0;
}
