#include "tests/support/fuzz_importer.h"

int fuzz_importer(const struct importer *importer, const uint8_t *data, size_t size)
{
    g_autoptr(input) in = input_from_memory(data, size, NULL);
    if (!in)
        return 0;
    if (input_head(in).size)
        importer->sniff(input_head(in));

    /* Not through importer_load(), which would turn an invalid profile into a mere error. */
    g_autoptr(profile) result = profile_new(importer->format, "fuzz");
    g_autoptr(GError) error = NULL;
    bool loaded = importer->load(in, &(struct import_options){0}, result, &error);
    g_assert(loaded == !error);
    if (loaded && !profile_validate(result, &error))
        g_error("invalid profile: %s", error->message);
    return 0;
}
