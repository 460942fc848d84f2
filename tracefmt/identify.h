/* Tells a recording from other files by its first bytes. */
#pragma once

#include "tracefmt/wire.h"

/* As much of a file as trace_identify() needs. */
#define IDENTIFY_BYTES 4096

struct trace_header {
    uint32_t format;
    bool streamed;
    const char *output; /* what a partial file is to be saved as, interned; or NULL */
};

/** Takes the header off the front of @file, or fails saying what the file is instead. */
bool trace_identify(struct wire_span *file, struct trace_header *header, GError **error);

/** Whether @file starts like a Perfetto trace that is not one of ours. */
bool trace_is_foreign(struct wire_span file);
