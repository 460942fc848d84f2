/* Writes RFC 4180 rows in UTF-8, each starting with the same key. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct csv {
    FILE *out;
    const char *key; /* needs no quoting */
};

void csv_begin_row(const struct csv *csv);
void csv_end_row(const struct csv *csv);

/**
 * Writes @raw in quotes, or a null for NULL. Bytes that are not UTF-8 become U+FFFD. Text that a
 * spreadsheet would run as a formula gains a leading apostrophe. Control characters but newline and
 * tab are spelled out.
 */
void csv_text(const struct csv *csv, const char *raw);

void csv_int(const struct csv *csv, int64_t value);
void csv_uint(const struct csv *csv, uint64_t value);
void csv_int_or_null(const struct csv *csv, bool known, int64_t value);
