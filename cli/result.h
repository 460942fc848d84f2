/* The options --format and --output, where a subcommand's result goes, and what results share. */
#pragma once

#include "analysis/jobs/jobs.h"
#include "cli/command.h"
#include "cli/io/output.h"
#include "render/document.h"
#include "render/json.h"

#define RESULT_FORMAT(format) (1u << (format))
#define RESULT_ALL_FORMATS (RESULT_FORMAT(RENDER_MARKDOWN) | RESULT_FORMAT(RENDER_HTML))

typedef struct result {
    /* What the subcommand offers. */
    unsigned formats; /* of RESULT_FORMAT(), besides text and JSON, which all have */
    bool takes_path;

    /* What the user chose. */
    enum render_format format;
    char *path; /* NULL for standard output */

    struct output *output; /* from result_load(); output_commit() puts it in place */
} result;

void result_clear(struct result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(result, result_clear)

/** As command_parse(), with the options that @result offers added to @entries. */
char **result_parse(struct result *result, const struct command *command,
                    const GOptionEntry *entries, char **argv);

/** Returns the recording at @input for the caller to free, and opens an output that spares it. */
struct recording *result_load(struct result *result, const char *input, GError **error);

/** Writes the member "outputs" of @job's object, and "target" if graphs were declared. */
void result_put_outputs(struct json_writer *json, const struct jobs *jobs, const struct job *job);

/** Prints each of @limits, sentences such as those of jobs_note_limit(), as a warning. */
void result_tell_limits(const GPtrArray *limits);
