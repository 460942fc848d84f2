/* Turns a stream of events into a recording. Events may come from a file, so they are checked. */
#pragma once

#include "model/recording.h"

struct recording_builder;

struct recording_builder *recording_builder_new(void);

/** Copies @event in. One that breaks the rules of event.h fails and leaves the builder as it was.
 */
bool recording_builder_add(struct recording_builder *builder, const struct event *event,
                           GError **error);

/** Frees @builder and returns the recording, which is complete only if it saw a BUILD_END. */
struct recording *recording_builder_finish(struct recording_builder *builder);
