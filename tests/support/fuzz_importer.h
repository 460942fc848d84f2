/* What the libFuzzer targets of the importers share. Each is one call to fuzz_importer(). */
#pragma once

#include "importers/importer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/** Sniffs and loads @data with @importer, and aborts if that breaks its contract. Returns 0. */
int fuzz_importer(const struct importer *importer, const uint8_t *data, size_t size);
