/* Writes a timeline as Perfetto's track events, interned and deflated, in bounded memory. */
#pragma once

#include "model/recording.h"
#include "model/timeline_sink.h"

/** Takes whole packets of the trace. */
typedef void packet_function(void *context, const void *bytes, size_t length);

struct packet_output {
    packet_function *emit;            /* called on any thread, but on one at a time */
    void (*caught_up)(void *context); /* called now and then by the one that draws, between emits */
    void *context;
};

/** Returns a sink for a drawing of @recording that names @paths. Both must outlive it. */
struct timeline_sink *perfetto_writer_new(const struct recording *recording,
                                          const struct string_table *paths,
                                          struct packet_output output);

/** Emits what is pending, and frees @sink. */
void perfetto_writer_finish(struct timeline_sink *sink);
