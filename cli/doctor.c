/* Finds out what works on this machine by trying it: each back end records a small command. */
#include "cli/command.h"
#include "recorder/recorder.h"
#include "recorder/sys/diagnose.h"
#include "recorder/sys/privileges.h"
#include "recorder/sys/procfs.h"
#include "render/document.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

/* Filled in by the processes of a trial. */
struct trial {
    bool saw_exec, saw_open;
    bool succeeded;
    uint64_t slow_opens;
    char backend[32];
    char problem[1024];
};

static void note_event(void *data, const struct event *event)
{
    struct trial *trial = data;
    trial->saw_exec |= event->kind == EVENT_EXEC;
    trial->saw_open |= event->kind == EVENT_FILE && !(event->file.flags & FILE_EXECUTED);
    if (event->kind == EVENT_BUILD_END)
        trial->slow_opens = event->end.slow_opens;
    if (event->kind == EVENT_BUILD_START)
        g_strlcpy(trial->backend, event->start.backend, sizeof trial->backend);
}

static void keep_nothing(void *data)
{
    (void)data;
}

static int watch(struct recorder_stream *stream, void *data)
{
    struct trial *trial = data;
    if (recorder_stream_warning(stream))
        g_strlcpy(trial->problem, recorder_stream_warning(stream), sizeof trial->problem);
    recorder_stream_read(stream, &(struct recorder_sink){note_event, keep_nothing, trial});
    return 0;
}

static _Noreturn void run_trial(struct trial *trial, char **argv, const char *backend,
                                bool file_events)
{
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    struct recorder_options options = {
        .argv = argv, .backend = backend, .file_events = file_events, .version = BUILDPROF_VERSION};
    struct recorder_result result;
    GError *error = NULL;
    if (!recorder_run(&options, watch, trial, &result, &error))
        g_strlcpy(trial->problem, error->message, sizeof trial->problem);
    else
        trial->succeeded = result.exit_code == 0;
    _exit(0);
}

/* In a process of its own, since recording takes over the signals. */
static struct trial try_command(char **argv, const char *backend, bool file_events)
{
    struct trial outcome = {0};
    struct trial *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(stdout);
    pid_t pid = shared == MAP_FAILED ? -1 : fork();
    if (pid == 0)
        run_trial(shared, argv, backend, file_events);
    if (pid > 0) {
        waitpid(pid, NULL, 0);
        outcome = *shared;
    }
    munmap(shared, sizeof *shared);
    if (!*outcome.problem && !(outcome.saw_exec && outcome.saw_open == file_events))
        g_strlcpy(outcome.problem, "it started, but did not see what the trial did",
                  sizeof outcome.problem);
    return outcome;
}

/* The one program that is sure to be here, on the one file that is. */
static struct trial try_recording(const char *backend, bool file_events)
{
    g_autofree char *link = g_file_read_link("/proc/self/exe", NULL);
    char *self = link ? link : program_invocation_name;
    return try_command((char *[]){self, "report", self, NULL}, backend, file_events);
}

static const char *describe_yama(void)
{
    static const char *const scopes[] = {
        "ptrace_scope 0, which is fine", "ptrace_scope 1, which is fine",
        "ptrace_scope 2: only root may trace", "ptrace_scope 3: nobody may trace"};
    int scope = diagnose_yama_scope();
    return scope >= 0 && scope < (int)G_N_ELEMENTS(scopes) ? scopes[scope] : "not active";
}

static bool is_in_container(void)
{
    return getenv("container") || access("/.dockerenv", F_OK) == 0 ||
           access("/run/.containerenv", F_OK) == 0;
}

static struct block field(const char *label)
{
    return (struct block){BLOCK_FIELD, .label = label};
}

static void add_machine(struct document *document)
{
    struct utsname names;
    uname(&names);
    bool privileged =
        account_has_capability(CAP_SYS_ADMIN) && account_has_capability(CAP_SYS_PTRACE);
    document_add(document, (struct block){BLOCK_HEADING, .text = "This machine"});
    document_addf(document, field("kernel"), "Linux %s on %s%s", names.release, names.machine,
                  diagnose_kernel_at_least(5, 9) ? "" : "; some features need 5.9");
    document_addf(document, field("Yama"), "%s", describe_yama());
    document_addf(document, field("container"), "%s; %s", is_in_container() ? "yes" : "none found",
                  prctl(PR_GET_SECCOMP) == 0 ? "no seccomp profile" : "under a seccomp profile");
    document_addf(
        document, field("privileges"), "uid %u, %s", geteuid(),
        privileged ? "with CAP_SYS_ADMIN and CAP_SYS_PTRACE: setuid programs in a build work"
                   : "without CAP_SYS_ADMIN or CAP_SYS_PTRACE: setuid programs in a build, such as "
                     "sudo, gain nothing");
    document_addf(document, field("/proc"),
                  proc_verify() ? "mounted" : "missing, or of another pid namespace");
}

static void add_trial(struct document *document, const char *label, const char *problem)
{
    document_addf(document, field(label), "%s%s", *problem ? "no: " : "works", problem);
}

/* The shell has this machine's C library, which buildprof itself may not. */
static void add_fast_path(struct document *document)
{
    enum {
        OPENS = 200
    };
    g_autoptr(GString) script = g_string_new(NULL);
    for (int i = 0; i < OPENS; i++)
        g_string_append(script, ": </dev/null; ");
    struct trial trial = try_command((char *[]){"sh", "-c", script->str, NULL}, "inline", true);
    if (!trial.succeeded || *trial.problem)
        document_addf(document, field("fast path"), "unknown: its trial needs sh and /dev/null");
    else if (trial.slow_opens < OPENS / 2)
        document_addf(document, field("fast path"), "engages with this machine's C library");
    else
        document_addf(document, field("fast path"),
                      "no: the opens of this machine's sh all stopped, because of its C library or "
                      "a limit on memory (ulimit -v or -d); recordings are exact, but cost more");
}

static int run(const struct command *self, char **argv)
{
    g_auto(GStrv) words = command_parse(self, (const GOptionEntry[]){{0}}, argv);
    if (*words)
        return command_misused(self, "doctor takes no arguments");
    g_autoptr(document) document = document_new(stdout, RENDER_TEXT);
    add_machine(document);

    document_add(document, (struct block){BLOCK_HEADING, .text = "Recording"});
    struct trial processes = try_recording(NULL, false);
    add_trial(document, "processes", processes.problem);
    g_auto(GStrv) backends = recorder_backend_names();
    for (char **backend = backends + 1; *backend; backend++) {
        struct trial trial = try_recording(*backend, true);
        bool lacks_processes = *trial.problem && !processes.saw_exec;
        add_trial(document, *backend,
                  lacks_processes ? "it needs processes to be followed" : trial.problem);
        if (!*trial.problem && strcmp(*backend, "inline") == 0)
            add_fast_path(document);
    }

    struct trial automatic = try_recording(NULL, true);
    struct block outcome = {BLOCK_PARAGRAPH};
    if (automatic.saw_open)
        document_addf(document, outcome, "Builds will be recorded with the %s back end.",
                      automatic.backend);
    else if (automatic.saw_exec)
        document_addf(document, outcome, "Builds will be recorded without their file accesses.");
    else
        document_addf(document, outcome, "Builds will run, but not be recorded.");
    return STATUS_OK;
}

const struct command doctor_command = {
    "doctor",
    "",
    "Test what can be recorded on this machine",
    run,
};
