#include "tracefmt/container.h"
#include "tracefmt/journal/profile_schema.h"
#include "tracefmt/journal/profile_writer.h"
#include "tracefmt/trace_reader.h"
#include "tracefmt/trace_writer.h"

#include <criterion/criterion.h>

static uint64_t random_u64(GRand *random)
{
    return (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
}

/* Row @i of every table, with no field left at a value that a lost one would have. */
static void add_rows(struct profile *profile, GRand *random, uint32_t i)
{
    g_autofree char *text = g_strdup_printf("name \xff%u", g_rand_int(random));
    uint32_t name = profile_intern(profile, text);
    uint64_t big = random_u64(random);
    int64_t ns = (int64_t)(big >> 4) - (INT64_C(1) << 59);
    struct profile_range one = {i, 1};
    uint32_t stack = profile_intern_stack(profile, (uint32_t[]){name, 1}, 2);
    g_array_append_val(profile->notes, name);
    g_array_append_val(profile->counts, big);
    g_array_append_vals(profile->bitmaps, &(uint8_t){big}, 1);
    g_array_append_vals(profile->functions, &(struct profile_function){big, name, one, one, one},
                        1);
    g_array_append_vals(profile->sites, &(struct profile_site){SITE_VTABLE, one}, 1);
    g_array_append_vals(profile->values, &(struct profile_value){big, ~big, name}, 1);
    g_array_append_vals(profile->threads, &(struct profile_thread){big, ~i, name, 1}, 1);
    g_array_append_vals(profile->samples, &(struct profile_sample){ns, big, i, stack}, 1);
    g_array_append_vals(profile->spans,
                        &(struct profile_span){ns, ns + i, i, name, 1, name, SPAN_INCLUDE, name},
                        1);
    g_array_append_vals(profile->totals, &(struct profile_total){i, big, name}, 1);
    g_array_append_vals(profile->heap, &(struct profile_heap_op){HEAP_GROW, big, ~big}, 1);
    g_array_append_vals(profile->flows, (struct profile_flow[]){{i, i / 2}, {i / 2, i}}, i ? 2 : 0);
    g_array_append_vals(profile->readings, &(struct profile_reading){ns, i + 0.5, name}, 1);
}

static struct profile *full_profile(uint32_t rows)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(rows);
    struct profile *profile = profile_new(PROFILE_SPARKLES, "source");
    profile->variant = profile_intern(profile, "");
    profile->flags = PROFILE_TEMPORAL;
    profile->weight_unit = WEIGHT_EVENTS;
    profile->origin_unix_ns = INT64_MAX;
    profile->placement = PLACED_BY_USER;
    profile->offset_ns = -5;
    for (uint32_t i = 0; i < rows; i++)
        add_rows(profile, random, i);
    return profile;
}

/* With no timeline. */
static GBytes *save(const struct recording *recording)
{
    char *data;
    size_t size;
    FILE *stream = open_memstream(&data, &size);
    struct trace_writer *writer = trace_writer_new(stream, recording, NULL);
    cr_assert_not_null(trace_writer_timeline(writer, recording->paths, NULL));
    trace_writer_finish(writer);
    fclose(stream);
    return g_bytes_new_take(data, size);
}

/* Stores a small profile, @middle and a small one again. */
static GBytes *store(struct profile *middle)
{
    g_autoptr(recording) holder = recording_new();
    recording_add_profile(holder, full_profile(1));
    enum profile_format format = middle->format; /* which may be none that a recording takes */
    middle->format = 0;
    recording_add_profile(holder, middle);
    middle->format = format;
    recording_add_profile(holder, full_profile(2));
    return save(holder);
}

/* Padding lies only at the end of a row, so the columns must cover all that comes before it. */
static size_t stored_size(const struct schema_table *table)
{
    size_t size = 0;
    for (const struct schema_column *column = table->columns; column->size; column++) {
        cr_assert_eq(column->offset, size);
        size += column->size;
    }
    return size;
}

Test(profile_storage, a_large_profile_comes_back_the_same_from_bounded_chunks)
{
    g_autoptr(profile) original = full_profile(20000);
    g_autoptr(GBytes) file = store(full_profile(20000));
    struct wire_span rest = {g_bytes_get_data(file, NULL), g_bytes_get_size(file)};
    cr_assert_gt(rest.length, 4 * CHUNK_BYTES);
    for (struct wire_field packet; wire_next(&rest, &packet) == WIRE_FIELD;)
        cr_assert_lt(packet.value.length, 2 * CHUNK_BYTES);

    g_autoptr(recording) loaded = trace_parse(file, NULL, NULL);
    cr_assert(loaded->complete && loaded->profiles->len == 3);
    const struct profile *copy = loaded->profiles->pdata[1];
    cr_assert_arr_eq(copy, original, offsetof(struct profile, strings));
    cr_assert_eq(string_table_end(copy->strings), string_table_end(original->strings));
    for (uint32_t id = 1; id < string_table_end(copy->strings); id++)
        g_assert_cmpstr(profile_text(copy, id), ==, profile_text(original, id));

    for (const struct schema_table *table = schema_tables;
         table < schema_tables + SCHEMA_TABLE_COUNT; table++) {
        GArray *before = schema_rows(original, table), *after = schema_rows(copy, table);
        size_t row_size = g_array_get_element_size(before), size = stored_size(table);
        cr_assert(before->len >= 20000 && after->len == before->len);
        cr_assert_leq(row_size - size, sizeof(uint32_t));
        for (size_t at = 0; at < before->len * row_size; at += row_size)
            g_assert_cmpmem(after->data + at, size, before->data + at, size);
    }
}

#define FIELD(table, type, field)                                     \
    {                                                                 \
        offsetof(struct profile, table), offsetof(struct type, field) \
    }

Test(profile_storage, a_bad_index_costs_that_profile_and_is_reported)
{
    static const struct {
        size_t table, field;
    } indexes[] = {
        {offsetof(struct profile, notes), 0},
        {offsetof(struct profile, frames), 0},
        FIELD(functions, profile_function, name),
        FIELD(functions, profile_function, counts.first),
        FIELD(functions, profile_function, sites.count),
        FIELD(functions, profile_function, bitmap.first),
        FIELD(sites, profile_site, kind),
        FIELD(sites, profile_site, values.first),
        FIELD(values, profile_value, name),
        FIELD(threads, profile_thread, name),
        FIELD(threads, profile_thread, process_name),
        FIELD(samples, profile_sample, thread),
        FIELD(samples, profile_sample, stack),
        FIELD(stacks, profile_range, first),
        FIELD(spans, profile_span, thread),
        FIELD(spans, profile_span, name),
        FIELD(spans, profile_span, detail),
        FIELD(spans, profile_span, location),
        FIELD(spans, profile_span, kind),
        FIELD(totals, profile_total, name),
        FIELD(heap, profile_heap_op, op),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(indexes); i++) {
        struct profile *bad = full_profile(3);
        GArray *rows = G_STRUCT_MEMBER(GArray *, bad, indexes[i].table);
        char *second_row = rows->data + g_array_get_element_size(rows);
        G_STRUCT_MEMBER(uint32_t, second_row, indexes[i].field) = UINT32_MAX;
        g_autoptr(GBytes) file = store(bad);
        g_autoptr(recording) loaded = trace_parse(file, NULL, NULL);
        cr_expect(!loaded->complete && loaded->profiles->len == 2, "case %zu", i);
    }
}

Test(profile_storage, a_writer_that_is_not_in_the_recording_is_dropped)
{
    struct profile *orphan = full_profile(1);
    orphan->process = 1;
    g_autoptr(GBytes) file = store(orphan);
    g_autoptr(recording) loaded = trace_parse(file, NULL, NULL);
    cr_assert_not(loaded->complete);
    cr_assert_eq(((struct profile *)loaded->profiles->pdata[1])->process, 0);
}

Test(profile_storage, a_format_from_the_future_is_a_gap)
{
    struct profile *future = full_profile(3);
    future->format = PROFILE_FORMAT_COUNT;
    g_autoptr(GBytes) file = store(future);
    g_autoptr(recording) loaded = trace_parse(file, NULL, NULL);
    cr_assert_eq(loaded->profiles->len, 2);
    cr_assert_str_eq(g_array_index(loaded->gaps, struct gap, 0).kind, "newer-format");
}

Test(profile_storage, a_cut_file_keeps_the_whole_profiles_only)
{
    g_autoptr(GBytes) file = store(full_profile(5000));
    g_autoptr(GBytes) half = g_bytes_new_from_bytes(file, 0, g_bytes_get_size(file) / 2);
    g_autoptr(recording) loaded = trace_parse(half, NULL, NULL);
    cr_assert(!loaded->complete && loaded->profiles->len == 1);
}

/* Does what `import --into` does. */
static GBytes *add_a_profile(GBytes *file)
{
    g_autoptr(recording) loaded = trace_parse(file, NULL, NULL);
    recording_add_profile(loaded, full_profile(4));
    return save(loaded);
}

Test(profile_storage, saving_again_keeps_what_a_later_version_added)
{
    g_autoptr(profile) known = full_profile(1), future = full_profile(3);
    future->format = PROFILE_FORMAT_COUNT;
    g_auto(chunk_writer) chunks = {.section = SECTION_PROFILES};
    container_header(&chunks.packets, false);
    profile_write(&chunks, future);
    wire_text(chunk_writer_records(&chunks), 99, "a new kind of record");
    profile_write(&chunks, known);
    chunk_writer_close(&chunks);
    chunks.section++;
    wire_text(chunk_writer_records(&chunks), 100, "in a new section");
    chunk_writer_close(&chunks);
    struct wire *bytes = &chunks.packets;
    size_t journal_size = bytes->length;
    container_end_marker(bytes, container_crc32(0, bytes->data, bytes->length));

    for (size_t missing = 0; missing <= END_MARKER_BYTES; missing++) {
        g_autoptr(GBytes) file = g_bytes_new(bytes->data, bytes->length - missing);
        g_autoptr(GBytes) saved = add_a_profile(file);
        cr_assert_gt(g_bytes_get_size(saved), journal_size);
        cr_assert_arr_eq(g_bytes_get_data(saved, NULL), bytes->data, journal_size);
        g_autoptr(recording) loaded = trace_parse(saved, NULL, NULL);
        cr_assert_eq(loaded->complete, !missing);
        cr_assert_eq(loaded->profiles->len, 2);
        cr_assert_str_eq(g_array_index(loaded->gaps, struct gap, 0).kind, "newer-format");
    }
}

Test(profile_storage, a_profile_can_be_added_after_one_that_was_cut)
{
    g_autoptr(GBytes) file = store(full_profile(5000));
    for (size_t eighths = 1; eighths < 8; eighths++) {
        g_autoptr(GBytes) cut =
            g_bytes_new_from_bytes(file, 0, g_bytes_get_size(file) * eighths / 8);
        g_autoptr(GBytes) saved = add_a_profile(cut);
        g_autoptr(recording) loaded = trace_parse(saved, NULL, NULL);
        cr_assert(loaded->profiles->len == 2 && loaded->gaps->len == 1);
        cr_assert_str_eq(g_array_index(loaded->gaps, struct gap, 0).kind, "cut");
    }
}
