#include "tests/support/fuzz_importer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_importer(&self_profile_importer, data, size);
}
