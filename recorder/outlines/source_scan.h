/* Reads one C or C++ file for its outline: how much code it has, what it includes, and its names.
 */
#pragma once

#include "model/event.h"

#include <glib.h>

struct source_scan {
    uint32_t tokens, plain_includes; /* as in struct source_outline */
    GArray *includes;                /* struct outline_include */
    GPtrArray *spellings;            /* char *, one for each of those */
    GArray *declared, *mentioned;    /* uint32_t, as in declarations.h; no mention comes twice */
    bool opens_namespace;
};

/** Scans @text in linear time. Without @wants_mentions, none are listed. */
struct source_scan *source_scan_new(const char *text, bool wants_mentions);

/** Takes NULL. */
void source_scan_free(struct source_scan *scan);
