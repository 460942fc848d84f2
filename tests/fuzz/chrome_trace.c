#include "tests/support/fuzz_importer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_importer(&chrome_trace_importer, data, size);
}
