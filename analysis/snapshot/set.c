/* Keeps the strings, lists and versions that snapshots share. */
#include "analysis/snapshot/builder.h"
#include "analysis/snapshot/path_mapping.h"
#include "analysis/snapshot/snapshot.h"

#include <string.h>

static guint list_hash(const void *list)
{
    return (guint)((const struct id_list *)list)->hash;
}

static gboolean list_equal(const void *a, const void *b)
{
    const struct id_list *x = a, *y = b;
    return x->count == y->count && memcmp(x->ids, y->ids, x->count * sizeof *x->ids) == 0;
}

static guint version_hash(const void *version)
{
    return hash_bytes(version, sizeof(struct version));
}

static gboolean version_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct version)) == 0;
}

void snapshot_free(void *data)
{
    struct snapshot *snapshot = data;
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        g_free(snapshot->jobs[i].programs);
        g_free(snapshot->jobs[i].cache_use);
    }
    g_free(snapshot->jobs);
    g_ptr_array_unref(snapshot->limits);
    g_free(snapshot->command);
    g_strfreev(snapshot->labels);
    for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
        g_free(snapshot->blind_spots[aspect]);
    g_free(snapshot);
}

struct snapshot_set *snapshot_set_new(void)
{
    struct snapshot_set *set = g_new0(struct snapshot_set, 1);
    set->strings = string_table_new();
    set->lists = g_hash_table_new_full(list_hash, list_equal, g_free, NULL);
    set->path_mapping = path_mapping_new();
    set->snapshots = g_ptr_array_new_with_free_func(snapshot_free);
    set->contents = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    set->versions = g_ptr_array_new_with_free_func(g_free);
    set->version_ids = g_hash_table_new(version_hash, version_equal);
    return set;
}

void snapshot_set_free(struct snapshot_set *set)
{
    string_table_free(set->strings);
    g_hash_table_unref(set->lists);
    path_mapping_free(set->path_mapping);
    g_ptr_array_unref(set->snapshots);
    g_array_unref(set->contents);
    g_hash_table_unref(set->version_ids);
    g_ptr_array_unref(set->versions);
    g_clear_pointer(&set->commands, g_array_unref);
    g_free(set);
}

const char *snapshot_set_text(const struct snapshot_set *set, uint32_t id)
{
    return id ? string_table_get(set->strings, id) : "";
}

const struct version *snapshot_set_version(const struct snapshot_set *set, uint32_t id)
{
    return set->versions->pdata[id - 1];
}

uint32_t snapshot_set_find(const struct snapshot_set *set, const char *text)
{
    return string_table_find(set->strings, text);
}

char *snapshot_set_absolute(const struct snapshot_set *set, uint32_t path)
{
    const char *text = snapshot_set_text(set, path);
    return *text == '/' ? g_strdup(text)
                        : g_build_filename(path_mapping_root(set->path_mapping), text, NULL);
}

uint64_t snapshot_set_content(const struct snapshot_set *set, const char *path)
{
    uint32_t id = set->lacks_states ? 0 : string_table_find(set->strings, path);
    return id < set->contents->len ? g_array_index(set->contents, uint64_t, id) : 0;
}

uint32_t snapshot_set_text_end(const struct snapshot_set *set)
{
    return string_table_end(set->strings);
}

static void list_start(struct snapshot_builder *self)
{
    *self->list = (struct id_list){.hash = 1};
    self->list_number++;
}

const struct id_list *snapshot_list_finish(struct snapshot_builder *self)
{
    struct id_list *list = g_hash_table_lookup(self->set->lists, self->list);
    if (!list) {
        list = g_memdup2(self->list, id_list_size(self->list->count));
        g_hash_table_add(self->set->lists, list);
    }
    list_start(self);
    return list;
}

void snapshot_builder_init(struct snapshot_builder *self, struct snapshot_set *set)
{
    *self = (struct snapshot_builder){
        .set = set,
        .spelling = g_string_new(NULL),
        .list = g_new(struct id_list, 1),
        .listed = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
    };
    list_start(self);
}

void snapshot_builder_clear(struct snapshot_builder *self)
{
    g_string_free(self->spelling, TRUE);
    g_free(self->list);
    g_array_unref(self->listed);
}

uint32_t snapshot_set_intern_version(struct snapshot_set *set, const struct version *version)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(set->version_ids, version));
    if (id)
        return id;
    struct version *copy = g_memdup2(version, sizeof *version);
    g_ptr_array_add(set->versions, copy);
    g_hash_table_insert(set->version_ids, copy, GUINT_TO_POINTER(set->versions->len));
    return set->versions->len;
}

void snapshot_set_note_content(struct snapshot_set *set, uint32_t path, uint64_t digest)
{
    g_array_set_size(set->contents, MAX(set->contents->len, path + 1));
    g_array_index(set->contents, uint64_t, path) = digest;
}

void snapshot_learn_paths(struct snapshot_set *set, struct snapshot *snapshot,
                          const GPtrArray *landmarks)
{
    if (!path_mapping_learn(set->path_mapping, snapshot->cwd, landmarks))
        g_ptr_array_add(snapshot->limits,
                        "Files moved between more than 64 pairs of folders, so some of their jobs "
                        "may be shown as removed and added.");
}
