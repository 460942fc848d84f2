/* Says what visibly differs between two runs of one job. */
#pragma once

#include "analysis/snapshot/snapshot.h"
#include "analysis/tools/path_tails.h"

enum cause_verb {
    CAUSE_MISSES,
    CAUSE_HITS,
    CAUSE_RUNS,
    CAUSE_NO_LONGER_RUNS,
    CAUSE_HAS,
    CAUSE_NO_LONGER_HAS,
    CAUSE_READS,
    CAUSE_NO_LONGER_READS,
    CAUSE_READS_CHANGED,
    CAUSE_WRITES,
    CAUSE_USES,
    CAUSE_WAITS,
    CAUSE_ADDED,
    CAUSE_REMOVED,
};

/* "now reads" + "`regex.h`" + " and 12 more files". Names are in backquotes and contain none. */
struct cause {
    enum cause_verb verb;
    const char *object; /* interned, so that jobs can be grouped by it */
    const char *detail; /* what is particular to the job; may be empty */
};

/* How much reason there is to expect that a job's cost changed. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_MILD,   /* a difference that is usually free; bytes and memory are as before */
    EVIDENCE_POTENT, /* a difference that can be costly, though bytes and memory are as before */
    EVIDENCE_COUNTS, /* the bytes read or written, or the peak memory, moved */
};

struct causes {
    enum evidence evidence;
    bool may_wait; /* runs other programs or has other arguments, and so may sleep or download */
    GArray *list;  /* struct cause, the likeliest first; NULL if there are none */
};

struct cause_finder {
    const struct snapshot_set *set;
    bool has_files;  /* inputs are compared only then */
    uint32_t *marks; /* by string id: the last stamp that it got; starts as zeros */
    uint32_t stamp;
    struct path_tails *tails; /* made on first use; the finder's owner frees it */
};

/**
 * @edits is how much the inputs whose content changed may matter. Their cause has no object until
 * causes_name_edits(). The caller frees the result's list.
 */
struct causes causes_find(struct cause_finder *finder, const struct snapshot_job *base,
                          const struct snapshot_job *new, enum evidence edits);

/** Names the changed @files (paths) as the cause. So many @others changed too. */
void causes_name_edits(struct cause_finder *finder, struct causes *causes, const GPtrArray *files,
                       guint others);

/** Whether nothing that is likelier to matter differs than the content of an input. */
static inline bool causes_are_edits(const struct causes *causes)
{
    return causes->list && g_array_index(causes->list, struct cause, 0).verb == CAUSE_READS_CHANGED;
}

/** Inserts a cause at @position, or last if that is past the end. */
void causes_insert(struct causes *causes, guint position, enum cause_verb verb, const char *object,
                   const char *detail);

/** Returns "now reads `regex.h` and 12 more" for one job, "now read `regex.h`" for several. */
char *cause_describe(const struct cause *cause, bool several);

/** Returns the texts that @list has and @other lacks, borrowed and in their order. */
GPtrArray *causes_only_in(struct cause_finder *finder, const struct id_list *list,
                          const struct id_list *other);

/** Appends @name in backquotes, cut to a bounded length. */
void cause_append_name(GString *out, const char *name);

/** Appends the first few of @names likewise, and how many more there are. */
void cause_append_names(GString *out, const GPtrArray *names);
