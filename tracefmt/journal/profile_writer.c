#include "tracefmt/journal/profile_writer.h"

#include "tracefmt/journal/profile_schema.h"

#include <string.h>

enum {
    ROWS_PER_RECORD = 2048,
    STRING_BYTES_PER_RECORD = 64 << 10,
};

static void end_record(struct chunk_writer *chunks, size_t record)
{
    wire_end(&chunks->records, record);
    if (chunk_writer_is_full(chunks))
        chunk_writer_close(chunks);
}

static void write_start(struct chunk_writer *chunks, const struct profile *profile)
{
    struct wire *out = chunk_writer_records(chunks);
    size_t record = wire_begin(out, FIELD_CHUNK_PROFILE_START);
    wire_nonzero(out, FIELD_PROFILE_START_FORMAT, profile->format);
    wire_nonzero(out, FIELD_PROFILE_START_SOURCE, profile->source);
    wire_nonzero(out, FIELD_PROFILE_START_VARIANT, profile->variant);
    wire_nonzero(out, FIELD_PROFILE_START_FLAGS, profile->flags);
    wire_nonzero(out, FIELD_PROFILE_START_WEIGHT_UNIT, profile->weight_unit);
    wire_nonzero(out, FIELD_PROFILE_START_ORIGIN_UNIX_NS, profile->origin_unix_ns);
    wire_nonzero(out, FIELD_PROFILE_START_PROCESS, profile->process);
    wire_nonzero(out, FIELD_PROFILE_START_PLACEMENT, profile->placement);
    wire_nonzero(out, FIELD_PROFILE_START_OFFSET_NS, profile->offset_ns);
    end_record(chunks, record);
}

static void write_strings(struct chunk_writer *chunks, const struct string_table *strings)
{
    for (uint32_t id = 1, end = string_table_end(strings); id < end;) {
        struct wire *out = chunk_writer_records(chunks);
        size_t record = wire_begin(out, FIELD_CHUNK_PROFILE_STRINGS),
               vector = wire_begin(out, FIELD_PROFILE_STRINGS_TEXTS);
        for (size_t limit = out->length + STRING_BYTES_PER_RECORD;
             id < end && out->length < limit;) {
            const char *text = string_table_get(strings, id++);
            wire_append(out, text, strlen(text) + 1);
        }
        wire_end(out, vector);
        end_record(chunks, record);
    }
}

static void write_table(struct chunk_writer *chunks, const struct profile *profile, uint32_t number)
{
    const struct schema_table *table = &schema_tables[number];
    GArray *rows = schema_rows(profile, table);
    size_t row_size = g_array_get_element_size(rows);
    for (size_t first = table->implied_rows; first < rows->len; first += ROWS_PER_RECORD) {
        size_t end = MIN(first + ROWS_PER_RECORD, rows->len);
        struct wire *out = chunk_writer_records(chunks);
        size_t record = wire_begin(out, FIELD_CHUNK_PROFILE_ROWS);
        wire_nonzero(out, FIELD_PROFILE_ROWS_TABLE, number);
        wire_varint(out, FIELD_PROFILE_ROWS_COLUMNS, schema_column_count(table));
        size_t cells = wire_begin(out, FIELD_PROFILE_ROWS_DELTA);
        for (const struct schema_column *column = table->columns; column->size; column++) {
            uint64_t above = 0;
            for (size_t row = first; row < end; row++) {
                uint64_t value = schema_get(rows->data + row * row_size, *column);
                wire_append_varint(out, wire_zigzag((int64_t)(value - above)));
                above = value;
            }
        }
        wire_end(out, cells);
        end_record(chunks, record);
    }
}

void profile_write(struct chunk_writer *chunks, const struct profile *profile)
{
    write_start(chunks, profile);
    write_strings(chunks, profile->strings);
    for (uint32_t number = 0; number < SCHEMA_TABLE_COUNT; number++)
        write_table(chunks, profile, number);
    end_record(chunks, wire_begin(chunk_writer_records(chunks), FIELD_CHUNK_PROFILE_END));
}
