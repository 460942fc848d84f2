/* Renders values for people at a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/** A short string returned by value, so that it can be a printf argument: text_bytes(n).text. */
struct short_text {
    char text[32];
};

/** "850 us", "12 ms", "3.4 s", "2m 05s", "1h 12m". */
struct short_text text_duration(int64_t ns);

/** "512 B", "3.4 MB"; units are powers of 1000. */
struct short_text text_bytes(uint64_t bytes);

/** Returns a copy of @raw that is valid UTF-8 and has its control characters spelled out. */
char *text_printable(const char *raw);

/** Returns text_printable(@raw) in exactly @columns terminal cells: padded, or cut with a mark. */
char *text_fit(const char *raw, int columns);

/** Returns the width to lay out for: $COLUMNS, else that of @stream's terminal, else 100. */
int text_columns(FILE *stream);

/** Whether to use colour on @stream, by the terminal, NO_COLOR and CLICOLOR_FORCE. */
bool text_wants_colour(FILE *stream);
