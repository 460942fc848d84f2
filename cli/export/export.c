#include "cli/export/export.h"

#include "base/error.h"
#include "cli/command.h"
#include "cli/io/output.h"
#include "cli/io/recording_file.h"
#include "cli/result.h"

static bool export_perfetto(FILE *out, struct recording *recording, GError **error)
{
    g_autoptr(build) analysed = build_new(recording);
    build_jobs(analysed);
    recording_forget_states(recording);
    bool written = write_recording(out, analysed, error);
    result_tell_limits(build_jobs(analysed)->limits);
    return written;
}

static const struct export_format {
    const char *name;
    export_function *write;
    bool is_recording; /* loses nothing, and so may replace its input */
    /* For a format with parts, of which an option of its own picks one. */
    bool (*write_part)(FILE *out, struct recording *recording, const char *part, GError **error);
} formats[] = {
    {"jsonl", export_jsonl},
    {"csv", export_csv, .write_part = export_csv_table},
    {"compile-commands", export_compile_commands},
    {"folded", export_folded, .write_part = export_folded_kind},
    {"otlp", export_otlp},
    {"perfetto", export_perfetto, .is_recording = true},
};

static const struct export_format *find_format(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    }
    return NULL;
}

static char *list_formats(void)
{
    GString *list = g_string_new(formats[0].name);
    for (size_t i = 1; i < G_N_ELEMENTS(formats); i++)
        g_string_append_printf(list, "%s%s", i + 1 < G_N_ELEMENTS(formats) ? ", " : " or ",
                               formats[i].name);
    return g_string_free(list, FALSE);
}

static bool export_file(const char *input, const struct export_format *format, const char *part,
                        const char *path, GError **error)
{
    if (format->write == export_csv && !part && export_csv_wants_folder(path)) {
        g_autoptr(recording) loaded = load_recording(input, error);
        return loaded && export_csv_folder(path, loaded, input, error);
    }
    if (!format->is_recording && !output_spares(path, input, error))
        return false;
    if (!(format->is_recording ? output_check_binary : output_check)(path, error))
        return false;
    g_autoptr(recording) loaded = load_recording(input, error);
    g_autoptr(output) out =
        loaded && save_spares(path, loaded, input, error) ? output_open(path, error) : NULL;
    if (!out)
        return false;
    bool written = part ? format->write_part(output_stream(out), loaded, part, error)
                        : format->write(output_stream(out), loaded, error);
    return written && output_commit(out, error);
}

static int run(const struct command *self, char **argv)
{
    g_autofree char *names = list_formats();
    g_autofree char *name = NULL;
    g_autofree char *path = NULL;
    g_autofree char *stacks = NULL;
    g_autofree char *table = NULL;
    const GOptionEntry options[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &name, names, "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "write here, not to standard output",
         "OUT"},
        {"stacks", 0, 0, G_OPTION_ARG_FILENAME, &stacks,
         "for folded: build, includes or an import format", "KIND"},
        {"table", 0, 0, G_OPTION_ARG_FILENAME, &table,
         "for csv: one table, such as jobs; -o DIR writes all", "NAME"},
        {0},
    };
    g_auto(GStrv) files = command_parse(self, options, argv);
    if (g_strv_length(files) != 1)
        return command_misused(self, "name one recording");
    if (!name)
        return command_misused(self, "choose a --format: %s", names);
    const struct export_format *format = find_format(name);
    if (!format)
        return command_misused(self, "there is no format '%s'; choose %s", name, names);
    if (stacks && format->write != export_folded)
        return command_misused(self, "--stacks goes with --format folded");
    if (table && format->write != export_csv)
        return command_misused(self, "--table goes with --format csv");

    g_autoptr(GError) error = NULL;
    return export_file(files[0], format, stacks ? stacks : table, path, &error)
               ? STATUS_OK
               : command_failed(error);
}

const struct command export_command = {
    .name = "export",
    .usage = "FILE --format FORMAT [-o OUT]",
    .summary = "Write a recording in another format",
    .run = run,
};
