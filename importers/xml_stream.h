/*
 * Feeds an input to expat in constant memory. A DOCTYPE is refused, so no entity is ever expanded
 * or fetched, and so is a tag of over XML_STREAM_MAX_TOKEN bytes, which expat would hold whole.
 */
#pragma once

#include "importers/input.h"

#include <expat.h>

enum {
    XML_STREAM_MAX_TOKEN = 4 << 20
};

/* The handlers' user data points at this, so make it the first member of their own state. */
struct xml_stream {
    XML_Parser parser;
    GError *fault;
};

struct xml_handlers {
    XML_StartElementHandler start;
    XML_EndElementHandler end;
    XML_CharacterDataHandler text;
};

/** Parses all of @input, with a @stream of zeros. */
bool xml_stream_parse(struct xml_stream *stream, struct byte_stream *input,
                      const struct xml_handlers *handlers, GError **error);

/** For a handler: fails the parse at the current position. No handler is called again. */
void xml_stream_fail(struct xml_stream *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);
