#include "tracefmt/rust/reader.h"

#include "base/error.h"
#include "base/hash.h"
#include "tracefmt/container.h"
#include "tracefmt/identify.h"
#include "tracefmt/perfetto/fields.h"

#include <zstd.h>

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"
#define ATTRIBUTE_PREFIX "buildprof."
#define MAX_TIME_NS (INT64_MAX / 8)

enum {
    BLOCK_BYTES = 128 << 10,
    MAX_PACKET_BYTES = 16 << 20,
    FREE_BYTES = 64 << 20,
    MAX_RATIO = 1000,

    TRACE_PACKET_ATTRIBUTES = 126,
    TRACK_EVENT_CATEGORIES = 22,
    TRACK_EVENT_NAME = 23,
    TRACK_EVENT_ARGS = 9900,
    ANNOTATION_NAME = 10,
};

/* The fields of that extension. Plain annotations of these names serve too. */
enum arg {
    ARG_CMD = 1,
    ARG_CWD,
    ARG_PID,
    ARG_PPID,
    ARG_EXECED = 6,
    ARG_EXIT_CODE,
    ARG_PATH,
    ARG_FLAGS,
    ARG_FROM = 11,
    ARG_TO,
    ARG_OWNER_PID,
    ARG_DETAIL = 0, /* is only an annotation */
    ARG_COUNT = 14
};

static const char *const arg_names[ARG_COUNT] = {
    [ARG_DETAIL] = "detail",
    [ARG_CMD] = "cmd",
    [ARG_CWD] = "cwd",
    [ARG_PID] = "pid",
    [ARG_PPID] = "ppid",
    [ARG_EXECED] = "execed",
    [ARG_EXIT_CODE] = "exit_code",
    [ARG_PATH] = "path",
    [ARG_FLAGS] = "flags",
    [ARG_FROM] = "from",
    [ARG_TO] = "to",
    [ARG_OWNER_PID] = "owner_pid",
};

struct value {
    uint64_t number;
    uint32_t text;
    bool is_set;
};

struct track_event {
    uint64_t type, track;
    uint32_t category, name;
    struct value args[ARG_COUNT];
};

/* A slice that has begun. */
struct begun {
    GArray *list; /* NULL for one of no interest */
    guint index;
    uint32_t outer; /* 1 + the index of the one that was open on its track, or 0 */
};

struct reader {
    struct rust_trace *trace;
    GHashTable *interned; /* id and table -> text */
    GHashTable *open;     /* track -> 1 + index in begun */
    GArray *begun;
    uint64_t format;
};

/* Returns a varint, or 0 for a field of another type. */
static uint64_t number_of(const struct wire_field *field)
{
    const uint8_t *at = field->value.data;
    return field->type == WIRE_VARINT ? varint_take(&at) : 0;
}

static uint32_t text_of(struct reader *reader, const struct wire_field *field)
{
    const char *text = (const char *)field->value.data;
    return field->type == WIRE_BYTES && field->value.length
               ? string_table_intern_part(reader->trace->texts, text,
                                          strnlen(text, field->value.length))
               : 0;
}

static const char *spell(const struct reader *reader, uint32_t text)
{
    return text ? string_table_get(reader->trace->texts, text) : "";
}

static struct value value_of(struct reader *reader, const struct wire_field *field)
{
    return (struct value){number_of(field), text_of(reader, field), true};
}

#define FOR_FIELDS(field, message)                                                                \
    for (struct wire_span field##_rest = (message); field##_rest.length; field##_rest.length = 0) \
        for (struct wire_field field; wire_next(&field##_rest, &field) == WIRE_FIELD;)

static void read_interned(struct reader *reader, struct wire_span data)
{
    FOR_FIELDS (table, data) {
        uint64_t id = 0;
        uint32_t text = 0;
        FOR_FIELDS (field, table.value) {
            id = field.number == ENTRY_IID ? number_of(&field) : id;
            text = field.number == ENTRY_TEXT ? text_of(reader, &field) : text;
        }
        *hash_pairs_at(reader->interned, id, table.number) = text;
    }
}

static uint32_t look_up(struct reader *reader, uint32_t table, const struct wire_field *field)
{
    struct wire_span packed = field->value; /* a list of one id is that id's varint */
    size_t count;
    const uint8_t *at = packed.data;
    bool is_number = field->type == WIRE_VARINT || (wire_count_varints(packed, &count) && count);
    return is_number ? *hash_pairs_at(reader->interned, varint_take(&at), table) : 0;
}

static void read_annotation(struct reader *reader, struct wire_span annotation,
                            struct track_event *event)
{
    uint32_t name = 0;
    struct value value = {0};
    FOR_FIELDS (field, annotation) {
        if (field.number == ANNOTATION_NAME_IID)
            name = look_up(reader, INTERNED_ANNOTATION_NAMES, &field);
        else if (field.number == ANNOTATION_NAME)
            name = text_of(reader, &field);
        else if (field.number == ANNOTATION_STRING_IID)
            value = (struct value){0, look_up(reader, INTERNED_ANNOTATION_STRINGS, &field), true};
        else
            value = value_of(reader, &field);
    }
    for (size_t arg = 0; arg < ARG_COUNT; arg++)
        if (g_strcmp0(arg_names[arg], spell(reader, name)) == 0)
            event->args[arg] = value;
}

static struct track_event parse_event(struct reader *reader, struct wire_span message)
{
    struct track_event event = {0};
    FOR_FIELDS (field, message) {
        if (field.number == TRACK_EVENT_TYPE)
            event.type = number_of(&field);
        else if (field.number == TRACK_EVENT_TRACK_UUID)
            event.track = number_of(&field);
        else if (field.number == TRACK_EVENT_CATEGORY_IIDS)
            event.category = look_up(reader, INTERNED_CATEGORIES, &field);
        else if (field.number == TRACK_EVENT_CATEGORIES)
            event.category = text_of(reader, &field);
        else if (field.number == TRACK_EVENT_NAME_IID)
            event.name = look_up(reader, INTERNED_EVENT_NAMES, &field);
        else if (field.number == TRACK_EVENT_NAME)
            event.name = text_of(reader, &field);
        else if (field.number == TRACK_EVENT_ANNOTATIONS)
            read_annotation(reader, field.value, &event);
        else if (field.number == TRACK_EVENT_ARGS)
            FOR_FIELDS (arg, field.value)
                if (arg.number && arg.number < ARG_COUNT)
                    event.args[arg.number] = value_of(reader, &arg);
    }
    return event;
}

static void begin_slice(struct reader *reader, const struct track_event *event, int64_t ts_ns)
{
    const struct value *args = event->args;
    const char *category = spell(reader, event->category);
    bool is_process = g_str_equal(category, "buildprof.process");
    uint32_t *open = hash_pairs_at(reader->open, event->track, 0);
    struct begun begun = {is_process                                    ? reader->trace->processes
                          : g_str_equal(category, "buildprof.compiler") ? reader->trace->phases
                                                                        : NULL,
                          .outer = *open};
    struct rust_slice slice = {
        ts_ns,
        ts_ns,
        event->track,
        event->name,
        args[is_process ? ARG_CMD : ARG_DETAIL].text,
        args[ARG_CWD].text,
        (int32_t)args[is_process ? ARG_PID : ARG_OWNER_PID].number,
        (int32_t)args[ARG_PPID].number,
        args[ARG_EXIT_CODE].is_set ? (int32_t)(args[ARG_EXIT_CODE].number & 0xff) : -1,
        args[ARG_EXECED].is_set ? args[ARG_EXECED].number != 0
                                : !g_str_has_prefix(spell(reader, event->name), "fork:"),
    };
    if (begun.list)
        begun.index = g_array_append_val(begun.list, slice)->len - 1;
    *open = g_array_append_val(reader->begun, begun)->len;
}

static void end_slice(struct reader *reader, uint64_t track, int64_t ts_ns)
{
    uint32_t *open = hash_pairs_at(reader->open, track, 0);
    if (!*open)
        return;
    const struct begun *begun = &g_array_index(reader->begun, struct begun, *open - 1);
    *open = begun->outer;
    if (!begun->list)
        return;
    struct rust_slice *slice = &g_array_index(begun->list, struct rust_slice, begun->index);
    slice->end_ns = MAX(ts_ns, slice->start_ns);
    slice->has_ended = true;
}

static void read_event(struct reader *reader, struct wire_span message, int64_t ts_ns)
{
    struct track_event event = parse_event(reader, message);
    const struct value *args = event.args;
    bool is_rename = g_str_equal(spell(reader, event.category), "buildprof.rename");
    struct rust_access access = {
        ts_ns, args[is_rename ? ARG_FROM : ARG_PATH].text, is_rename ? args[ARG_TO].text : 0,
        (int32_t)args[ARG_OWNER_PID].number, (uint32_t)args[ARG_FLAGS].number};
    if (event.type == TYPE_SLICE_BEGIN)
        begin_slice(reader, &event, ts_ns);
    else if (event.type == TYPE_SLICE_END)
        end_slice(reader, event.track, ts_ns);
    else if (event.type == TYPE_INSTANT && access.path && (access.to || !is_rename))
        g_array_append_val(reader->trace->accesses, access);
}

/* An attribute is a key, and then a number or a text. */
static void read_attribute(struct reader *reader, struct wire_span attribute)
{
    const char *key = "";
    struct value value = {0};
    FOR_FIELDS (field, attribute) {
        if (field.number == 1)
            key = spell(reader, text_of(reader, &field));
        else
            value = value_of(reader, &field);
    }
    const char *text = spell(reader, value.text);
    uint64_t number = *text ? g_ascii_strtoull(text, NULL, 10) : value.number;
    if (g_str_equal(key, ATTRIBUTE_PREFIX "version"))
        reader->trace->version = value.text;
    else if (g_str_equal(key, ATTRIBUTE_PREFIX "trace_format"))
        reader->format = number;
    else if (g_str_equal(key, ATTRIBUTE_PREFIX "file_events"))
        reader->trace->has_file_events = number || g_str_equal(text, "true");
    else if (g_str_has_prefix(key, ATTRIBUTE_PREFIX "data_loss."))
        g_array_append_vals(reader->trace->losses,
                            &(uint32_t){string_table_intern(
                                reader->trace->texts, key + strlen(ATTRIBUTE_PREFIX "data_loss."))},
                            1);
}

static void read_packet(struct reader *reader, struct wire_span packet)
{
    struct wire_span event = {0};
    uint64_t ts_ns = 0;
    FOR_FIELDS (field, packet) {
        if (field.number == TRACE_PACKET_TIMESTAMP)
            ts_ns = MIN(number_of(&field), MAX_TIME_NS);
        else if (field.number == TRACE_PACKET_TRACK_EVENT)
            event = field.value;
        else if (field.number == TRACE_PACKET_INTERNED_DATA)
            read_interned(reader, field.value);
        else if (field.number == TRACE_PACKET_ATTRIBUTES)
            FOR_FIELDS (attribute, field.value)
                read_attribute(reader, attribute.value);
    }
    if (event.length)
        read_event(reader, event, (int64_t)ts_ns);
}

/* Reads the whole packets at the start of @pending, and leaves the rest in it. */
static bool read_packets(struct reader *reader, struct wire *pending)
{
    struct wire_span rest = {pending->data, pending->length};
    struct wire_field packet;
    enum wire_result result;
    while ((result = wire_next(&rest, &packet)) == WIRE_FIELD && packet.number == FIELD_FILE_PACKET)
        read_packet(reader, packet.value);
    if (rest.length)
        memmove(pending->data, rest.data, rest.length);
    pending->length = rest.length;
    return (result == WIRE_END || result == WIRE_CUT) && rest.length <= MAX_PACKET_BYTES;
}

static bool is_zstd(struct bytes head)
{
    return head.size >= strlen(ZSTD_MAGIC) &&
           memcmp(head.data, ZSTD_MAGIC, strlen(ZSTD_MAGIC)) == 0;
}

/* Appends a block of @in to @out, and moves @in on. Returns as ZSTD_decompressStream() does. */
static size_t unpack(ZSTD_DCtx *zstd, ZSTD_inBuffer *in, struct wire *out)
{
    if (!zstd) {
        wire_append(out, in->src, in->pos = in->size);
        return 0;
    }
    ZSTD_outBuffer room = {wire_reserve(out, BLOCK_BYTES), BLOCK_BYTES};
    size_t status = ZSTD_decompressStream(zstd, &room, in);
    out->length += room.pos;
    return status;
}

static bool read_all(struct reader *reader, struct byte_stream *input, ZSTD_DCtx *zstd,
                     GError **error)
{
    g_auto(wire) pending = {0};
    uint64_t unpacked = 0;
    for (size_t owed = 0;;) {
        struct bytes next = stream_peek(input, 1);
        ZSTD_inBuffer in = {next.data, next.size};
        size_t before = pending.length, status = unpack(zstd, &in, &pending);
        if (!next.size && pending.length == before) {
            reader->trace->is_cut = owed || pending.length;
            return stream_check(input, error);
        }
        owed = status;
        stream_skip(input, in.pos);
        unpacked += pending.length - before;
        if (unpacked > FREE_BYTES + MAX_RATIO * stream_offset(input))
            return error_set(error,
                             "it unpacks to over %d times its size, which no real recording does",
                             MAX_RATIO);
        if (ZSTD_isError(status) || !read_packets(reader, &pending))
            return error_set(error,
                             "byte %" G_GUINT64_FORMAT
                             ": it is damaged, or no recording of the Rust buildprof",
                             stream_offset(input));
    }
}

struct rust_trace *rust_trace_read(struct byte_stream *input, GError **error)
{
    g_autoptr(rust_trace) trace = g_new(struct rust_trace, 1);
    *trace = (struct rust_trace){string_table_new(),
                                 g_array_new(FALSE, FALSE, sizeof(struct rust_slice)),
                                 g_array_new(FALSE, FALSE, sizeof(struct rust_slice)),
                                 g_array_new(FALSE, FALSE, sizeof(struct rust_access)),
                                 g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                 .has_file_events = true};
    g_autoptr(GHashTable) interned = hash_pairs_new(), open = hash_pairs_new();
    g_autoptr(GArray) begun = g_array_new(FALSE, FALSE, sizeof(struct begun));
    struct reader reader = {trace, interned, open, begun};
    ZSTD_DCtx *zstd = is_zstd(stream_peek(input, strlen(ZSTD_MAGIC))) ? ZSTD_createDCtx() : NULL;
    bool is_read = read_all(&reader, input, zstd, error);
    ZSTD_freeDCtx(zstd);
    if (is_read && reader.format > 1)
        is_read = error_set(error,
                            "it is of the Rust buildprof's format %" G_GUINT64_FORMAT
                            ", and only format 1 can be converted; 'buildprof open' still shows it",
                            reader.format);
    if (is_read && !trace->processes->len)
        is_read = error_set(
            error, "it has no process of the Rust buildprof's; 'buildprof open' may still show it");
    return is_read ? g_steal_pointer(&trace) : NULL;
}

void rust_trace_free(struct rust_trace *trace)
{
    string_table_free(trace->texts);
    g_array_unref(trace->processes);
    g_array_unref(trace->phases);
    g_array_unref(trace->accesses);
    g_array_unref(trace->losses);
    g_free(trace);
}

static bool is_foreign_trace(struct bytes head, const char *wanted)
{
    ZSTD_DCtx *zstd = is_zstd(head) ? ZSTD_createDCtx() : NULL;
    g_auto(wire) start = {0};
    unpack(zstd, &(ZSTD_inBuffer){head.data, head.size}, &start);
    ZSTD_freeDCtx(zstd);
    struct wire_span bytes = {start.data, start.length};
    return start.length && trace_is_foreign(bytes) &&
           memmem(start.data, start.length, wanted, strlen(wanted));
}

bool rust_trace_is_perfetto(struct bytes head)
{
    return is_foreign_trace(head, "");
}

bool rust_trace_sniff(struct bytes head)
{
    return is_foreign_trace(head, ATTRIBUTE_PREFIX);
}
