/* Reads the JSON that Clang's -ftime-trace and LLD's --time-trace write. */
#include "base/arrays.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/words.h"
#include "importers/importer.h"
#include "importers/trace_events/event_file.h"

#include <math.h>
#include <string.h>

#define TOTAL_PREFIX "Total "
#define WHOLE_PROCESS UINT64_MAX

struct reader {
    struct profile *profile;
    GHashTable *threads; /* tid and pid -> index + 1 */
    GHashTable *names;   /* tid, or WHOLE_PROCESS, and pid -> string */
    GArray *open;        /* struct profile_span: "b" events that await their "e" */
    size_t skipped;
};

/* The fields that all kinds of event have. */
struct trace_event {
    struct json_object *json, *args;
    const char *name;
    uint32_t pid, tid;
};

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
        .detail = profile_intern(reader->profile, event_text(event->args, "detail")),
        .kind = kind,
    };
    const char *file = event_text(event->args, "file");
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
    const char *text = event_text(event->args, "name");
    uint32_t name = text && *text ? profile_intern(reader->profile, text) : 0;
    if (name && strcmp(event->name, "process_name") == 0)
        *hash_pairs_at(reader->names, WHOLE_PROCESS, event->pid) = name;
    else if (name && strcmp(event->name, "thread_name") == 0)
        *hash_pairs_at(reader->names, event->tid, event->pid) = name;
}

static bool read_event(void *data, struct json_object *json, const char *phase, GError **error)
{
    struct reader *reader = data;
    const char *name = event_text(json, "name");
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

static bool read_member(void *data, const char *name, struct json_object *value, GError **error)
{
    struct reader *reader = data;
    return strcmp(name, "beginningOfTime") != 0 ||
           to_ns(value, INT64_MAX / 2, &reader->profile->origin_unix_ns) ||
           error_set(error, "\"beginningOfTime\" is not a time");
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

static bool read_trace(struct reader *reader, struct byte_stream *input, GError **error)
{
    struct event_file file = {read_event, read_member, reader};
    g_autoptr(GError) cause = NULL;
    if (event_file_read(&file, input, &cause) && reader->open->len)
        error_set(&cause, "a \"b\" event has no \"e\"");
    if (cause)
        return error_set(error, "byte %zu: %s; have the compiler write the time trace again",
                         file.position, cause->message);
    if (!file.has_events)
        return error_set(error,
                         "byte 0: is JSON with no \"traceEvents\", so not a time trace; make "
                         "one with 'clang -ftime-trace' or 'ld.lld --time-trace'");

    FOR_ROWS (struct profile_thread, thread, reader->profile->threads) {
        thread->name = *hash_pairs_at(reader->names, thread->tid, thread->pid);
        thread->process_name = *hash_pairs_at(reader->names, WHOLE_PROCESS, thread->pid);
    }
    put_parents_first(reader->profile->spans);
    if (reader->skipped)
        profile_note(reader->profile,
                     "left out %zu events of kinds that Clang and LLD do not write; to see them, "
                     "import it as chrome-trace:FILE",
                     reader->skipped);
    return true;
}

static bool load(struct byte_stream *input, G_GNUC_UNUSED const struct import_options *options,
                 struct profile *profile, GError **error)
{
    g_autoptr(GHashTable) threads = hash_pairs_new(), names = hash_pairs_new();
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(struct profile_span));
    struct reader reader = {profile, threads, names, open};
    return read_trace(&reader, input, error);
}

/* What tells it from other traces of Chrome's format. A long one has a "detail" long before its
 * end, where the other two are. */
static bool sniff(struct bytes head)
{
    g_autofree char *text = g_strndup((const char *)head.data, head.size);
    const char *first = strchr(text, '"');
    return bytes_start_with(bytes_skip_blank(head), "{", 1) && first &&
           starts_with_any(first, WORDS("\"traceEvents\"", "\"beginningOfTime\"")) &&
           contains_any(text, WORDS("\"detail\"", "\"Total ", "\"beginningOfTime\"")) &&
           !contains_any(text, WORDS("\"ph\":\"B\"", "\"ph\": \"B\""));
}

const struct importer time_trace_importer = {PROFILE_TIME_TRACE, sniff, load};
