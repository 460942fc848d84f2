/* What every subcommand has: a row in the table of commands, options, messages and a status. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum status {
    STATUS_OK = 0,
    STATUS_GATE = 1,     /* a --fail-on gate tripped */
    STATUS_BAD = 2,      /* bad usage or bad input */
    STATUS_UNJUDGED = 3, /* no gate tripped, but one could not be judged */
};

struct command {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line */
    /** Gets the words from the command's name on, and returns the exit status. */
    int (*run)(const struct command *self, char **argv);
};

#define COMMAND(name) extern const struct command name##_command;
#include "cli/commands.def"
#undef COMMAND

/** Ends with NULL. */
extern const struct command *const commands[];

/** Returns the subcommand called @name, or NULL. */
const struct command *command_find(const char *name);

/**
 * Parses @argv by @entries, and returns the remaining words (the name not among them) for the
 * caller to free. On --help or bad usage it prints and exits. Declare values as
 * G_OPTION_ARG_FILENAME, which passes any bytes through unchanged.
 */
char **command_parse(const struct command *command, const GOptionEntry *entries, char **argv);

/** Returns the items of an option that repeats and takes lists with commas, for the caller to free.
 */
char **command_split_lists(char **lists);

/** Prints @lead, and then @text from the column @indent on, wrapped to fit 80 columns. */
void print_help_entry(FILE *out, const char *lead, int indent, const char *text);

/** Returns @status if all that was printed has reached standard output; else says why not. */
int command_finish(int status);

/** Prints a complaint and where to find help. Returns STATUS_BAD. */
int command_misused(const struct command *command, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Prints @error. Returns STATUS_BAD. */
int command_failed(const GError *error);

/** Prints "buildprof: " and one line to standard error, as message_printable() makes it. */
void message(const char *format, ...) G_GNUC_PRINTF(1, 2);

/** Returns a copy of @raw with secrets redacted and control characters made visible. */
char *message_printable(const char *raw);

struct redactor;

/** Takes over @redactor for all messages. Without one, they get the default rules. */
void message_set_redactor(struct redactor *redactor);

/** From now on, an allocation that fails ends the program with a message and STATUS_BAD. */
void out_of_memory_catch(void);
