/*
 * Remembers the values of secrets, to find them where nothing else gives them away: as they are, in
 * Base64 or escaped for a URL. It takes those of 8 bytes or more.
 *
 * A value that reads as a word, such as "postgres", stops being found in names once it is seen in
 * the name of a file that was there before the table was made.
 */
#pragma once

#include "recorder/redact/secret_text.h"

#include <stdint.h>

struct secret_values;

/** Returns an empty table, which raises *@version whenever it learns anything. */
struct secret_values *secret_values_new(uint64_t *version);
void secret_values_free(struct secret_values *values);

void secret_values_add(struct secret_values *values, const char *value);

/** Says that the build is about to start, and that any file made from now on is its work. */
void secret_values_start(struct secret_values *values);

/** Reports the values in the text of @scan, which is all one path if @is_path. */
void secret_values_scan(struct secret_values *values, const struct scan *scan, bool is_path);
