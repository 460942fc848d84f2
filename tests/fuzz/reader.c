/*
 * Reads any bytes as a recording, and runs on the result all that saving and exporting it do.
 * Checksums would stop nearly every change inside a chunk, so an input that is not a recording is
 * taken as the records of one chunk, and the mutator turns recordings into such inputs.
 */
#include "analysis/build.h"
#include "cli/export/export.h"
#include "cli/io/recording_file.h"
#include "tracefmt/container.h"
#include "tracefmt/identify.h"
#include "tracefmt/trace_reader.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static struct recording *parse(const void *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(GError) error = NULL;
    struct recording *recording = trace_parse(bytes, NULL, &error);
    g_assert(!recording != !error);
    return recording;
}

static void check_promises(const struct recording *recording)
{
    g_assert(recording->complete || recording->gaps->len > 0);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        g_assert(process->parent < id && process_argv(process) && process->context->env);
        int64_t now_ns = process->start_ns;
        FOR_ACCESSES (access, process) {
            g_assert(access->ts_ns >= now_ns);
            g_assert(access->last_ts_ns <= process->end_ns);
            now_ns = access->ts_ns;
        }
        g_assert(now_ns >= 0 && now_ns <= process->end_ns && process->end_ns <= recording->end_ns);
    }
}

static void exercise(const void *data, size_t size)
{
    g_autoptr(recording) read = parse(data, size);
    if (!read)
        return;
    check_promises(read);
    g_autoptr(build) build = build_new(read);
    build_concurrency(build);

    g_autofree char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    write_recording(stream, build, NULL);
    fflush(stream);
    g_autoptr(recording) again = parse(text, length);
    g_assert(!read->has_build || (again && again->process_count == read->process_count));
    export_jsonl(stream, read, NULL);
    fclose(stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise(data, size);

    g_auto(chunk_writer) file = {0};
    container_header(&file.packets, true);
    wire_append(chunk_writer_records(&file), data, size);
    chunk_writer_close(&file);
    exercise(file.packets.data, file.packets.length);
    return 0;
}

/* Appends the content of all the chunks of @file to @records. */
static void unpack_chunks(struct wire_span file, struct wire *records)
{
    g_auto(wire) chunk = {0};
    struct trace_header header;
    struct wire_field packet, field;
    if (!trace_identify(&file, &header, NULL))
        return;
    while (wire_next(&file, &packet) == WIRE_FIELD) {
        size_t packet_bytes = packet.value.length;
        if (wire_next(&packet.value, &field) == WIRE_FIELD && field.number == FIELD_PACKET_CHUNK &&
            chunk_inflate(&chunk, field.value, packet_bytes))
            wire_append(records, chunk.data, chunk.length);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    g_auto(wire) records = {0};
    if (seed % 2)
        unpack_chunks((struct wire_span){data, size}, &records);
    if (records.length) {
        size = MIN(records.length, room);
        memcpy(data, records.data, size);
    }
    return LLVMFuzzerMutate(data, size, room);
}
