/* Picks a subcommand. docs/internals/architecture.md is the map of the source. */
#include "cli/command.h"
#include "cli/suggestion.h"
#include "recorder/sys/privileges.h"
#include "render/terminal.h"

#include <stdio.h>

static void print_overview(FILE *out)
{
    fputs("usage: buildprof [OPTIONS] -- COMMAND...    record a build: buildprof -- make\n"
          "       buildprof SUBCOMMAND [ARGUMENTS]\n"
          "       buildprof help [SUBCOMMAND]\n"
          "       buildprof --version\n\nSubcommands:\n",
          out);
    for (const struct command *const *command = commands; *command; command++) {
        g_autofree char *lead = g_strconcat("  ", (*command)->name, NULL);
        print_help_entry(out, lead, 12, (*command)->summary);
    }
    fputs("\n'buildprof help SUBCOMMAND' lists its options; 'man buildprof' is the manual.\n", out);
}

static int report_unknown(const char *word)
{
    struct suggestion nearest = {.typed = word};
    for (const struct command *const *command = commands; *command; command++)
        suggestion_consider(&nearest, (*command)->name);
    suggestion_consider(&nearest, "help");
    suggestion_consider(&nearest, "--version");

    g_autofree char *quoted = terminal_shell_word(word);
    g_autofree char *program = g_find_program_in_path(word);
    bool is_data = !program && g_file_test(word, G_FILE_TEST_IS_REGULAR) &&
                   !g_file_test(word, G_FILE_TEST_IS_EXECUTABLE);
    if (g_str_has_suffix(word, ".buildprof") || (is_data && !nearest.best))
        message("say what to do with it: 'buildprof report %s' or 'buildprof open %s'", quoted,
                quoted);
    else if (nearest.best && !program)
        message("'%s' is not a subcommand; did you mean 'buildprof %s'?", word, nearest.best);
    else
        message("'%s' is not a subcommand; to record it, run 'buildprof -- %s', or see "
                "'buildprof --help'",
                word, quoted);
    return STATUS_BAD;
}

/* With no @topic, the overview is followed by the options of plain "buildprof". */
static int help(const char *topic)
{
    const struct command *command = &record_command;
    if (!topic || topic[0] == '-' || strcmp(topic, "help") == 0) {
        print_overview(stdout);
        putchar('\n');
    } else {
        command = command_find(topic);
    }
    if (!command)
        return report_unknown(topic);
    return command->run(command, (char *[]){"help", "--help", NULL});
}

static int dispatch(char **argv)
{
    const char *word = argv[1];
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, word))
        return help(argv[2]);
    if (g_strv_contains((const char *[]){"--version", "-V", NULL}, word)) {
        puts("buildprof " BUILDPROF_VERSION);
        return STATUS_OK;
    }
    if (word[0] == '-')
        return record_command.run(&record_command, argv);
    const struct command *command = command_find(word);
    if (command != &record_command && command != &check_command)
        out_of_memory_catch();
    return command ? command->run(command, argv + 1) : report_unknown(word);
}

/* The build inherits this process's signals, descriptors and environment, so none is set here. */
int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (!account_drop_borrowed_privilege(&error))
        return command_failed(error);
    if (argc < 2) {
        print_overview(stderr);
        return STATUS_BAD;
    }
    return command_finish(dispatch(argv));
}
