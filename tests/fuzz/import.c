/* Takes whatever an importer accepts the rest of its way: stored, drawn, read back and exported. */
#include "cli/export/export.h"
#include "cli/io/recording_file.h"
#include "tests/support/fuzz_importer.h"
#include "tracefmt/trace_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile *imported = importer_load(NULL, (struct bytes){data, size}, "fuzz", NULL);
    if (!imported)
        return 0;
    g_autoptr(recording) original = recording_new();
    recording_add_profile(original, imported);
    /* Beside another profile, samples and tracks are drawn in a different way. */
    if (size % 2)
        recording_add_profile(original, profile_new(imported->format, "empty"));

    char *saved;
    size_t saved_size;
    FILE *stream = open_memstream(&saved, &saved_size);
    g_autoptr(build) analysed = build_new(original);
    write_recording(stream, analysed, NULL);
    fclose(stream);
    g_autoptr(GBytes) file = g_bytes_new_take(saved, saved_size);
    g_autoptr(recording) loaded = trace_parse(file, NULL, NULL);
    g_assert(loaded && loaded->complete && loaded->profiles->len == original->profiles->len);

    FILE *nowhere = fopen("/dev/null", "we");
    export_jsonl(nowhere, loaded, NULL);
    export_folded(nowhere, loaded, NULL);
    fclose(nowhere);
    return 0;
}
