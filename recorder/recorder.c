#include "recorder/recorder.h"

#include "base/error.h"
#include "recorder/backends/backends.h"
#include "recorder/events/writer_process.h"
#include "recorder/signal_relay.h"
#include "recorder/states/held_files.h"
#include "recorder/sys/clock.h"
#include "recorder/sys/machine.h"
#include "recorder/sys/mounts.h"
#include "recorder/sys/privileges.h"
#include "recorder/sys/procfs.h"
#include "recorder/tracer/tracer.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EVENT_PIPE_SIZE = 1 << 20
};

struct run {
    struct session *session;
    pid_t tracer, writer;
    int notices, events, signals;
};

/* Those of the signals that a write can raise which recorder_prepare() had to block. */
static const int write_signals[] = {SIGPIPE, SIGXFSZ, SIGTTOU};
static bool blocked_by_us[G_N_ELEMENTS(write_signals)];

void recorder_prepare(void)
{
    session_reserve_descriptors();
    for (size_t i = 0; i < G_N_ELEMENTS(write_signals); i++) {
        sigset_t set = signal_relay_signals(write_signals[i]), before;
        sigprocmask(SIG_BLOCK, &set, &before);
        blocked_by_us[i] |= !sigismember(&before, write_signals[i]);
    }
}

static bool read_notice(const struct run *run, struct notice *notice)
{
    return read(run->notices, notice, sizeof *notice) == sizeof *notice;
}

static void take_over_signals(struct run *run)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &run->session->signal_mask);
    for (size_t i = 0; i < G_N_ELEMENTS(write_signals); i++) {
        if (blocked_by_us[i])
            sigdelset(&run->session->signal_mask, write_signals[i]);
    }
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &run->session->child_action);
    run->signals = signalfd(-1, &all, SFD_CLOEXEC);
}

static bool start_tracer(struct run *run, GError **error)
{
    int notices[2], events[2];
    if (run->signals < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, notices) < 0 ||
        !held_files_open(run->session->held_files) || pipe2(events, O_CLOEXEC) < 0)
        return error_set_errno(error, "cannot start the tracer");
    fcntl(events[1], F_SETPIPE_SZ, EVENT_PIPE_SIZE);
    run->notices = notices[0];
    run->events = events[0];
    run->tracer = fork();
    if (run->tracer < 0)
        return error_set_errno(error, "cannot start the tracer");
    if (run->tracer == 0)
        tracer_main(run->session, backends_to_try(run->session->options->backend), notices[1],
                    events[1]);
    close(notices[1]);
    close(events[1]);
    close(run->session->held_files[1]);

    struct notice notice;
    if (read_notice(run, &notice) && notice.kind == NOTICE_STARTED)
        return true;
    waitpid(run->tracer, NULL, 0);
    const char *cause = run->session->shortfall;
    return error_set(error, "%s", *cause ? cause : "the tracer died as it started");
}

static void start_writer(struct run *run, recorder_writer writer, void *data)
{
    run->writer = fork();
    if (run->writer == 0) {
        /* Whoever kills the caller outright wants no output file to appear later. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != run->session->caller)
            _exit(EXIT_FAILURE);
        prctl(PR_SET_NAME, "bp-writer");
        struct recorder_stream stream = {run->session, queue_new(run->events)};
        int status = writer(&stream, data);
        queue_free(stream.queue);
        exit(status);
    }
    close(run->events);
    close(run->session->held_files[0]);
}

static void note_status(struct recorder_result *result, int status)
{
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result->exit_code = session_exit_code(status);
}

/* Returns whether the tracer stays behind. */
static bool follow_command(const struct run *run, const struct signal_relay *relay,
                           struct recorder_result *result)
{
    result->tracer_died = true;
    note_status(result, W_EXITCODE(0, SIGKILL));
    for (;;) {
        struct pollfd sources[] = {{run->signals, POLLIN}, {run->notices, POLLIN}};
        poll(sources, G_N_ELEMENTS(sources), -1);
        struct signalfd_siginfo info;
        struct notice notice;
        if (sources[0].revents) {
            bool command_runs = result->tracer_died;
            if (read(run->signals, &info, sizeof info) != sizeof info)
                continue;
            if (command_runs)
                signal_relay_pass_on(relay, &info);
            else if (info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM)
                kill(run->tracer, TRACER_HURRY_SIGNAL);
            result->late_interrupt |= !command_runs && info.ssi_signo == SIGINT;
        } else if (!sources[1].revents) {
            continue;
        } else if (!read_notice(run, &notice)) {
            return false;
        } else if (notice.kind == NOTICE_STOPPED) {
            signal_relay_mirror_stop(relay, notice.value);
        } else if (notice.kind == NOTICE_EXITED) {
            result->tracer_died = false;
            note_status(result, notice.value);
            /* This adds the build's CPU time to ours, for `time` and the like. */
            waitpid(run->session->command, NULL, WNOHANG);
        } else {
            return notice.value;
        }
    }
}

/* A command that was itself interrupted has already decided what comes of that. */
static bool heeds_late_interrupt(const struct session *session)
{
    struct sigaction action;
    sigaction(SIGINT, NULL, &action);
    return action.sa_handler != SIG_IGN && !sigismember(&session->signal_mask, SIGINT) &&
           !session->interrupt_signal;
}

bool recorder_run(const struct recorder_options *options, recorder_writer writer, void *data,
                  struct recorder_result *result, GError **error)
{
    struct run run = {.session = mmap(NULL, sizeof *run.session, PROT_READ | PROT_WRITE,
                                      MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    if (run.session == MAP_FAILED)
        return error_set_errno(error, "cannot start the tracer");
    run.session->options = options;
    run.session->caller = getpid();
    g_autofree char *project = machine_current_directory();
    run.session->hash_policy = (struct hash_policy){
        project, g_environ_getenv(options->run_as ? options->run_as->environment : environ, "HOME"),
        clock_read_ns(CLOCK_REALTIME), umask(0)};
    umask(run.session->hash_policy.umask);
    take_over_signals(&run);
    if (!start_tracer(&run, error))
        return false;

    prctl(PR_SET_CHILD_SUBREAPER, 1); /* see parent.h */
    session_close_inherited(options->writer_paths);
    struct signal_relay relay;
    signal_relay_start(&relay, run.session, run.tracer);
    /* The writer's hasher must know which mounts were there before the command. */
    proc_verify();
    mounts_start();
    /* The command waits for this, lest it catch a signal that the witness came too late to see. */
    send(run.notices, "", 1, MSG_NOSIGNAL);
    start_writer(&run, writer, data);
    result->late_interrupt = false;
    bool tracer_stays = follow_command(&run, &relay, result);
    signal_relay_stop(&relay);

    result->heeds_late_interrupt = heeds_late_interrupt(run.session);
    result->exec_error = run.session->exec_error;
    result->writer_status = W_EXITCODE(EXIT_FAILURE, 0);
    if (run.writer > 0)
        waitpid(run.writer, &result->writer_status, 0);
    if (!tracer_stays)
        waitpid(run.tracer, NULL, 0);
    close(run.notices);
    close(run.signals);
    munmap(run.session, sizeof *run.session);
    return true;
}

/* A shell goes on with its script after Ctrl-C unless the command itself died of SIGINT. */
void recorder_die_as_command(const struct recorder_result *result)
{
    sigset_t pending;
    sigpending(&pending);
    bool interrupted = result->late_interrupt || sigismember(&pending, SIGINT);
    int signal = interrupted && result->heeds_late_interrupt ? SIGINT : result->signal;
    if (!signal)
        return;
    prctl(PR_SET_DUMPABLE, 0); /* a core of ours would replace the command's */
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    kill(getpid(), signal);
    sigset_t set = signal_relay_signals(signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}
