/* Loops over GLib's arrays. An array must keep its length while a loop is on it. */
#pragma once

#include <glib.h>

/** Loops @row, a pointer to @type, over the GArray @array, or over its first @limit rows. */
#define FOR_ROWS(type, row, array) FOR_FIRST_ROWS (type, row, array, G_MAXUINT)
#define FOR_FIRST_ROWS(type, row, array, limit)                                                    \
    for (type *row = (type *)(array)->data, *row##_end = row ? row + MIN((array)->len, limit) : 0; \
         row != row##_end; row++)

/** The same for a GPtrArray of pointers to @type. */
#define FOR_ITEMS(type, item, array) FOR_FIRST_ITEMS (type, item, array, G_MAXUINT)
#define FOR_FIRST_ITEMS(type, item, array, limit)                                          \
    for (type * item, **item##_at = (type **)(array)->pdata,                               \
                      **item##_end = item##_at ? item##_at + MIN((array)->len, limit) : 0; \
         item##_at != item##_end && (item = *item##_at, 1); item##_at++)

/** Adds a formatted text to a GPtrArray that owns its strings. */
#define texts_add(texts, ...) g_ptr_array_add(texts, g_strdup_printf(__VA_ARGS__))
