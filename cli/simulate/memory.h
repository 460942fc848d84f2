/* The answer to `simulate --memory`. */
#pragma once

#include "cli/simulate/what_if.h"
#include "render/document.h"
#include "render/json.h"

/** Parses a size such as "8G" or "1.5GiB". */
bool memory_parse_size(const char *text, uint64_t *bytes, GError **error);

void memory_add_plan(struct document *document, const struct what_if *what_if);
void memory_put_plan(struct json_writer *json, const struct what_if *what_if);
