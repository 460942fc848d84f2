/* Tells code from a secret in a macro: -DTOKEN=int from -DTOKEN=abc123def456. */
#pragma once

#include <stdbool.h>

/** Whether a macro named like a secret is defined as code. @value is not a string literal. */
bool secret_macro_is_code(const char *name, const char *value);
