/*
 * Reads the .mm_profdata file of rustc's -Zself-profile, in version 8 or 9 of its format. After a
 * header of 8 bytes come pages: a byte for the stream, a length of 4, and the data. Each of the
 * three streams has a header of 8 bytes too.
 *
 * An id or an address has 4 bytes in version 8, and 8 bytes in version 9.
 *
 * An event has the ids of its kind and label, its thread (4 bytes), the low 32 bits of the start
 * and of the end in nanoseconds, and their high 16 bits (the end's first).
 *
 * A string ends with 0xff. In it, 0xfe and an id stand for another string.
 *
 * The index has pairs: an id below FIRST_ADDRESS_ID, and where its string is.
 */
#include "base/arrays.h"
#include "base/error.h"
#include "base/hash.h"
#include "importers/importer.h"

#include <stdlib.h>

#define MAGIC "MMPD"
#define HEADER_SIZE 8
#define METADATA_ID 100000001
#define FIRST_ADDRESS_ID 100000003
/* As an end, this or more says that the event is an instant or a number. */
#define FIRST_MARKER UINT64_C(0xfffffffffffe)
#define MAX_TEXT 1024
#define MAX_REFERENCES 64
#define ARGUMENT_MARK '\x1e'

enum stream {
    STREAM_EVENTS,
    STREAM_STRINGS,
    STREAM_INDEX,
    STREAM_COUNT
};

struct reader {
    struct profile *profile;
    GByteArray *streams[STREAM_COUNT];
    GHashTable *addresses; /* id -> address */
    GHashTable *threads;   /* id -> index + 1 */
    GHashTable *totals;    /* name -> index + 1 */
    size_t id_size;
};

static uint64_t number_at(const uint8_t *bytes, size_t width)
{
    uint64_t value = 0;
    memcpy(&value, bytes, width);
    return GUINT64_FROM_LE(value);
}

/* @budget bounds the strings that this one may refer to, however deeply. */
static void append_string(const struct reader *reader, uint64_t id, GString *text, int *budget)
{
    const GByteArray *strings = reader->streams[STREAM_STRINGS];
    uint64_t at =
        id >= FIRST_ADDRESS_ID
            ? id - FIRST_ADDRESS_ID
            : GPOINTER_TO_SIZE(g_hash_table_lookup(reader->addresses, GSIZE_TO_POINTER(id)));
    for (size_t steps = 0; at && at < strings->len && strings->data[at] != 0xff && steps < MAX_TEXT;
         at++, steps++) {
        if (strings->data[at] != 0xfe) {
            g_string_append_c(text, (char)strings->data[at]);
        } else if (strings->len - at > reader->id_size && --*budget > 0) {
            append_string(reader, number_at(strings->data + at + 1, reader->id_size), text, budget);
            at += reader->id_size;
        }
    }
}

static char *read_string(const struct reader *reader, uint64_t id, GString *text)
{
    append_string(reader, id, g_string_truncate(text, 0), &(int){MAX_REFERENCES});
    return text->str;
}

static void add_span(struct reader *reader, const uint8_t *event, GString *text)
{
    struct profile *profile = reader->profile;
    const uint8_t *rest = event + 2 * reader->id_size;
    struct profile_span span = {(int64_t)(number_at(rest + 14, 2) << 32 | number_at(rest + 4, 4)),
                                (int64_t)(number_at(rest + 12, 2) << 32 | number_at(rest + 8, 4))};
    if ((uint64_t)span.end_ns >= FIRST_MARKER || span.end_ns < span.start_ns)
        return;
    uint64_t label = number_at(event + reader->id_size, reader->id_size);
    char *argument = strchr(read_string(reader, label, text), ARGUMENT_MARK);
    if (argument) {
        *argument++ = '\0';
        span.detail =
            profile_intern(profile, g_strdelimit(argument, (char[]){ARGUMENT_MARK, 0}, ' '));
    }
    span.name = profile_intern(profile, text->str);
    struct profile_thread thread = {.tid = number_at(rest, 4)};
    uint32_t *number = hash_pairs_at(reader->threads, thread.tid, 0);
    if (!*number)
        *number = g_array_append_val(profile->threads, thread)->len;
    span.thread = *number - 1;
    g_array_append_val(profile->spans, span);

    number = hash_pairs_at(reader->totals, span.name, 0);
    if (!*number)
        *number =
            g_array_append_vals(profile->totals, &(struct profile_total){.name = span.name}, 1)
                ->len;
    struct profile_total *total =
        &g_array_index(profile->totals, struct profile_total, *number - 1);
    total->duration_ns = MIN(total->duration_ns + span.end_ns - span.start_ns, PROFILE_MAX_NS);
    total->count++;
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return at ? g_ascii_strtoull(at + strlen(label), NULL, 10) : 0;
}

static void read_streams(struct reader *reader)
{
    struct profile *profile = reader->profile;
    const GByteArray *index = reader->streams[STREAM_INDEX],
                     *events = reader->streams[STREAM_EVENTS];
    size_t width = reader->id_size, event_size = 2 * width + 16;
    for (size_t at = HEADER_SIZE; at + 2 * width <= index->len; at += 2 * width)
        g_hash_table_insert(reader->addresses, GSIZE_TO_POINTER(number_at(index->data + at, width)),
                            GSIZE_TO_POINTER(number_at(index->data + at + width, width)));
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t at = HEADER_SIZE; at + event_size <= events->len; at += event_size)
        add_span(reader, events->data + at, text);
    g_array_sort(profile->spans, profile_span_compare);
    read_string(reader, METADATA_ID, text);
    profile->origin_unix_ns = (int64_t)MIN(number_after(text->str, "\"start_time\": "), INT64_MAX);
    FOR_ROWS (struct profile_thread, thread, profile->threads)
        thread->pid = number_after(text->str, "\"process_id\": ");
}

static bool load(struct byte_stream *input, G_GNUC_UNUSED const struct import_options *options,
                 struct profile *profile, GError **error)
{
    struct bytes head = stream_peek(input, HEADER_SIZE);
    if (head.size < HEADER_SIZE || !bytes_start_with(head, MAGIC, strlen(MAGIC)))
        return error_set(error,
                         "byte 0: is no profile of rustc's; make one with 'rustc -Zself-profile'");
    unsigned version = (unsigned)number_at(head.data + strlen(MAGIC), 4);
    if (version != 8 && version != 9)
        return error_set(
            error,
            "byte 4: is of version %u of its format, and only 8 and 9 can be read; use "
            "another rustc",
            version);
    stream_skip(input, HEADER_SIZE);
    g_autoptr(GByteArray) events = g_byte_array_new(), strings = g_byte_array_new(),
                          index = g_byte_array_new();
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL), threads = hash_pairs_new(),
                          totals = hash_pairs_new();
    struct reader reader = {profile, {events, strings, index}, addresses, threads,
                            totals,  version == 8 ? 4 : 8};
    for (struct bytes page; (page = stream_peek(input, 5)).size;) {
        size_t size = page.size >= 5 ? 5 + number_at(page.data + 1, 4) : SIZE_MAX;
        if (*page.data >= STREAM_COUNT || size == SIZE_MAX ||
            (page = stream_peek(input, size)).size < size)
            return error_set(error,
                             "byte %" G_GUINT64_FORMAT
                             ": a page is damaged or cut short; run rustc again",
                             stream_offset(input));
        g_byte_array_append(reader.streams[*page.data], page.data + 5, size - 5);
        stream_skip(input, size);
    }
    read_streams(&reader);
    return true;
}

static bool sniff(struct bytes head)
{
    return bytes_start_with(head, MAGIC, strlen(MAGIC));
}

const struct importer self_profile_importer = {PROFILE_SELF_PROFILE, sniff, load};
