/*
 * The arguments of a recording's processes. Builds repeat the same flags endlessly, in arguments
 * and again inside recipes, so a command line is kept as the ids of its parts. Most are looked at
 * once or twice, and are unpacked only for that long. The packing is for memory alone.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct command_lines; /* owns them all */
struct command_line;

struct command_lines *command_lines_new(void);
void command_lines_free(struct command_lines *lines);

/** Packs the vector @words, where NULL is the empty one. */
const struct command_line *command_lines_add(struct command_lines *lines, char *const *words);

/**
 * Returns the words of @line, which last as long as @lines. Equal words are one pointer. Once no
 * more lines are added, any thread may call this.
 */
char **command_lines_get(struct command_lines *lines, const struct command_line *line);

/* Room for one unpacked line at a time, for a loop over all processes. Starts as {0}. */
typedef struct command_view {
    char **words; /* a GPtrArray takes longer to add a word than it takes to unpack it */
    size_t count, capacity;
    GString *joined; /* the long words, which were packed in parts */
} command_view;

void command_view_clear(struct command_view *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(command_view, command_view_clear)

/** Returns the words of @line, until the next use of @view. */
char **command_view_show(struct command_view *view, const struct command_lines *lines,
                         const struct command_line *line);

/** Whether @text is in a word that goes with @view. The other words last as long as the lines. */
bool command_view_owns(const struct command_view *view, const char *text);
