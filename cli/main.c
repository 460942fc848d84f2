/*
 * Picks a subcommand. The map of the source:
 *
 *   recorder/   runs a command and emits events
 *   tracefmt/   writes events to the journal, reads them back, and writes Perfetto's timeline
 *   importers/  reads foreign profiles
 *   analysis/   jobs, the dependency graph, findings, simulation, comparison and the drawing
 *   model/      the plain data that those four share; they never include each other
 *   cli/        one file a subcommand, and the renderers; only it prints or exits
 */
#include "cli/command.h"

#include <stdio.h>

#define COMMAND(name) extern const struct command name##_command;
#include "cli/commands.def"
#undef COMMAND

static const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
    NULL,
};

static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
    }
    return NULL;
}

static void print_help(FILE *out)
{
    fputs("usage: buildprof [OPTIONS] -- COMMAND...    record a build\n"
          "       buildprof SUBCOMMAND [ARGUMENTS]\n\nSubcommands:\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-10s%s\n", (*command)->name, (*command)->summary);
    fputs("\n'buildprof SUBCOMMAND --help' lists its options; 'man buildprof' is the manual.\n",
          out);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return STATUS_BAD;
    }
    const char *word = argv[1];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        print_help(stdout);
        return STATUS_OK;
    }
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        puts("buildprof " BUILDPROF_VERSION);
        return STATUS_OK;
    }
    const struct command *command = find_command(word);
    if (command)
        return command->run(command, argv + 1);
    command = find_command("record");
    if (command && word[0] == '-')
        return command->run(command, argv);
    message("'%s' is not a subcommand; to record it, run 'buildprof -- %s'", word, word);
    return STATUS_BAD;
}
