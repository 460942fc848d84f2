/* Tells, by its name alone, what belongs to the system and not to a project. */
#pragma once

#include <stdbool.h>

/** Whether @path is /dev/null or the like. The files in /dev/shm are ordinary ones. */
bool path_is_device(const char *path);

/** Whether @path is the kernel's rather than a stored file: /proc, /sys, /dev, a pipe. */
bool path_is_pseudo_file(const char *path);

/** Whether @path belongs to the operating system or a toolchain, rather than to a project. */
bool path_is_system(const char *path);
