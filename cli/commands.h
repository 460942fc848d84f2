/* The table of subcommands, which is made from commands.def. */
#pragma once

#include "cli/command.h"

#define COMMAND(name) extern const struct command name##_command;
#include "cli/commands.def"
#undef COMMAND

/** Ends with NULL. */
extern const struct command *const commands[];

/** Returns the subcommand called @name, or NULL. */
const struct command *command_find(const char *name);
