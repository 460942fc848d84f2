#include "tests/support/fuzz_importer.h"

int fuzz_importer(const struct importer *importer, const uint8_t *data, size_t size)
{
    g_autoptr(byte_stream) in = stream_from_memory((struct bytes){data, size}, INPUT_INFLATION);
    struct bytes head = input_head(in);
    if (!stream_check(in, NULL))
        return 0;
    if (head.size)
        importer->sniff(head);

    /* Not through importer_load(), which would turn an invalid profile into a mere error. */
    g_autoptr(profile) result = profile_new(importer->format, "fuzz");
    g_autoptr(GError) error = NULL;
    bool loaded = importer->load(in, &(struct import_options){0}, result, &error);
    g_assert(loaded == !error);
    if (loaded && !profile_validate(result, &error))
        g_error("invalid profile: %s", error->message);
    return 0;
}
