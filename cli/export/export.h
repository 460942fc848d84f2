/* The formats of `buildprof export`. Another is a file, a line here and a row in export.c. */
#pragma once

#include "model/recording.h"

#include <stdio.h>

/** Writes @recording to @out, or fails if it has nothing of the kind. Write errors show on @out. */
typedef bool export_function(FILE *out, struct recording *recording, GError **error);

export_function export_jsonl;
export_function export_otlp;
export_function export_folded;

/** As export_folded(), for the stacks of the kind called @name, or of the usual one for NULL. */
bool export_folded_kind(FILE *out, struct recording *recording, const char *name, GError **error);

export_function export_compile_commands;
export_function export_csv;

/** As export_csv(), for the table called @name. */
bool export_csv_table(FILE *out, struct recording *recording, const char *name, GError **error);

/** Whether -o @path, which may be NULL, asks for all tables: it is a folder, or new and no *.csv.
 */
bool export_csv_wants_folder(const char *path);

/** Writes every table into @folder, making it if need be, and sparing the file @input. */
bool export_csv_folder(const char *folder, struct recording *recording, const char *input,
                       GError **error);

/** What the exports call each enum heap_op. */
extern const char *const export_heap_op_names[];
