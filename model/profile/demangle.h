/* Turns the names in profiles into names for people. Profiles keep them as their files had them. */
#pragma once

/**
 * Returns the Rust or C++ symbol @name demangled, for the caller to free. The file prefix of a
 * local function ("a.cc;" or "a.cc:") is kept. A name that is not mangled, is malformed or would
 * grow beyond reason is returned as it is.
 */
char *demangle(const char *name);

/**
 * Returns @name, which Instruments has half demangled, without the hash and escapes of a legacy
 * Rust symbol, for the caller to free. Any other name is returned as it is. The result is that of
 * inferno, so that folded stacks compare with those of other tools.
 */
char *demangle_and_tidy(const char *name);
