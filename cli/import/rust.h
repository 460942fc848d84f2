/* A recording of the Rust buildprof among the inputs of `import`. It is the build, as --into is. */
#pragma once

#include "model/recording.h"
#include "recorder/redact/redact.h"

#define RUST_FORMAT "rust-buildprof"

/** Returns the path in @word, "[FORMAT:]PATH", if it names such a recording; or NULL. */
const char *rust_input_find(const char *word);

/** Returns the recording that the file at @path converts to. "-" is standard input. */
struct recording *rust_input_load(const char *path, struct redactor *redactor, GError **error);
