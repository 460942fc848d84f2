/* Renders values for people at a terminal. */
#pragma once

#include "base/units.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/** Returns a copy of @raw that is valid UTF-8 and has its control characters spelled out. */
char *terminal_printable(const char *raw);

/** Returns terminal_printable(@raw) in exactly @columns terminal cells: padded, or cut with a mark.
 */
char *terminal_fit(const char *raw, int columns);

/**
 * Returns terminal_printable(@raw) broken at spaces, for printing from the column @indent of a
 * screen
 * @columns wide. Later lines are indented to that column. A word is never broken.
 */
char *terminal_wrap(const char *raw, int indent, int columns);

/** Returns @raw as one word for a shell, quoted only if need be, and safe to print. */
char *terminal_shell_word(const char *raw);

/** Returns how many terminal cells terminal_printable(@raw) takes. */
int terminal_width(const char *raw);

/** Returns the width to lay out for: $COLUMNS, else that of @stream's terminal, else 100. */
int terminal_columns(FILE *stream);

/** Returns the height of a screen: $LINES, else that of @stream's terminal, else 40. */
int terminal_lines(FILE *stream);

/** Whether to use colour on @stream, by the terminal, NO_COLOR and CLICOLOR_FORCE. */
bool terminal_wants_colour(FILE *stream);
