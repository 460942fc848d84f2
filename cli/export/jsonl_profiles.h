/* The part of `export --format jsonl` that concerns imported profiles. */
#pragma once

#include "model/profile/profile.h"
#include "render/json.h"

/** Writes the function, sample, span and heap rows of @profile. */
void export_profile_rows(struct json_writer *json, const struct profile *profile);
