/* What each header costs to parse, over the whole build. */
#pragma once

#include "analysis/jobs/jobs.h"
#include "analysis/metrics/include_graph.h"

struct parsed_header {
    uint32_t path;
    uint32_t jobs; /* that parsed it */
    /* In each unit, its time and that of all that it pulls in, whichever file came to those first.
     * So it does not depend on the order of includes, and the costs of two headers overlap. */
    int64_t cost_ns;
    bool is_estimated;   /* in some unit */
    uint32_t unit, file; /* an example of the usual way to it, by indexes */
};

struct header_parse {
    GArray *units; /* struct unit, in order of process */
    /* struct parsed_header, dearest first. Of the system's, only those that a file of the project
     * includes itself. */
    GArray *headers;
    bool is_sample; /* the build is too large: the units are a sample, and the headers scaled up */
};

/** There are no units in a recording that has no outlines. */
struct header_parse *header_parse_find(const struct jobs *jobs);
void header_parse_free(struct header_parse *parse);

/** Returns the path ids (uint32_t) from a source to @header, for the caller to free. */
GArray *header_parse_chain(const struct header_parse *parse, const struct parsed_header *header);
