/*
 * The .profraw that an instrumented program writes: a copy of its own memory, so in its byte order
 * and with its pointers. Each shared library appends a profile of its own:
 *
 *   header, binary ids, records, counters, bitmaps, GPU counters, names, vtables, vtable names,
 *   a value block for each record that has value sites
 *
 * Sections are padded as the header says, and are not otherwise aligned.
 */
#include "base/error.h"
#include "importers/profdata/common.h"

#include <inttypes.h>

enum {
    OLDEST_VERSION = 5,
    NEWEST_VERSION = 11,
    /* Records of a weak function may share counters, but not so as to multiply the file. */
    MAX_COUNTER_REUSE = 8,
};

static const struct magic {
    const char *bytes;
    size_t pointer_size;
    bool big_endian;
} magics[] = {
    {"\x81rforpl\xff", 8, false},
    {"\x81Rforpl\xff", 4, false},
    {"\xfflprofr\x81", 8, true},
    {"\xfflprofR\x81", 4, true},
};

enum header_field {
    BINARY_IDS_SIZE,
    RECORD_COUNT,
    PAD_BEFORE_COUNTERS,
    COUNTER_COUNT,
    PAD_AFTER_COUNTERS,
    BITMAP_SIZE,
    PAD_AFTER_BITMAP,
    UNIFORM_COUNT,
    PAD_AFTER_UNIFORM,
    UNIFORM_DELTA,
    NAMES_SIZE,
    COUNTERS_DELTA,
    BITMAP_DELTA,
    NAMES_DELTA,
    VTABLE_COUNT,
    VTABLE_NAMES_SIZE,
    LAST_VALUE_KIND,
    HEADER_FIELD_COUNT
};

/* The version that added each u64 of the header; 0 for those that were always there. */
static const uint8_t field_since[HEADER_FIELD_COUNT] = {
    [BINARY_IDS_SIZE] = 7, [BITMAP_SIZE] = 9,        [PAD_AFTER_BITMAP] = 9,
    [UNIFORM_COUNT] = 11,  [PAD_AFTER_UNIFORM] = 11, [UNIFORM_DELTA] = 11,
    [BITMAP_DELTA] = 9,    [VTABLE_COUNT] = 10,      [VTABLE_NAMES_SIZE] = 10,
};

/* The profile of one program or library. */
struct module {
    struct profile *profile;
    uint32_t version, flags;
    size_t pointer_size;
    uint64_t header[HEADER_FIELD_COUNT];
    struct cursor records, counters, bitmaps, names, vtables, vtable_names;
};

struct record {
    uint64_t name_hash, hash;
    uint64_t counters_offset, bitmap_offset, address;
    uint32_t counter_count, bitmap_size;
    bool has_sites;
};

/* What is left of the limits on a whole file, in bytes. */
struct budgets {
    uint64_t names, counters;
};

static const struct magic *find_magic(struct bytes head)
{
    for (size_t i = 0; i < G_N_ELEMENTS(magics); i++)
        if (bytes_start_with(head, magics[i].bytes, 8))
            return &magics[i];
    return NULL;
}

bool profdata_is_raw(struct bytes head)
{
    return find_magic(head) != NULL;
}

static bool read_header(struct cursor *in, struct module *module)
{
    const struct magic *magic = find_magic(cursor_rest(in));
    if (cursor_left(in) < 8)
        cursor_want_more(in);
    if (!magic)
        return cursor_fail(in, in->at, "what follows a raw profile is not another");
    in->big_endian = magic->big_endian;
    module->pointer_size = magic->pointer_size;
    cursor_uint(in, 8);
    uint64_t word = cursor_uint(in, 8);
    module->version = (uint32_t)word;
    module->flags = word >> 32;
    if (cursor_ok(in) && (module->version < OLDEST_VERSION || module->version > NEWEST_VERSION))
        return error_set(in->fault,
                         "byte %zu: raw profile version %" PRIu32 " is not one of %d to %d; "
                         "convert it with 'llvm-profdata merge --text' of the compiler's own LLVM",
                         in->at - 8, module->version, OLDEST_VERSION, NEWEST_VERSION);

    for (int field = 0; field < HEADER_FIELD_COUNT; field++)
        if (module->version >= field_since[field])
            module->header[field] = cursor_uint(in, 8);
    if (module->version == 6)
        module->header[BINARY_IDS_SIZE] = cursor_uint(in, 8);
    return cursor_ok(in);
}

static size_t record_size(const struct module *module)
{
    bool wide = module->pointer_size == 8;
    if (module->version >= 11)
        return wide ? 72 : 56;
    if (module->version >= 9)
        return wide ? 64 : 48;
    return wide ? 48 : 40;
}

static size_t counter_size(const struct module *module)
{
    return module->flags & PROFILE_BYTE_COVERAGE ? 1 : 8;
}

static size_t vtable_size(const struct module *module)
{
    return 8 + 2 * module->pointer_size;
}

static struct cursor take_section(struct cursor *in, uint64_t count, size_t size, uint64_t padding,
                                  const char *what)
{
    struct cursor section = cursor_take(in, count, size, what);
    cursor_take(in, padding, 1, "padding");
    return section;
}

static void find_sections(struct cursor *in, struct module *module)
{
    const uint64_t *header = module->header;
    take_section(in, header[BINARY_IDS_SIZE], 1, 0, "the binary ids");
    module->records = take_section(in, header[RECORD_COUNT], record_size(module),
                                   header[PAD_BEFORE_COUNTERS], "the records");
    module->counters = take_section(in, header[COUNTER_COUNT], counter_size(module),
                                    header[PAD_AFTER_COUNTERS], "the counters");
    module->bitmaps =
        take_section(in, header[BITMAP_SIZE], 1, header[PAD_AFTER_BITMAP], "the bitmaps");
    take_section(in, header[UNIFORM_COUNT], 8, header[PAD_AFTER_UNIFORM], "the GPU counters");
    module->names = take_section(in, header[NAMES_SIZE], 1, -header[NAMES_SIZE] % 8, "the names");
    module->vtables = take_section(in, header[VTABLE_COUNT], vtable_size(module), 0, "the vtables");
    module->vtable_names = take_section(in, header[VTABLE_NAMES_SIZE], 1,
                                        -header[VTABLE_NAMES_SIZE] % 8, "the vtable names");
}

/* Reads a pointer of the record at @record_offset as an offset in the section that @delta places.
 */
static uint64_t read_offset(struct cursor *in, const struct module *module, uint64_t delta,
                            size_t record_offset)
{
    uint64_t offset = cursor_uint(in, module->pointer_size) - delta;
    if (module->version >= 8) /* pointers became relative to their record */
        offset += record_offset;
    return module->pointer_size == 4 ? (uint32_t)offset : offset;
}

static struct record read_record(struct cursor *in, const struct module *module)
{
    size_t offset = in->at - module->records.at;
    struct record record = {.name_hash = cursor_uint(in, 8)};
    record.hash = cursor_uint(in, 8);
    record.counters_offset = read_offset(in, module, module->header[COUNTERS_DELTA], offset);
    if (module->version >= 11)
        cursor_uint(in, module->pointer_size); /* the GPU counters */
    if (module->version >= 9)
        record.bitmap_offset = read_offset(in, module, module->header[BITMAP_DELTA], offset);
    record.address = cursor_uint(in, module->pointer_size);
    cursor_uint(in, module->pointer_size); /* the values, while the program ran */
    record.counter_count = cursor_uint(in, 4);
    record.has_sites = cursor_uint(in, module->version >= 10 ? 6 : 4) != 0;
    if (module->version >= 10)
        cursor_uint(in, 2); /* padding, or the size of a GPU wave */
    if (module->version >= 9)
        record.bitmap_size = cursor_uint(in, 4);
    return record;
}

static struct profile_range read_counters(struct module *module, const struct record *record)
{
    const char *what = "a function's counters";
    struct cursor rest = cursor_ahead(&module->counters, record->counters_offset, what);
    struct cursor in = cursor_take(&rest, record->counter_count, counter_size(module), what);
    if (module->flags & PROFILE_TEMPORAL)
        cursor_uint(&in, 8); /* the order of first calls */
    if (counter_size(module) == 8)
        return profdata_read_counts(&in, module->profile);

    struct profile_range range = {module->profile->counts->len, cursor_left(&in)};
    while (cursor_left(&in)) {
        uint64_t executed = cursor_uint(&in, 1) == 0;
        g_array_append_val(module->profile->counts, executed);
    }
    return range;
}

static struct profile_range read_bitmap(struct module *module, const struct record *record)
{
    if (record->bitmap_size == 0)
        return (struct profile_range){0};
    const char *what = "a function's bitmap";
    struct cursor rest = cursor_ahead(&module->bitmaps, record->bitmap_offset, what);
    struct cursor in = cursor_take(&rest, record->bitmap_size, 1, what);
    struct profile_range range = {module->profile->bitmaps->len, cursor_left(&in)};
    g_array_append_vals(module->profile->bitmaps, cursor_rest(&in).data, range.count);
    return range;
}

/* LLVM reads a record whose name is missing, so this does too. */
static uint32_t name_of(struct profile *profile, const GArray *names, uint64_t hash)
{
    uint32_t name = name_map_find(names, hash).name;
    if (name)
        return name;
    profile_note(profile, "some functions have no name in the file, and go by the hash of it");
    return profile_printf(profile, "(unnamed 0x%016" PRIx64 ")", hash);
}

/* Reads the records, and their value blocks from @in. Returns the functions by address. */
static GArray *read_functions(struct cursor *in, struct module *module, const GArray *names,
                              uint64_t *budget)
{
    GArray *addresses = name_map_new();
    for (struct cursor records = module->records; cursor_left(&records);) {
        size_t start = records.at;
        struct cursor fields = cursor_take(&records, 1, record_size(module), "a record");
        struct record record = read_record(&fields, module);
        if (record.counter_count == 0)
            cursor_fail(in, start, "a record has no counters");

        struct profile_function function = {record.hash,
                                            name_of(module->profile, names, record.name_hash)};
        function.counts = read_counters(module, &record);
        function.bitmap = read_bitmap(module, &record);
        if (record.has_sites)
            function.sites = profdata_read_sites(in, module->profile);
        g_array_append_val(module->profile->functions, function);

        uint64_t used = function.counts.count * counter_size(module) + function.bitmap.count;
        if (used > *budget)
            cursor_fail(in, start, "too many records use the same counters");
        *budget -= used;
        struct name_entry entry = {record.address, 1, record.name_hash, function.name};
        if (record.address)
            g_array_append_val(addresses, entry);
    }
    name_map_sort(addresses);
    return addresses;
}

/* Returns the vtables by address. */
static GArray *read_vtables(struct module *module, const GArray *names)
{
    GArray *addresses = name_map_new();
    while (cursor_left(&module->vtables)) {
        struct cursor fields = cursor_take(&module->vtables, 1, vtable_size(module), "a vtable");
        struct name_entry entry = {.hash = cursor_uint(&fields, 8)};
        entry.key = cursor_uint(&fields, module->pointer_size);
        entry.size = cursor_uint(&fields, 4);
        entry.name = name_map_find(names, entry.hash).name;
        g_array_append_val(addresses, entry);
    }
    name_map_sort(addresses);
    return addresses;
}

static void read_module(struct cursor *in, struct module *module, struct budgets *budgets)
{
    g_autoptr(GArray) names = name_map_new();
    profdata_read_names(&module->names, module->profile, names, &budgets->names);
    profdata_read_names(&module->vtable_names, module->profile, names, &budgets->names);
    name_map_sort(names);

    uint32_t first_site = module->profile->sites->len;
    g_autoptr(GArray) targets = read_functions(in, module, names, &budgets->counters);
    g_autoptr(GArray) vtables = read_vtables(module, names);
    if (cursor_ok(in))
        profdata_name_values(module->profile, first_site, targets, vtables, true);
}

void profdata_read_raw(struct cursor *in, struct profile *profile)
{
    static const char uncorrelated[] =
        "counters whose functions are named only in the program's debug info or binary; run "
        "'llvm-profdata merge --debug-info=PROGRAM' (or --binary-file) and import the result";
    struct budgets budgets = {profdata_inflation_budget(in->end),
                              MIN((uint64_t)in->end * MAX_COUNTER_REUSE, INPUT_MAX_WHOLE)};
    bool any_uncorrelated = false;
    while (cursor_left(in)) {
        struct module module = {.profile = profile};
        if (!read_header(in, &module))
            return;
        find_sections(in, &module);
        read_module(in, &module, &budgets);
        any_uncorrelated |= !module.header[RECORD_COUNT] && module.header[COUNTER_COUNT];
        profile->flags |= module.flags;
        profile->variant = profile_printf(profile, "raw version %" PRIu32, module.version);
        while (cursor_left(in) && cursor_rest(in).data[0] == 0)
            in->at++;
    }
    cursor_want_more(in); /* another profile may follow */
    if (any_uncorrelated && profile->functions->len)
        profile_note(profile, "left out: %s", uncorrelated);
    else if (any_uncorrelated && cursor_ok(in))
        error_set(in->fault, "byte 0: this raw profile has no records, only %s", uncorrelated);
}
