/*
 * Reads the JSON that Clang's -ftime-trace and LLD's --time-trace write. The two outer levels are
 * walked here and json-c is given one event at a time, since its tree of a whole file would take
 * some thirty times the file's size.
 */
#include "base/arrays.h"
#include "base/error.h"
#include "base/hash.h"
#include "importers/importer.h"

#include <json.h>
#include <math.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

enum {
    MAX_VALUE_SIZE = 16 << 20, /* of one event; the longest real name seen is 140 KB */
    MAX_PARTS = 100000,        /* of one event; json-c takes up to a kilobyte for each */
    USUAL_VALUE_SIZE = 1 << 14,
};

#define TOTAL_PREFIX "Total "
#define WHOLE_PROCESS UINT64_MAX

struct reader {
    struct profile *profile;
    struct byte_stream *text;
    size_t value_at; /* where the last value began */
    struct json_tokener *tokener;
    GHashTable *threads; /* tid and pid -> index + 1 */
    GHashTable *names;   /* tid, or WHOLE_PROCESS, and pid -> string */
    GArray *open;        /* struct profile_span: "b" events that await their "e" */
    bool saw_events;
    size_t skipped;
};

/* The fields that all kinds of event have. */
struct trace_event {
    struct json_object *json, *args;
    const char *name;
    uint32_t pid, tid;
};

static const char *text_field(struct json_object *object, const char *key)
{
    struct json_object *value = json_object_object_get(object, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

/* Converts microseconds. Two results can be added without leaving the range of a profile's times.
 */
static bool to_ns(struct json_object *value, int64_t limit_ns, int64_t *ns)
{
    bool whole = json_object_is_type(value, json_type_int);
    if (!whole && !json_object_is_type(value, json_type_double))
        return false;
    double us = json_object_get_double(value);
    if (!(us >= 0 && us * 1000 < (double)limit_ns))
        return false;
    *ns = whole ? json_object_get_int64(value) * 1000 : llround(us * 1000);
    return true;
}

static bool time_field(const struct trace_event *event, const char *key, int64_t *ns,
                       GError **error)
{
    return to_ns(json_object_object_get(event->json, key), PROFILE_MAX_NS / 2, ns) ||
           error_set(error, "the event's \"%s\" is missing, negative or too large", key);
}

static bool id_field(struct json_object *event, const char *key, uint32_t *id, GError **error)
{
    struct json_object *value = NULL;
    if (json_object_object_get_ex(event, key, &value) && !json_object_is_type(value, json_type_int))
        return error_set(error, "the event's \"%s\" is not a whole number", key);
    *id = json_object_get_int64(value);
    return true;
}

static uint32_t thread_of(struct reader *reader, const struct trace_event *event)
{
    struct profile_thread thread = {.pid = event->pid, .tid = event->tid};
    uint32_t *number = hash_pairs_at(reader->threads, event->tid, event->pid);
    if (!*number)
        *number = g_array_append_val(reader->profile->threads, thread)->len;
    return *number - 1;
}

/* Adds a span that starts at the time of @event. An include stays open until its end. */
static bool add_span(struct reader *reader, const struct trace_event *event, enum span_kind kind,
                     int64_t duration_ns, GError **error)
{
    struct profile_span span = {
        .thread = thread_of(reader, event),
        .name = profile_intern(reader->profile, event->name),
        .detail = profile_intern(reader->profile, text_field(event->args, "detail")),
        .kind = kind,
    };
    const char *file = text_field(event->args, "file");
    if (file) {
        int line = json_object_get_int(json_object_object_get(event->args, "line"));
        span.location = profile_printf(reader->profile, "%s:%d", file, line);
    }
    if (!time_field(event, "ts", &span.start_ns, error))
        return false;
    span.end_ns = span.start_ns + duration_ns;
    g_array_append_val(kind == SPAN_INCLUDE ? reader->open : reader->profile->spans, span);
    return true;
}

static bool read_complete(struct reader *reader, const struct trace_event *event, GError **error)
{
    int64_t duration_ns = 0;
    if (!time_field(event, "dur", &duration_ns, error))
        return false;
    if (g_str_has_prefix(event->name, TOTAL_PREFIX)) {
        struct profile_total total = {
            .duration_ns = duration_ns,
            .count = json_object_get_uint64(json_object_object_get(event->args, "count")),
            .name = profile_intern(reader->profile, event->name + strlen(TOTAL_PREFIX)),
        };
        g_array_append_val(reader->profile->totals, total);
        return true;
    }
    return add_span(reader, event, SPAN_RANGE, duration_ns, error);
}

/* Every pair has the id 0, so only the order of the file says which "b" an "e" ends. */
static bool read_end(struct reader *reader, const struct trace_event *event, GError **error)
{
    if (reader->open->len == 0)
        return error_set(error, "an \"e\" event has no \"b\" before it");
    struct profile_span span =
        g_array_index(reader->open, struct profile_span, reader->open->len - 1);
    g_array_set_size(reader->open, reader->open->len - 1);
    if (!time_field(event, "ts", &span.end_ns, error))
        return false;
    if (span.end_ns < span.start_ns)
        return error_set(error, "an \"e\" event is earlier than its \"b\"");
    g_array_append_val(reader->profile->spans, span);
    return true;
}

static void read_metadata(struct reader *reader, const struct trace_event *event)
{
    const char *text = text_field(event->args, "name");
    uint32_t name = text && *text ? profile_intern(reader->profile, text) : 0;
    if (name && strcmp(event->name, "process_name") == 0)
        *hash_pairs_at(reader->names, WHOLE_PROCESS, event->pid) = name;
    else if (name && strcmp(event->name, "thread_name") == 0)
        *hash_pairs_at(reader->names, event->tid, event->pid) = name;
}

static bool read_event(struct reader *reader, struct json_object *json, GError **error)
{
    const char *phase = text_field(json, "ph"), *name = text_field(json, "name");
    if (!phase)
        return error_set(error, "expected an event, which is an object with a \"ph\"");
    struct trace_event event = {
        .json = json,
        .args = json_object_object_get(json, "args"),
        .name = name ? name : "",
    };
    if (!id_field(json, "pid", &event.pid, error) || !id_field(json, "tid", &event.tid, error))
        return false;
    if (strcmp(phase, "X") == 0)
        return read_complete(reader, &event, error);
    if (strcmp(phase, "b") == 0 || strcmp(phase, "i") == 0)
        return add_span(reader, &event, *phase == 'b' ? SPAN_INCLUDE : SPAN_INSTANT, 0, error);
    if (strcmp(phase, "e") == 0)
        return read_end(reader, &event, error);
    if (strcmp(phase, "M") == 0)
        read_metadata(reader, &event);
    else
        reader->skipped++;
    return true;
}

/* Skips white space, and returns the next byte, or -1 at the end. */
static int next_mark(struct reader *reader)
{
    struct bytes next;
    while (g_ascii_isspace(*(next = stream_peek(reader->text, 1)).data))
        stream_skip(reader->text, 1);
    reader->value_at = stream_offset(reader->text);
    return next.size ? *next.data : -1;
}

static bool accept(struct reader *reader, uint8_t mark)
{
    if (next_mark(reader) != mark)
        return false;
    stream_skip(reader->text, 1);
    return true;
}

static bool expect(struct reader *reader, char mark, GError **error)
{
    if (accept(reader, mark))
        return true;
    return next_mark(reader) < 0 ? error_set(error, "the JSON is cut short")
                                 : error_set(error, "expected '%c'", mark);
}

static size_t count_parts(const uint8_t *json, size_t size)
{
    size_t parts = 0;
    bool quoted = false;
    for (size_t i = 0; i < size; i += json[i] == '\\' ? 2 : 1) {
        quoted ^= json[i] == '"';
        parts += !quoted && (json[i] == ',' || json[i] == '{' || json[i] == '[');
    }
    return parts;
}

/* The JSON null is a NULL @value. One that does not end in the window gets one twice as long. */
static bool read_value(struct reader *reader, struct json_object **value, GError **error)
{
    next_mark(reader);
    for (size_t size = USUAL_VALUE_SIZE; size <= MAX_VALUE_SIZE; size *= 2) {
        struct bytes text = stream_peek(reader->text, size);
        json_tokener_reset(reader->tokener);
        *value =
            json_tokener_parse_ex(reader->tokener, (const char *)text.data, MIN(text.size, size));
        enum json_tokener_error status = json_tokener_get_error(reader->tokener);
        size_t parsed = json_tokener_get_parse_end(reader->tokener);
        if (status == json_tokener_success) {
            stream_skip(reader->text, parsed);
            return true;
        }
        if (status != json_tokener_continue || text.size < size) {
            reader->value_at += parsed;
            return status == json_tokener_continue
                       ? error_set(error, "the JSON is cut short")
                       : error_set(error, "bad JSON: %s", json_tokener_error_desc(status));
        }
        if (count_parts(text.data, size) > MAX_PARTS)
            return error_set(error, "a value is over the limit of %d parts", MAX_PARTS);
    }
    return error_set(error, "a value is over the limit of %d MiB", MAX_VALUE_SIZE >> 20);
}

/* Reads items separated by commas, between the two characters of @brackets. */
static bool read_list(struct reader *reader, const char *brackets,
                      bool (*read_item)(struct reader *reader, GError **error), GError **error)
{
    if (!expect(reader, brackets[0], error))
        return false;
    if (accept(reader, brackets[1]))
        return true;
    do {
        if (!read_item(reader, error))
            return false;
    } while (accept(reader, ','));
    return expect(reader, brackets[1], error);
}

static bool read_array_item(struct reader *reader, GError **error)
{
    g_autoptr(json_object) json = NULL;
    return read_value(reader, &json, error) && read_event(reader, json, error);
}

static bool read_member(struct reader *reader, GError **error)
{
    g_autoptr(json_object) key = NULL;
    if (!read_value(reader, &key, error))
        return false;
    if (!json_object_is_type(key, json_type_string))
        return error_set(error, "expected a name in quotes");
    if (!expect(reader, ':', error))
        return false;
    if (strcmp(json_object_get_string(key), "traceEvents") == 0) {
        reader->saw_events = true;
        return read_list(reader, "[]", read_array_item, error);
    }
    g_autoptr(json_object) value = NULL;
    if (!read_value(reader, &value, error))
        return false;
    if (strcmp(json_object_get_string(key), "beginningOfTime") == 0 &&
        !to_ns(value, INT64_MAX / 2, &reader->profile->origin_unix_ns))
        return error_set(error, "\"beginningOfTime\" is not a time");
    return true;
}

static bool read_document(struct reader *reader, GError **error)
{
    if (!read_list(reader, "{}", read_member, error))
        return false;
    if (next_mark(reader) >= 0)
        return error_set(error, "text follows the end of the JSON");
    return reader->open->len == 0 || error_set(error, "a \"b\" event has no \"e\"");
}

/* The file lists children before their parents, which on a full tie is all that tells them apart.
 */
static void put_parents_first(GArray *spans)
{
    struct profile_span *all = (struct profile_span *)spans->data;
    for (guint i = 0; i < spans->len / 2; i++) {
        struct profile_span swapped = all[i];
        all[i] = all[spans->len - 1 - i];
        all[spans->len - 1 - i] = swapped;
    }
    g_array_sort(spans, profile_span_compare);
}

static bool read_trace(struct reader *reader, GError **error)
{
    static const char advice[] = "make one with 'clang -ftime-trace' or 'ld.lld --time-trace'";
    if (accept(reader, '['))
        return error_set(error,
                         "byte %zu: is a JSON array, such as compile_commands.json, and not a "
                         "time trace; %s",
                         reader->value_at, advice);
    g_autoptr(GError) cause = NULL;
    if (!read_document(reader, &cause))
        return error_set(error, "byte %zu: %s; have the compiler write the time trace again",
                         reader->value_at, cause->message);
    if (!reader->saw_events)
        return error_set(error, "byte 0: is JSON with no \"traceEvents\", so not a time trace; %s",
                         advice);

    FOR_ROWS (struct profile_thread, thread, reader->profile->threads) {
        thread->name = *hash_pairs_at(reader->names, thread->tid, thread->pid);
        thread->process_name = *hash_pairs_at(reader->names, WHOLE_PROCESS, thread->pid);
    }
    put_parents_first(reader->profile->spans);
    if (reader->skipped)
        profile_note(reader->profile,
                     "left out %zu events of kinds that Clang and LLD do not write; to see them, "
                     "open the file itself in Perfetto",
                     reader->skipped);
    return true;
}

static bool load(struct byte_stream *input, G_GNUC_UNUSED const struct import_options *options,
                 struct profile *profile, GError **error)
{
    g_autoptr(GHashTable) threads = hash_pairs_new(), names = hash_pairs_new();
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(struct profile_span));
    struct reader reader = {
        .profile = profile,
        .text = input_text(input),
        .tokener = json_tokener_new(),
        .threads = threads,
        .names = names,
        .open = open,
    };
    bool ok = read_trace(&reader, error);
    json_tokener_free(reader.tokener);
    return ok;
}

/* Claims any JSON object, or array of objects, in order to say what it is not. */
static bool sniff(struct bytes head)
{
    head = bytes_skip_blank(head);
    bool object = bytes_start_with(head, "{", 1);
    if (!object && !bytes_start_with(head, "[", 1))
        return false;
    head = bytes_skip_blank((struct bytes){head.data + 1, head.size - 1});
    return head.size == 0 || (head.data[0] && strchr(object ? "\"}" : "{]", head.data[0]));
}

const struct importer time_trace_importer = {PROFILE_TIME_TRACE, sniff, load};
