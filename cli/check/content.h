/* Writes the result of `buildprof check` in each of its formats. */
#pragma once

#include "analysis/check/check.h"
#include "render/document.h"

/** Without @shows_all, problems that have one cause are one item, and long lists are cut. */
void check_write_document(const struct check *check, FILE *out, enum render_format format,
                          bool shows_all);
void check_write_json(const struct check *check, FILE *out);
void check_write_sarif(const struct check *check, FILE *out);

/** By enum problem_kind: what it means, as a sentence. */
extern const char *const problem_kind_meanings[PROBLEM_KIND_COUNT];
