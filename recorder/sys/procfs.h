/* Reads what /proc says about a thread. Any call may fail: the thread may be gone, or private. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

struct proc_path {
    char text[96];
};

/**
 * Whether /proc is mounted and shows this pid namespace. If not, its numbers would name other
 * processes, so from this call on every path made here leads nowhere.
 */
bool proc_verify(void);

/** Returns "/proc/TID/NAME". */
struct proc_path proc_path(pid_t tid, const char *name);

/** Returns "/proc/TID/fd/FD". */
struct proc_path proc_fd_path(pid_t tid, int fd);

/** Reads the start of a file into @buffer as a string, with one read and no allocation. */
bool proc_read_path(const char *path, char *buffer, size_t size);
bool proc_read(pid_t tid, const char *name, char *buffer, size_t size);

/** Returns the number after @label (such as "VmHWM:") at the start of a line of @text, or 0. */
uint64_t proc_field(const char *text, const char *label, unsigned base);

/** Returns one number from the thread's status file, or 0. */
uint64_t proc_status_field(pid_t tid, const char *label, unsigned base);

/**
 * Reads the path behind a link such as "exe" or "fd/3" into @buffer, of PATH_MAX bytes. A deleted
 * file gives the name that it had. Fails for pipes, sockets and the like, but leaves a text such as
 * "pipe:[12]".
 */
bool proc_read_link(const char *link, char *buffer);

/** Returns the length of @name, which the kernel gave for a file, without its mark of deletion. */
size_t proc_name_length(const char *name);

/** From now on, proc_read_link() takes a name that ends in " (deleted)" at its word. */
void proc_avoid_files(void);

/** Whether @signal is in one of the status file's sets, such as "SigIgn:". */
bool proc_has_signal(pid_t tid, const char *label, int signal);

/** Whether @signal is neither caught nor ignored. False if that cannot be read. */
bool proc_signal_is_default(pid_t tid, int signal);

/** Whether the soft limit on @resource, called @label in the "limits" file, is infinite. */
bool proc_is_unlimited(pid_t tid, int resource, const char *label);

/** Returns the id that thread @tid has in its own pid namespace. */
pid_t proc_inner_tid(pid_t tid);

struct proc_mapping {
    uint64_t start, end, offset, inode;
    dev_t device;
    char rights[5]; /* such as "r-xp" */
};

/** Returns the thread's struct proc_mapping, in the order of their addresses; or NULL. */
GArray *proc_mappings(pid_t tid);

/** Whether files with this device number are in /proc. */
bool proc_holds(dev_t device);

/** Returns a number that identifies one of its namespaces, such as "ns/pid", or 0. */
ino_t proc_namespace(pid_t tid, const char *link);
