#include "analysis/snapshot/builder.h"
#include "analysis/snapshot/packed_fields.h"
#include "analysis/snapshot/packing.h"
#include "analysis/snapshot/path_mapping.h"
#include "base/arrays.h"

#include <string.h>

struct packer {
    GVariantBuilder members;
    GArray *lists;            /* uint32_t: for each, its length and then its ids */
    GHashTable *list_numbers; /* struct id_list * -> its number, from 1 */
};

static void put(struct packer *self, const char *name, GVariant *value)
{
    g_variant_builder_add(&self->members, "{sv}", name, value);
}

static void put_array(struct packer *self, const char *name, const GVariantType *type,
                      GArray *values)
{
    put(self, name,
        g_variant_new_fixed_array(type, values->data, values->len,
                                  g_array_get_element_size(values)));
}

static uint32_t list_number(struct packer *self, const struct id_list *list)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(self->list_numbers, list));
    if (number || !list || !list->count)
        return number;
    number = g_hash_table_size(self->list_numbers) + 1;
    g_hash_table_insert(self->list_numbers, (void *)list, GUINT_TO_POINTER(number));
    g_array_append_vals(g_array_append_vals(self->lists, &list->count, 1), list->ids, list->count);
    return number;
}

static void put_table(struct packer *self, const struct packed_field *fields, const GPtrArray *rows)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (const struct packed_field *field = fields; field->name; field++) {
        g_array_set_size(values, 0);
        FOR_ITEMS (const char, row, rows) {
            uint64_t value = 0;
            if (field->kind >= FIELD_PATHS)
                value = list_number(self, G_STRUCT_MEMBER(struct id_list *, row, field->offset));
            else
                memcpy(&value, row + field->offset, field->size);
            g_array_append_val(values, value);
        }
        put_array(self, field->name, G_VARIANT_TYPE_UINT64, values);
    }
}

static void put_build(struct packer *self, const struct snapshot *snapshot)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_ptr_array_add(rows, (void *)snapshot);
    put_table(self, packed_build_fields, rows);
    put(self, "cpus", g_variant_new_double(snapshot->cpus));
    put(self, "cwd", g_variant_new_bytestring(snapshot->cwd));
    put(self, "command", g_variant_new_bytestring(snapshot->command));
    put(self, "backend", g_variant_new_bytestring(snapshot->backend));
    put(self, "cpu_model", g_variant_new_bytestring(snapshot->cpu_model));
    put(self, "labels", g_variant_new_bytestring_array((const char **)snapshot->labels, -1));
    put(self, "limits",
        g_variant_new_bytestring_array((const char **)snapshot->limits->pdata,
                                       snapshot->limits->len));
    for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++) {
        if (snapshot->blind_spots[aspect])
            put(self, packed_blind_spots[aspect],
                g_variant_new_bytestring(snapshot->blind_spots[aspect]));
    }
}

static void put_jobs(struct packer *self, const struct snapshot *snapshot)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new(), programs = g_ptr_array_new();
    g_autoptr(GPtrArray) caches = g_ptr_array_new();
    g_autoptr(GArray) program_jobs = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) cache_jobs = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        struct snapshot_job *job = &snapshot->jobs[i];
        g_ptr_array_add(jobs, job);
        for (uint32_t use = 0; use < job->program_count; use++) {
            g_ptr_array_add(programs, &job->programs[use]);
            g_array_append_val(program_jobs, i);
        }
        if (job->cache_use) {
            g_ptr_array_add(caches, job->cache_use);
            g_array_append_val(cache_jobs, i);
        }
    }
    put_table(self, packed_job_fields, jobs);
    put_table(self, packed_program_fields, programs);
    put_array(self, "program.job", G_VARIANT_TYPE_UINT32, program_jobs);
    put_table(self, packed_cache_fields, caches);
    put_array(self, "cache.job", G_VARIANT_TYPE_UINT32, cache_jobs);
}

static void put_texts(struct packer *self, const struct snapshot_set *set)
{
    g_autoptr(GArray) texts = g_array_new(FALSE, FALSE, 1);
    for (uint32_t id = 1; id < snapshot_set_text_end(set); id++) {
        const char *text = snapshot_set_text(set, id);
        g_array_append_vals(texts, text, (guint)strlen(text) + 1);
    }
    put_array(self, "texts", G_VARIANT_TYPE_BYTE, texts);
    put_array(self, "contents", G_VARIANT_TYPE_UINT64, set->contents);
}

GBytes *snapshot_pack(struct build *build)
{
    G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);
    g_autoptr(snapshot_set) set = snapshot_set_new();
    path_mapping_mark_root(set->path_mapping);
    set->commands = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const struct snapshot *snapshot = snapshot_set_add(set, build, "");

    g_autoptr(GArray) lists = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GHashTable) list_numbers = g_hash_table_new(NULL, NULL);
    struct packer packer = {.lists = lists, .list_numbers = list_numbers};
    g_variant_builder_init(&packer.members, G_VARIANT_TYPE_VARDICT);
    put_build(&packer, snapshot);
    put_jobs(&packer, snapshot);
    put_table(&packer, packed_version_fields, set->versions);
    put_texts(&packer, set);
    put_array(&packer, "commands", G_VARIANT_TYPE_UINT32, set->commands);
    put_array(&packer, "lists", G_VARIANT_TYPE_UINT32, lists);
    g_autoptr(GVariant) packed = g_variant_ref_sink(g_variant_builder_end(&packer.members));
    return g_variant_get_data_as_bytes(packed);
}
