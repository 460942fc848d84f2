/* The formats of `buildprof export`. Another is a file, a line here and a row in export.c. */
#pragma once

#include "model/recording.h"

#include <stdio.h>

/** Writes @recording to @out, or fails if it has nothing of the kind. Write errors show on @out. */
typedef bool export_function(FILE *out, const struct recording *recording, GError **error);

export_function export_jsonl;
export_function export_folded;

/** As export_folded(), for the stacks of the kind called @name, or of the usual one for NULL. */
bool export_folded_kind(FILE *out, const struct recording *recording, const char *name,
                        GError **error);
