#include "tracefmt/perfetto/writer.h"

#include "base/background.h"
#include "tracefmt/container.h"
#include "tracefmt/perfetto/fields.h"

#include <math.h>

#define SEQUENCE_ID 1
#define MAPPING_IID 1 /* frames need a mapping, and ours all share one */

/* Perfetto asks that a packet of compressed packets stay under 512 KB. */
#define MAX_COMPRESSED_BYTES 500000

/* Enough work to be worth a thread, and to even out what is slow to draw or to deflate. */
#define GROUPS_PER_BATCH 4

/* Deflates and emits one batch while the next is drawn. */
struct sender {
    struct packet_output output;
    struct wire packets;
    size_t ends[GROUPS_PER_BATCH], group_count; /* each group of them is deflated by itself */
    struct wire deflated;
    struct background sending;
};

struct perfetto_writer {
    struct timeline_sink sink; /* first, so that its address is the writer's */
    const struct string_table *paths;
    struct sender sender;
    struct wire packets;                        /* not yet with the sender */
    size_t ends[GROUPS_PER_BATCH], group_count; /* of the groups that are full */
    struct wire interned; /* the entries that the packet being written is the first to use */
    struct wire scratch;

    /* A text's id in its table is its iid, and a path's is its id in paths. */
    struct string_table *categories, *names, *arg_names, *functions, *stacks;
    bool *path_is_interned;
};

/* Nearly all text is, and GLib would check it one byte at a time. */
static bool is_ascii(const char *text, size_t length)
{
    uint64_t bits = 0, word;
    size_t at = 0;
    for (; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        bits |= word;
    }
    for (; at < length; at++)
        bits |= (uint8_t)text[at];
    return !(bits & UINT64_C(0x8080808080808080));
}

static void put_utf8(struct wire *out, uint32_t field, const char *text)
{
    if (!text)
        return;
    size_t length = strlen(text);
    if (is_ascii(text, length)) {
        wire_bytes(out, field, text, length);
        return;
    }
    g_autofree char *repaired = g_utf8_make_valid(text, -1);
    wire_text(out, field, repaired);
}

static void define_text(struct perfetto_writer *writer, uint32_t field, uint32_t iid,
                        const char *text)
{
    size_t entry = wire_begin(&writer->interned, field);
    wire_varint(&writer->interned, ENTRY_IID, iid);
    put_utf8(&writer->interned, ENTRY_TEXT, text);
    wire_end(&writer->interned, entry);
}

static uint32_t intern(struct perfetto_writer *writer, struct string_table *table, uint32_t field,
                       const char *text)
{
    uint32_t next = string_table_end(table), iid = string_table_intern(table, text);
    if (iid == next)
        define_text(writer, field, iid, text);
    return iid;
}

static void send_group(struct sender *sender, struct wire_span packets)
{
    struct wire *out = &sender->deflated;
    out->length = 0;
    size_t packet = wire_begin(out, FIELD_FILE_PACKET);
    size_t stream = wire_begin(out, TRACE_PACKET_COMPRESSED_PACKETS);
    container_deflate(out, packets.data, packets.length);
    wire_end(out, stream);
    wire_end(out, packet);
    /* What deflates to too much, as only one huge packet can, goes as it is. */
    if (out->length <= MAX_COMPRESSED_BYTES)
        packets = (struct wire_span){out->data, out->length};
    sender->output.emit(sender->output.context, packets.data, packets.length);
}

static void send_batch(void *data)
{
    struct sender *sender = data;
    for (size_t i = 0, start = 0; i < sender->group_count; start = sender->ends[i++])
        send_group(sender,
                   (struct wire_span){sender->packets.data + start, sender->ends[i] - start});
}

static void hand_over_batch(struct perfetto_writer *writer)
{
    struct sender *sender = &writer->sender;
    background_wait(&sender->sending);
    sender->output.caught_up(sender->output.context);
    struct wire emptied = {sender->packets.data, 0, sender->packets.capacity};
    sender->packets = writer->packets;
    memcpy(sender->ends, writer->ends, sizeof sender->ends);
    sender->group_count = writer->group_count;
    writer->packets = emptied;
    writer->group_count = 0;
}

static size_t open_group_bytes(const struct perfetto_writer *writer)
{
    return writer->packets.length -
           (writer->group_count ? writer->ends[writer->group_count - 1] : 0);
}

static size_t begin_packet(struct perfetto_writer *writer, unsigned flags)
{
    size_t packet = wire_begin(&writer->packets, FIELD_FILE_PACKET);
    wire_varint(&writer->packets, TRACE_PACKET_SEQUENCE_ID, SEQUENCE_ID);
    wire_nonzero(&writer->packets, TRACE_PACKET_SEQUENCE_FLAGS, flags);
    return packet;
}

static size_t begin_timed_packet(struct perfetto_writer *writer, int64_t ts_ns)
{
    size_t packet = begin_packet(writer, SEQUENCE_NEEDS_STATE);
    wire_varint(&writer->packets, TRACE_PACKET_TIMESTAMP, MAX(ts_ns, 0));
    return packet;
}

static void end_packet(struct perfetto_writer *writer, size_t packet)
{
    if (writer->interned.length)
        wire_bytes(&writer->packets, TRACE_PACKET_INTERNED_DATA, writer->interned.data,
                   writer->interned.length);
    writer->interned.length = 0;
    wire_end(&writer->packets, packet);
    if (open_group_bytes(writer) < CHUNK_BYTES)
        return;
    writer->ends[writer->group_count++] = writer->packets.length;
    if (writer->group_count == GROUPS_PER_BATCH) {
        hand_over_batch(writer);
        background_start(&writer->sender.sending, send_batch, &writer->sender);
    }
}

static void put_track_kind(struct wire *out, const struct timeline_track *track)
{
    size_t mark;
    switch (track->kind) {
    case TRACK_SLICES:
        put_utf8(out, DESCRIPTOR_NAME, track->name);
        break;
    case TRACK_COUNTER:
        put_utf8(out, DESCRIPTOR_NAME, track->name);
        wire_bytes(out, DESCRIPTOR_COUNTER, NULL, 0);
        break;
    case TRACK_PROCESS:
        mark = wire_begin(out, DESCRIPTOR_PROCESS);
        wire_varint(out, PROCESS_DESCRIPTOR_PID, track->pid);
        put_utf8(out, PROCESS_DESCRIPTOR_NAME, track->name);
        wire_end(out, mark);
        break;
    case TRACK_THREAD:
        mark = wire_begin(out, DESCRIPTOR_THREAD);
        wire_varint(out, THREAD_DESCRIPTOR_PID, track->pid);
        wire_varint(out, THREAD_DESCRIPTOR_TID, track->tid);
        put_utf8(out, THREAD_DESCRIPTOR_NAME, track->name);
        wire_end(out, mark);
        break;
    }
}

static void write_track(struct timeline_sink *sink, const struct timeline_track *track)
{
    struct perfetto_writer *writer = (struct perfetto_writer *)sink;
    struct wire *out = &writer->packets;
    size_t packet = begin_packet(writer, 0);
    size_t descriptor = wire_begin(out, TRACE_PACKET_TRACK_DESCRIPTOR);
    wire_varint(out, DESCRIPTOR_UUID, track->id);
    wire_nonzero(out, DESCRIPTOR_PARENT_UUID, track->parent);
    put_track_kind(out, track);
    wire_end(out, descriptor);
    end_packet(writer, packet);
}

/* Most of a large trace is these elements, so their lengths, always one byte, are set directly. */
static void put_paths(struct perfetto_writer *writer, const uint32_t *ids, size_t count)
{
    enum {
        MAX_ELEMENT_BYTES = 4 + WIRE_MAX_VARINT
    };
    uint8_t *start = wire_reserve(&writer->packets, count * MAX_ELEMENT_BYTES), *at = start;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = ids[i];
        if (!writer->path_is_interned[id]) {
            writer->path_is_interned[id] = true;
            define_text(writer, INTERNED_ANNOTATION_STRINGS, id,
                        string_table_get(writer->paths, id));
        }
        uint8_t *length = wire_store_varint(at, ANNOTATION_ARRAY << 3 | WIRE_BYTES);
        at = wire_store_varint(length + 1, ANNOTATION_STRING_IID << 3 | WIRE_VARINT);
        at = wire_store_varint(at, id);
        *length = at - (length + 1);
    }
    writer->packets.length += at - start;
}

static void put_arg(struct perfetto_writer *writer, const struct timeline_arg *arg)
{
    if (arg->kind == ARG_PATHS && !arg->paths.count) /* Perfetto has no empty array */
        return;
    struct wire *out = &writer->packets;
    size_t annotation = wire_begin(out, TRACK_EVENT_ANNOTATIONS);
    wire_varint(out, ANNOTATION_NAME_IID,
                intern(writer, writer->arg_names, INTERNED_ANNOTATION_NAMES, arg->name));
    switch (arg->kind) {
    case ARG_TEXT:
        put_utf8(out, ANNOTATION_STRING, arg->text ? arg->text : "");
        break;
    case ARG_INT:
        wire_varint(out, ANNOTATION_INT, arg->integer);
        break;
    case ARG_UINT:
        wire_varint(out, ANNOTATION_UINT, arg->natural);
        break;
    case ARG_DOUBLE:
        wire_double(out, ANNOTATION_DOUBLE, arg->real);
        break;
    case ARG_BOOL:
        wire_varint(out, ANNOTATION_BOOL, arg->integer != 0);
        break;
    case ARG_PATHS:
        put_paths(writer, arg->paths.ids, arg->paths.count);
        break;
    }
    wire_end(out, annotation);
}

static void put_description(struct perfetto_writer *writer, const struct timeline_slice *slice)
{
    if (slice->category)
        wire_varint(&writer->packets, TRACK_EVENT_CATEGORY_IIDS,
                    intern(writer, writer->categories, INTERNED_CATEGORIES, slice->category));
    if (slice->name)
        wire_varint(&writer->packets, TRACK_EVENT_NAME_IID,
                    intern(writer, writer->names, INTERNED_EVENT_NAMES, slice->name));
    for (size_t i = 0; i < slice->arg_count; i++)
        put_arg(writer, &slice->args[i]);
}

static void write_slice(struct timeline_sink *sink, const struct timeline_slice *slice, int type)
{
    struct perfetto_writer *writer = (struct perfetto_writer *)sink;
    struct wire *out = &writer->packets;
    size_t packet = begin_timed_packet(writer, slice->ts_ns);
    size_t event = wire_begin(out, TRACE_PACKET_TRACK_EVENT);
    wire_varint(out, TRACK_EVENT_TYPE, type);
    wire_varint(out, TRACK_EVENT_TRACK_UUID, slice->track);
    if (type != TYPE_SLICE_END)
        put_description(writer, slice);
    for (size_t i = 0; i < slice->flows_out_count; i++)
        wire_fixed64(out, TRACK_EVENT_FLOW_IDS, slice->flows_out[i]);
    for (size_t i = 0; i < slice->flows_in_count; i++)
        wire_fixed64(out, TRACK_EVENT_TERMINATING_FLOW_IDS, slice->flows_in[i]);
    wire_end(out, event);
    end_packet(writer, packet);
}

static void write_begin(struct timeline_sink *sink, const struct timeline_slice *slice)
{
    write_slice(sink, slice, TYPE_SLICE_BEGIN);
}

static void write_end(struct timeline_sink *sink, const struct timeline_slice *slice)
{
    write_slice(sink, slice, TYPE_SLICE_END);
}

static void write_instant(struct timeline_sink *sink, const struct timeline_slice *slice)
{
    write_slice(sink, slice, TYPE_INSTANT);
}

static void write_counter(struct timeline_sink *sink, uint64_t track, int64_t ts_ns, double value)
{
    struct perfetto_writer *writer = (struct perfetto_writer *)sink;
    struct wire *out = &writer->packets;
    size_t packet = begin_timed_packet(writer, ts_ns);
    size_t event = wire_begin(out, TRACE_PACKET_TRACK_EVENT);
    wire_varint(out, TRACK_EVENT_TYPE, TYPE_COUNTER);
    wire_varint(out, TRACK_EVENT_TRACK_UUID, track);
    if (value >= 0 && value <= UINT32_MAX && value == floor(value)) /* shorter as an integer */
        wire_varint(out, TRACK_EVENT_COUNTER_VALUE, (uint64_t)value);
    else
        wire_double(out, TRACK_EVENT_DOUBLE_COUNTER_VALUE, value);
    wire_end(out, event);
    end_packet(writer, packet);
}

static void define_mapping(struct perfetto_writer *writer)
{
    struct wire *out = &writer->interned;
    define_text(writer, INTERNED_BUILD_IDS, MAPPING_IID, "");
    define_text(writer, INTERNED_MAPPING_PATHS, MAPPING_IID, "profile");
    size_t entry = wire_begin(out, INTERNED_MAPPINGS);
    wire_varint(out, ENTRY_IID, MAPPING_IID);
    wire_varint(out, MAPPING_BUILD_ID, MAPPING_IID);
    wire_varint(out, MAPPING_PATH_STRING_IDS, MAPPING_IID);
    wire_end(out, entry);
}

/* A function has one frame, with the same iid as its name. */
static uint32_t intern_frame(struct perfetto_writer *writer, const char *function)
{
    uint32_t next = string_table_end(writer->functions);
    uint32_t iid = intern(writer, writer->functions, INTERNED_FUNCTION_NAMES, function);
    if (iid != next)
        return iid;
    if (iid == 1)
        define_mapping(writer);
    struct wire *out = &writer->interned;
    size_t entry = wire_begin(out, INTERNED_FRAMES);
    wire_varint(out, ENTRY_IID, iid);
    wire_varint(out, FRAME_FUNCTION_NAME_ID, iid);
    wire_varint(out, FRAME_MAPPING_ID, MAPPING_IID);
    wire_varint(out, FRAME_REL_PC, iid);
    wire_end(out, entry);
    return iid;
}

/* The encoded list of frames is the stack's key. As no iid is 0, it has no NUL in it. */
static uint32_t intern_stack(struct perfetto_writer *writer, const char *const *frames,
                             size_t count)
{
    struct wire *list = &writer->scratch;
    list->length = 0;
    for (size_t i = 0; i < count; i++)
        wire_varint(list, CALLSTACK_FRAME_IDS, intern_frame(writer, frames[i]));
    *wire_reserve(list, 1) = '\0';

    uint32_t next = string_table_end(writer->stacks);
    uint32_t iid = string_table_intern(writer->stacks, (const char *)list->data);
    if (iid == next) {
        size_t entry = wire_begin(&writer->interned, INTERNED_CALLSTACKS);
        wire_varint(&writer->interned, ENTRY_IID, iid);
        wire_append(&writer->interned, list->data, list->length);
        wire_end(&writer->interned, entry);
    }
    return iid;
}

static void write_stack(struct timeline_sink *sink, int64_t ts_ns, int32_t pid, int32_t tid,
                        const char *const *frames, size_t frame_count, uint32_t *memo)
{
    static const char *const no_stack[] = {"(no stack)"}; /* Perfetto rejects an empty one */
    struct perfetto_writer *writer = (struct perfetto_writer *)sink;
    struct wire *out = &writer->packets;
    if (!*memo)
        *memo = intern_stack(writer, frame_count ? frames : no_stack, MAX(frame_count, 1));
    size_t packet = begin_timed_packet(writer, ts_ns);
    size_t sample = wire_begin(out, TRACE_PACKET_PERF_SAMPLE);
    wire_varint(out, PERF_SAMPLE_CPU, 0);
    wire_varint(out, PERF_SAMPLE_PID, (uint32_t)pid);
    wire_varint(out, PERF_SAMPLE_TID, (uint32_t)tid);
    wire_varint(out, PERF_SAMPLE_CALLSTACK_IID, *memo);
    wire_varint(out, PERF_SAMPLE_CPU_MODE, CPU_MODE_USER);
    wire_end(out, sample);
    end_packet(writer, packet);
}

static void write_system_info(struct perfetto_writer *writer, const struct build_start *start)
{
    struct wire *out = &writer->packets;
    size_t packet = begin_packet(writer, 0);
    size_t info = wire_begin(out, TRACE_PACKET_SYSTEM_INFO);
    size_t utsname = wire_begin(out, SYSTEM_INFO_UTSNAME);
    wire_text(out, UTSNAME_SYSNAME, "Linux");
    put_utf8(out, UTSNAME_RELEASE, start->kernel);
    put_utf8(out, UTSNAME_MACHINE, start->machine);
    wire_end(out, utsname);
    wire_nonzero(out, SYSTEM_INFO_NUM_CPUS, start->cpu_count);
    wire_end(out, info);
    end_packet(writer, packet);
}

struct timeline_sink *perfetto_writer_new(const struct recording *recording,
                                          const struct string_table *paths,
                                          struct packet_output output)
{
    struct perfetto_writer *writer = g_new(struct perfetto_writer, 1);
    *writer = (struct perfetto_writer){
        .sink = {write_track, write_begin, write_end, write_instant, write_counter, write_stack},
        .paths = paths,
        .sender = {output},
        .categories = string_table_new(),
        .names = string_table_new(),
        .arg_names = string_table_new(),
        .functions = string_table_new(),
        .stacks = string_table_new(),
        .path_is_interned = g_new0(bool, string_table_end(paths)),
    };
    end_packet(writer, begin_packet(writer, SEQUENCE_STATE_CLEARED));
    if (recording->has_build)
        write_system_info(writer, &recording->start);
    return &writer->sink;
}

void perfetto_writer_finish(struct timeline_sink *sink)
{
    struct perfetto_writer *writer = (struct perfetto_writer *)sink;
    if (open_group_bytes(writer))
        writer->ends[writer->group_count++] = writer->packets.length;
    hand_over_batch(writer);
    send_batch(&writer->sender);
    wire_clear(&writer->sender.packets);
    wire_clear(&writer->sender.deflated);
    wire_clear(&writer->packets);
    wire_clear(&writer->interned);
    wire_clear(&writer->scratch);
    string_table_free(writer->categories);
    string_table_free(writer->names);
    string_table_free(writer->arg_names);
    string_table_free(writer->functions);
    string_table_free(writer->stacks);
    g_free(writer->path_is_interned);
    g_free(writer);
}
