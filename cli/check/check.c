/* Checks what a build declares against what it did, in a recording or in one that it makes first.
 */
#include "cli/check/content.h"
#include "cli/check/ignore.h"
#include "cli/io/recording_file.h"
#include "cli/record/record.h"
#include "cli/result.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

struct request {
    struct result *result;
    struct ignore_list *ignored; /* or NULL */
    bool shows_all;
};

static int check_file(const struct request *request, const char *path)
{
    out_of_memory_catch();
    struct result *result = request->result;
    g_autoptr(GError) error = NULL;
    g_autoptr(recording) recording = result_load(result, path, &error);
    if (!recording)
        return command_failed(error);
    g_autoptr(build) build = build_new(recording);
    if (request->ignored)
        ignore_list_anchor(request->ignored, recording);
    g_autoptr(check) check =
        check_run(build, request->ignored ? ignore_list_accepts : NULL, request->ignored);
    FILE *out = output_stream(result->output);
    if (result->format == RENDER_JSON)
        check_write_json(check, out);
    else if (result->format == RENDER_SARIF)
        check_write_sarif(check, out);
    else
        check_write_document(check, out, result->format, request->shows_all);
    result_tell_limits(check->jobs->limits);
    if (!output_commit(result->output, &error))
        return command_failed(error);
    return check_fails(check) ? STATUS_GATE : check->is_judged ? STATUS_OK : STATUS_UNJUDGED;
}

/* A result that is for a program, or for a page, has standard output to itself. */
static int check_build(const struct command *self, const struct request *request,
                       const struct record_settings *settings)
{
    const char *path = record_output(settings);
    if (!output_is_replaced(path))
        return command_misused(self,
                               "--output takes a regular file, since the recording is read again");
    g_autofree char *cwd = g_get_current_dir();
    g_autofree char *absolute = g_build_filename(*path == '/' ? "/" : cwd, path, NULL);
    sigset_t signals;
    sigprocmask(SIG_SETMASK, NULL, &signals);
    recorder_prepare();
    int out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (request->result->format != RENDER_TEXT)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    bool is_saved;
    int status = record_build(self, settings, &is_saved);
    dup2(out, STDOUT_FILENO);
    close(out);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    int verdict =
        is_saved ? check_file(request, access(path, F_OK) == 0 ? path : absolute) : STATUS_UNJUDGED;
    return status != STATUS_OK ? status : verdict;
}

static int run(const struct command *self, char **argv)
{
    g_auto(result) result = {RESULT_FORMAT(RENDER_MARKDOWN) | RESULT_FORMAT(RENDER_SARIF)};
    g_auto(record_settings) settings = RECORD_DEFAULTS;
    gboolean all = FALSE;
    g_autofree char *ignore = NULL;
    const GOptionEntry options[] = {
        {"ignore", 0, 0, G_OPTION_ARG_FILENAME, &ignore, "leave out the problems that FILE accepts",
         "FILE"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "list every problem by itself"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &settings.output,
         "where to write the recording (default output.buildprof)", "FILE"},
        {"backend", 0, 0, G_OPTION_ARG_FILENAME, &settings.backend, "as for record", "NAME"},
        {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings.labels, "as for record",
         "KEY=VALUE"},
        {"redact", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings.redactions, "as for record",
         "REGEX"},
        {"no-redact", 0, 0, G_OPTION_ARG_NONE, &settings.no_redact, "as for record"},
        {0},
    };
    char **command;
    g_autofree char **before = record_split_command(argv, &command);
    g_auto(GStrv) words = result_parse(&result, self, options, before);
    if (command ? *words || !*command : g_strv_length(words) != 1)
        return command_misused(self, "name either one recording, or a command after '--'");
    if (!command && (settings.output || settings.backend || settings.labels ||
                     settings.redactions || settings.no_redact))
        return command_misused(self, "only a command after '--' takes options for recording; the "
                                     "result goes to standard output");

    g_autoptr(GError) error = NULL;
    g_autoptr(ignore_list) ignored = ignore ? ignore_list_load(ignore, &error) : NULL;
    if (error || (ignore && command && !output_spares(record_output(&settings), ignore, &error)))
        return command_failed(error);
    const struct request request = {&result, ignored, all};
    if (!command)
        return check_file(&request, words[0]);
    settings.argv = g_strdupv(command);
    settings.asks_drivers = true;
    settings.quiet = TRUE;
    return check_build(self, &request, &settings);
}

const struct command check_command = {
    .name = "check",
    .usage = "[OPTIONS] (FILE | -- COMMAND...)",
    .summary = "Find the dependencies that a build lacks, or has in vain",
    .run = run,
};
