/* Tells whether two runs of a command, each a process and its descendants, used the same files. */
#pragma once

#include "analysis/findings/context.h"
#include "base/hash.h"

struct run {
    uint32_t process;
    int64_t start_ns, end_ns;
    uint64_t inputs; /* a hash of the versions of the files that it read and did not itself write */
    uint64_t outputs; /* a hash of the names of the files that it wrote and that lasted */
    bool failed;
};

/** Also sets context->run_processes. */
struct run repeats_describe(struct finding_context *context, uint32_t process);

/** Mixes in an argument of the recording, which keeps each text at one address. */
static inline uint64_t hash_mix_word(uint64_t hash, const char *word)
{
    return hash_mix(hash, (uintptr_t)word);
}

/* Processes gathered by a key. */
struct run_group {
    uint64_t key;
    GArray *processes; /* uint32_t ids, in the order added */
    int64_t total_ns;  /* of all but the first */
    int64_t wasted_ns; /* the same, as a share of the wall time */
};

static inline uint32_t run_group_process(const struct run_group *group, guint index)
{
    return g_array_index(group->processes, uint32_t, index);
}

/** Returns an empty table of struct run_group *, to be freed with g_hash_table_unref(). */
GHashTable *run_groups_new(void);
void run_groups_add(const struct finding_context *context, GHashTable *groups, uint64_t key,
                    const struct run *run);

/** Adds the length of each run of @group but the first to @cut_ns, which is by job id. */
void run_group_cut(const struct finding_context *context, const struct run_group *group,
                   int64_t *cut_ns);

/** Returns the groups of at least @least processes, most wasteful first; they stay the table's. */
GPtrArray *run_groups_rank(GHashTable *groups, guint least);
