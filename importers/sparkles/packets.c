/*
 * The payloads of Sparkles packets. Protocol 0 has little-endian numbers of fixed width. Later ones
 * have big-endian lengths and clocks, and bincode's variable width for the rest.
 *
 * An event is a name id, a control byte, a slot if it is of a range, and the ticks since the last.
 */
#include "importers/sparkles/capture.h"

#include <inttypes.h>

enum {
    CONTROL_RANGE = 0x80,
    CONTROL_UNNAMED_END = 0x40,
    CONTROL_FOREIGN_END = 0x20,
    CONTROL_UNUSED = 0x10,
    CONTROL_DELTA_SIZE = 0x0f,
    EXTERNAL_END = 0x80,
    FIRST_WIDE_VARINT = 251,
    MAX_NAMES = 256,
    MAX_TRACKS = 1 << 20,
};

struct page {
    struct sparkles_track *thread;
    uint64_t start_tick, end_tick;
    size_t name_count;
    struct {
        uint32_t text;
        enum sparkles_event_kind kind; /* numbered as in the file */
    } names[MAX_NAMES];
};

static void free_track(void *data)
{
    struct sparkles_track *track = data;
    g_clear_pointer(&track->points, g_array_unref);
    g_clear_pointer(&track->event_names, g_array_unref);
    g_free(track);
}

struct sparkles_capture sparkles_capture_for(struct profile *profile)
{
    return (struct sparkles_capture){
        .profile = profile,
        .tracks = g_ptr_array_new_with_free_func(free_track),
        .threads = g_hash_table_new(g_int64_hash, g_int64_equal),
        .channels = g_hash_table_new(g_int64_hash, g_int64_equal),
        .events = g_array_new(FALSE, FALSE, sizeof(struct sparkles_event)),
        .rates = g_array_new(FALSE, FALSE, sizeof(struct sparkles_point)),
        .sync_points = g_array_new(FALSE, FALSE, sizeof(struct sparkles_point)),
    };
}

void sparkles_capture_clear(struct sparkles_capture *capture)
{
    g_hash_table_unref(capture->threads);
    g_hash_table_unref(capture->channels);
    g_ptr_array_unref(capture->tracks);
    g_array_unref(capture->events);
    g_array_unref(capture->rates);
    g_array_unref(capture->sync_points);
}

/* Finds or adds a track in @set, which is the capture's threads or its channels. */
static struct sparkles_track *find_track(struct cursor *in, struct sparkles_capture *capture,
                                         GHashTable *set, uint64_t number)
{
    struct sparkles_track *track = g_hash_table_lookup(set, &number);
    if (track)
        return track;
    if (capture->tracks->len == MAX_TRACKS)
        cursor_fail(in, in->at, "there are over %d threads", MAX_TRACKS);
    track = g_new(struct sparkles_track, 1);
    *track = (struct sparkles_track){number, capture->tracks->len};
    if (set == capture->channels) {
        track->points = g_array_new(FALSE, FALSE, sizeof(struct sparkles_point));
        track->event_names = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    }
    g_ptr_array_add(capture->tracks, track);
    g_hash_table_add(set, track);
    return track;
}

static uint64_t read_little_endian(struct cursor *in, size_t width)
{
    if (width > 8) {
        cursor_fail(in, in->at, "a number is %zu bytes wide, and the most is 8", width);
        return 0;
    }
    bool big_endian = in->big_endian;
    in->big_endian = false;
    uint64_t value = cursor_uint(in, width);
    in->big_endian = big_endian;
    return value;
}

/* Reads a field that has @width bytes in protocol 0, and is a varint in the others. */
static uint64_t read_field(struct cursor *in, const struct sparkles_capture *capture, size_t width)
{
    if (capture->protocol_0)
        return cursor_uint(in, width);
    uint64_t first = cursor_uint(in, 1);
    if (first < FIRST_WIDE_VARINT)
        return first;
    return read_little_endian(in, (size_t)2 << (first - FIRST_WIDE_VARINT));
}

static uint32_t read_string(struct cursor *in, const struct sparkles_capture *capture)
{
    return cursor_string(in, read_field(in, capture, 8), capture->profile);
}

static bool read_flag(struct cursor *in)
{
    uint64_t flag = cursor_uint(in, 1);
    if (flag > 1)
        cursor_fail(in, in->at - 1, "a flag in a page header is neither 0 nor 1");
    return flag == 1;
}

void sparkles_read_machine(struct cursor *in, struct sparkles_capture *capture)
{
    /* The version, which the 0.2 line need not have changed. The tags tell instead. */
    cursor_uint(in, capture->protocol_0 ? 4 : 2);
    capture->process_name = read_string(in, capture);
    capture->pid = read_field(in, capture, 4);
}

static void read_names(struct cursor *in, const struct sparkles_capture *capture, struct page *page)
{
    page->name_count = 0;
    for (uint64_t count = read_field(in, capture, 8); count && cursor_ok(in); count--) {
        uint32_t text = read_string(in, capture);
        size_t start = in->at;
        uint64_t kind = read_field(in, capture, 4);
        if (kind > SPARKLES_END)
            cursor_fail(in, start, "unknown kind of name %" PRIu64, kind);
        /* A start id: that of the first range ever ended with this name, so of no use. */
        cursor_uint(in, kind == SPARKLES_END);
        if (page->name_count < MAX_NAMES) {
            page->names[page->name_count].text = text;
            page->names[page->name_count++].kind = kind;
        }
    }
}

static void read_page_header(struct cursor *in, struct sparkles_capture *capture, struct page *page)
{
    page->thread = find_track(in, capture, capture->threads, read_field(in, capture, 8));
    uint32_t name = 0;
    if (!capture->protocol_0 || read_flag(in)) {
        read_field(in, capture, 8); /* a pthread_t, which is no use as an id */
        name = read_flag(in) ? read_string(in, capture) : 0;
    }
    page->start_tick = read_field(in, capture, 8);
    page->end_tick = read_field(in, capture, 8);
    read_names(in, capture, page);

    /* Lost pages are reported late, so the last in the file may not be the latest. */
    if (name && page->start_tick >= page->thread->named_at) {
        page->thread->name = name;
        page->thread->named_at = page->start_tick;
    }
}

/* Sets the name and kind of an event that has a name id. Returns false if the id is unknown. */
static bool name_event(struct sparkles_event *event, uint8_t id, bool range,
                       const struct page *page, struct profile *profile)
{
    bool known = id < page->name_count;
    /* A full table gives its last id to all further names, whatever their kind. */
    if (!known && id != MAX_NAMES - 1)
        return false;
    event->name = known ? page->names[id].text : profile_intern(profile, "(too many names)");
    if (range)
        event->kind = known && page->names[id].kind != SPARKLES_INSTANT ? page->names[id].kind
                                                                        : SPARKLES_START_OR_END;
    return true;
}

/* Returns the next event, with its delta for a tick. */
static struct sparkles_event read_event(struct cursor *in, struct sparkles_capture *capture,
                                        const struct page *page)
{
    size_t start = in->at;
    uint8_t id = cursor_uint(in, 1), control = cursor_uint(in, 1);
    bool range = control & CONTROL_RANGE;
    if (control & (range ? CONTROL_UNUSED : ~CONTROL_DELTA_SIZE))
        cursor_fail(in, start + 1, "unknown control byte 0x%02x in an event", control);
    struct sparkles_event event = {.track = page->thread->index, .slot = cursor_uint(in, range)};
    event.tick = read_little_endian(in, control & CONTROL_DELTA_SIZE);

    if (control & CONTROL_UNNAMED_END)
        event.kind = SPARKLES_END;
    else if (!name_event(&event, id, range, page, capture->profile))
        cursor_fail(in, start, "an event has name %u, of %zu in its page", id, page->name_count);
    if (control & CONTROL_FOREIGN_END) {
        uint64_t starter = read_little_endian(in, cursor_uint(in, 1));
        event.track = find_track(in, capture, capture->threads, starter)->index;
        event.kind = SPARKLES_FOREIGN_END;
    }
    return event;
}

static void read_page(struct cursor *in, struct sparkles_capture *capture)
{
    struct page page;
    struct cursor header = cursor_take(in, cursor_uint(in, 8), 1, "a page header");
    read_page_header(&header, capture, &page);
    struct cursor events = cursor_take(in, cursor_uint(in, 8), 1, "a page's events");
    uint64_t tick = page.start_tick;
    for (bool first = true; cursor_left(&events); first = false) {
        struct sparkles_event event = read_event(&events, capture, &page);
        event.tick = tick += first ? 0 : event.tick;
        g_array_append_val(capture->events, event);
        capture->odd_pages += !cursor_left(&events) && tick != page.end_tick;
    }
}

void sparkles_read_pages(struct cursor *in, struct sparkles_capture *capture)
{
    while (cursor_left(in))
        read_page(in, capture);
}

static bool has_whole_page(struct cursor in)
{
    g_autoptr(GError) fault = NULL;
    in.fault = &fault;
    cursor_take(&in, cursor_uint(&in, 8), 1, "a page header");
    cursor_take(&in, cursor_uint(&in, 8), 1, "a page's events");
    return !fault;
}

void sparkles_read_cut_pages(struct cursor *in, struct sparkles_capture *capture)
{
    while (cursor_ok(in) && has_whole_page(*in))
        read_page(in, capture);
}

void sparkles_read_lost_pages(struct cursor *in, struct sparkles_capture *capture)
{
    uint64_t count = capture->protocol_0 ? 1 : read_field(in, capture, 8);
    for (struct page page; count && cursor_ok(in); count--) {
        read_page_header(in, capture, &page);
        capture->lost_pages++;
    }
}

void sparkles_read_rate(struct cursor *in, struct sparkles_capture *capture)
{
    size_t start = in->at;
    struct sparkles_point point = {.ticks_per_second = cursor_uint(in, 8)};
    if (point.ticks_per_second == 0)
        cursor_fail(in, start, "the clock's frequency is 0");
    if (capture->protocol_0)
        g_array_set_size(capture->rates, 0); /* the last one holds for the whole file */
    else
        point.tick = cursor_uint(in, 8);
    g_array_append_val(capture->rates, point);
}

static void read_point(struct cursor *in, GArray *points)
{
    struct sparkles_point point = {.ns = cursor_uint(in, 8)};
    point.tick = cursor_uint(in, 8);
    g_array_append_val(points, point);
}

void sparkles_read_sync_point(struct cursor *in, struct sparkles_capture *capture)
{
    read_point(in, capture->sync_points);
}

void sparkles_read_shutdown(G_GNUC_UNUSED struct cursor *in, struct sparkles_capture *capture)
{
    capture->finished = true;
}

void sparkles_read_external_sync_point(struct cursor *in, struct sparkles_capture *capture)
{
    read_point(in, find_track(in, capture, capture->channels, cursor_uint(in, 4))->points);
}

void sparkles_read_external_names(struct cursor *in, struct sparkles_capture *capture)
{
    struct sparkles_track *channel =
        find_track(in, capture, capture->channels, read_field(in, capture, 4));
    channel->name = read_string(in, capture);
    g_array_set_size(channel->event_names, 0);
    for (uint64_t count = read_field(in, capture, 8); count && cursor_ok(in); count--) {
        uint32_t name = read_string(in, capture);
        g_array_append_val(channel->event_names, name);
    }
}

void sparkles_read_external_events(struct cursor *in, struct sparkles_capture *capture)
{
    const struct sparkles_track *channel =
        find_track(in, capture, capture->channels, read_field(in, capture, 4));
    uint64_t base = read_field(in, capture, 8);
    size_t width = cursor_uint(in, 1);
    while (cursor_left(in)) {
        struct sparkles_event event = {base + read_little_endian(in, width), channel->index};
        uint32_t id = cursor_uint(in, 2);
        uint8_t pairing = cursor_uint(in, 1);
        event.slot = pairing & ~EXTERNAL_END;
        if (pairing)
            event.kind = pairing & EXTERNAL_END ? SPARKLES_END : SPARKLES_START;
        event.name = event.kind == SPARKLES_END && id == 0 ? 0 : id + 1;
        g_array_append_val(capture->events, event);
    }
}
