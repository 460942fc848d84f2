#include "tracefmt/journal/filter.h"

#include "tracefmt/container.h"

#include <journal.pb-c.h>

void journal_filter_clear(struct journal_filter *filter)
{
    g_clear_pointer(&filter->originals, g_hash_table_unref);
    g_clear_pointer(&filter->words, g_ptr_array_unref);
    wire_clear(&filter->input);
    wire_clear(&filter->text);
}

/* Leaves the words of @value in filter->words, and returns whether it is a vector. */
static bool split(struct journal_filter *filter, struct wire_span value)
{
    bool is_vector = !value.data[value.length - 1];
    if (!is_vector) {
        filter->text.length = 0;
        wire_append(&filter->text, value.data, value.length);
        wire_append(&filter->text, "", 1);
        value = (struct wire_span){filter->text.data, filter->text.length};
    }
    g_ptr_array_set_size(filter->words, 0);
    for (size_t at = 0; at < value.length; at += strlen((const char *)value.data + at) + 1)
        g_ptr_array_add(filter->words, (gpointer)(value.data + at));
    g_ptr_array_add(filter->words, NULL);
    return is_vector;
}

/* Writes @field if the filter changes it, and returns whether it did. */
static bool put_changed_text(struct journal_filter *filter, const char *name,
                             const struct wire_field *field, struct wire *out)
{
    static const char *const own[] = {"backend", "version", "exe_id", "kind", NULL};
    bool is_vector = split(filter, field->value);
    enum text_kind kind = is_vector                    ? TEXT_ARGUMENTS
                          : g_strv_contains(own, name) ? TEXT_OWN
                                                       : TEXT_PATH;
    g_auto(GStrv) words =
        filter->texts->apply(filter->texts, (const char *const *)filter->words->pdata, kind);
    if (!words)
        return false;
    size_t mark = wire_begin(out, field->number);
    for (char **word = words; *word; word++)
        wire_append(out, *word, strlen(*word) + is_vector);
    wire_end(out, mark);
    return true;
}

/* Writes the fields of a message of @type, and returns whether any changed. */
static bool put_fields(struct journal_filter *filter, const ProtobufCMessageDescriptor *type,
                       struct wire_span fields, struct wire *out)
{
    bool changed = false;
    struct wire_field field;
    for (const uint8_t *start = fields.data; wire_next(&fields, &field) == WIRE_FIELD;
         start = fields.data) {
        const ProtobufCFieldDescriptor *about =
            field.type == WIRE_BYTES && field.value.length
                ? protobuf_c_message_descriptor_get_field(type, field.number)
                : NULL;
        ProtobufCType holds = about ? about->type : PROTOBUF_C_TYPE_UINT64;
        if (holds == PROTOBUF_C_TYPE_MESSAGE) {
            size_t mark = wire_begin(out, field.number);
            changed |= put_fields(filter, about->descriptor, field.value, out);
            wire_end(out, mark);
        } else if ((holds == PROTOBUF_C_TYPE_BYTES || holds == PROTOBUF_C_TYPE_STRING) &&
                   put_changed_text(filter, about->name, &field, out)) {
            changed = true;
        } else {
            wire_append(out, start, fields.data - start);
        }
    }
    const ProtobufCFieldDescriptor *flag =
        changed ? protobuf_c_message_descriptor_get_field_by_name(type, "redacted") : NULL;
    if (flag)
        wire_varint(out, flag->id, true);
    return changed;
}

static void put_records(struct journal_filter *filter, struct wire_span records, struct wire *out)
{
    if (!filter->originals) {
        filter->originals = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
        filter->words = g_ptr_array_new();
    }
    struct wire_field field;
    for (const uint8_t *start = records.data; wire_next(&records, &field) == WIRE_FIELD;
         start = records.data) {
        gpointer key = GUINT_TO_POINTER(filter->next++);
        GBytes *original = g_hash_table_lookup(filter->originals, key);
        struct wire_span record = {start, records.data - start};
        if (original)
            record =
                (struct wire_span){g_bytes_get_data(original, NULL), g_bytes_get_size(original)};
        if (put_fields(filter, &journal__chunk__descriptor, record, out) && !original)
            g_hash_table_insert(filter->originals, key, g_bytes_new(record.data, record.length));
    }
}

void journal_filter_records(struct journal_filter *filter, struct wire *records, size_t start)
{
    if (!filter->texts || start == records->length)
        return;
    filter->input.length = 0;
    wire_append(&filter->input, records->data + start, records->length - start);
    records->length = start;
    put_records(filter, (struct wire_span){filter->input.data, filter->input.length}, records);
}

/* Leaves in filter->input the records of @packet, which a full disk may have @cut. */
static bool inflate_packet(struct journal_filter *filter, struct wire_span packet, bool cut)
{
    struct wire_span fields = packet;
    struct wire_field chunk = {0};
    wire_next(&fields, &chunk);
    return chunk.number == FIELD_PACKET_CHUNK && chunk.value.length &&
           (cut ? chunk_inflate_cut : chunk_inflate)(&filter->input, chunk.value, packet.length);
}

void journal_filter_file(struct journal_filter *filter, struct wire_span file, struct wire *out)
{
    g_auto(chunk_writer) chunks = {0};
    const struct wire *before = &filter->input, *after = &chunks.records;
    filter->next = 0;
    for (enum wire_result result = WIRE_FIELD; result == WIRE_FIELD && file.length;) {
        const uint8_t *start = file.data;
        struct wire_field packet = {0};
        result = wire_next(&file, &packet);
        bool changed = inflate_packet(filter, packet.value, result != WIRE_FIELD);
        chunks.records.length = chunks.packets.length = 0;
        if (changed) {
            put_records(filter, (struct wire_span){before->data, before->length}, &chunks.records);
            changed = result != WIRE_FIELD || after->length != before->length ||
                      (after->data && memcmp(after->data, before->data, after->length) != 0);
        }
        if (changed) {
            chunk_writer_close(&chunks);
            wire_append(out, chunks.packets.data, chunks.packets.length);
        } else {
            wire_append(out, start, file.data - start);
        }
        if (result != WIRE_FIELD)
            wire_tag(out, FIELD_FILE_PACKET, WIRE_BYTES); /* so that it still reads as cut */
    }
}
