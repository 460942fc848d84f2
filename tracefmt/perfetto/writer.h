/* Writes a timeline as Perfetto's track events, interned and deflated, in bounded memory. */
#pragma once

#include "model/recording.h"
#include "model/timeline_sink.h"

/** Takes whole packets of the trace. */
typedef void packet_function(void *context, const void *bytes, size_t length);

/** Returns a sink for a drawing of @recording that names @paths. Both must outlive it. */
struct timeline_sink *perfetto_writer_new(const struct recording *recording,
                                          const struct string_table *paths, packet_function *emit,
                                          void *context);

/** Emits what is pending, and frees @sink. */
void perfetto_writer_finish(struct timeline_sink *sink);
