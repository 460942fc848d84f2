/* How every subcommand tells of a failure, and spells a command so that it can be run again. */
#pragma once

#include "analysis/build.h"
#include "analysis/jobs/failures.h"
#include "render/document.h"
#include "render/json.h"

/**
 * Returns the command of @job, or if that is 0 of @process, as one line for a shell. It starts with
 * a `cd` if @with_folder. The caller frees it.
 */
char *failure_text_command(struct build *build, uint32_t job, uint32_t process, bool with_folder);

/** Returns a sentence on who failed and how, without a full stop, for the caller to free. */
char *failure_text_sentence(const struct jobs *jobs, const struct failure *failure);

/**
 * Adds the names of those that failed, and the end, folder and command of the first; nothing if
 * there are no @failures. A command of over @limit bytes is left to `buildprof why`.
 */
void failure_text_add(struct document *document, struct build *build, const GArray *failures,
                      size_t limit);

/** Writes the member "failures". */
void failure_text_put(struct json_writer *json, struct build *build, const GArray *failures);
