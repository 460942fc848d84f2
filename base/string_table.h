/* Stores each distinct string (a path, a symbol) once, so that data carries and compares ids. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct string_table string_table;

/** Returns an empty table, owned by the caller. Not thread-safe. */
struct string_table *string_table_new(void);

/** Returns a table that starts with the strings and ids of @base, which must not change or go. */
struct string_table *string_table_new_over(const struct string_table *base);

void string_table_free(struct string_table *table);

/** Returns the id of @text, copying it on first sight. Ids count up from 1; 0 means "none". */
uint32_t string_table_intern(struct string_table *table, const char *text);

/** The same for the first @length bytes of @text, none of which is NUL. */
uint32_t string_table_intern_part(struct string_table *table, const char *text, size_t length);

/** Returns the id of @text, or 0 if it was never interned. */
uint32_t string_table_find(const struct string_table *table, const char *text);

/** Returns the text for @id (any bytes but NUL, as long-lived as the table), or NULL if unissued.
 */
const char *string_table_get(const struct string_table *table, uint32_t id);

/** Returns one more than the highest id: the length of an array indexed by id. */
uint32_t string_table_end(const struct string_table *table);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(string_table, string_table_free)
