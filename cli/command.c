#include "cli/command.h"

#include "base/error.h"
#include "cli/suggestion.h"
#include "recorder/redact/redact.h"
#include "render/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HELP_COLUMNS = 80,
    DESCRIPTION_COLUMN = 28,
};

const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
    NULL,
};

const struct command *command_find(const char *name)
{
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

static struct redactor *message_redactor;

void message_set_redactor(struct redactor *redactor)
{
    redactor_free(message_redactor);
    message_redactor = redactor;
}

char *message_printable(const char *raw)
{
    static GMutex lock;
    g_mutex_lock(&lock);
    if (!message_redactor)
        message_redactor = redactor_new(environ, NULL, NULL);
    g_autofree char *redacted = redactor_copy(message_redactor, raw, TEXT_ARGUMENTS);
    g_mutex_unlock(&lock);
    return terminal_printable(redacted);
}

void message(const char *format, ...)
{
    FORMAT_ARGUMENTS(raw, format);
    /* The prefix also keeps "token: no such file" from reading as a header. */
    g_autofree char *line = g_strconcat("buildprof: ", raw, NULL);
    g_autofree char *safe = message_printable(line);
    fprintf(stderr, "%s\n", safe);
}

int command_failed(const GError *error)
{
    message("%s", error->message);
    return STATUS_BAD;
}

int command_misused(const struct command *command, const char *format, ...)
{
    FORMAT_ARGUMENTS(complaint, format);
    message("%s; see 'buildprof %s --help'", complaint, command->name);
    return STATUS_BAD;
}

int command_finish(int status)
{
    bool failed = fflush(stdout) != 0 || ferror(stdout);
    /* A reader that has seen enough, such as head, is no fault; a bad status was explained. */
    if (!failed || errno == EPIPE || status == STATUS_BAD)
        return status;
    message("cannot write to standard output: %s; send it somewhere else", g_strerror(errno));
    return STATUS_BAD;
}

void print_help_entry(FILE *out, const char *lead, int indent, const char *text)
{
    struct terminal terminal = terminal_fixed(out, HELP_COLUMNS);
    terminal_entry(&terminal, STYLE_PLAIN, lead, indent, "%s", text);
}

static void print_option(const GOptionEntry *entry)
{
    g_autoptr(GString) names = g_string_new("  ");
    if (entry->short_name)
        g_string_append_printf(names, "-%c, ", entry->short_name);
    g_string_append_printf(names, "--%s", entry->long_name);
    if (entry->arg_description)
        g_string_append_printf(names, " %s", entry->arg_description);
    print_help_entry(stdout, names->str, DESCRIPTION_COLUMN, entry->description);
}

/* completions/generate.py reads this layout. */
static void print_help(const struct command *command, const GOptionEntry *entries)
{
    struct terminal terminal = terminal_fixed(stdout, HELP_COLUMNS);
    g_autofree char *lead = g_strconcat("usage: buildprof ", command->name, NULL);
    terminal_entry(&terminal, STYLE_PLAIN, lead, (int)strlen(lead) + 1, "%s", command->usage);
    terminal_end_line(&terminal);
    terminal_entry(&terminal, STYLE_PLAIN, "", 0, "%s.", command->summary);
    puts("\nOptions:");
    for (const GOptionEntry *entry = entries; entry->long_name; entry++)
        print_option(entry);
    print_option(&(GOptionEntry){"help", 'h', .description = "show this help"});
    printf("\nThe manual: man buildprof-%s\n", command->name);
}

/* Returns the first word of @argv that looks like an option and is the subject of @error. */
static const char *find_unknown_option(char **argv, const GError *error)
{
    if (!g_error_matches(error, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION))
        return NULL;
    for (char **word = argv + 1; *word; word++) {
        g_autofree char *ending = g_strconcat(" ", *word, NULL);
        if (**word == '-' && g_str_has_suffix(error->message, ending))
            return *word;
    }
    return NULL;
}

static int report_bad_option(const struct command *command, const GOptionEntry *entries,
                             char **argv, const GError *error)
{
    const char *word = find_unknown_option(argv, error);
    if (!word)
        return command_misused(command, "%s", error->message);

    g_autofree char *option = g_strndup(word, strcspn(word, "="));
    struct suggestion nearest = {.typed = option + strspn(option, "-")};
    for (const GOptionEntry *entry = entries; entry->long_name; entry++)
        suggestion_consider(&nearest, entry->long_name);
    suggestion_consider(&nearest, "help");
    if (nearest.best)
        return command_misused(command, "unknown option %s (did you mean --%s?)", option,
                               nearest.best);
    bool takes_command = strstr(command->usage, "-- COMMAND");
    return command_misused(command, "unknown option %s%s", option,
                           takes_command ? " (the build's command goes after '--')" : "");
}

char **command_parse(const struct command *command, const GOptionEntry *entries, char **argv)
{
    gboolean help = FALSE;
    char **words = NULL;
    const GOptionEntry common[] = {
        {"help", 'h', 0, G_OPTION_ARG_NONE, &help},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_main_entries(context, common, NULL);

    g_auto(GStrv) copy = g_strdupv(argv);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &copy, &error))
        exit(report_bad_option(command, entries, argv, error));
    if (help) {
        print_help(command, entries);
        exit(command_finish(STATUS_OK));
    }
    return words ? words : g_new0(char *, 1);
}

char **command_split_lists(char **lists)
{
    /* The space makes an empty value one empty item, which the caller refuses, and not none. */
    g_autofree char *joined = lists ? g_strjoinv(",", lists) : NULL;
    char **items = g_strsplit(!joined ? "" : *joined ? joined : " ", ",", -1);
    for (char **item = items; *item; item++)
        g_strstrip(*item);
    return items;
}
