/* Checks that signals arrive, and interrupt only what they would with no tracer. */
#include "probe.h"

#include <sys/epoll.h>
#include <sys/socket.h>

static volatile sig_atomic_t caught;

static void count_signal(int signal)
{
    (void)signal;
    caught++;
}

static void child_ends_soon(void)
{
    if (fork() == 0)
        _exit(usleep(30000));
}

/* Each wait must run out, although ignored signals never stop coming. */
static void ignored(char **arguments)
{
    (void)arguments;
    handle(SIGALRM, SIG_IGN, 0);
    alarm_every(10000);
    child_ends_soon();
    CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 100) == 0);
    sigset_t set;
    sigemptyset(&set);
    CHECK(sigtimedwait(&set, NULL, &(struct timespec){0, 100000000}) < 0 && errno == EAGAIN);

    alarm_every(0);
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    struct timeval timeout = {0, 100000};
    CHECK(setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    child_ends_soon();
    CHECK(read(pair[0], &(char){0}, 1) < 0 && errno == EAGAIN);
}

static void handled(char **arguments)
{
    (void)arguments;
    handle(SIGALRM, count_signal, 0);
    alarm_every(20000);
    CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1) < 0 && errno == EINTR);
    CHECK(caught > 0);
}

static void queued(char **arguments)
{
    (void)arguments;
    enum {
        SENT = 500
    };
    handle(SIGRTMIN, count_signal, 0);
    pid_t pid = fork();
    for (int i = 0; pid == 0 && i < SENT; i++)
        CHECK(sigqueue(getppid(), SIGRTMIN, (union sigval){0}) == 0);
    if (pid == 0)
        _exit(0);
    while (waitpid(pid, NULL, WNOHANG) == 0)
        read_file("in");
    CHECK(caught == SENT);
}

/* Says "ready", waits for signal N, and prints how many came. */
static void tally(char **arguments)
{
    handle((int)number(arguments[0]), count_signal, SA_RESTART);
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    while (!caught)
        usleep(1000);
    for (int i = 0; i < 100; i++)
        usleep(1000);
    printf("%d\n", caught);
}

/* Says "ready", waits for SIGRTMIN, and prints the value that came with it. */
static void value(char **arguments)
{
    (void)arguments;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    CHECK(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    siginfo_t info;
    CHECK(sigwaitinfo(&set, &info) == SIGRTMIN);
    printf("%d\n", info.si_value.sival_int);
}

static const struct scene scenes[] = {{"ignored", ignored},
                                      {"handled", handled},
                                      {"queued", queued},
                                      {"tally", tally},
                                      {"value", value}};
PROBE_MAIN(scenes)
