#include "recorder/tracer/parent.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void be_parent(struct session *session, pid_t tracer, pid_t command, int report)
{
    prctl(PR_SET_NAME, "bp-parent");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    session_close_descriptors(&report, 1);
    if (getppid() != tracer || chdir("/") < 0 || write(report, &command, sizeof command) < 0)
        _exit(1);
    /* The tracer does not hear the end of a command that it has released. */
    siginfo_t end;
    if (waitid(P_PID, (id_t)command, &end, WEXITED | WNOWAIT) == 0) {
        session->command_status =
            end.si_code == CLD_EXITED ? W_EXITCODE(end.si_status, 0) : end.si_status;
        session->command_died = true;
        kill(tracer, SIGALRM);
    }
    for (;;)
        pause();
}

pid_t parent_fork_command(struct tracer *tracer)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) < 0)
        return -1;
    pid_t self = getpid(), command = -1;
    tracer->parent = fork();
    if (tracer->parent == 0) {
        command = fork();
        if (command != 0)
            be_parent(tracer->session, self, command, report[1]);
        return 0;
    }
    close(report[1]);
    if (read(report[0], &command, sizeof command) != sizeof command)
        command = -1;
    close(report[0]);
    if (command < 0)
        errno = EAGAIN;
    return command;
}

void parent_dismiss(struct tracer *tracer)
{
    if (tracer->parent > 0 && kill(tracer->parent, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(tracer->parent, NULL, 0));
    tracer->parent = 0;
}

void parent_hand_over(struct tracer *tracer)
{
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    parent_dismiss(tracer);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}
