#include "tracefmt/journal/record_batch.h"

#include "tracefmt/container.h"

#include <journal.pb-c.h>

#define MAX_RECORDS 16384
#define ENOUGH_BYTES ((size_t)2 * CHUNK_BYTES)
#define COLUMN_END (FIELD_FILES_TO + 1)

/* One field of Files, as the varints that are still to be taken. */
struct column {
    const uint8_t *next;
    size_t length, count; /* of its bytes and its varints */
};

void record_batch_clear(struct record_batch *batch)
{
    g_clear_pointer(&batch->records, g_array_unref);
    arena_clear(&batch->arena);
}

/* Protobuf lets a repeated field come in any number of pieces, which this joins. */
static bool find_columns(struct column *columns, struct wire_span record, struct arena *arena)
{
    struct wire_field field;
    enum wire_result result;
    for (struct wire_span rest = record; (result = wire_next(&rest, &field)) == WIRE_FIELD;) {
        size_t count;
        if (field.number >= COLUMN_END || !field.value.length)
            continue;
        if ((field.type != WIRE_BYTES && field.type != WIRE_VARINT) ||
            !wire_count_varints(field.value, &count))
            return false;
        columns[field.number].length += field.value.length;
        columns[field.number].count += count;
    }
    uint8_t *ends[COLUMN_END];
    for (size_t i = 0; i < COLUMN_END; i++) {
        columns[i].next = ends[i] = arena_take(arena, columns[i].length + WIRE_VARINT_OVERREAD);
        memset(ends[i] + columns[i].length, 0, WIRE_VARINT_OVERREAD);
    }
    while (wire_next(&record, &field) == WIRE_FIELD)
        if (field.number < COLUMN_END)
            ends[field.number] = mempcpy(ends[field.number], field.value.data, field.value.length);
    return result == WIRE_END;
}

static bool have_as_many_rows(const struct column *columns)
{
    struct column lengths = columns[FIELD_FILES_RUN_LENGTH];
    uint64_t accesses = 0;
    for (size_t i = 0; i < lengths.count; i++)
        accesses += (uint32_t)wire_take_counted_varint(&lengths.next);
    return columns[FIELD_FILES_PROCESS_DELTA].count == lengths.count &&
           columns[FIELD_FILES_KIND].count == accesses &&
           columns[FIELD_FILES_PATH_DELTA].count == accesses &&
           columns[FIELD_FILES_TS_DELTA_US].count == accesses;
}

static uint32_t take_id_step(const uint8_t **at)
{
    return (uint32_t)wire_unzigzag((uint32_t)wire_take_counted_varint(at));
}

/* Returns false if there are not as many targets as accesses that have one. */
static bool join_rows(const struct column *columns, struct unpacked_record *record,
                      struct arena *arena)
{
    const uint8_t *processes = columns[FIELD_FILES_PROCESS_DELTA].next;
    const uint8_t *lengths = columns[FIELD_FILES_RUN_LENGTH].next;
    const uint8_t *kinds = columns[FIELD_FILES_KIND].next;
    const uint8_t *paths = columns[FIELD_FILES_PATH_DELTA].next;
    const uint8_t *times = columns[FIELD_FILES_TS_DELTA_US].next;
    struct column targets = columns[FIELD_FILES_TO];
    size_t total = columns[FIELD_FILES_KIND].count;
    struct timed_file_event *rows = arena_take(arena, total * sizeof *rows), *row = rows;
    uint32_t process = 0, path = 0;
    uint64_t ts_us = 0;
    for (size_t run = 0; run < columns[FIELD_FILES_RUN_LENGTH].count; run++) {
        process += take_id_step(&processes);
        for (uint32_t left = (uint32_t)wire_take_counted_varint(&lengths); left; left--) {
            uint64_t kind = wire_take_counted_varint(&kinds);
            if (kind & KIND_HAS_TO && !targets.count--)
                return false;
            ts_us += wire_unzigzag(wire_take_counted_varint(&times));
            path += take_id_step(&paths);
            row->ts_ns = (int64_t)(ts_us * 1000);
            row->file.process = process;
            row->file.path = path;
            row->file.to = kind & KIND_HAS_TO ? wire_take_counted_varint(&targets.next) : 0;
            row->file.op = kind & KIND_OP_MASK;
            row->file.flags = (uint8_t)(kind >> KIND_FLAGS_SHIFT);
            row += (kind & KIND_OP_MASK) < FILE_OP_COUNT;
        }
    }
    if (targets.count)
        return false;
    record->message = rows;
    record->access_count = row - rows;
    record->unknown_accesses = total - record->access_count;
    return true;
}

/* Files is most of a journal, and protobuf-c takes several times as long over it. */
static void unpack_files(struct unpacked_record *record, struct wire_span bytes,
                         struct arena *arena)
{
    struct column columns[COLUMN_END] = {0};
    if (find_columns(columns, bytes, arena) &&
        !(have_as_many_rows(columns) && join_rows(columns, record, arena)))
        record->fault = "the columns of file accesses differ in length";
}

static void add_record(struct record_batch *batch, const struct wire_field *field)
{
    const ProtobufCFieldDescriptor *about =
        protobuf_c_message_descriptor_get_field(&journal__chunk__descriptor, field->number);
    if (!about || field->number == FIELD_CHUNK_START)
        return;
    struct unpacked_record record = {field->number};
    if (field->type == WIRE_BYTES && about->descriptor == &journal__files__descriptor)
        unpack_files(&record, field->value, &batch->arena);
    else if (field->type == WIRE_BYTES)
        record.message = arena_unpack(&batch->arena, about->descriptor, field->value);
    g_array_append_val(batch->records, record);
}

bool record_batch_unpack(struct record_batch *batch, struct wire_span *bytes)
{
    if (!batch->records)
        batch->records = g_array_new(FALSE, FALSE, sizeof(struct unpacked_record));
    g_array_set_size(batch->records, 0);
    arena_reset(&batch->arena);
    size_t before = bytes->length;
    struct wire_field field;
    while (batch->records->len < MAX_RECORDS && before - bytes->length < ENOUGH_BYTES &&
           wire_next(bytes, &field) == WIRE_FIELD)
        add_record(batch, &field);
    return bytes->length < before;
}
