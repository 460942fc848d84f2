#include "tracefmt/trace_follower.h"

#include "base/error.h"
#include "tracefmt/container.h"
#include "tracefmt/identify.h"

#include <unistd.h>

enum {
    TAIL_BYTES = 256,
};

struct trace_follower {
    int fd;
    const char *output;
    off_t first_offset, offset;
    struct wire tail; /* the bytes before the offset, which a revision moves */
    struct wire packet, inflated, wanted;
    struct record_batch batch;
};

static struct wire_span read_at(int fd, struct wire *into, off_t offset, size_t length)
{
    into->length = 0;
    ssize_t got = pread(fd, wire_reserve(into, length), length, offset);
    into->length = (size_t)MAX(got, 0);
    return (struct wire_span){into->data, into->length};
}

struct trace_follower *trace_follower_new(int fd, GError **error)
{
    g_autoptr(trace_follower) follower = g_new0(struct trace_follower, 1);
    struct wire_span start = read_at(fd, &follower->packet, 0, IDENTIFY_BYTES);
    struct trace_header header;
    if (!trace_identify(&start, &header, error))
        return NULL;
    if (!header.streamed) {
        error_set(error, "the recording is finished");
        return NULL;
    }
    follower->fd = fd;
    follower->output = header.output;
    follower->offset = follower->first_offset = start.data - follower->packet.data;
    return g_steal_pointer(&follower);
}

void trace_follower_free(struct trace_follower *follower)
{
    wire_clear(&follower->tail);
    wire_clear(&follower->packet);
    wire_clear(&follower->inflated);
    wire_clear(&follower->wanted);
    record_batch_clear(&follower->batch);
    g_free(follower);
}

const char *trace_follower_output(const struct trace_follower *follower)
{
    return follower->output;
}

static bool is_revised(struct trace_follower *follower)
{
    size_t length = follower->tail.length;
    struct wire_span now =
        read_at(follower->fd, &follower->packet, follower->offset - (off_t)length, length);
    return length && (now.length != length || memcmp(now.data, follower->tail.data, length) != 0);
}

/* Leaves the next packet in follower->packet, and returns its size in the file; or 0. */
static size_t read_packet(struct trace_follower *follower, struct wire_field *packet)
{
    for (size_t wanted = CHUNK_BYTES / 16; wanted < 2 * (size_t)PACKET_MAX_BYTES; wanted *= 2) {
        struct wire_span bytes = read_at(follower->fd, &follower->packet, follower->offset, wanted);
        enum wire_result result = wire_next(&bytes, packet);
        if (result == WIRE_FIELD)
            return packet->number == FIELD_FILE_PACKET ? bytes.data - follower->packet.data : 0;
        if (result != WIRE_CUT || bytes.length < wanted)
            break;
    }
    return 0;
}

/* Most of a chunk is file accesses, which are not worth unpacking. */
static void pass_on(struct trace_follower *follower, event_function *take, void *data)
{
    struct wire_span records = {follower->inflated.data, follower->inflated.length};
    struct wire_field field;
    follower->wanted.length = 0;
    for (const uint8_t *start = records.data; wire_next(&records, &field) == WIRE_FIELD;
         start = records.data)
        if (journal_is_about_processes(field.number))
            wire_append(&follower->wanted, start, records.data - start);
    struct wire_span wanted = {follower->wanted.data, follower->wanted.length};
    while (record_batch_unpack(&follower->batch, &wanted))
        journal_read_processes(&follower->batch, take, data);
}

enum follow_result trace_follower_next(struct trace_follower *follower, event_function *take,
                                       void *data)
{
    if (is_revised(follower)) {
        follower->offset = follower->first_offset;
        follower->tail.length = 0;
        return FOLLOW_REVISED;
    }
    struct wire_field packet, chunk;
    size_t size = read_packet(follower, &packet);
    if (!size)
        return FOLLOW_NOTHING;
    struct wire_span fields = packet.value;
    if (wire_next(&fields, &chunk) != WIRE_FIELD || chunk.number != FIELD_PACKET_CHUNK ||
        !chunk_inflate(&follower->inflated, chunk.value, packet.value.length))
        return FOLLOW_NOTHING;
    /* Padding is the same everywhere, so the tail reaches back into the chunk's checksum. */
    size_t tail = MIN(size, TAIL_BYTES + fields.length);
    follower->tail.length = 0;
    wire_append(&follower->tail, follower->packet.data + size - tail, tail);
    follower->offset += (off_t)size;
    pass_on(follower, take, data);
    return FOLLOW_READ;
}
