/* Decides which recordings are shards of one build. */
#pragma once

#include <glib.h>

struct shard_candidate {
    void *item;
    char **labels;
    /* What tells it from the other shards of its run if it has no label for that; or NULL. */
    const char *command;
};

/**
 * Returns the builds among @candidates (struct shard_candidate, oldest first), in order of their
 * first shard. Each is an array of items. Shards have the same project, CI job, branch, run and
 * commit. If a shard was recorded twice, the later stands; but a command that was repeated starts
 * another build.
 */
GPtrArray *shards_group(const GArray *candidates);
