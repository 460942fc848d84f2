/* Reads a packed snapshot. Whatever the bytes are, every id that it yields is one of the set's. */
#include "analysis/snapshot/builder.h"
#include "analysis/snapshot/packed_fields.h"
#include "analysis/snapshot/packing.h"
#include "analysis/snapshot/path_mapping.h"
#include "base/arrays.h"
#include "base/error.h"

#include <math.h>
#include <string.h>

#define LONGEST_NS (INT64_C(1) << 55) /* over a year */

struct packed_text {
    const char *text;
    uint32_t verbatim, common; /* its string ids in the set; 0 until needed */
};

struct packed_list {
    const uint32_t *words; /* its length, and then its ids */
    const struct id_list *paths, *versions;
};

struct unpacker {
    struct snapshot_builder builder;
    GVariantDict *members;
    GPtrArray *held; /* GVariant *: the members whose data is in use */
    const char *cwd;
    GArray *texts;    /* struct packed_text by id */
    GArray *lists;    /* struct packed_list by number */
    GArray *versions; /* uint32_t: the set's id, by the packed one */
    bool is_damaged;
};

/* A member that is missing is empty, since an older release may not have known it. */
static const void *array_of(struct unpacker *self, const char *name, const char *type, size_t size,
                            size_t *count)
{
    GVariant *value = g_variant_dict_lookup_value(self->members, name, G_VARIANT_TYPE(type));
    *count = 0;
    if (!value)
        return NULL;
    g_ptr_array_add(self->held, value);
    return g_variant_get_fixed_array(value, count, size);
}

static const uint32_t *words_of(struct unpacker *self, const char *name, size_t *count)
{
    return array_of(self, name, "au", sizeof(uint32_t), count);
}

static const uint64_t *column_of(struct unpacker *self, const char *name, size_t *count)
{
    return array_of(self, name, "at", sizeof(uint64_t), count);
}

static char *text_member(const struct unpacker *self, const char *name)
{
    char *text = NULL;
    g_variant_dict_lookup(self->members, name, "^ay", &text);
    return text;
}

static const char *interned_member(const struct unpacker *self, const char *name)
{
    g_autofree char *text = text_member(self, name);
    return g_intern_string(text ? text : "");
}

static char **texts_member(const struct unpacker *self, const char *name)
{
    char **texts;
    return g_variant_dict_lookup(self->members, name, "^aay", &texts) ? texts : g_new0(char *, 1);
}

/* Returns @index if it is below @end, and else 0. */
static uint32_t checked(struct unpacker *self, uint64_t index, size_t end)
{
    self->is_damaged |= index >= end;
    return index < end ? (uint32_t)index : 0;
}

static void index_texts(struct unpacker *self)
{
    size_t size;
    const char *bytes = array_of(self, "texts", "ay", 1, &size);
    g_array_append_vals(self->texts, &(struct packed_text){""}, 1);
    self->is_damaged |= !size || bytes[size - 1];
    for (size_t at = 0; at < size && !bytes[size - 1]; at += strlen(bytes + at) + 1)
        g_array_append_vals(self->texts, &(struct packed_text){bytes + at}, 1);
}

static void index_lists(struct unpacker *self)
{
    static const uint32_t empty[] = {0};
    size_t count;
    const uint32_t *words = words_of(self, "lists", &count);
    g_array_append_vals(self->lists, &(struct packed_list){empty}, 1);
    for (size_t at = 0; at < count; at += (size_t)words[at] + 1) {
        if (words[at] >= count - at)
            self->is_damaged = true;
        else
            g_array_append_vals(self->lists, &(struct packed_list){words + at}, 1);
    }
}

static struct packed_text *text_at(struct unpacker *self, uint64_t id)
{
    return &g_array_index(self->texts, struct packed_text, checked(self, id, self->texts->len));
}

static struct packed_list *list_at(struct unpacker *self, uint64_t number)
{
    return &g_array_index(self->lists, struct packed_list, checked(self, number, self->lists->len));
}

static char *as_recorded(const struct unpacker *self, const char *text)
{
    GString *out = g_string_new(text);
    g_string_replace(out, PATH_MAPPING_ROOT_MARK, self->cwd, 0);
    return g_string_free(out, FALSE);
}

static uint32_t verbatim_id(struct unpacker *self, uint64_t id)
{
    struct packed_text *text = text_at(self, id);
    if (id && !text->verbatim)
        text->verbatim = string_table_intern(self->builder.set->strings, text->text);
    return text->verbatim;
}

/* Hashes were masked before packing, wherever they should be. */
static uint32_t common_id(struct unpacker *self, uint64_t id)
{
    struct packed_text *text = text_at(self, id);
    if (text->common)
        return text->common;
    if (!strchr(text->text, '/'))
        return text->common = verbatim_id(self, id);
    struct snapshot_set *set = self->builder.set;
    g_autofree char *recorded = as_recorded(self, text->text);
    path_mapping_move(set->path_mapping, recorded, self->builder.spelling);
    return text->common = string_table_intern(set->strings, self->builder.spelling->str);
}

static const struct id_list *unpack_list(struct unpacker *self, uint64_t number, bool of_versions)
{
    struct packed_list *list = list_at(self, number);
    const struct id_list **known = of_versions ? &list->versions : &list->paths;
    if (*known)
        return *known;
    for (uint32_t i = 1; i <= list->words[0]; i++) {
        uint32_t id = list->words[i];
        snapshot_list_add(&self->builder,
                          of_versions ? g_array_index(self->versions, uint32_t,
                                                      checked(self, id, self->versions->len))
                                      : common_id(self, id));
    }
    return *known = snapshot_list_finish(&self->builder);
}

static void set_field(struct unpacker *self, const struct packed_field *field, void *row,
                      uint64_t value)
{
    switch (field->kind) {
    case FIELD_NUMBER:
        break;
    case FIELD_FLAG:
        value = value != 0;
        break;
    case FIELD_TIME:
        self->is_damaged |= (int64_t)value < -LONGEST_NS || (int64_t)value > LONGEST_NS;
        value = self->is_damaged ? 0 : value;
        break;
    case FIELD_TEXT:
        value = verbatim_id(self, value);
        break;
    case FIELD_PATH:
        value = common_id(self, value);
        break;
    case FIELD_PATHS:
    case FIELD_VERSIONS:
        G_STRUCT_MEMBER(const struct id_list *, row, field->offset) =
            unpack_list(self, value, field->kind == FIELD_VERSIONS);
        return;
    }
    memcpy((char *)row + field->offset, &value, field->size);
}

/* Fills @count rows of @row_size bytes. */
static void read_table(struct unpacker *self, const struct packed_field *fields, void *rows,
                       size_t row_size, size_t count)
{
    for (const struct packed_field *field = fields; field->name; field++) {
        size_t length;
        const uint64_t *values = column_of(self, field->name, &length);
        self->is_damaged |= length && length != count;
        for (size_t i = 0; i < count; i++)
            set_field(self, field, (char *)rows + i * row_size, i < length ? values[i] : 0);
    }
}

static void learn_paths(struct unpacker *self, struct snapshot *snapshot)
{
    g_autoptr(GPtrArray) landmarks = g_ptr_array_new_with_free_func(g_free);
    size_t count;
    const uint64_t *sources = column_of(self, "job.source", &count);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(landmarks, as_recorded(self, text_at(self, sources[i])->text));
    const uint64_t *outputs = column_of(self, "job.outputs", &count);
    for (size_t i = 0; i < count; i++) {
        const uint32_t *words = list_at(self, outputs[i])->words;
        if (words[0])
            g_ptr_array_add(landmarks, as_recorded(self, text_at(self, words[1])->text));
    }
    snapshot_learn_paths(self->builder.set, snapshot, landmarks);
}

static void read_versions(struct unpacker *self)
{
    size_t count;
    column_of(self, "version.path", &count);
    g_autofree struct version *rows = g_new0(struct version, count);
    read_table(self, packed_version_fields, rows, sizeof *rows, count);
    g_array_set_size(self->versions, (guint)count + 1);
    for (size_t i = 0; i < count; i++)
        g_array_index(self->versions, uint32_t, i + 1) =
            snapshot_set_intern_version(self->builder.set, &rows[i]);

    const uint64_t *contents = column_of(self, "contents", &count);
    for (size_t id = 1; id < count; id++) {
        if (contents[id])
            snapshot_set_note_content(self->builder.set, common_id(self, id), contents[id]);
    }
}

static void read_programs(struct unpacker *self, struct snapshot *snapshot)
{
    size_t count;
    const uint32_t *owners = words_of(self, "program.job", &count);
    g_autofree struct program_use *rows = g_new0(struct program_use, count);
    read_table(self, packed_program_fields, rows, sizeof *rows, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && owners[end] == owners[first])
            end++;
        struct snapshot_job *job =
            &snapshot->jobs[checked(self, owners[first], snapshot->job_count)];
        g_free(job->programs);
        job->programs = g_memdup2(rows + first, (end - first) * sizeof *rows);
        job->program_count = (uint32_t)(end - first);
    }
}

static void read_caches(struct unpacker *self, struct snapshot *snapshot)
{
    size_t count;
    const uint32_t *owners = words_of(self, "cache.job", &count);
    g_autofree struct cache_use *rows = g_new0(struct cache_use, count);
    read_table(self, packed_cache_fields, rows, sizeof *rows, count);
    for (size_t i = 0; i < count; i++) {
        struct snapshot_job *job = &snapshot->jobs[checked(self, owners[i], snapshot->job_count)];
        g_free(job->cache_use);
        job->cache_use = g_memdup2(&rows[i], sizeof *rows);
    }
}

static void read_commands(struct unpacker *self, struct snapshot *snapshot)
{
    size_t count;
    const uint32_t *words = words_of(self, "commands", &count);
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    for (size_t at = 0; at + 2 <= count; at += 2 + (size_t)words[at + 1]) {
        g_ptr_array_set_size(argv, 0);
        uint32_t length = checked(self, words[at + 1], count - at - 1);
        for (uint32_t i = 0; i < length; i++)
            g_ptr_array_add(argv, (char *)text_at(self, words[at + 2 + i])->text);
        g_ptr_array_add(argv, NULL);
        snapshot_add_command(&self->builder, (char **)argv->pdata,
                             &snapshot->jobs[checked(self, words[at], snapshot->job_count)]);
    }
}

static void read_jobs(struct unpacker *self, struct snapshot *snapshot)
{
    size_t count;
    column_of(self, "job.name", &count);
    self->is_damaged |= !count;
    snapshot->job_count = (uint32_t)MAX(count, 1);
    snapshot->jobs = g_new0(struct snapshot_job, snapshot->job_count);
    read_table(self, packed_job_fields, snapshot->jobs, sizeof *snapshot->jobs,
               snapshot->job_count);
    read_programs(self, snapshot);
    read_caches(self, snapshot);
    read_commands(self, snapshot);
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        struct snapshot_job *job = &snapshot->jobs[i];
        job->is_drivers = i + 1 == snapshot->job_count;
        job->end_ns = job->start_ns + job->wall_ns;
        self->is_damaged |= job->cpu_ns < 0 || job->wall_ns < 0;
        snapshot_job_set_keys(self->builder.set, job);
    }
}

static struct snapshot *read_texts_of_build(struct unpacker *self, const char *file)
{
    struct snapshot *snapshot = g_new(struct snapshot, 1);
    *snapshot = (struct snapshot){
        .file = g_intern_string(file),
        .cwd = interned_member(self, "cwd"),
        .backend = interned_member(self, "backend"),
        .cpu_model = interned_member(self, "cpu_model"),
        .command = g_strdup(interned_member(self, "command")),
        .labels = texts_member(self, "labels"),
        .limits = g_ptr_array_new(),
    };
    g_variant_dict_lookup(self->members, "cpus", "d", &snapshot->cpus);
    self->is_damaged |= !isfinite(snapshot->cpus);
    g_auto(GStrv) limits = texts_member(self, "limits");
    for (char **limit = limits; *limit; limit++)
        g_ptr_array_add(snapshot->limits, (char *)g_intern_string(*limit));
    for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
        snapshot->blind_spots[aspect] = text_member(self, packed_blind_spots[aspect]);
    return snapshot;
}

const struct snapshot *snapshot_set_unpack(struct snapshot_set *set, GBytes *packed,
                                           const char *file, GError **error)
{
    g_autoptr(GVariant) all =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE_VARDICT, packed, FALSE));
    g_autoptr(GVariantDict) members = g_variant_dict_new(all);
    g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);
    g_autoptr(GArray) texts = g_array_new(FALSE, FALSE, sizeof(struct packed_text));
    g_autoptr(GArray) lists = g_array_new(FALSE, FALSE, sizeof(struct packed_list));
    g_autoptr(GArray) versions = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    struct unpacker self = {
        .members = members, .held = held, .texts = texts, .lists = lists, .versions = versions};
    snapshot_builder_init(&self.builder, set);
    struct snapshot *snapshot = read_texts_of_build(&self, file);
    self.cwd = snapshot->cwd;
    index_texts(&self);
    index_lists(&self);
    learn_paths(&self, snapshot);
    read_versions(&self);
    read_table(&self, packed_build_fields, snapshot, sizeof *snapshot, 1);
    read_jobs(&self, snapshot);
    snapshot_builder_clear(&self.builder);
    if (self.is_damaged) {
        snapshot_free(snapshot);
        error_set(error, "the stored summary of %s is damaged", file);
        return NULL;
    }
    set->lacks_states |= !snapshot->has_versions;
    g_ptr_array_add(set->snapshots, snapshot);
    return snapshot;
}
