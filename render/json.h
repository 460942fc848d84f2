/*
 * Writes JSON as it goes, with no allocation for valid text.
 *
 * Every value takes a @key, which is NULL inside an array and at the top. Each top-level value ends
 * with a newline, so several make JSON Lines. Text may hold any bytes but NUL: those that are not
 * UTF-8 become U+FFFD, and a sibling KEY_base64 then has the exact value.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct json_writer json_writer;

enum json_layout {
    JSON_COMPACT,  /* one line for each top-level value */
    JSON_INDENTED, /* one line for each member of an object */
};

/** Returns a writer to @stream, which stays the caller's and is where write errors show. */
struct json_writer *json_writer_new(FILE *stream, enum json_layout layout);

/** Hands what is pending to the stream, and frees @json. Do this before closing the stream. */
void json_writer_free(struct json_writer *json);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_writer, json_writer_free)

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

void json_put_null(struct json_writer *json, const char *key);
void json_put_bool(struct json_writer *json, const char *key, bool value);
void json_put_int(struct json_writer *json, const char *key, int64_t value);
void json_put_uint(struct json_writer *json, const char *key, uint64_t value);

/** Writes @value if it is @known, and else null. */
void json_put_int_or_null(struct json_writer *json, const char *key, bool known, int64_t value);

/** Writes @value so that it reads back exactly, or null if it is not finite. */
void json_put_double(struct json_writer *json, const char *key, double value);

/** Writes @text, or null for NULL. Without a key there can be no sibling: see json_put_strings().
 */
void json_put_string(struct json_writer *json, const char *key, const char *text);

/** Writes an array of @count texts. If any is not UTF-8, KEY_base64 is an array of them all. */
void json_put_strings(struct json_writer *json, const char *key, const char *const *texts,
                      size_t count);

/** As json_put_strings(), for a vector that ends with NULL. */
void json_put_strv(struct json_writer *json, const char *key, char *const *texts);

/** Writes "NAME=VALUE" texts as an object. Of two with one name, the later counts. */
void json_put_assignments(struct json_writer *json, const char *key, char **assignments);
