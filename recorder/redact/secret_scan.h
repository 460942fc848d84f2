/* Finds the secrets that a command gives away by its own form: by a name, an option or a shape. */
#pragma once

#include "recorder/redact/secret_text.h"

/** Adds a span for each secret in the arguments @argv, which may hold shell scripts. */
void secret_scan(const char *const *argv, struct secret_finds *finds);
