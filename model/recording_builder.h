/* Turns a stream of events into a recording. Events may come from a file, so they are checked. */
#pragma once

#include "model/recording.h"

struct recording_builder;

struct recording_builder *recording_builder_new(void);

/** Copies @event in. One that breaks the rules of event.h fails and leaves the builder as it was.
 */
bool recording_builder_add(struct recording_builder *builder, const struct event *event,
                           GError **error);

/** A quicker way to add the first of @events, up to one that may be bad. Returns how many. */
size_t recording_builder_add_files(struct recording_builder *builder,
                                   const struct timed_file_event *events, size_t count);

/** Frees @builder and returns the recording, which is complete only if it saw a BUILD_END. */
struct recording *recording_builder_finish(struct recording_builder *builder);
