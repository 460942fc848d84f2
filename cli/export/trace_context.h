/* The value of TRACEPARENT, as W3C Trace Context defines it. */
#pragma once

#include <stdbool.h>

enum {
    TRACE_ID_DIGITS = 32,
    SPAN_ID_DIGITS = 16,
};

/* Both are in lower-case hexadecimal. */
struct trace_context {
    char trace_id[TRACE_ID_DIGITS + 1];
    char span_id[SPAN_ID_DIGITS + 1];
};

/** Fills @context from @text, or returns false and leaves it alone if that is not valid. */
bool trace_context_parse(const char *text, struct trace_context *context);
