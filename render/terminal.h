/*
 * Makes any bytes safe to print, and wraps and aligns them for people at a terminal. Every @raw may
 * hold any bytes but NUL. Widths are in terminal cells.
 */
#pragma once

#include "base/units.h"
#include "render/table.h"

#include <stdio.h>

/** Returns a copy of @raw that is valid UTF-8 and has its control characters spelled out. */
char *terminal_printable(const char *raw);

/** Returns terminal_printable(@raw), cut with a mark if it is wider than @width. */
char *terminal_cut(const char *raw, int width);

/** Returns @raw as one word for a shell, quoted only if need be, and safe to print. */
char *terminal_shell_word(const char *raw);

/** Returns the width of terminal_printable(@raw). */
int terminal_width(const char *raw);

/** Returns the height of a screen: $LINES, else that of @stream's terminal, else 40. */
int terminal_lines(FILE *stream);

/* A stream, and where on it the next text goes. */
struct terminal {
    FILE *out;
    int width;
    int height; /* further lines are counted but not written, so 0 tries out a layout */
    bool colour;
    bool clips; /* text that would run past the width is cut */
    int line, column;
    int padding; /* spaces before the column, which are written only if text follows */
};

/**
 * Returns a terminal on @out, which stays the caller's. It is as wide as $COLUMNS, else the window,
 * else 100, but at most @max_width. Colour follows the stream, NO_COLOR and CLICOLOR_FORCE.
 */
struct terminal terminal_on(FILE *out, int max_width);

/** Returns a terminal without colour that is @width wide wherever it is shown. */
struct terminal terminal_fixed(FILE *out, int width);

void terminal_put(struct terminal *terminal, enum style style, const char *raw);
void terminal_end_line(struct terminal *terminal);

/** Goes forward to @column, unless the line is already that long. */
void terminal_move(struct terminal *terminal, int column);

/** Puts @raw so that it ends at the column @edge. */
void terminal_put_right(struct terminal *terminal, enum style style, const char *raw, int edge);

/** Puts @raw in at most @width. Of a path that is too long, the end is kept. */
void terminal_put_name(struct terminal *terminal, enum style style, const char *raw, int width);

/**
 * Puts @raw, and goes on at the column @indent of a new line whenever one is full. A word stays
 * whole, so that a path can be copied, and a number stays with its unit.
 */
void terminal_wrap(struct terminal *terminal, enum style style, const char *raw, int indent);

/** Writes whole lines: @lead in @style, then a space, then the text, wrapped from @indent on. */
void terminal_entry(struct terminal *terminal, enum style style, const char *lead, int indent,
                    const char *format, ...) G_GNUC_PRINTF(5, 6);

struct table_layout {
    const struct table *table;
    bool is_panel; /* fills its width, and has the table's title over its first column */
    int widths[TABLE_MAX_COLUMNS]; /* 0 for a column that was dropped */
};

/** Fits @table into @width: drops expendable columns, and then cuts the names in the first. */
struct table_layout terminal_fit_table(const struct table *table, int width, bool is_panel);

/** Puts one line of a table: 0 for its titles, and then its rows. Past the last, puts nothing. */
void terminal_put_row(struct terminal *terminal, const struct table_layout *layout, guint line);
