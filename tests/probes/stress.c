/*
 * stress SEED: threads start children that fork, vfork, exec, make threads, and are signalled and
 * killed at random moments. Prints "PID CODE" for every child that was waited for.
 * exec-race COUNT: signals children just as one of their two threads execs.
 */
#include "probe.h"

#include <spawn.h>

enum {
    WORKERS = 3,
    CHILDREN = 8
};

static char *self;
static unsigned first_seed;

static void *exec_self(void *data)
{
    execl(self, self, "exit", "7", NULL);
    return data;
}

static void *exec_pause(void *data)
{
    execl(self, self, "pause", NULL);
    return data;
}

static _Noreturn void pause_for_ever(char **arguments)
{
    (void)arguments;
    for (;;)
        pause();
}

static void *exit_process(void *data)
{
    (void)data;
    _exit(9);
}

static void report(pid_t pid)
{
    int status = wait_for(pid);
    char line[32];
    int length = snprintf(line, sizeof line, "%d %d\n", pid,
                          WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    CHECK(write(STDOUT_FILENO, line, (size_t)length) == length);
}

static pid_t spawn_self(char *scene, char *argument)
{
    pid_t pid;
    CHECK(posix_spawn(&pid, self, NULL, NULL, (char *[]){self, scene, argument, NULL}, environ) ==
          0);
    return pid;
}

static void *fork_for_ever(void *data)
{
    for (;;) {
        pid_t pid = fork();
        if (pid == 0)
            _exit(3);
        if (pid > 0)
            report(pid);
    }
    return data;
}

static void exit_with(char **arguments)
{
    read_file("in");
    exit((int)number(arguments[0]));
}

static void *(*const behaviours[])(void *) = {read_for_ever, fork_for_ever, exec_self,
                                              exit_process};

static void behave(char **arguments)
{
    long choice = number(arguments[0]);
    start_thread(behaviours[choice % 2], NULL);
    start_thread(behaviours[choice / 2 % (long)COUNT(behaviours)], NULL);
    read_for_ever(NULL);
}

static void *work(void *index)
{
    unsigned seed = first_seed + (unsigned)(size_t)index;
    for (int i = 0; i < CHILDREN; i++) {
        char choice[] = {(char)('0' + rand_r(&seed) % 8), '\0'};
        int kind = rand_r(&seed) % 4;
        pid_t pid = kind == 0 ? fork() : spawn_self(kind == 1 ? "exit" : "behave", choice);
        if (pid == 0)
            exec_self(NULL);
        CHECK(pid > 0);
        for (int signals = rand_r(&seed) % 4; signals > 0; signals--) {
            usleep((unsigned)rand_r(&seed) % 1500);
            kill(pid, (int[]){SIGURG, SIGSTOP, SIGCONT, SIGWINCH}[rand_r(&seed) % 4]);
        }
        kill(pid, SIGCONT);
        usleep((unsigned)rand_r(&seed) % 3000);
        if (kind >= 2 || rand_r(&seed) % 2)
            kill(pid, rand_r(&seed) % 3 ? SIGKILL : SIGTERM);
        report(pid);
    }
    return NULL;
}

static void stress(char **arguments)
{
    first_seed = (unsigned)number(arguments[0]) * WORKERS;
    run_threads(work, WORKERS);
    exit(42);
}

/* Starts a child in which a second thread execs, and returns at about that moment. */
static pid_t start_exec_by_thread(unsigned *seed)
{
    int ready[2];
    CHECK(pipe2(ready, O_CLOEXEC) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        start_thread(exec_pause, NULL);
        close(ready[1]);
        pause_for_ever(NULL);
    }
    close(ready[1]);
    CHECK(pid > 0 && read(ready[0], &(char){0}, 1) == 0);
    close(ready[0]);
    usleep((unsigned)rand_r(seed) % 300);
    return pid;
}

/* Never ends if a SIGSTOP overtakes its SIGCONT, or a SIGTERM is lost. */
static void exec_race(char **arguments)
{
    unsigned seed = 1;
    for (long i = number(arguments[0]); i > 0; i--) {
        pid_t pid = start_exec_by_thread(&seed);
        if (i % 2) {
            kill(pid, SIGSTOP);
            usleep((unsigned)rand_r(&seed) % 100);
            kill(pid, SIGCONT);
            usleep(1000);
        }
        kill(pid, SIGTERM);
        CHECK(wait_for(pid) == SIGTERM);
    }
}

static void expect_no_sigterm(char **arguments)
{
    (void)arguments;
    sigset_t pending;
    CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGTERM));
}

/* As the first process of a pid namespace. */
static void survive_and_exec(char **arguments)
{
    (void)arguments;
    start_thread(read_for_ever, NULL);
    raise(SIGTERM);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    CHECK(execl(self, self, "no-sigterm", NULL) == 0);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"stress", stress},
                                          {"exit", exit_with},
                                          {"behave", behave},
                                          {"pause", pause_for_ever},
                                          {"exec-race", exec_race},
                                          {"survive", survive_and_exec},
                                          {"no-sigterm", expect_no_sigterm}};
    (void)argc;
    self = argv[0];
    return probe_main(argv, scenes, COUNT(scenes));
}
