#include "recorder/signal_relay.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

sigset_t signal_relay_signals(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

static bool take_pending(int signal)
{
    sigset_t set = signal_relay_signals(signal);
    return sigtimedwait(&set, NULL, &(struct timespec){0}) == signal;
}

/* Nothing in a signal says whether it went to one process or to the group. The witness is in the
 * group and known to no sender, so it has a signal pending only if the group got it. The kernel
 * serves a group's newest members first, so the witness has it before the caller can ask. */
static _Noreturn void be_witness(int socket)
{
    prctl(PR_SET_NAME, "bp-witness");
    session_close_descriptors(&socket, 1);
    for (unsigned char signal; read(socket, &signal, 1) == 1;) {
        bool seen = take_pending(signal);
        send(socket, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

void signal_relay_start(struct signal_relay *relay, struct session *session, pid_t tracer)
{
    *relay = (struct signal_relay){session, tracer, .witness = -1, .witness_socket = -1};
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return;
    relay->witness = fork();
    if (relay->witness == 0)
        be_witness(sockets[1]);
    close(sockets[1]);
    relay->witness_socket = sockets[0];
}

void signal_relay_stop(struct signal_relay *relay)
{
    if (relay->witness > 0 && kill(relay->witness, SIGKILL) == 0)
        waitpid(relay->witness, NULL, 0);
    close(relay->witness_socket);
}

static bool went_to_group(const struct signal_relay *relay, unsigned char signal)
{
    /* The group may have been stopped and only the caller continued. Sending SIGCONT is the only
     * cure, but it would be taken for the group's. */
    siginfo_t stop = {0};
    bool revived = relay->witness > 0 &&
                   waitid(P_PID, (id_t)relay->witness, &stop, WSTOPPED | WNOHANG) == 0 &&
                   stop.si_pid && kill(relay->witness, SIGCONT) == 0;
    bool seen = false;
    return send(relay->witness_socket, &signal, 1, MSG_NOSIGNAL) == 1 &&
           read(relay->witness_socket, &seen, sizeof seen) == sizeof seen && seen &&
           !(revived && signal == SIGCONT);
}

void signal_relay_pass_on(const struct signal_relay *relay, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    session_note_signal(relay->session, signal);
    bool to_group = went_to_group(relay, (unsigned char)signal);
    pid_t sender = (pid_t)info->ssi_pid, command = relay->session->command;
    if (sender == relay->tracer || sender == getpid() || (signal == SIGCHLD && info->ssi_code > 0))
        return;
    if (!to_group && info->ssi_code == SI_QUEUE)
        sigqueue(command, signal, (union sigval){.sival_ptr = (void *)(uintptr_t)info->ssi_ptr});
    else if (!to_group)
        kill(command, signal);
    else if (getpgrp() == getpid() && getpgid(command) == command)
        killpg(command, signal); /* without us it would have led this very group */
}

void signal_relay_mirror_stop(const struct signal_relay *relay, int signal)
{
    /* Raised first and checked after: if the command resumes in between, the tracer's SIGCONT
     * discards the pending signal. */
    raise(signal);
    if (!relay->session->command_stopped) {
        take_pending(signal);
        return;
    }
    sigset_t set = signal_relay_signals(signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}
