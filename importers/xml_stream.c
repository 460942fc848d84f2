#include "importers/xml_stream.h"

#include "base/error.h"

enum {
    BLOCK_SIZE = 1 << 17
};

void xml_stream_fail(struct xml_stream *stream, const char *format, ...)
{
    if (stream->fault)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    XML_Parser parser = stream->parser;
    error_set(&stream->fault, "line %lu, column %lu: %s", XML_GetCurrentLineNumber(parser),
              XML_GetCurrentColumnNumber(parser) + 1, cause);
    XML_SetElementHandler(parser, NULL, NULL);
    XML_SetCharacterDataHandler(parser, NULL);
    XML_StopParser(parser, XML_FALSE);
}

static void refuse_doctype(void *stream, G_GNUC_UNUSED const char *name,
                           G_GNUC_UNUSED const char *system_id, G_GNUC_UNUSED const char *public_id,
                           G_GNUC_UNUSED int has_subset)
{
    xml_stream_fail(stream, "a DOCTYPE, whose entities could expand without bound; no profiler "
                            "writes one, so remove it or check that this is the right file");
}

static void feed(struct xml_stream *stream, struct byte_stream *input)
{
    XML_Parser parser = stream->parser;
    XML_Index parsed = 0;
    for (size_t size = 1, unparsed = 0; size > 0 && !stream->fault;) {
        struct bytes block = stream_peek(input, BLOCK_SIZE);
        size = block.size;
        stream_skip(input, size);
        if (XML_Parse(parser, (const char *)block.data, (int)size, size == 0) != XML_STATUS_OK)
            xml_stream_fail(stream, "bad XML (%s); the file is %s, so export it again",
                            XML_ErrorString(XML_GetErrorCode(parser)),
                            size ? "damaged" : "cut short or damaged");

        /* The index is -1 while expat waits for more of a long token. */
        XML_Index index = XML_GetCurrentByteIndex(parser);
        unparsed = index < 0 || index == parsed ? unparsed + size : 0;
        parsed = index < 0 ? parsed : index;
        if (unparsed > XML_STREAM_MAX_TOKEN)
            xml_stream_fail(stream, "a tag is over the limit of %d MiB; export the file again",
                            XML_STREAM_MAX_TOKEN >> 20);
    }
}

bool xml_stream_parse(struct xml_stream *stream, struct byte_stream *input,
                      const struct xml_handlers *handlers, GError **error)
{
    stream->parser = XML_ParserCreate(NULL);
    if (!stream->parser)
        g_error("out of memory");
    XML_SetUserData(stream->parser, stream);
    XML_SetElementHandler(stream->parser, handlers->start, handlers->end);
    XML_SetCharacterDataHandler(stream->parser, handlers->text);
    XML_SetStartDoctypeDeclHandler(stream->parser, refuse_doctype);
    feed(stream, input);
    XML_ParserFree(stream->parser);
    return error_move(error, &stream->fault);
}
