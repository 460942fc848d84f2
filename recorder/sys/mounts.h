/*
 * Knows what is mounted where, in the tracer's mount namespace and in those that the build makes,
 * and so gives a file one name however it was reached. It reads only /proc, never the filesystems.
 *
 *   bwrap --bind a /mnt touch /mnt/x     the name is that of a/x
 *   bwrap --tmpfs /mnt touch /mnt/x      the name is /[tmpfs-1]/x, as it has none outside
 *
 * Paths are canonical, and spelt as the links in /proc show them to the tracer.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct mount_table;

/** Notes the mounts that are there before the build, whose names are the ones to use. */
void mounts_start(void);

/** Says that a mount may have come, gone or moved, in any namespace. */
void mounts_changed(void);

/** Says that a directory was renamed, which moves the mounts in it and those that show it. */
void mounts_renamed(void);

/**
 * Returns the mounts of the thread @tid, whose root is @root; or for NULL, the tracer's. Returns
 * NULL if they cannot be read. A table is never freed.
 */
struct mount_table *mounts_of(pid_t tid, const char *root);

/** Says that @tid is in a new namespace that is a copy of @original. */
void mounts_inherit(pid_t tid, const struct mount_table *original);

/** Whether nothing was mounted or unmounted in the tracer's namespace during the build. */
bool mounts_are_as_at_start(void);

/**
 * Returns the name of @path, for the caller to free. @link is a link in /proc to the same file, or
 * NULL; it tells the mount where the path cannot, as under a mount that has since been covered.
 * Clears *@exact if the file may also be known by another name.
 */
char *mounts_name(struct mount_table *table, const char *path, const char *link, bool *exact);

/*
 * These say whether something is only on filesystems that cannot depend on a process of the build:
 * those that were there at its start, and those that the kernel keeps in memory.
 */
bool mounts_path_is_independent(const struct mount_table *table, const char *path);
bool mounts_link_is_independent(struct mount_table *table, const char *link);
bool mounts_device_is_independent(const struct mount_table *table, dev_t device);

/** Whether @path is reached only through mounts from before the build, on disks or in memory. */
bool mounts_path_is_local(const struct mount_table *table, const char *path);

/** Whether a filesystem of @type is the kernel's view of something, and holds no build's files. */
bool mounts_is_virtual_type(const char *type);
