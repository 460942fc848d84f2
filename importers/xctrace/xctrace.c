/*
 * The XML that 'xctrace export' writes for a table of samples, read as a stream:
 *
 *   trace-query-result > node > schema > col > mnemonic
 *                             > row > one element for each col
 *
 * Any element, at any depth, may have an id, and a later one may be just a ref to that. This file
 * resolves them; rows.c knows what the elements mean. A DOCTYPE is refused, so no entity is ever
 * expanded or fetched.
 */
#include "base/error.h"
#include "importers/importer.h"
#include "importers/xctrace/ids.h"
#include "importers/xctrace/rows.h"

#include <string.h>

enum {
    MAX_NESTING = 256,
    BLOCK_SIZE = 1 << 17,
    MAX_TOKEN = 4 << 20, /* of a tag, which expat would hold whole, or a value */
};

/* The most frequent come first. */
static const struct {
    const char *name;
    enum xctrace_kind kind;
} tags[] = {
    {"frame", XC_FRAME},
    {"row", XC_ROW},
    {"sample-time", XC_TIME},
    {"thread", XC_THREAD},
    {"process", XC_PROCESS},
    {"core", XC_OTHER},
    {"thread-state", XC_STATE},
    {"weight", XC_WEIGHT_NS},
    {"backtrace", XC_BACKTRACE},
    {"binary", XC_OTHER},
    {"tagged-backtrace", XC_BACKTRACE},
    {"cycle-weight", XC_WEIGHT_CYCLES},
    {"pmc-event", XC_WEIGHT_EVENTS},
    {"text-addresses", XC_ADDRESSES},
    {"sentinel", XC_SENTINEL},
    {"tid", XC_TID},
    {"pid", XC_PID},
    {"schema", XC_SCHEMA},
    {"col", XC_COL},
    {"mnemonic", XC_MNEMONIC},
};

struct open_element {
    struct xctrace_element element;
    bool is_ref, has_id;
    uint64_t id;
};

struct reader {
    struct xctrace_rows rows;
    struct xctrace_ids ids;
    GString *text;
    size_t depth;
    struct open_element open[MAX_NESTING + 1]; /* the first is what is around the root */
};

/* Each element takes several comparisons, and most fail in the first two bytes. */
static inline bool is(const char *name, const char *wanted)
{
    return name[0] == wanted[0] && name[1] == wanted[1] && strcmp(name, wanted) == 0;
}

static enum xctrace_kind kind_of(const char *tag)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++)
        if (is(tag, tags[i].name))
            return tags[i].kind;
    return XC_OTHER;
}

static void check_root(struct reader *reader, const char *tag)
{
    if (strcmp(tag, "trace-toc") == 0)
        xctrace_fail(&reader->rows, "this is an xctrace table of contents (--toc), which holds "
                                    "no samples; export them with: " XCTRACE_EXPORT_COMMAND);
    else if (strcmp(tag, "trace-query-result") != 0)
        xctrace_fail(&reader->rows,
                     "this XML is a <%.80s>, not an xctrace export; make one "
                     "with: " XCTRACE_EXPORT_COMMAND,
                     tag);
}

static void collect_text(void *data, const char *text, int size)
{
    struct reader *reader = data;
    if (reader->text->len > MAX_TOKEN)
        xctrace_fail(&reader->rows, "a value is over the limit of %d MiB; export the file again",
                     MAX_TOKEN >> 20);
    else if (reader->open[reader->depth].element.value.kind >= XC_FIRST_WITH_TEXT)
        g_string_append_len(reader->text, text, size);
}

static void resolve(struct reader *reader, const char *tag, const char *ref,
                    struct xctrace_value *value)
{
    uint64_t id;
    enum xctrace_kind kind =
        xctrace_number(ref, &id) ? xctrace_ids_find(&reader->ids, id, &value->number) : XC_ABSENT;
    if (kind == value->kind)
        return;
    g_autofree char *shown = g_strescape(ref, NULL);
    xctrace_fail(&reader->rows,
                 "<%.80s ref=\"%.40s\"> refers to %s; the file is damaged or a part of it is "
                 "missing, so export it again",
                 tag, shown, kind ? "another kind of element" : "an unknown id");
}

static void start_element(void *data, const char *tag, const char **attributes)
{
    struct reader *reader = data;
    if (reader->depth == 0)
        check_root(reader, tag);
    if (reader->depth == MAX_NESTING) {
        xctrace_fail(&reader->rows, "elements are nested over %d deep; export the file again",
                     MAX_NESTING);
        return;
    }
    struct open_element *open = &reader->open[++reader->depth];
    *open = (struct open_element){.element.value.kind = kind_of(tag)};

    const char *id = NULL, *ref = NULL;
    for (const char **pair = attributes; *pair; pair += 2) {
        if (is(pair[0], "id"))
            id = pair[1];
        else if (is(pair[0], "ref"))
            ref = pair[1];
    }
    if (ref) {
        open->is_ref = true;
        resolve(reader, tag, ref, &open->element.value);
        return;
    }
    open->has_id = id && xctrace_number(id, &open->id);
    if (open->element.value.kind >= XC_FIRST_WITH_TEXT)
        g_string_truncate(reader->text, 0);
    else
        xctrace_rows_open(&reader->rows, &open->element, attributes);
}

static void end_element(void *data, G_GNUC_UNUSED const char *tag)
{
    struct reader *reader = data;
    struct open_element *open = &reader->open[reader->depth--], *parent = open - 1;
    const struct xctrace_value *value = &open->element.value;
    if (!open->is_ref)
        xctrace_rows_close(&reader->rows, &open->element, reader->text->str);
    if (open->has_id)
        xctrace_ids_define(&reader->ids, open->id, value->kind, value->number);
    if (!parent->is_ref)
        xctrace_rows_adopt(&reader->rows, &parent->element, *value);
}

static void refuse_doctype(void *data, G_GNUC_UNUSED const char *name,
                           G_GNUC_UNUSED const char *system_id, G_GNUC_UNUSED const char *public_id,
                           G_GNUC_UNUSED int has_subset)
{
    xctrace_fail(&((struct reader *)data)->rows,
                 "a DOCTYPE, whose entities could expand without bound; no profiler "
                 "writes one, so remove it or check that this is the right file");
}

static void feed(struct xctrace_rows *rows, struct byte_stream *input)
{
    XML_Parser parser = rows->parser;
    XML_Index parsed = 0;
    for (size_t size = 1, unparsed = 0; size > 0 && !rows->fault;) {
        struct bytes block = stream_peek(input, BLOCK_SIZE);
        size = block.size;
        stream_skip(input, size);
        if (XML_Parse(parser, (const char *)block.data, (int)size, size == 0) != XML_STATUS_OK)
            xctrace_fail(rows, "bad XML (%s); the file is %s, so export it again",
                         XML_ErrorString(XML_GetErrorCode(parser)),
                         size ? "damaged" : "cut short or damaged");

        /* The index is -1 while expat waits for more of a long token. */
        XML_Index index = XML_GetCurrentByteIndex(parser);
        unparsed = index < 0 || index == parsed ? unparsed + size : 0;
        parsed = index < 0 ? parsed : index;
        if (unparsed > MAX_TOKEN)
            xctrace_fail(rows, "a tag is over the limit of %d MiB; export the file again",
                         MAX_TOKEN >> 20);
    }
}

/* Any XML, so that load() can say what it is instead. */
static bool sniff(struct bytes head)
{
    head = bytes_skip_blank(head);
    return bytes_start_with(head, "<?xml", 5) || bytes_start_with(head, "<!", 2) ||
           bytes_start_with(head, "<trace-", 7);
}

static bool load(struct byte_stream *input, G_GNUC_UNUSED const struct import_options *options,
                 struct profile *profile, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct reader reader = {.text = text};
    xctrace_rows_init(&reader.rows, profile);
    XML_SetUserData(reader.rows.parser, &reader);
    XML_SetElementHandler(reader.rows.parser, start_element, end_element);
    XML_SetCharacterDataHandler(reader.rows.parser, collect_text);
    XML_SetStartDoctypeDeclHandler(reader.rows.parser, refuse_doctype);
    feed(&reader.rows, input);
    bool ok = error_move(error, &reader.rows.fault) && xctrace_rows_finish(&reader.rows, error);
    xctrace_rows_clear(&reader.rows);
    xctrace_ids_clear(&reader.ids);
    return ok;
}

const struct importer xctrace_importer = {PROFILE_XCTRACE, sniff, load, UINT64_C(64) << 30};
