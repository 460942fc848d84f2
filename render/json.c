#include "render/json.h"

#include "base/string_table.h"

#include <math.h>

#define BUFFER_BYTES 65536

struct json_writer {
    FILE *stream;
    enum json_layout layout;
    unsigned depth;
    bool has_items;    /* the innermost object or array is not empty */
    bool after_scalar; /* the latest item was neither an object nor an array */
    size_t used;
    char buffer[BUFFER_BYTES];
};

struct json_writer *json_writer_new(FILE *stream, enum json_layout layout)
{
    struct json_writer *json = g_new0(struct json_writer, 1);
    json->stream = stream;
    json->layout = layout;
    return json;
}

static void drain(struct json_writer *json)
{
    fwrite(json->buffer, 1, json->used, json->stream);
    json->used = 0;
}

void json_writer_free(struct json_writer *json)
{
    if (json)
        drain(json);
    g_free(json);
}

static void put_char(struct json_writer *json, char c)
{
    if (json->used == BUFFER_BYTES)
        drain(json);
    json->buffer[json->used++] = c;
}

static void put_bytes(struct json_writer *json, const char *bytes, size_t length)
{
    if (length > BUFFER_BYTES - json->used)
        drain(json);
    if (length > BUFFER_BYTES) {
        fwrite(bytes, 1, length, json->stream);
        return;
    }
    memcpy(json->buffer + json->used, bytes, length);
    json->used += length;
}

static bool is_plain(unsigned char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Beyond what JSON asks, this escapes what a terminal obeys or a line reader splits at. */
static void put_character(struct json_writer *json, const char *at)
{
    gunichar c = g_utf8_get_char(at);
    char escape[16];
    if (c == '"' || c == '\\' || c == '\n' || c == '\t') {
        put_char(json, '\\');
        put_char(json, c == '\n' ? 'n' : c == '\t' ? 't' : (char)c);
    } else if (g_unichar_iscntrl(c) || c == 0x2028 || c == 0x2029) {
        put_bytes(json, escape, snprintf(escape, sizeof escape, "\\u%04x", c));
    } else {
        put_bytes(json, at, g_utf8_next_char(at) - at);
    }
}

/* Returns whether @text was UTF-8. */
static bool put_quoted(struct json_writer *json, const char *text)
{
    g_autofree char *repaired = NULL;
    bool checked = false;
    put_char(json, '"');
    for (;;) {
        size_t plain = 0;
        while (is_plain(text[plain]))
            plain++;
        put_bytes(json, text, plain);
        text += plain;
        if (!*text)
            break;
        if (!checked && !g_utf8_validate(text, -1, NULL))
            text = repaired = g_utf8_make_valid(text, -1);
        checked = true;
        put_character(json, text);
        text = g_utf8_next_char(text);
    }
    put_char(json, '"');
    return !repaired;
}

static void break_line(struct json_writer *json)
{
    put_char(json, '\n');
    for (unsigned i = 0; i < json->depth; i++)
        put_bytes(json, "  ", 2);
}

/* When indenting, an array of scalars stays on one line. */
static void begin_item(struct json_writer *json, const char *key, bool is_scalar)
{
    bool indented = json->layout == JSON_INDENTED && json->depth;
    if (json->has_items)
        put_char(json, ',');
    if (indented && (key || !is_scalar))
        break_line(json);
    else if (indented && json->has_items)
        put_char(json, ' ');
    if (key) {
        put_quoted(json, key);
        put_char(json, ':');
        if (indented)
            put_char(json, ' ');
    }
}

static void end_item(struct json_writer *json, bool is_scalar)
{
    json->has_items = json->depth > 0;
    json->after_scalar = is_scalar;
    if (!json->depth)
        put_char(json, '\n');
}

static void put_literal(struct json_writer *json, const char *key, const char *text, size_t length)
{
    begin_item(json, key, true);
    put_bytes(json, text, length);
    end_item(json, true);
}

static void begin_container(struct json_writer *json, const char *key, char bracket)
{
    begin_item(json, key, false);
    put_char(json, bracket);
    json->depth++;
    json->has_items = false;
}

static void end_container(struct json_writer *json, char bracket)
{
    g_assert(json->depth > 0);
    json->depth--;
    if (json->layout == JSON_INDENTED && json->has_items && (bracket == '}' || !json->after_scalar))
        break_line(json);
    put_char(json, bracket);
    end_item(json, false);
}

void json_begin_object(struct json_writer *json, const char *key)
{
    begin_container(json, key, '{');
}

void json_end_object(struct json_writer *json)
{
    end_container(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
    begin_container(json, key, '[');
}

void json_end_array(struct json_writer *json)
{
    end_container(json, ']');
}

void json_put_null(struct json_writer *json, const char *key)
{
    put_literal(json, key, "null", strlen("null"));
}

void json_put_bool(struct json_writer *json, const char *key, bool value)
{
    const char *text = value ? "true" : "false";
    put_literal(json, key, text, strlen(text));
}

/* With printf(), an export would spend most of its time here. */
static void put_integer(struct json_writer *json, const char *key, bool negative, uint64_t size)
{
    char digits[24];
    char *end = digits + sizeof digits, *at = end;
    do
        *--at = (char)('0' + size % 10);
    while (size /= 10);
    if (negative)
        *--at = '-';
    put_literal(json, key, at, end - at);
}

void json_put_int(struct json_writer *json, const char *key, int64_t value)
{
    put_integer(json, key, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_put_uint(struct json_writer *json, const char *key, uint64_t value)
{
    put_integer(json, key, false, value);
}

void json_put_int_or_null(struct json_writer *json, const char *key, bool known, int64_t value)
{
    if (known)
        json_put_int(json, key, value);
    else
        json_put_null(json, key);
}

void json_put_double(struct json_writer *json, const char *key, double value)
{
    if (!isfinite(value)) {
        json_put_null(json, key);
        return;
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.15g", value);
    if (g_ascii_strtod(text, NULL) != value)
        g_ascii_dtostr(text, sizeof text, value);
    put_literal(json, key, text, strlen(text));
}

/* Returns whether @text was UTF-8. */
static bool put_text(struct json_writer *json, const char *key, const char *text)
{
    begin_item(json, key, true);
    bool exact = put_quoted(json, text);
    end_item(json, true);
    return exact;
}

static void put_base64(struct json_writer *json, const char *key, const char *text)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
    put_text(json, key, encoded);
}

void json_put_string(struct json_writer *json, const char *key, const char *text)
{
    if (!text) {
        json_put_null(json, key);
    } else if (!put_text(json, key, text) && key) {
        g_autofree char *sibling = g_strconcat(key, "_base64", NULL);
        put_base64(json, sibling, text);
    }
}

void json_put_strings(struct json_writer *json, const char *key, const char *const *texts,
                      size_t count)
{
    bool exact = true;
    json_begin_array(json, key);
    for (size_t i = 0; i < count; i++)
        exact &= put_text(json, NULL, texts[i]);
    json_end_array(json);
    if (exact || !key)
        return;

    g_autofree char *sibling = g_strconcat(key, "_base64", NULL);
    json_begin_array(json, sibling);
    for (size_t i = 0; i < count; i++)
        put_base64(json, NULL, texts[i]);
    json_end_array(json);
}

void json_put_strv(struct json_writer *json, const char *key, char *const *texts)
{
    json_put_strings(json, key, (const char *const *)texts, g_strv_length((char **)texts));
}

void json_put_assignments(struct json_writer *json, const char *key, char **assignments)
{
    g_autoptr(string_table) names = string_table_new();
    g_autofree const char **values = g_new0(const char *, g_strv_length(assignments) + 1);
    for (; *assignments; assignments++) {
        const char *sign = strchrnul(*assignments, '=');
        g_autofree char *name = g_utf8_make_valid(*assignments, sign - *assignments);
        values[string_table_intern(names, name)] = *sign ? sign + 1 : sign;
    }
    json_begin_object(json, key);
    for (uint32_t id = 1; id < string_table_end(names); id++)
        json_put_string(json, string_table_get(names, id), values[id]);
    json_end_object(json);
}
