/*
 * The .profdata that llvm-profdata writes: a little-endian header of offsets, summaries, and a hash
 * table from each name to its records. Reading through the table's buckets passes over the
 * summaries, which say nothing that the records do not.
 */
#include "base/error.h"
#include "importers/profdata/common.h"

#include <inttypes.h>

enum {
    NEWEST_VERSION = 14,
    HASH_TYPE_MD5 = 0,
};

struct indexed {
    struct profile *profile;
    struct cursor file; /* stays at the start, from which offsets count */
    uint32_t version;
    uint64_t table_offset, binary_ids_offset, traces_offset, vtable_names_offset;
    GArray *names;
};

bool profdata_is_indexed(struct bytes head)
{
    return bytes_start_with(head, "\xfflprofi\x81", 8);
}

static bool read_header(struct cursor *in, struct indexed *indexed)
{
    cursor_uint(in, 8);
    uint64_t word = cursor_uint(in, 8);
    uint32_t version = indexed->version = (uint32_t)word;
    indexed->profile->flags = word >> 32;
    if (cursor_ok(in) && (version < 1 || version > NEWEST_VERSION))
        return error_set(in->fault,
                         "byte 8: indexed profile version %" PRIu32 " is not one of 1 to %d; "
                         "convert it with 'llvm-profdata merge --text' of the LLVM that wrote it",
                         version, NEWEST_VERSION);
    cursor_uint(in, 8);
    if (cursor_uint(in, 8) != HASH_TYPE_MD5)
        cursor_fail(in, in->at - 8, "unknown type of hash");
    indexed->table_offset = cursor_uint(in, 8);
    cursor_uint(in, version >= 8 ? 8 : 0); /* the memory profile */
    indexed->binary_ids_offset = cursor_uint(in, version >= 9 ? 8 : 0);
    indexed->traces_offset = cursor_uint(in, version >= 10 ? 8 : 0);
    indexed->vtable_names_offset = cursor_uint(in, version >= 12 ? 8 : 0);
    return cursor_ok(in);
}

/* Returns the bytes that follow their count, and are padded to a whole number of words. */
static struct cursor take_padded(struct cursor *data, const char *what)
{
    struct cursor bytes = cursor_take(data, cursor_uint(data, 8), 1, what);
    cursor_take(data, -cursor_left(&bytes) % 8, 1, what);
    return bytes;
}

/* Before version 14, each byte had a word to itself. */
static struct profile_range read_bitmap(struct cursor *data, const struct indexed *indexed)
{
    const char *what = "a function's bitmap";
    size_t width = indexed->version >= 14 ? 1 : 8;
    struct cursor bytes =
        width == 1 ? take_padded(data, what) : cursor_take(data, cursor_uint(data, 8), 8, what);
    struct profile_range range = {indexed->profile->bitmaps->len, cursor_left(&bytes) / width};
    while (cursor_left(&bytes)) {
        uint8_t byte = cursor_uint(&bytes, width);
        g_array_append_val(indexed->profile->bitmaps, byte);
    }
    return range;
}

static void read_record(struct cursor *data, struct indexed *indexed, uint32_t name)
{
    struct profile *profile = indexed->profile;
    struct profile_function function = {.hash = cursor_uint(data, 8), .name = name};
    uint64_t count = indexed->version == 1 ? cursor_left(data) / 8 : cursor_uint(data, 8);
    struct cursor counters = cursor_take(data, count, 8, "a function's counters");
    function.counts = profdata_read_counts(&counters, profile);
    if (indexed->version >= 11)
        function.bitmap = read_bitmap(data, indexed);
    if (indexed->version >= 14)
        take_padded(data, "the bits that say which of a GPU function's blocks are uniform");
    if (indexed->version >= 3)
        function.sites = profdata_read_sites(data, profile);
    g_array_append_val(profile->functions, function);
}

static void read_bucket(struct cursor *in, struct indexed *indexed)
{
    for (uint16_t items = cursor_uint(in, 2); items && cursor_ok(in); items--) {
        uint64_t hash = cursor_uint(in, 8), name_size = cursor_uint(in, 8);
        uint64_t data_size = cursor_uint(in, 8);
        uint32_t name = cursor_string(in, name_size, indexed->profile);
        name_map_add_hash(indexed->names, hash, name);
        struct cursor data = cursor_take(in, data_size, 1, "a name's records");
        do
            read_record(&data, indexed, name);
        while (cursor_left(&data));
    }
}

static void read_table(struct indexed *indexed)
{
    struct cursor table = cursor_ahead(&indexed->file, indexed->table_offset, "the hash table");
    size_t start = table.at, bytes_read = 0;
    uint64_t bucket_count = cursor_uint(&table, 8), name_count = cursor_uint(&table, 8);
    struct cursor offsets = cursor_take(&table, bucket_count, 8, "the hash buckets");
    while (cursor_left(&offsets)) {
        uint64_t offset = cursor_uint(&offsets, 8);
        if (!offset)
            continue;
        struct cursor bucket = cursor_ahead(&indexed->file, offset, "a hash bucket");
        read_bucket(&bucket, indexed);
        bytes_read += bucket.at - offset;
        if (bytes_read > indexed->file.end)
            cursor_fail(&table, offsets.at - 8, "the hash buckets overlap");
    }
    if (name_count != indexed->names->len)
        cursor_fail(&table, start, "the hash table declares %" PRIu64 " names and holds %u",
                    name_count, indexed->names->len);
}

/* Returns the section at @offset that starts with its own size. An offset of 0 means none. */
static struct cursor find_section(struct indexed *indexed, uint64_t offset, const char *what)
{
    struct cursor rest = cursor_ahead(&indexed->file, offset, what);
    return cursor_take(&rest, offset ? cursor_uint(&rest, 8) : 0, 1, what);
}

/* The order of first calls is not kept, but a file that ends within it is still cut short. */
static void check_traces(struct indexed *indexed)
{
    struct cursor in = cursor_ahead(&indexed->file, indexed->traces_offset, "the temporal traces");
    uint64_t count = cursor_uint(&in, 8);
    cursor_uint(&in, 8); /* how many were seen */
    for (; count && cursor_ok(&in); count--) {
        cursor_uint(&in, 8); /* the weight */
        cursor_take(&in, cursor_uint(&in, 8), 8, "the functions of a temporal trace");
    }
}

void profdata_read_indexed(struct cursor *in, struct profile *profile)
{
    g_autoptr(GArray) names = name_map_new();
    struct indexed indexed = {.profile = profile, .file = *in, .names = names};
    if (!read_header(in, &indexed))
        return;
    profile->variant = profile_printf(profile, "indexed version %" PRIu32, indexed.version);

    read_table(&indexed);
    find_section(&indexed, indexed.binary_ids_offset, "the binary ids");
    struct cursor blob = find_section(&indexed, indexed.vtable_names_offset, "the vtable names");
    profdata_read_names(&blob, profile, names, &(uint64_t){profdata_inflation_budget(in->end)});
    if (indexed.traces_offset && (profile->flags & PROFILE_TEMPORAL))
        check_traces(&indexed);

    name_map_sort(names);
    if (cursor_ok(in))
        profdata_name_values(profile, 0, names, names, false);
}
