/* Spells out a command for people. The result may hold any bytes, so a renderer must escape it. */
#pragma once

#include <stddef.h>

/**
 * Returns @argv as a shell would need it typed, cut with a mark after about @limit bytes. The
 * caller frees it.
 */
char *shell_quote_command(char *const *argv, size_t limit);
