/* Finds the builds that the user is recording now. */
#pragma once

#include "cli/watch/status.h"
#include "tracefmt/trace_follower.h"

typedef struct running_build {
    int fd;
    char *path; /* of its partial file */
    struct trace_follower *follower;
    const char *output; /* or NULL */
    char **argv, *cwd;
    int64_t start_unix_ns;
} running_build;

/** Returns the build that is being recorded into the partial file @path, or NULL. */
struct running_build *running_open(const char *path);
void running_free(struct running_build *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(running_build, running_free)

/** Returns all struct running_build: first those nearest to @folder, and of those the newest. */
GPtrArray *running_list(const char *folder);

/** Whether @build is to be saved as @path, which need not exist. */
bool running_writes(const struct running_build *build, const char *path);

/** Whether @build started in, above or below the folder of @earlier, or has its command line. */
bool running_is_like(const struct running_build *build, const struct build_start *earlier);
