#include "importers/trace_events/event_file.h"

#include "base/error.h"

#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

enum {
    MAX_VALUE_SIZE = 16 << 20, /* of one event; the longest real name seen is 140 KB */
    MAX_PARTS = 100000,        /* of one event; json-c takes up to a kilobyte for each */
    USUAL_VALUE_SIZE = 1 << 14,
};

struct walk {
    struct event_file *file;
    struct byte_stream *text;
    struct json_tokener *tokener;
    size_t value_at; /* where the last value began */
    bool has_ended;  /* the text did, where more was due */
    size_t event_count;
};

const char *event_text(struct json_object *object, const char *key)
{
    struct json_object *value = json_object_object_get(object, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

/* Skips white space, and returns the next byte, or -1 at the end. */
static int next_mark(struct walk *walk)
{
    struct bytes next;
    while (g_ascii_isspace(*(next = stream_peek(walk->text, 1)).data))
        stream_skip(walk->text, 1);
    walk->value_at = stream_offset(walk->text);
    return next.size ? *next.data : -1;
}

static bool accept(struct walk *walk, uint8_t mark)
{
    if (next_mark(walk) != mark)
        return false;
    stream_skip(walk->text, 1);
    return true;
}

static bool expect(struct walk *walk, char mark, GError **error)
{
    if (accept(walk, mark))
        return true;
    walk->has_ended = next_mark(walk) < 0;
    return walk->has_ended ? error_set(error, "the JSON is cut short")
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
static bool read_value(struct walk *walk, struct json_object **value, GError **error)
{
    next_mark(walk);
    for (size_t size = USUAL_VALUE_SIZE; size <= MAX_VALUE_SIZE; size *= 2) {
        struct bytes text = stream_peek(walk->text, size);
        json_tokener_reset(walk->tokener);
        *value =
            json_tokener_parse_ex(walk->tokener, (const char *)text.data, MIN(text.size, size));
        enum json_tokener_error status = json_tokener_get_error(walk->tokener);
        size_t parsed = json_tokener_get_parse_end(walk->tokener);
        if (status == json_tokener_success) {
            stream_skip(walk->text, parsed);
            return true;
        }
        if (status != json_tokener_continue || text.size < size) {
            walk->value_at += parsed;
            walk->has_ended = status == json_tokener_continue;
            return status == json_tokener_continue
                       ? error_set(error, "the JSON is cut short")
                       : error_set(error, "bad JSON: %s", json_tokener_error_desc(status));
        }
        if (count_parts(text.data, size) > MAX_PARTS)
            return error_set(error, "a value is over the limit of %d parts", MAX_PARTS);
    }
    return error_set(error, "a value is over the limit of %d MiB", MAX_VALUE_SIZE >> 20);
}

static bool read_event(struct walk *walk, GError **error)
{
    g_autoptr(json_object) json = NULL;
    if (!read_value(walk, &json, error)) {
        walk->file->is_cut = walk->has_ended;
        return false;
    }
    const char *phase = event_text(json, "ph");
    if (!phase && json_object_is_type(json, json_type_object) && !json_object_object_length(json))
        return true; /* some writers end their list with {} */
    walk->event_count++;
    return phase ? walk->file->event(walk->file->data, json, phase, error)
                 : error_set(error, "expected an event, which is an object with a \"ph\"");
}

/* A writer that streams its events puts a comma after each, the last one too. */
static bool read_events(struct walk *walk, GError **error)
{
    walk->file->has_events = true;
    if (!expect(walk, '[', error))
        return false;
    do {
        int mark = next_mark(walk);
        if (mark < 0 || (mark == ']' && (walk->file->may_be_cut || !walk->event_count)))
            break;
        if (!read_event(walk, error))
            return false;
    } while (accept(walk, ','));
    return expect(walk, ']', error);
}

static bool read_member(struct walk *walk, GError **error)
{
    g_autoptr(json_object) key = NULL;
    g_autoptr(json_object) value = NULL;
    if (!read_value(walk, &key, error))
        return false;
    if (!json_object_is_type(key, json_type_string))
        return error_set(error, "expected a name in quotes");
    if (!expect(walk, ':', error))
        return false;
    if (strcmp(json_object_get_string(key), "traceEvents") == 0)
        return read_events(walk, error);
    return read_value(walk, &value, error) &&
           walk->file->member(walk->file->data, json_object_get_string(key), value, error);
}

static bool read_object(struct walk *walk, GError **error)
{
    if (!expect(walk, '{', error))
        return false;
    if (accept(walk, '}'))
        return true;
    do {
        if (!read_member(walk, error))
            return false;
    } while (accept(walk, ','));
    return expect(walk, '}', error);
}

bool event_file_read(struct event_file *file, struct byte_stream *input, GError **error)
{
    struct walk walk = {file, input_text(input), json_tokener_new()};
    g_autoptr(GError) cause = NULL;
    bool is_whole =
        next_mark(&walk) == '[' ? read_events(&walk, &cause) : read_object(&walk, &cause);
    if (is_whole && next_mark(&walk) >= 0)
        error_set(&cause, "text follows the end of the JSON");
    json_tokener_free(walk.tokener);
    file->position = walk.value_at;
    return (walk.has_ended && file->may_be_cut && walk.event_count) || error_move(error, &cause);
}

bool event_file_sniff(struct bytes head)
{
    head = bytes_skip_blank(head);
    bool object = bytes_start_with(head, "{", 1);
    if (!object && !bytes_start_with(head, "[", 1))
        return false;
    head = bytes_skip_blank((struct bytes){head.data + 1, head.size - 1});
    return head.size == 0 || (head.data[0] && strchr(object ? "\"}" : "{]", head.data[0]));
}
