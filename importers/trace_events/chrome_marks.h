/* Joins the trace events that come in pairs: the two ends of a range, and the steps of a flow. */
#pragma once

#include "model/profile/profile.h"

struct range_mark {
    struct profile_span span; /* of no length */
    uint64_t key;             /* an end closes the latest open range that has the same */
    bool is_begin;
};

struct flow_mark {
    int64_t ts_ns;
    uint32_t key, thread;
    bool arrives, goes_on;
    bool is_enclosed; /* it belongs to the span around it, and not to the next that starts */
};

struct chrome_marks {
    GArray *ranges; /* struct range_mark, in the order of the file */
    GArray *flows;  /* struct flow_mark, likewise */
};

/** Adds the spans and flows of @marks to @profile, and sorts all its spans. */
void chrome_marks_join(struct chrome_marks *marks, struct profile *profile);
