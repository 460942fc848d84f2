/* What the files that make a snapshot share. */
#pragma once

#include "analysis/graph/graph.h"
#include "analysis/snapshot/id_list.h"
#include "base/hash.h"

struct snapshot;
struct snapshot_job;
struct version;

struct snapshot_set {
    struct string_table *strings;
    GHashTable *lists; /* struct id_list *, each once */
    struct path_mapping *path_mapping;
    GPtrArray *snapshots;
    GArray *contents; /* uint64_t by string id */
    bool lacks_states;
    GPtrArray *versions;     /* struct version *, each once, by id - 1 */
    GHashTable *version_ids; /* the reverse */
    /* Only while one snapshot is packed: for each command that a driver gave, the job's index, the
     * count of words, and their string ids. A hash of them would hold only for one spelling. */
    GArray *commands;
};

/* What is known of one of the recording's paths. */
struct path_note {
    uint32_t id; /* of its common spelling; 0 until needed */
    bool is_environment, was_read;
    const struct file_change *first; /* NULL if the build left it alone */

    uint32_t steady; /* its id among the snapshot's steady_versions, or 0 */
    /* Its last read: the `states` of that, the version if a job must list it, and who made it. */
    uint32_t states, version, maker;
};

/* The state of one snapshot_set_add(). */
struct snapshot_builder {
    struct snapshot_set *set;
    const struct recording *recording;
    const struct jobs *jobs;
    const struct graph *graph;
    struct path_note *paths;
    GHashTable *words; /* text -> struct word */
    GString *spelling, *pair;
    struct id_list *list; /* being gathered */
    GArray *listed;       /* uint32_t by id: the number of the last list that had it */
    uint32_t list_number;
    GHashTable *program_index; /* path id -> position + 1 among the current job's programs */

    GHashTable *written;    /* file_version -> struct written; NULL without file states */
    GHashTable *redirected; /* job id -> the file_access by which a script opened its `< input` */
    GArray *own_versions, *steady; /* uint32_t version ids: of the current job, and of all */
};

/* A list has no repeats, so one that has room for every id cannot overflow. */
static inline void snapshot_list_add(struct snapshot_builder *self, uint32_t id)
{
    if (id >= self->listed->len)
        self->list = g_realloc(self->list,
                               id_list_size(g_array_set_size(self->listed, id + id / 2 + 1)->len));
    uint32_t *listed = &g_array_index(self->listed, uint32_t, id);
    if (!id || *listed == self->list_number)
        return;
    *listed = self->list_number;
    self->list->ids[self->list->count++] = id;
    self->list->hash = hash_mix(self->list->hash, id);
}

/* set.c */

/** Readies @self for gathering lists and for spelling. The other fields start empty. */
void snapshot_builder_init(struct snapshot_builder *self, struct snapshot_set *set);
void snapshot_builder_clear(struct snapshot_builder *self);

void snapshot_free(void *snapshot);

/** Returns the id of the set's copy of @version. */
uint32_t snapshot_set_intern_version(struct snapshot_set *set, const struct version *version);

/** Sets what snapshot_set_content() returns for the string id @path. */
void snapshot_set_note_content(struct snapshot_set *set, uint32_t path, uint64_t digest);

/** Readies the set to spell the paths of @snapshot. path_mapping_learn() explains @landmarks. */
void snapshot_learn_paths(struct snapshot_set *set, struct snapshot *snapshot,
                          const GPtrArray *landmarks);

/** Returns the set's copy of what was gathered, and starts the next list. */
const struct id_list *snapshot_list_finish(struct snapshot_builder *self);

/* snapshot.c */

struct path_note *snapshot_note_path(struct snapshot_builder *self, uint32_t path);

/* keys.c */

/** Sets the keys of @job from its other fields. */
void snapshot_job_set_keys(const struct snapshot_set *set, struct snapshot_job *job);

/* versions.c. The steps come in this order, and the middle two for each job. */

void snapshot_versions_start(struct snapshot_builder *self);

/**
 * Notes the version that @access found, which is a read or a write in place by @job. @is_input says
 * whether the path is among that job's `inputs`.
 */
void snapshot_versions_add(struct snapshot_builder *self, const struct file_access *access,
                           uint32_t job, bool is_input);

/** Returns the `own_versions` of @job, whose accesses were just added. */
const struct id_list *snapshot_versions_take(struct snapshot_builder *self, uint32_t job);

/** Fills in the products of all jobs, and the steady versions. */
void snapshot_versions_finish(struct snapshot_builder *self, struct snapshot *snapshot);

/* conditions.c */

/** Fills in how the jobs were scheduled, and the pace of the machine while they ran. */
void snapshot_describe_conditions(struct snapshot_builder *self, struct snapshot *snapshot);

/* commands.c */

/** Adds a command that its driver gave to the hashes of @job. */
void snapshot_add_command(struct snapshot_builder *self, char *const *argv,
                          struct snapshot_job *job);

/** Fills in the exact command of @job, and its use of a compiler cache. */
void snapshot_describe_command(struct snapshot_builder *self, const struct job *job,
                               struct snapshot_job *out);

/** Whether @path, which a compiler cache read, is one of its own files and not a header. */
bool snapshot_is_cache_file(const char *path);
