/* Turns a recording of the Rust buildprof into one of ours, with a gap for what it lacks. */
#pragma once

#include "model/recording.h"
#include "model/text_filter.h"
#include "tracefmt/rust/reader.h"

/**
 * Returns the recording, which can be saved as any other. Its texts pass through @filter, unless
 * that is NULL. The compilers' phases are profiles, and those have not been filtered.
 */
struct recording *rust_convert(struct rust_trace *trace, struct text_filter *filter,
                               GError **error);
