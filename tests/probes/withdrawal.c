/*
 * Does things after which the inline back end's stub must not run, at the worst moment: while
 * another thread or process is using it. Needs the files "in" and "a/x".
 */
#include "probe.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>

/* The program itself never asks for its directory, and the stub does. */
static void die_on_getcwd(unsigned flags)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getcwd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                  &(struct sock_fprog){COUNT(steps), steps}) == 0);
}

static atomic_int reader, handled;

static void count_signal(int signal)
{
    (void)signal;
    handled++;
}

static void *read_fifo(void *data)
{
    reader = (int)syscall(SYS_gettid);
    read_file("fifo");
    return data;
}

static void *idle(void *data)
{
    for (;;)
        pause();
    return data;
}

/* Returns a thread that is asleep in an open of "fifo". */
static pthread_t start_reader(void)
{
    CHECK(mkfifo("fifo", 0600) == 0);
    start_thread(idle, NULL); /* the C library may open from another site once there are threads */
    read_file("in");
    pthread_t thread = start_thread(read_fifo, NULL);
    for (char path[64], status[128] = ""; !strstr(status, ") S "); usleep(1000)) {
        snprintf(path, sizeof path, "/proc/self/task/%d/stat", reader);
        int fd = open(path, O_RDONLY);
        CHECK(fd < 0 || (read(fd, status, sizeof status - 1) > 0 && close(fd) == 0));
    }
    return thread;
}

static void finish_reader(pthread_t thread)
{
    CHECK(open("fifo", O_RDWR) >= 0);
    pthread_join(thread, NULL);
}

/* With an argument, the filter is for all threads. */
static void filter(char **arguments)
{
    pthread_t thread = start_reader();
    die_on_getcwd(arguments[0] ? SECCOMP_FILTER_FLAG_TSYNC : 0);
    finish_reader(thread);
}

/* With an argument, the reader then gets a signal. */
static void hide(char **arguments)
{
    handle(SIGUSR1, count_signal, SA_RESTART);
    pthread_t thread = start_reader();
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    CHECK(!arguments[0] || pthread_kill(thread, SIGUSR1) == 0);
    while (arguments[0] && !handled)
        usleep(1000);
    finish_reader(thread);
}

/* A child with threads is attached to and let go. Signals then meet it all over a diverted site. */
static void attached(char **arguments)
{
    (void)arguments;
    int ready[2], go[2];
    CHECK(pipe(ready) == 0 && pipe(go) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        CHECK(syscall(SYS_openat, AT_FDCWD, "in", O_RDONLY) >= 0);
        start_thread(idle, NULL);
        CHECK(write(ready[1], "", 1) == 1 && read(go[0], &(char){0}, 1) == 1);
        handle(SIGALRM, count_signal, 0);
        alarm_every(100);
        while (handled < 2000)
            syscall(SYS_getppid);
        _exit(0);
    }
    CHECK(read(ready[0], &(char){0}, 1) == 1 && ptrace(PTRACE_ATTACH, pid, 0, 0) == 0);
    CHECK(WIFSTOPPED(wait_for(pid)) && ptrace(PTRACE_DETACH, pid, 0, 0) == 0);
    CHECK(write(go[1], "", 1) == 1 && wait_for(pid) == 0);
}

static atomic_int forking;

static void *restrict_during_fork(void *data)
{
    prctl(PR_GET_DUMPABLE); /* during the fork, a page fault would wait for its end */
    while (!forking)
        usleep(100);
    usleep(500);
    prctl(PR_SET_DUMPABLE, 1);
    return data;
}

/* The stub is withdrawn after a fork has copied it, but before the tracer hears of the child. */
static void fork_meanwhile(char **arguments)
{
    (void)arguments;
    start_thread(restrict_during_fork, NULL);
    read_file("in");
    /* Many mappings make the fork slow. */
    for (int i = 0; i < 20000; i++)
        CHECK(mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
              MAP_FAILED);
    forking = 1;
    pid_t pid = fork();
    if (pid == 0) {
        die_on_getcwd(0);
        read_file("in");
        _exit(0);
    }
    CHECK(wait_for(pid) == 0);
}

/* Another process changes the root that this one shares with it. */
static void shared_root(char **arguments)
{
    (void)arguments;
    read_file("in");
    pid_t pid = (pid_t)syscall(SYS_clone, CLONE_FS | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0)
        _exit(chroot("a"));
    CHECK(wait_for(pid) == 0);
    read_file("/x");
    _exit(0); /* a build for coverage would write in the new root */
}

static const struct scene scenes[] = {
    {"filter", filter},           {"hide", hide},
    {"attached", attached},       {"fork-meanwhile", fork_meanwhile},
    {"shared-root", shared_root},
};
PROBE_MAIN(scenes)
