#include "recorder/outlines/name_index.h"

#include "base/arrays.h"
#include "base/hash.h"
#include "recorder/outlines/declarations.h"

enum {
    MAX_DECLARERS = 8, /* a name that more declare, such as swap, says nothing of what is needed */
};

/* One file that declares a name. */
struct declarer {
    uint32_t file;
    uint32_t next;  /* an index in name_index.declarers, or 0 */
    uint32_t count; /* with those that follow */
};

struct name_index {
    GHashTable *first; /* a name with one of its bits, or none -> an index in declarers */
    GArray *declarers;
    GHashTable *in_sources;    /* a name -> the one source that defines it, or SEVERAL */
    GHashTable *clash_numbers; /* a name -> its number */
    bool is_namespace_open;    /* by one of the project's headers */
};

#define SEVERAL GUINT_TO_POINTER(UINT32_MAX)

struct name_index *name_index_new(void)
{
    struct name_index index = {g_hash_table_new(NULL, NULL),
                               g_array_new(FALSE, TRUE, sizeof(struct declarer)),
                               g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    g_array_set_size(index.declarers, 1);
    return g_memdup2(&index, sizeof index);
}

void name_index_free(struct name_index *index)
{
    g_hash_table_unref(index->first);
    g_array_unref(index->declarers);
    g_hash_table_unref(index->in_sources);
    g_hash_table_unref(index->clash_numbers);
    g_free(index);
}

static const struct declarer *declarer_at(const struct name_index *index, uint32_t at)
{
    return &g_array_index(index->declarers, struct declarer, at);
}

static uint32_t find(const struct name_index *index, uint32_t key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(index->first, GUINT_TO_POINTER(key)));
}

static uint32_t bare(uint32_t name)
{
    return name & ~(uint32_t)NAME_BITS;
}

static void add_to_sources(struct name_index *index, uint32_t file, uint32_t name)
{
    gpointer key = GUINT_TO_POINTER(bare(name)), own = GUINT_TO_POINTER(file);
    gpointer known = g_hash_table_lookup(index->in_sources, key);
    if (!(name & NAME_BORROWED))
        g_hash_table_insert(index->in_sources, key, !known || known == own ? own : SEVERAL);
}

void name_index_add(struct name_index *index, uint32_t file, const struct source_scan *scan,
                    enum file_part_in_build part)
{
    index->is_namespace_open |= part == PART_HEADER && scan->opens_namespace;
    FOR_ROWS (const uint32_t, name, scan->declared) {
        if (part == PART_SOURCE) {
            add_to_sources(index, file, *name);
            continue;
        }
        /* A project's code is often in the namespace of its own headers, but not in a library's. */
        uint32_t key =
            bare(*name) | (*name & (NAME_MACRO | (part == PART_SYSTEM ? NAME_SCOPED : 0)));
        uint32_t first = find(index, key);
        struct declarer added = {file, first, declarer_at(index, first)->count + 1};
        if (declarer_at(index, first)->file == file || added.count > MAX_DECLARERS + 1)
            continue;
        g_hash_table_insert(index->first, GUINT_TO_POINTER(key),
                            GUINT_TO_POINTER(index->declarers->len));
        g_array_append_val(index->declarers, added);
    }
}

/* Appends the files from the declarer @at on, unless that group is among those @seen. */
static void add_group(const struct name_index *index, uint32_t at, GArray *uses, GHashTable *seen)
{
    if (!at || declarer_at(index, at)->count > MAX_DECLARERS)
        return;
    guint start = uses->len;
    uint64_t key = 0;
    for (; at; at = declarer_at(index, at)->next) {
        key = hash_mix(key, declarer_at(index, at)->file);
        g_array_append_val(uses, declarer_at(index, at)->file);
    }
    g_array_set_size(uses, g_hash_table_add(seen, GSIZE_TO_POINTER(key)) ? uses->len + 1 : start);
}

GArray *name_index_uses(const struct name_index *index, const struct source_scan *scan)
{
    GArray *uses = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_ROWS (const uint32_t, name, scan->mentioned) {
        add_group(index, find(index, bare(*name) | NAME_MACRO), uses, seen);
        if (!find(index, bare(*name) | NAME_MACRO)) /* a macro's use looks like a declaration */
            add_group(index, find(index, bare(*name)), uses, seen);
        if (*name & NAME_SCOPED || scan->opens_namespace || index->is_namespace_open)
            add_group(index, find(index, bare(*name) | NAME_SCOPED), uses, seen);
    }
    return uses;
}

GArray *name_index_clashes(struct name_index *index, const struct source_scan *scan)
{
    GArray *clashes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    FOR_ROWS (const uint32_t, name, scan->declared) {
        gpointer key = GUINT_TO_POINTER(bare(*name));
        if (*name & NAME_BORROWED || g_hash_table_lookup(index->in_sources, key) != SEVERAL ||
            (!(*name & NAME_MACRO) && find(index, bare(*name) | NAME_MACRO)))
            continue;
        uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(index->clash_numbers, key));
        if (!number) {
            number = g_hash_table_size(index->clash_numbers) + 1;
            g_hash_table_insert(index->clash_numbers, key, GUINT_TO_POINTER(number));
        }
        g_array_append_val(clashes, number);
    }
    return clashes;
}
