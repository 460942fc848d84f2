#include "cli/command.h"

#include "cli/text.h"

#include <stdio.h>
#include <stdlib.h>

void message(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *raw = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *safe = text_printable(raw);
    fprintf(stderr, "buildprof: %s\n", safe);
}

int command_failed(const GError *error)
{
    message("%s", error->message);
    return STATUS_BAD;
}

int command_misused(const struct command *command, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *complaint = g_strdup_vprintf(format, args);
    va_end(args);
    message("%s; see 'buildprof %s --help'", complaint, command->name);
    return STATUS_BAD;
}

static void print_option(const char *names, const char *description)
{
    enum {
        NAME_COLUMNS = 28
    };
    if (strlen(names) > NAME_COLUMNS)
        printf("  %s\n  %*s %s\n", names, NAME_COLUMNS, "", description);
    else
        printf("  %-*s %s\n", NAME_COLUMNS, names, description);
}

static void print_help(const struct command *command, const GOptionEntry *entries)
{
    printf("usage: buildprof %s %s\n\n%s.\n\nOptions:\n", command->name, command->usage,
           command->summary);
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        g_autoptr(GString) names = g_string_new(NULL);
        if (entry->short_name)
            g_string_append_printf(names, "-%c, ", entry->short_name);
        g_string_append_printf(names, "--%s", entry->long_name);
        if (entry->arg_description)
            g_string_append_printf(names, " %s", entry->arg_description);
        print_option(names->str, entry->description);
    }
    print_option("-h, --help", "show this help");
    printf("\nThe manual: man buildprof-%s\n", command->name);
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
        exit(command_misused(command, "%s", error->message));
    if (help) {
        print_help(command, entries);
        exit(STATUS_OK);
    }
    return words ? words : g_new0(char *, 1);
}
