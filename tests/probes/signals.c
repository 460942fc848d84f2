/* Checks that signals arrive, and interrupt only what they would with no tracer. */
#include "probe.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>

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

/* An ignored signal and a handled one come together, and only while the call waits. */
static void both(char **arguments)
{
    (void)arguments;
    handle(SIGUSR1, SIG_IGN, 0);
    handle(SIGUSR2, count_signal, 0);
    sigset_t all, none;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, &none) == 0);
    CHECK(raise(SIGUSR1) == 0 && raise(SIGUSR2) == 0);
    CHECK(epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, 5000, &none) < 0 &&
          errno == EINTR && caught == 1);
}

static pid_t sender;

static void check_value(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    CHECK(info->si_code == SI_QUEUE && info->si_pid == sender &&
          info->si_value.sival_int == caught);
    caught++;
}

static void *sleep_for_ever(void *data)
{
    for (;;)
        pause();
    return data;
}

static void wait_until_asleep(pid_t pid)
{
    char path[32], text[64] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    for (int times = 0; times < 5; usleep(10000)) {
        int fd = open(path, O_RDONLY);
        CHECK(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
        times = strstr(text, ") S") ? times + 1 : 0;
    }
}

/* The first thread waits in an open, and is the one to take the signals though another could. */
static void in_open(char **arguments)
{
    (void)arguments;
    enum {
        SENT = 3
    };
    CHECK(mkfifo("fifo", 0600) == 0);
    read_file("in");
    struct sigaction action = {.sa_sigaction = check_value, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGRTMIN, &action, NULL) == 0);
    pid_t pid = getpid();
    sender = fork();
    if (sender == 0) {
        siginfo_t info = {.si_signo = SIGRTMIN, .si_code = SI_QUEUE};
        info.si_pid = getpid();
        wait_until_asleep(pid);
        for (; info.si_value.sival_int < SENT; info.si_value.sival_int++)
            CHECK(syscall(SYS_rt_tgsigqueueinfo, pid, pid, SIGRTMIN, &info) == 0);
        while (access("ready", F_OK) < 0)
            usleep(1000);
        wait_until_asleep(pid);
        CHECK(sigqueue(pid, SIGRTMIN, info.si_value) == 0);
        while (access("ready", F_OK) == 0)
            usleep(1000);
        /* It then takes signals that have no handler just before the one that has. */
        wait_until_asleep(pid);
        info.si_value.sival_int++;
        CHECK(syscall(SYS_tgkill, pid, pid, SIGSTOP) == 0 && usleep(100000) == 0);
        CHECK(syscall(SYS_rt_tgsigqueueinfo, pid, pid, SIGRTMIN, &info) == 0);
        _exit(kill(pid, SIGCONT));
    }
    start_thread(sleep_for_ever, NULL);
    CHECK(open("fifo", O_RDONLY) < 0 && errno == EINTR);
    while (caught < SENT)
        usleep(1000);
    CHECK(mkdir("ready", 0700) == 0);
    CHECK(open("fifo", O_RDONLY) < 0 && errno == EINTR && caught == SENT + 1);
    CHECK(rmdir("ready") == 0);
    CHECK(open("fifo", O_RDONLY) < 0 && errno == EINTR && caught == SENT + 2);
    CHECK(wait_for(sender) == 0);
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

static const struct scene scenes[] = {
    {"ignored", ignored}, {"handled", handled}, {"both", both},   {"in-open", in_open},
    {"queued", queued},   {"tally", tally},     {"value", value},
};
PROBE_MAIN(scenes)
