/*
 * Reads Chrome's trace event format, as Bazel's --profile, Go's -debug-trace, tsc's --generateTrace
 * and CMake's --profiling-output write it. Events may come in any order, so those that need a
 * partner are gathered first and joined by chrome_marks.c.
 */
#include "base/arrays.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/order.h"
#include "base/units.h"
#include "importers/importer.h"
#include "importers/trace_events/chrome_marks.h"
#include "importers/trace_events/event_file.h"

#include <math.h>

/* Times that start after the first count from a boot, and after the second from 1970. */
#define LATEST_OWN_START_NS (60 * NS_PER_S)
#define EARLIEST_UNIX_NS (1000000000 * NS_PER_S)
#define WHOLE_PROCESS UINT64_MAX
#define MAX_DETAIL_BYTES 4096

struct reader {
    struct profile *profile;
    struct chrome_marks *marks;
    struct string_table *keys; /* the ids of flows and of ranges that are not a thread's */
    GHashTable *threads;       /* tid and pid -> index + 1 */
    GHashTable *names;         /* tid, or WHOLE_PROCESS, and pid -> string */
    size_t skipped;
};

/* Whole microseconds since 1970 are too many for a double. Some writers put numbers in quotes. */
static bool to_ns(struct json_object *value, int64_t *ns)
{
    char *end = "";
    const char *text =
        json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
    double us = text ? g_ascii_strtod(text, &end) : json_object_get_double(value),
           whole = trunc(us);
    bool is_number = text ? *text && !*end
                          : json_object_is_type(value, json_type_int) ||
                                json_object_is_type(value, json_type_double);
    if (!is_number || !(fabs(us) < (double)PROFILE_MAX_NS / NS_PER_US - 1))
        return false;
    *ns = (int64_t)whole * NS_PER_US + llround((us - whole) * NS_PER_US);
    return true;
}

static uint32_t intern_field(struct reader *reader, struct json_object *event, const char *key)
{
    const char *text = event_text(event, key);
    return text && *text ? profile_intern(reader->profile, text) : 0;
}

/* An id that is a text stands for a number that no real one has, and is the name too. */
static uint64_t id_of(struct reader *reader, struct json_object *event, const char *key,
                      uint32_t *name)
{
    const char *text = event_text(event, key);
    bool is_quoted_number = text && g_ascii_string_to_signed(text, 10, 0, INT64_MAX, NULL, NULL);
    *name = is_quoted_number ? 0 : intern_field(reader, event, key);
    return *name ? UINT32_MAX - *name
                 : (uint64_t)json_object_get_int64(json_object_object_get(event, key));
}

static uint32_t find_thread(struct reader *reader, struct profile_thread thread)
{
    uint32_t *number = hash_pairs_at(reader->threads, thread.tid, thread.pid);
    if (!*number)
        *number = g_array_append_val(reader->profile->threads, thread)->len;
    return *number - 1;
}

static struct profile_thread thread_of(struct reader *reader, struct json_object *event)
{
    struct profile_thread thread = {0};
    thread.pid = id_of(reader, event, "pid", &thread.process_name);
    thread.tid = id_of(reader, event, "tid", &thread.name);
    return thread;
}

/* One argument that is a text stands alone. Several stay JSON. */
static uint32_t detail_of(struct reader *reader, struct json_object *event)
{
    struct json_object *args = json_object_object_get(event, "args");
    if (!json_object_is_type(args, json_type_object) || !json_object_object_length(args))
        return 0;
    struct json_object_iterator first = json_object_iter_begin(args);
    const char *text = json_object_object_length(args) == 1
                           ? event_text(args, json_object_iter_peek_name(&first))
                           : NULL;
    text = text ? text : json_object_to_json_string_ext(args, JSON_C_TO_STRING_NOSLASHESCAPE);
    return profile_printf(reader->profile, "%.*s", MAX_DETAIL_BYTES, text);
}

/* Returns a number for what joins @event to its partners. */
static uint32_t key_of(struct reader *reader, struct json_object *event, const char *id,
                       const char *kind)
{
    struct json_object *value = json_object_object_get(event, id);
    value = value ? value : json_object_object_get(event, "id2");
    bool is_local = json_object_object_get(value, "local") != NULL;
    const char *category = g_str_equal(id, "id") ? event_text(event, "cat") : NULL;
    g_autofree char *key = g_strdup_printf(
        "%s %s %s %s", kind, category ? category : "",
        is_local ? json_object_to_json_string(json_object_object_get(event, "pid")) : "",
        json_object_to_json_string(value));
    return string_table_intern(reader->keys, key);
}

static void add_flow_end(struct reader *reader, struct json_object *event, struct profile_span span,
                         const char *phase)
{
    bool is_bound = !phase;
    bool is_enclosed = !phase || *phase != 'f' || g_strcmp0(event_text(event, "bp"), "e") == 0;
    struct flow_mark mark = {
        span.start_ns,
        key_of(reader, event, is_bound ? "bind_id" : "id", is_bound ? "bound" : "flow"),
        span.thread, .is_enclosed = is_enclosed};
    mark.goes_on = is_bound ? json_object_get_boolean(json_object_object_get(event, "flow_out"))
                            : *phase != 'f';
    mark.arrives = is_bound ? json_object_get_boolean(json_object_object_get(event, "flow_in"))
                            : *phase != 's';
    g_array_append_val(reader->marks->flows, mark);
}

/* A range that belongs to no thread gets a row for its category. */
static void add_async(struct reader *reader, struct json_object *event, struct profile_span span,
                      char phase)
{
    struct profile_thread row = thread_of(reader, event);
    row.name = span.category ? span.category : profile_intern(reader->profile, "async");
    row.tid = UINT64_MAX - 1 - row.name;
    span.thread = find_thread(reader, row);
    if (strchr("nTp", phase)) {
        span.kind = SPAN_INSTANT;
        g_array_append_val(reader->profile->spans, span);
        return;
    }
    struct range_mark mark = {span, (uint64_t)key_of(reader, event, "id", "async") << 32,
                              strchr("bS", phase) != NULL};
    g_array_append_val(reader->marks->ranges, mark);
}

static void add_readings(struct reader *reader, struct json_object *event, struct profile_span span)
{
    struct json_object *args = json_object_object_get(event, "args"),
                       *id = json_object_object_get(event, "id");
    if (!json_object_is_type(args, json_type_object))
        return;
    struct json_object_iterator at = json_object_iter_begin(args), end = json_object_iter_end(args);
    for (; !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
        bool is_alone = json_object_object_length(args) == 1;
        struct profile_reading reading = {span.start_ns,
                                          json_object_get_double(json_object_iter_peek_value(&at))};
        reading.name =
            profile_printf(reader->profile, "%s%s%s%s%s", profile_text(reader->profile, span.name),
                           id ? " " : "", id ? json_object_get_string(id) : "",
                           is_alone ? "" : ": ", is_alone ? "" : json_object_iter_peek_name(&at));
        if (isfinite(reading.value))
            g_array_append_val(reader->profile->readings, reading);
    }
}

static void read_metadata(struct reader *reader, struct json_object *event)
{
    struct profile_thread thread = thread_of(reader, event);
    uint32_t name = intern_field(reader, json_object_object_get(event, "args"), "name");
    if (name && g_strcmp0(event_text(event, "name"), "process_name") == 0)
        *hash_pairs_at(reader->names, WHOLE_PROCESS, thread.pid) = name;
    else if (name && g_strcmp0(event_text(event, "name"), "thread_name") == 0)
        *hash_pairs_at(reader->names, thread.tid, thread.pid) = name;
}

static bool add_complete(struct reader *reader, struct json_object *event, struct profile_span span,
                         GError **error)
{
    struct json_object *duration = json_object_object_get(event, "dur");
    int64_t duration_ns = 0;
    if (duration &&
        (!to_ns(duration, &duration_ns) || duration_ns > PROFILE_MAX_NS - span.start_ns))
        return error_set(error, "the event's \"dur\" is not a time");
    span.end_ns += MAX(duration_ns, 0);
    span.kind = duration && duration_ns >= 0 ? SPAN_RANGE : SPAN_UNCLOSED;
    g_array_append_val(reader->profile->spans, span);
    if (json_object_object_get(event, "bind_id"))
        add_flow_end(reader, event, span, NULL);
    return true;
}

static bool read_event(void *data, struct json_object *event, const char *phase, GError **error)
{
    struct reader *reader = data;
    if (g_str_equal(phase, "M")) {
        read_metadata(reader, event);
        return true;
    }
    if (strlen(phase) != 1 || !strchr("XBEiIRCstfbenSFTp", *phase)) {
        reader->skipped++;
        return true;
    }
    struct profile_span span = {.name = intern_field(reader, event, "name"),
                                .category = intern_field(reader, event, "cat")};
    if (!to_ns(json_object_object_get(event, "ts"), &span.start_ns))
        return error_set(error, "the event's \"ts\" is missing or not a time");
    span.end_ns = span.start_ns;
    if (*phase == 'C') {
        add_readings(reader, event, span);
        return true;
    }
    span.detail = detail_of(reader, event);
    if (strchr("benSFTp", *phase)) {
        add_async(reader, event, span, *phase);
        return true;
    }
    span.thread = find_thread(reader, thread_of(reader, event));
    span.kind = strchr("iIR", *phase) ? SPAN_INSTANT : SPAN_RANGE;
    if (*phase == 'X')
        return add_complete(reader, event, span, error);
    if (strchr("stf", *phase))
        add_flow_end(reader, event, span, phase);
    else if (span.kind == SPAN_INSTANT)
        g_array_append_val(reader->profile->spans, span);
    else
        g_array_append_vals(reader->marks->ranges,
                            (&(struct range_mark){span, span.thread, *phase == 'B'}), 1);
    return true;
}

/* Bazel says when its time 0 was. */
static bool read_member(void *data, const char *name, struct json_object *value,
                        GError **error G_GNUC_UNUSED)
{
    struct reader *reader = data;
    int64_t start_ms = json_object_get_int64(json_object_object_get(value, "profile_start_ts"));
    if (g_str_equal(name, "otherData") && start_ms > 0 && start_ms < PROFILE_MAX_NS / NS_PER_MS)
        reader->profile->origin_unix_ns = start_ms * NS_PER_MS;
    return true;
}

static int by_name_and_time(const void *a, const void *b)
{
    const struct profile_reading *x = a, *y = b;
    return x->name != y->name ? COMPARE(x->name, y->name) : COMPARE(x->ts_ns, y->ts_ns);
}

/* Times that count from a boot or from 1970 are made to start at 0. Negative ones are moved. */
static void settle_clock(struct profile *profile)
{
    int64_t first_ns, last_ns;
    if (!profile_extent(profile, &first_ns, &last_ns))
        return;
    profile->offset_ns = MAX(-first_ns, 0);
    if (first_ns < LATEST_OWN_START_NS || profile->origin_unix_ns)
        return;
    profile->origin_unix_ns = first_ns >= EARLIEST_UNIX_NS ? first_ns : 0;
    FOR_ROWS (struct profile_span, span, profile->spans) {
        span->start_ns -= first_ns;
        span->end_ns -= first_ns;
    }
    FOR_ROWS (struct profile_reading, reading, profile->readings)
        reading->ts_ns -= first_ns;
}

static void finish(struct reader *reader, const struct event_file *file)
{
    struct profile *profile = reader->profile;
    FOR_ROWS (struct profile_thread, thread, profile->threads) {
        uint32_t name = *hash_pairs_at(reader->names, thread->tid, thread->pid);
        uint32_t process_name = *hash_pairs_at(reader->names, WHOLE_PROCESS, thread->pid);
        thread->name = name ? name : thread->name;
        thread->process_name = process_name ? process_name : thread->process_name;
    }
    chrome_marks_join(reader->marks, profile);
    g_array_sort(profile->readings, by_name_and_time);
    settle_clock(profile);
    if (file->is_cut)
        profile_note(profile, "the file ends inside an event, at byte %zu; that event is left out",
                     file->position);
    if (reader->skipped)
        profile_note(profile,
                     "left out %zu events of other kinds, such as samples and memory dumps; to see "
                     "them, open the file itself in Perfetto",
                     reader->skipped);
}

static bool load(struct byte_stream *input, G_GNUC_UNUSED const struct import_options *options,
                 struct profile *profile, GError **error)
{
    g_autoptr(GHashTable) threads = hash_pairs_new(), names = hash_pairs_new();
    g_autoptr(string_table) keys = string_table_new();
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct range_mark));
    g_autoptr(GArray) flows = g_array_new(FALSE, FALSE, sizeof(struct flow_mark));
    struct reader reader = {profile, &(struct chrome_marks){ranges, flows}, keys, threads, names};
    struct event_file file = {read_event, read_member, &reader, .may_be_cut = true};
    g_autoptr(GError) cause = NULL;
    if (!event_file_read(&file, input, &cause))
        return error_set(error, "byte %zu: %s; %s", file.position, cause->message,
                         strstr(cause->message, "\"ph\"") && !profile->threads->len
                             ? "JSON such as compile_commands.json is no trace, so name one"
                             : "have its tool write the trace again");
    if (!file.has_events)
        return error_set(error,
                         "byte 0: is JSON with no \"traceEvents\", so not a trace; make one with "
                         "'clang -ftime-trace', 'bazel --profile' or their like");
    finish(&reader, &file);
    return true;
}

/* Claims any JSON object, or array of objects, in order to say what it is not. */
const struct importer chrome_trace_importer = {PROFILE_CHROME_TRACE, event_file_sniff, load};
