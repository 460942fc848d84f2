#include "cli/record/record.h"

#include "base/units.h"
#include "cli/check/ask.h"
#include "cli/command.h"
#include "cli/import/merge.h"
#include "cli/io/output.h"
#include "cli/io/recording_file.h"
#include "cli/labels.h"
#include "cli/open/browser.h"
#include "recorder/redact/redact.h"
#include "recorder/sys/privileges.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

void record_settings_clear(struct record_settings *s)
{
    g_free(s->output);
    g_free(s->backend);
    g_free(s->run_as);
    g_strfreev(s->labels);
    g_strfreev(s->imports);
    g_strfreev(s->redactions);
    g_strfreev(s->argv);
}

char **record_split_command(char **argv, char ***command)
{
    char **separator = argv + 1;
    while (*separator && strcmp(*separator, "--") != 0)
        separator++;
    *command = *separator ? separator + 1 : NULL;
    return memcpy(g_new0(char *, separator - argv + 1), argv,
                  (size_t)(separator - argv) * sizeof *argv);
}

static int parse(const struct command *self, char **argv, struct record_settings *s)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &s->output,
         "where to write (default output.buildprof)", "FILE"},
        {"backend", 0, 0, G_OPTION_ARG_FILENAME, &s->backend,
         "how files are traced: auto, inline, ptrace or fanotify", "NAME"},
        {"no-file-events", 0, 0, G_OPTION_ARG_NONE, &s->no_file_events, "record processes only"},
        {"run-as", 0, 0, G_OPTION_ARG_FILENAME, &s->run_as,
         "as root: the command and the output belong to USER", "USER"},
        {"compiler-traces", 0, 0, G_OPTION_ARG_NONE, &s->compiler_traces,
         "add the phases of Clang and LLD"},
        {"import", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &s->imports,
         "merge these profiles at the end; repeatable", "[FORMAT:]GLOB"},
        {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &s->labels,
         "store a label in the recording; repeatable", "KEY=VALUE"},
        {"redact", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &s->redactions,
         "also hide what matches; repeatable", "REGEX"},
        {"no-redact", 0, 0, G_OPTION_ARG_NONE, &s->no_redact, "keep secrets in command lines"},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &s->strict, "exit 125 rather than record less"},
        {"detach-after-exit", 0, 0, G_OPTION_ARG_DOUBLE, &s->linger_s,
         "how long to follow leftover processes (default 0.2)", "SECS"},
        {"no-open", 0, 0, G_OPTION_ARG_NONE, &s->no_open, "do not open a browser"},
        {"wait", 0, 0, G_OPTION_ARG_INT, &s->wait_s,
         "how long to serve the browser (default 600; 0 is forever)", "SECS"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &s->quiet, "print only warnings and errors"},
        {0},
    };
    char **command;
    g_autofree char **before = record_split_command(argv, &command);
    g_auto(GStrv) words = command_parse(self, entries, before);
    bool is_implied = strcmp(*argv, self->name) != 0;
    if (is_implied && *words && (command_find(*words) || strcmp(*words, "help") == 0))
        return command_misused(self,
                               "a subcommand goes before its options, as in 'buildprof %s ...', "
                               "and a command to record goes after '--'",
                               *words);
    if (command && *words)
        return command_misused(self, "'%s' is not an option; the command goes after '--'", *words);
    s->argv = g_strdupv(command ? command : words);
    return *s->argv ? STATUS_OK : command_misused(self, "no command to record after '--'");
}

static int check(const struct command *self, const struct record_settings *s)
{
    g_auto(GStrv) backends = recorder_backend_names();
    if (s->backend && !g_strv_contains((const char *const *)backends, s->backend)) {
        g_autofree char *known = g_strjoinv(", ", backends);
        return command_misused(self, "there is no back end '%s'; choose from %s", s->backend,
                               known);
    }
    if (labels_check(self, s->labels) != STATUS_OK)
        return STATUS_BAD;
    if (!(s->linger_s >= 0) || s->wait_s < 0)
        return command_misused(self, "a number of seconds cannot be negative");
    if (s->no_redact && s->redactions)
        return command_misused(self, "--redact and --no-redact contradict each other");
    if (g_strcmp0(s->output, "-") == 0 || g_strcmp0(s->output, "") == 0)
        return command_misused(self, "--output takes a file; standard output is the build's");
    return STATUS_OK;
}

static int cannot_record(const GError *error)
{
    message("%s", error->message);
    return STATUS_CANNOT_RECORD;
}

/* Returns the writer's outcome, having explained any mishap. */
static int explain(const struct recorder_result *result, const struct record_job *job,
                   const char *program)
{
    if (result->exec_error == ENOENT && strpbrk(program, " ="))
        message("%s: command not found; for a line of shell, use buildprof -- sh -c 'LINE'",
                program);
    else if (result->exec_error == ENOENT && !strchr(program, '/'))
        message("%s: command not found", program);
    else if (result->exec_error)
        message("cannot run %s: %s", program, g_strerror(result->exec_error));
    if (result->tracer_died)
        message("the tracer process was killed, and the build with it");

    int status = result->writer_status;
    if (WIFEXITED(status) && WEXITSTATUS(status) >> 2 == WRITER_FINISHED >> 2)
        return WEXITSTATUS(status);
    message("the process that writes the trace died (%s); the build was not affected",
            WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "it failed");
    if (job->partial && access(job->partial->path, F_OK) == 0)
        message("what it had recorded is in %s", job->partial->path);
    return 0;
}

/* It has no name, so it is gone however buildprof ends. */
static struct partial *create_spool(void)
{
    g_autoptr(GError) error = NULL;
    struct partial *spool = partial_file_create(&error);
    if (spool)
        partial_file_remove(spool);
    else
        message("compiler traces will not be collected: %s", error->message);
    return spool;
}

struct preparation {
    const struct record_settings *settings;
    struct record_job *job;
    GError **error;
};

static void prepare(void *data)
{
    const struct preparation *preparation = data;
    const struct record_settings *s = preparation->settings;
    struct record_job *job = preparation->job;
    GError **error = preparation->error;
    if (!output_check_binary(job->output, error) || !record_spares_inputs(job, job->output, error))
        return;
    partial_file_report_leftovers(s->quiet);
    job->partial = partial_file_create(error);
    if (!job->partial && !s->strict) {
        message("the build will run unrecorded: %s", (*error)->message);
        g_clear_error(error);
    }
    job->spool = s->compiler_traces && job->partial ? create_spool() : NULL;
}

static char **list_writer_paths(const struct record_job *job)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    g_strv_builder_add(paths, job->output);
    const struct importer *importer;
    for (char *const *import = job->imports; import && *import; import++)
        g_strv_builder_add(paths, merge_split_format(*import, &importer));
    return g_strv_builder_end(paths);
}

static int record(const struct record_settings *s, struct recorder_options *options, bool *is_saved)
{
    const char *output = record_output(s);
    g_autofree char *cwd = g_get_current_dir();
    g_autofree char *absolute =
        output[0] == '/' ? g_strdup(output) : g_build_filename(cwd, output, NULL);
    struct record_job job = {.output = output,
                             .output_absolute = absolute,
                             .owner = options->run_as,
                             .argv = s->argv,
                             .imports = s->imports,
                             .redactor = options->redactor,
                             .quiet = s->quiet,
                             .asks_drivers = s->asks_drivers};
    if (s->quiet)
        save_hide_progress();
    g_autoptr(GError) error = NULL;
    account_act_as(job.owner, prepare, &(struct preparation){s, &job, &error}, &error);
    if (error)
        return cannot_record(error);

    g_autoptr(partial) journal = job.partial;
    g_autoptr(partial) spool = job.spool;
    options->trace_spool = spool ? spool->fd : 0;
    g_auto(GStrv) writer_paths = list_writer_paths(&job);
    options->writer_paths = writer_paths;
    struct recorder_result result;
    if (!recorder_run(options, record_write, &job, &result, &error)) {
        if (journal)
            partial_file_remove(journal);
        return cannot_record(error);
    }

    int outcome = explain(&result, &job, s->argv[0]);
    *is_saved = outcome & WRITER_SAVED;
    if (*is_saved && !s->quiet)
        browser_offer(output, s->wait_s, s->no_open || s->run_as);
    recorder_die_as_command(&result);
    if (s->strict && result.exit_code == 0 && !(outcome & WRITER_SAVED && outcome & WRITER_EXACT)) {
        message("the build succeeded, but --strict was given and the recording is not whole");
        return STATUS_CANNOT_RECORD;
    }
    return result.exit_code;
}

int record_build(const struct command *self, const struct record_settings *s, bool *is_saved)
{
    enum {
        MAX_LINGER_S = 1000000000
    };
    *is_saved = false;
    int status = check(self, s);
    if (status != STATUS_OK)
        return status;

    g_autoptr(GError) error = NULL;
    struct redactor *hider = s->no_redact ? NULL : redactor_new(environ, s->redactions, &error);
    message_set_redactor(hider);
    /* Messages that come before the first event must know these secrets too. */
    g_strfreev(redactor_apply(hider, (const char *const *)s->argv, TEXT_ARGUMENTS));
    g_auto(GStrv) labels = labels_find(s->labels);
    g_strfreev(redactor_apply(hider, (const char *const *)labels, TEXT_ARGUMENTS));
    g_autoptr(account) user = s->run_as && !error ? account_find(s->run_as, &error) : NULL;
    if (error)
        return command_failed(error);
    struct recorder_options options = {
        .argv = s->argv,
        .backend = g_strcmp0(s->backend, "auto") == 0 ? NULL : s->backend,
        .file_events = !s->no_file_events,
        .strict = s->strict,
        .linger_ns = (int64_t)(MIN(s->linger_s, MAX_LINGER_S) * NS_PER_S),
        .run_as = user,
        .redactor = hider,
        .wants_environment = s->asks_drivers ? asker_can_ask : NULL,
        .labels = labels,
        .version = BUILDPROF_VERSION,
    };
    return record(s, &options, is_saved);
}

static int run(const struct command *self, char **argv)
{
    recorder_prepare();
    g_auto(record_settings) s = RECORD_DEFAULTS;
    int status = parse(self, argv, &s);
    bool is_saved;
    return status == STATUS_OK ? record_build(self, &s, &is_saved) : status;
}

const struct command record_command = {
    "record",
    "[OPTIONS] -- COMMAND...",
    "Run a build and record its processes and files",
    run,
};
