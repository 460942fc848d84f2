#include "importers/profdata/common.h"

#include "base/order.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum {
    MD5_SIZE = 16,
    MAX_DEFLATE_RATIO = 1032,
    NAME_OVERHEAD = 128,
};

uint64_t profdata_name_hash(const char *name)
{
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(md5, (const guchar *)name, -1);
    uint64_t digest[MD5_SIZE / sizeof(uint64_t)];
    g_checksum_get_digest(md5, (guint8 *)digest, &(gsize){sizeof digest});
    return GUINT64_FROM_LE(digest[0]);
}

GArray *name_map_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct name_entry));
}

void name_map_add_hash(GArray *map, uint64_t hash, uint32_t name)
{
    struct name_entry entry = {.key = hash, .size = 1, .hash = hash, .name = name};
    g_array_append_val(map, entry);
}

DEFINE_ORDER(compare_keys, struct name_entry, key, ASCENDING)

void name_map_sort(GArray *map)
{
    g_array_sort(map, compare_keys);
}

struct name_entry name_map_find(const GArray *map, uint64_t key)
{
    const struct name_entry *entries = (const struct name_entry *)map->data;
    size_t low = map->len ? order_count_until(&entries->key, sizeof *entries, map->len, key) : 0;
    if (low && key - entries[low - 1].key < entries[low - 1].size)
        return entries[low - 1];
    return (struct name_entry){0};
}

uint64_t profdata_inflation_budget(size_t size)
{
    return MIN(INPUT_FREE_INFLATION + (uint64_t)size * INPUT_MAX_RATIO, INPUT_MAX_WHOLE);
}

static uint64_t read_uleb128(struct cursor *in)
{
    size_t start = in->at;
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_uint(in, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(in, start, "a length has more than 64 bits");
    return 0;
}

/* Returns the text of the next chunk of @blob, for the caller to free, or NULL on a fault. */
static char *read_chunk(struct cursor *blob, uint64_t *budget)
{
    size_t start = blob->at;
    uint64_t size = read_uleb128(blob), packed_size = read_uleb128(blob);
    struct cursor stored = cursor_take(blob, packed_size ? packed_size : size, 1, "the names");
    if (size > MIN(*budget, profdata_inflation_budget(cursor_left(&stored))) ||
        (packed_size && size / MAX_DEFLATE_RATIO > packed_size))
        cursor_fail(blob, start, "the names would inflate to %" PRIu64 " bytes, over the limit",
                    size);
    if (!cursor_ok(blob))
        return NULL;
    *budget -= size;

    g_autofree char *text = g_malloc(size + 1);
    const uint8_t *data = cursor_rest(&stored).data;
    uLongf inflated = size;
    if (!packed_size)
        memcpy(text, data, size);
    else if (uncompress((Bytef *)text, &inflated, data, packed_size) != Z_OK || inflated != size)
        cursor_fail(blob, stored.at, "the compressed names do not inflate");
    if (cursor_ok(blob) && memchr(text, '\0', size))
        cursor_fail(blob, stored.at, "a name holds a NUL byte");
    text[size] = '\0';
    return cursor_ok(blob) ? g_steal_pointer(&text) : NULL;
}

/* Cuts up @text. A name costs its entry too, or tiny ones could fill memory within the budget. */
static bool add_names(char *text, struct profile *profile, GArray *map, uint64_t *budget)
{
    for (const char *name; (name = strsep(&text, "\x01"));) {
        if (*budget < NAME_OVERHEAD)
            return false;
        *budget -= NAME_OVERHEAD;
        name_map_add_hash(map, profdata_name_hash(name), profile_intern(profile, name));
    }
    return true;
}

void profdata_read_names(struct cursor *blob, struct profile *profile, GArray *map,
                         uint64_t *budget)
{
    while (cursor_left(blob)) {
        if (cursor_rest(blob).data[0] == 0) {
            blob->at++;
            continue;
        }
        g_autofree char *text = read_chunk(blob, budget);
        if (!add_names(text, profile, map, budget))
            cursor_fail(blob, blob->at, "the names inflate to over the limit");
    }
}

struct profile_range profdata_read_counts(struct cursor *in, struct profile *profile)
{
    struct profile_range range = {profile->counts->len, cursor_left(in) / sizeof(uint64_t)};
    g_array_set_size(profile->counts, range.first + range.count);
    for (uint32_t i = 0; i < range.count; i++)
        g_array_index(profile->counts, uint64_t, range.first + i) = cursor_uint(in, 8);
    return range;
}

static void read_sites_of_one_kind(struct cursor *block, struct profile *profile)
{
    uint32_t kind = cursor_uint(block, 4);
    if (kind >= SITE_KIND_COUNT)
        cursor_fail(block, block->at - 4, "unknown value kind %" PRIu32, kind);
    uint64_t site_count = cursor_uint(block, 4);
    struct cursor lengths = cursor_take(block, site_count, 1, "the value sites");
    cursor_take(block, -site_count % 8, 1, "padding");

    while (cursor_left(&lengths)) {
        struct profile_site site = {kind, {profile->values->len, cursor_uint(&lengths, 1)}};
        for (struct cursor pairs = cursor_take(block, site.values.count, 16, "the values");
             cursor_left(&pairs);) {
            struct profile_value value = {.value = cursor_uint(&pairs, 8)};
            value.count = cursor_uint(&pairs, 8);
            g_array_append_val(profile->values, value);
        }
        g_array_append_val(profile->sites, site);
    }
}

struct profile_range profdata_read_sites(struct cursor *in, struct profile *profile)
{
    size_t start = in->at;
    uint32_t size = cursor_uint(in, 4), kinds = cursor_uint(in, 4), first = profile->sites->len;
    if (size < 8 || size % 8 || kinds > SITE_KIND_COUNT)
        cursor_fail(in, start, "a value block has %" PRIu32 " bytes and %" PRIu32 " kinds", size,
                    kinds);
    struct cursor block = cursor_take(in, size - 8, 1, "a value block");
    for (uint32_t i = 0; i < kinds && cursor_ok(in); i++)
        read_sites_of_one_kind(&block, profile);
    return profdata_close_sites(profile, first);
}

static int compare_sites(const void *left, const void *right, G_GNUC_UNUSED void *data)
{
    const struct profile_site *a = left, *b = right;
    return (int)a->kind - (int)b->kind;
}

struct profile_range profdata_close_sites(struct profile *profile, uint32_t first)
{
    struct profile_range range = {first, profile->sites->len - first};
    if (range.count > 1) /* the sort is stable */
        g_qsort_with_data(&g_array_index(profile->sites, struct profile_site, first), range.count,
                          sizeof(struct profile_site), compare_sites, NULL);
    return range;
}

void profdata_name_values(struct profile *profile, uint32_t first, const GArray *targets,
                          const GArray *vtables, bool by_address)
{
    for (guint i = first; i < profile->sites->len; i++) {
        struct profile_site site = g_array_index(profile->sites, struct profile_site, i);
        for (uint32_t j = 0; site.kind != SITE_MEMOP_SIZE && j < site.values.count; j++) {
            struct profile_value *value =
                &g_array_index(profile->values, struct profile_value, site.values.first + j);
            struct name_entry entry =
                name_map_find(site.kind == SITE_VTABLE ? vtables : targets, value->value);
            value->name = entry.name;
            if (by_address)
                value->value = entry.hash;
        }
    }
}
