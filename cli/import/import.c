/* `buildprof import`: makes a trace of foreign profiles, alone or merged with a recording. */
#include "base/error.h"
#include "cli/command.h"
#include "cli/import/merge.h"
#include "cli/import/rust.h"
#include "cli/io/output.h"
#include "cli/io/recording_file.h"
#include "importers/profdata/sum.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct request {
    char **inputs; /* "[FORMAT:]PATH" */
    const char *into, *output;
    char **rust_input; /* the input that is a recording of the Rust buildprof, or NULL */
    struct import_options options;
    struct redactor *redactor;
    bool sum, has_offset;
    int64_t offset_ns;

    /* What has been read so far. */

    struct profdata_sum *total; /* NULL until the first LLVM profile that is to be summed */
    bool saw_times, saw_ninja_log;
    guint empty_files; /* left out of the sum */
    const char *first_empty;
};

static bool parse_offset(const char *text, int64_t *offset_ns)
{
    static const struct {
        const char *suffix;
        double ns;
    } units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
    char *suffix;
    double number = g_ascii_strtod(text, &suffix);
    for (size_t i = 0; suffix != text && i < G_N_ELEMENTS(units); i++) {
        double ns = number * units[i].ns;
        if (strcmp(suffix, units[i].suffix) == 0 && fabs(ns) < (double)PROFILE_MAX_NS) {
            *offset_ns = llround(ns);
            return true;
        }
    }
    return false;
}

/* "profraw:x" is a mistake for a format, unless there is such a file. */
static bool check_format_prefix(const char *word, GError **error)
{
    size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz-_");
    if (length == 0 || word[length] != ':' || g_file_test(word, G_FILE_TEST_EXISTS))
        return true;
    g_autofree char *names = importer_names();
    return error_set(error,
                     "%s: no such file, and no format '%.*s'; the formats are %s, " RUST_FORMAT,
                     word, (int)length, word, names);
}

/* Finds what can be found wrong before any long work. */
static bool check_request(struct request *request, GError **error)
{
    guint readers_of_stdin = g_strcmp0(request->into, "-") == 0;
    for (char **word = request->inputs; *word; word++) {
        const struct importer *importer;
        const char *path = merge_split_format(*word, &importer), *rust = rust_input_find(*word);
        if (rust && (request->into || request->rust_input))
            return error_set(
                error, "%s is a build, and a trace holds only one; convert each by itself", rust);
        request->rust_input = rust ? word : request->rust_input;
        path = rust ? rust : path;
        readers_of_stdin += strcmp(path, "-") == 0;
        if ((!importer && !rust && !check_format_prefix(*word, error)) ||
            !output_spares(request->output, path, error))
            return false;
    }
    if (readers_of_stdin > 1)
        return error_set(error, "standard input can be read only once; name the other files");
    return output_check_binary(request->output, error);
}

/* As in llvm-profdata merge, one killed program does not spoil a sum, unless there is no other. */
static bool skips_as_empty(struct request *request, const char *path)
{
    struct stat status;
    if (!request->sum || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size != 0 || !request->inputs[request->empty_files + 1])
        return false;
    if (request->empty_files++ == 0)
        request->first_empty = path;
    return true;
}

static bool import_one(struct request *request, struct merger *merger, const char *word,
                       GError **error)
{
    const struct importer *importer;
    const char *path = merge_split_format(word, &importer);
    if (skips_as_empty(request, path))
        return true;
    g_autoptr(profile) loaded = importer_load_file(importer, path, &request->options, error);
    if (!loaded)
        return false;

    if (request->sum && loaded->format == PROFILE_PROFDATA) {
        if (!request->total) {
            g_autofree char *name =
                g_strconcat(profile_text(loaded, loaded->source), " (summed)", NULL);
            request->total = profdata_sum_new(name);
        }
        return profdata_sum_add(request->total, loaded, error);
    }
    bool timed = loaded->samples->len || loaded->spans->len || loaded->readings->len;
    if (timed && request->has_offset) {
        loaded->offset_ns = request->offset_ns;
        loaded->placement = PLACED_BY_USER;
    }
    request->saw_times |= timed;
    request->saw_ninja_log |= loaded->format == PROFILE_NINJA_LOG;
    merger_add(merger, g_steal_pointer(&loaded), 0, strcmp(path, "-") ? path : NULL);
    return true;
}

static void warn_of_idle_options(const struct request *request)
{
    if (request->has_offset && !request->saw_times)
        message("--offset had no effect: no input has times");
    if (request->options.run && !request->saw_ninja_log)
        message("--run had no effect: no input is a .ninja_log");
    if (request->sum && !request->total)
        message("--sum had no effect: no input is an LLVM profile");
}

static bool import_all(struct request *request, GError **error)
{
    g_autoptr(recording) target =
        request->into ? load_recording(request->into, error)
        : request->rust_input
            ? rust_input_load(rust_input_find(*request->rust_input), request->redactor, error)
            : recording_new();
    if (!target || (request->into && !save_spares(request->output, target, request->into, error)))
        return false;
    g_auto(merger) merging = merger_for(target, request->redactor);

    bool ok = true;
    for (char **word = request->inputs; ok && *word; word++)
        ok = word == request->rust_input || import_one(request, &merging, *word, error);
    g_autoptr(profdata_sum) sum = request->total;
    if (ok && sum)
        merger_add(&merging, profdata_sum_finish(sum), 0, NULL);
    merge_redact(target, request->redactor);
    g_autoptr(build) build = build_new(target);
    if (!ok || !save_recording(build, request->output, error))
        return false;
    merger_print_notes(&merging);
    if (request->empty_files)
        message("empty files, as a killed program leaves, are not in the sum: %u, starting with %s",
                request->empty_files, request->first_empty);
    warn_of_idle_options(request);
    return true;
}

static int run(const struct command *self, char **argv)
{
    g_autofree char *into = NULL;
    g_autofree char *output = NULL;
    g_autofree char *offset = NULL;
    g_autofree char *run_number = NULL;
    g_auto(GStrv) redactions = NULL;
    gboolean sum = FALSE, no_redact = FALSE;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "the trace to write", "OUT"},
        {"into", 0, 0, G_OPTION_ARG_FILENAME, &into,
         "start from this recording, which OUT may replace", "RECORDING"},
        {"offset", 0, 0, G_OPTION_ARG_FILENAME, &offset,
         "put the inputs' time 0 here: 2.5s, 300ms, -1s", "TIME"},
        {"run", 0, 0, G_OPTION_ARG_FILENAME, &run_number,
         "which run of a .ninja_log: 1 is the first, -1 the last (default)", "N"},
        {"sum", 0, 0, G_OPTION_ARG_NONE, &sum,
         "add the LLVM profiles up, as llvm-profdata merge does"},
        {"redact", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &redactions,
         "also hide what matches; repeatable", "REGEX"},
        {"no-redact", 0, 0, G_OPTION_ARG_NONE, &no_redact, "keep secrets in the inputs"},
        {0},
    };
    g_auto(GStrv) inputs = command_parse(self, options, argv);
    struct request request = {inputs, into, output, .sum = sum, .has_offset = offset != NULL};
    if (!inputs[0])
        return command_misused(self, "name a file to import, or - for standard input");
    if (!output)
        return command_misused(self, "say where to write the trace with -o");
    if (offset && !parse_offset(offset, &request.offset_ns))
        return command_misused(self, "--offset takes a time such as 2.5s or 300ms, not '%s'",
                               offset);
    if (no_redact && redactions)
        return command_misused(self, "--redact and --no-redact contradict each other");
    gint64 number = 0;
    if (run_number &&
        (!g_ascii_string_to_signed(run_number, 10, -INT_MAX, INT_MAX, &number, NULL) || !number))
        return command_misused(self, "--run counts from 1, or back from -1, so not '%s'",
                               run_number);
    request.options.run = (int)number;

    g_autoptr(GError) error = NULL;
    request.redactor = no_redact ? NULL : redactor_new(environ, redactions, &error);
    message_set_redactor(request.redactor);
    bool ok = !error && check_request(&request, &error) && import_all(&request, &error);
    return ok ? STATUS_OK : command_failed(error);
}

const struct command import_command = {
    .name = "import",
    .usage = "[--into RECORDING] -o OUT [FORMAT:]INPUT...",
    .summary = "Turn profiles and Ninja logs into a trace, or merge them with a build",
    .run = run,
};
