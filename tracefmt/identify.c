#include "tracefmt/identify.h"

#include "base/error.h"
#include "tracefmt/arena.h"
#include "tracefmt/container.h"

#include <journal.pb-c.h>

#define UNPACK "; unpack it first"
#define IMPORT "; to make a recording of it, run 'buildprof import'"

static const struct {
    const char *magic, *description;
} other_files[] = {
    {"\x1f\x8b", "a gzip file" UNPACK},
    {"\x28\xb5\x2f\xfd", "a zstd file; if the Rust buildprof wrote it, convert it with 'buildprof "
                         "import', and else unpack it first"},
    {"\xfd\x37zXZ", "an xz file" UNPACK},
    {"BZh", "a bzip2 file" UNPACK},
    {"PK\x03\x04", "a zip archive" UNPACK},
    {"\x7f\x45LF", "a program; to record a command, run 'buildprof -- COMMAND'"},
    {"\xfflprofi", "an LLVM profile" IMPORT},
    {"\x81rforpl", "an LLVM profile" IMPORT},
    {"# ninja log", "a Ninja log" IMPORT},
    {"{\"type\":\"build\"", "the JSON Lines export of one; name the recording it was made from"},
    {"{", "JSON; if it is a time trace, run 'buildprof import'"},
    {"<?xml", "XML; if xctrace exported it, run 'buildprof import'"},
    {"version https://git-lfs", "a Git LFS pointer; run 'git lfs pull'"},
};

static bool is_cut_header(struct wire_span file)
{
    for (int streamed = 0; streamed <= 1; streamed++) {
        g_auto(wire) header = {0};
        container_header(&header, streamed);
        if (file.length < header.length && memcmp(file.data, header.data, file.length) == 0)
            return true;
    }
    return false;
}

static bool starts_like_perfetto(struct wire_span file)
{
    struct wire_field packet, field;
    if (wire_next(&file, &packet) != WIRE_FIELD || packet.number != FIELD_FILE_PACKET ||
        packet.type != WIRE_BYTES || !packet.value.length)
        return false;
    while (wire_next(&packet.value, &field) == WIRE_FIELD)
        continue;
    return packet.value.length == 0;
}

bool trace_is_foreign(struct wire_span file)
{
    struct wire_span rest = file;
    struct wire_field packet, field;
    return starts_like_perfetto(file) && wire_next(&rest, &packet) == WIRE_FIELD &&
           wire_next(&packet.value, &field) == WIRE_FIELD && field.number != FIELD_PACKET_HEADER;
}

static bool refuse(struct wire_span file, GError **error)
{
    if (!file.length)
        return error_set(error, "the file is empty; record the build again");
    if (is_cut_header(file))
        return error_set(error,
                         "the recording is cut short at byte %zu, before its first event; "
                         "copy or record it again",
                         file.length);
    for (size_t i = 0; i < G_N_ELEMENTS(other_files); i++) {
        size_t length = strlen(other_files[i].magic);
        if (file.length >= length && memcmp(file.data, other_files[i].magic, length) == 0)
            return error_set(error, "not a recording but %s", other_files[i].description);
    }
    if (starts_like_perfetto(file))
        return error_set(error, "not a recording: a Perfetto trace that another program wrote, or "
                                "one damaged at its start; 'buildprof open' may show it, and "
                                "'buildprof import' converts one of the Rust buildprof's");
    return error_set(error, "not a recording, or one damaged at its start; record a build with "
                            "'buildprof -- COMMAND', or convert a profile with 'buildprof import'");
}

bool trace_identify(struct wire_span *file, struct trace_header *header, GError **error)
{
    g_auto(arena) memory = {0};
    struct wire_span rest = *file;
    struct wire_field packet, field;
    const Journal__Header *in = NULL;
    if (wire_next(&rest, &packet) == WIRE_FIELD && packet.number == FIELD_FILE_PACKET &&
        wire_next(&packet.value, &field) == WIRE_FIELD && field.number == FIELD_PACKET_HEADER)
        in = arena_unpack(&memory, &journal__header__descriptor, field.value);
    if (!in || !in->format || in->magic.len != strlen(FORMAT_MAGIC) ||
        memcmp(in->magic.data, FORMAT_MAGIC, in->magic.len) != 0)
        return refuse(*file, error);
    if (in->format > FORMAT_VERSION)
        return error_set(error,
                         "the recording is of format %u, which is newer than this buildprof "
                         "reads (%d); upgrade buildprof",
                         in->format, FORMAT_VERSION);
    *header = (struct trace_header){.format = in->format, .streamed = in->streamed};
    g_autofree char *output = g_strndup((const char *)in->output.data, in->output.len);
    header->output = in->output.len ? g_intern_string(output) : NULL;
    *file = rest;
    return true;
}
