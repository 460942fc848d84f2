/* The input is a snapshot from a history's store. If it is accepted, it must be fit to compare. */
#include "analysis/compare/comparison.h"
#include "analysis/snapshot/packing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) packed = g_bytes_new(data, size);
    g_autoptr(snapshot_set) set = snapshot_set_new();
    const struct snapshot *new = snapshot_set_unpack(set, packed, "new", NULL);
    const struct snapshot *base = new ? snapshot_set_unpack(set, packed, "base", NULL) : NULL;
    if (base)
        comparison_free(comparison_new(set, (struct side){&base, 1}, (struct side){&new, 1}));
    return 0;
}
