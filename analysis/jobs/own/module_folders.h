/* Where the modules of a run of Maven, Gradle or tsc -b are, by the paths that it used. */
#pragma once

#include "analysis/jobs/jobs.h"

struct module_folders;

/** @driver is a process whose tool has a module layout. @jobs is borrowed. */
struct module_folders *module_folders_new(const struct jobs *jobs, uint32_t driver);
void module_folders_free(struct module_folders *folders);

/** Returns the folder from which modules are named. */
const char *module_folders_top(const struct module_folders *folders);

/**
 * Returns the folder of the innermost module that @path belongs to, as one pointer for each module;
 * or NULL. Unless @inside is NULL, sets it to the path from that folder, for the caller to free. It
 * starts with "build" for a file in the module's folder of products, wherever that is.
 */
const char *module_folders_find(const struct module_folders *folders, const char *path,
                                char **inside);

typedef struct module_folders module_folders;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(module_folders, module_folders_free)
