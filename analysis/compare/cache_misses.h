/* Says why ccache or sccache missed in a build, from how each compile differs from an older run. */
#pragma once

#include "analysis/snapshot/snapshot.h"

enum miss_kind {
    MISS_COMPILER,
    MISS_FLAG,
    MISS_INPUT,  /* flags that only steer the preprocessor may differ too */
    MISS_FOLDER, /* the same compile, in another checkout */
    MISS_UNKNOWN,
};

/* The jobs that missed for one reason. All texts are owned, and may hold any bytes. */
struct miss_cause {
    enum miss_kind kind;
    char *cache;   /* "ccache" */
    char *message; /* "`config.h` differs", or what is known; names are in backquotes */
    GPtrArray *added_flags, *removed_flags; /* char * */
    GPtrArray *paths;                       /* char *, absolute: the inputs that differ */
    GArray *jobs;                           /* uint32_t ids of jobs of the new build, ascending */
    int64_t cpu_ns;                         /* of those jobs */
};

typedef struct cache_misses {
    GPtrArray *causes; /* struct miss_cause *, the dearest first; each miss is in one */
    uint32_t count;    /* of jobs that missed */
    uint32_t unseen;   /* of jobs whose server was not recorded, so that they may have missed */
} cache_misses;

/** Explains the misses of @new. The result keeps no pointer to its arguments. */
struct cache_misses *cache_misses_find(const struct snapshot_set *set, const struct snapshot *base,
                                       const struct snapshot *new);

/** The same for two builds. It is quick if @new ran no cache. */
struct cache_misses *cache_misses_between(struct build *base, struct build *new);

void cache_misses_free(struct cache_misses *misses);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cache_misses, cache_misses_free)

/** "flag", "unknown": the name in JSON. */
const char *miss_kind_name(enum miss_kind kind);
