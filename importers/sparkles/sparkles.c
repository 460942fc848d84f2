/*
 * Sparkles event streams: finds the packets in each of the containers.
 *
 *   protocol 0          a type byte; for most types a little-endian u64 length; the payload
 *   1.0, the 0.2 line   the SHA-256 of the packet's name; a big-endian u32 length; the payload
 *
 * A killed program leaves a file that ends anywhere, so that is only noted, as is damage between
 * tagged packets. A whole packet with bad contents is an error.
 */
#include "base/error.h"
#include "importers/importer.h"
#include "importers/sparkles/capture.h"

#include <inttypes.h>
#include <string.h>

enum {
    TAG_SIZE = 32,
    TAGGED_HEADER_SIZE = TAG_SIZE + 4,
    HAS_LENGTH = -1,
    MAX_PROCESS_NAME = 4096,
    MAX_DAMAGE = 16 << 20,
};

static const struct {
    uint8_t type;
    int size;
    sparkles_reader *read;
} protocol_0_packets[] = {
    {0x00, HAS_LENGTH, sparkles_read_machine},
    {0x01, HAS_LENGTH, sparkles_read_pages},
    {0x02, HAS_LENGTH, sparkles_read_lost_pages},
    {0x03, 8, sparkles_read_rate},
    {0xff, 0, sparkles_read_shutdown},
};

static const struct tagged_packet {
    const char *name;
    sparkles_reader *read;
} tagged_packets[] = {
    {"DataBytes", sparkles_read_pages},
    {"MachineInfo", sparkles_read_machine},
    {"FailedPages", sparkles_read_lost_pages},
    {"TimestampFreq", sparkles_read_rate},
    {"GracefulShutdown", sparkles_read_shutdown},
    {"ConnectionAccepted", NULL},
    {"SyncPoint", sparkles_read_sync_point},
    {"ExternalEvents", sparkles_read_external_events},
    {"ExternalEventNames", sparkles_read_external_names},
    {"ExternalSyncPoint", sparkles_read_external_sync_point},
};

/* The tags of tagged_packets, in the same order. */
static uint8_t tags[G_N_ELEMENTS(tagged_packets)][TAG_SIZE];

/* The bytes that were in no whole packet. */
struct damage {
    size_t first, size;
};

/* Call it before any tag is looked for. Files are imported on one thread only. */
static void make_tags(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tagged_packets); i++) {
        g_autoptr(GChecksum) sha = g_checksum_new(G_CHECKSUM_SHA256);
        g_checksum_update(sha, (const guchar *)tagged_packets[i].name, -1);
        g_checksum_get_digest(sha, tags[i], &(gsize){TAG_SIZE});
    }
}

static const struct tagged_packet *packet_at(struct bytes file, size_t at)
{
    for (size_t i = 0; file.size - at >= TAG_SIZE && i < G_N_ELEMENTS(tagged_packets); i++)
        if (file.data[at] == tags[i][0] && memcmp(file.data + at, tags[i], TAG_SIZE) == 0)
            return &tagged_packets[i];
    return NULL;
}

/* Returns the offset of the first known tag from @at on, or the file's size. */
static size_t find_tag(struct bytes file, size_t at)
{
    while (at < file.size && !packet_at(file, at))
        at++;
    return MIN(at, file.size);
}

static void add_damage(struct damage *damage, size_t start, size_t end)
{
    if (!damage->size)
        damage->first = start;
    damage->size += end - start;
}

/* Returns where the packet at @at says that it ends, or SIZE_MAX if that is not in the file. */
static size_t packet_end(struct bytes file, size_t at)
{
    if (file.size - at < TAGGED_HEADER_SIZE)
        return SIZE_MAX;
    uint32_t length;
    memcpy(&length, file.data + at + TAG_SIZE, sizeof length);
    at += TAGGED_HEADER_SIZE;
    return GUINT32_FROM_BE(length) <= file.size - at ? at + GUINT32_FROM_BE(length) : SIZE_MAX;
}

/* Whether the packet at @at is whole, given the offset of the @next_tag that is known. */
static bool is_whole(struct bytes file, size_t at, size_t next_tag)
{
    /* If it reaches past that tag, either the tag is part of its payload or bytes are missing. */
    size_t end = packet_end(file, at);
    if (end > next_tag)
        return end == file.size || (end < file.size && packet_at(file, end));
    if (packet_at(file, at))
        return true;
    /* Rubbish is no unknown packet, unless by chance its lengths lead somewhere. */
    return end == next_tag || packet_end(file, end) != SIZE_MAX;
}

static void read_tagged(struct cursor *in, struct sparkles_capture *capture, struct damage *damage)
{
    struct bytes file = cursor_rest(in);
    in->big_endian = true;
    for (size_t next_tag = 0; cursor_left(in) && !capture->finished;) {
        size_t at = in->at;
        if (next_tag <= at)
            next_tag = find_tag(file, at + 1);
        const struct tagged_packet *packet = packet_at(file, at);
        bool whole = is_whole(file, at, next_tag);
        in->at = whole ? packet_end(file, at) : next_tag;

        struct cursor payload = *in;
        payload.what = "a packet";
        payload.end = in->at;
        payload.at = MIN(at + TAGGED_HEADER_SIZE, payload.end);
        if (whole && packet && packet->read)
            packet->read(&payload, capture);
        if (!whole && packet && packet->read == sparkles_read_pages && in->at == file.size) {
            sparkles_read_cut_pages(&payload, capture);
            at = payload.at;
        }
        if (!whole)
            add_damage(damage, at, in->at);
    }
}

/* Returns false if the file ends within the packet. */
static bool read_protocol_0_packet(struct cursor *in, struct sparkles_capture *capture)
{
    uint8_t type = cursor_uint(in, 1);
    size_t i = 0;
    while (i < G_N_ELEMENTS(protocol_0_packets) && protocol_0_packets[i].type != type)
        i++;
    if (i == G_N_ELEMENTS(protocol_0_packets))
        return cursor_fail(in, in->at - 1, "unknown packet type 0x%02x", type);

    bool has_length = protocol_0_packets[i].size == HAS_LENGTH;
    if (has_length && cursor_left(in) < 8)
        return false;
    uint64_t size = has_length ? cursor_uint(in, 8) : (uint64_t)protocol_0_packets[i].size;
    if (size > cursor_left(in)) {
        if (protocol_0_packets[i].read == sparkles_read_pages)
            sparkles_read_cut_pages(in, capture);
        return false;
    }
    struct cursor payload = cursor_take(in, size, 1, "a packet");
    protocol_0_packets[i].read(&payload, capture);
    return true;
}

static void read_protocol_0(struct cursor *in, struct sparkles_capture *capture,
                            struct damage *damage)
{
    while (cursor_left(in) && !capture->finished) {
        if (!read_protocol_0_packet(in, capture)) {
            add_damage(damage, in->at, in->end);
            in->at = in->end;
        }
    }
}

/* Its first packet has a length, version 0, a name of that length less 24, a pid and a tick. */
static bool is_protocol_0(struct bytes head)
{
    g_autoptr(GError) fault = NULL;
    struct cursor in = cursor_over(head, &fault);
    uint64_t type = cursor_uint(&in, 1), size = cursor_uint(&in, 8);
    uint64_t version = cursor_uint(&in, 4), name_size = cursor_uint(&in, 8);
    return !fault && type == 0 && version == 0 && name_size <= MAX_PROCESS_NAME &&
           size == name_size + 24;
}

static bool sniff(struct bytes head)
{
    make_tags();
    return is_protocol_0(head) || bytes_start_with(head, "\x57\x2d\xfb\x86", 4) ||
           find_tag(head, 0) < head.size;
}

static void explain(const struct sparkles_capture *capture, struct damage damage, size_t unread)
{
    struct profile *profile = capture->profile;
    const char *variant = capture->sync_points->len ? "protocol of 0.2" : "protocol 1.0";
    profile->variant = profile_intern(profile, capture->protocol_0 ? "protocol 0" : variant);
    if (!capture->finished)
        profile_note(profile, "the capture has no end mark, as when the program is killed, so its "
                              "last events may be missing");
    if (damage.size)
        profile_note(profile,
                     "%zu bytes, the first at byte %zu, are damaged or cut short, and are "
                     "left out",
                     damage.size, damage.first);
    if (unread)
        profile_note(profile, "%zu bytes after the end mark are left out", unread);
    if (capture->lost_pages)
        profile_note(profile,
                     "pages of events that the program lost, since its buffer was full: %" PRIu64,
                     capture->lost_pages);
    if (capture->odd_pages)
        profile_note(profile,
                     "pages whose events do not add up to their end tick, so that their times are "
                     "in doubt: %" PRIu64,
                     capture->odd_pages);
}

static struct damage read_packets(struct cursor *in, struct sparkles_capture *capture)
{
    struct damage damage = {0};
    capture->protocol_0 = is_protocol_0(cursor_rest(in));
    (capture->protocol_0 ? read_protocol_0 : read_tagged)(in, capture, &damage);
    return damage;
}

static bool goes_on(struct cursor *start, struct profile *trial)
{
    g_auto(sparkles_capture) capture = sparkles_capture_for(trial);
    return read_packets(start, &capture).size <= MAX_DAMAGE && cursor_ok(start) &&
           !capture.finished;
}

static bool load(struct byte_stream *input, G_GNUC_UNUSED const struct import_options *options,
                 struct profile *profile, GError **error)
{
    if (!sniff(input_head(input)))
        return error_set(error, "byte 0: no Sparkles packet is here; check that this is the .sprk "
                                "file that the program wrote");
    GError *fault = NULL;
    struct cursor in = cursor_load(input, goes_on, &fault);
    g_auto(sparkles_capture) capture = sparkles_capture_for(profile);
    struct damage damage = read_packets(&in, &capture);
    if (capture.events->len == 0 && (damage.size || !capture.finished))
        cursor_fail(&in, damage.size ? damage.first : in.end,
                    "the capture breaks off before its first event");
    explain(&capture, damage, cursor_left(&in));
    if (!fault && !sparkles_make_spans(&capture, &fault))
        g_prefix_error(&fault, "byte %zu: ", in.at);
    if (stream_peek(input, in.end + 1).size > in.end)
        profile_note(profile, "all that follows byte %zu is left out too", in.end);
    return error_move(error, &fault);
}

const struct importer sparkles_importer = {PROFILE_SPARKLES, sniff, load};
