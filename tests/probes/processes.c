/* Starts, replaces and ends processes and threads in every awkward way. Needs a file "in". */
#include "probe.h"

#include <linux/sched.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>

static void *fork_once(void *data)
{
    pid_t pid = fork();
    if (pid == 0)
        _exit(0);
    CHECK(wait_for(pid) == 0);
    return data;
}

static void fork_race(char **arguments)
{
    (void)arguments;
    run_threads(fork_once, 32);
}

static void *exec_cat(void *data)
{
    execlp("cat", "cat", "in", NULL);
    return data;
}

static void thread_execs(char **arguments)
{
    (void)arguments;
    start_thread(read_for_ever, NULL);
    start_thread(exec_cat, NULL);
    read_for_ever(NULL);
}

static void *outlive_leader(void *leader)
{
    pthread_join(*(pthread_t *)leader, NULL);
    read_file("in");
    exit(5);
}

static void leader_leaves(char **arguments)
{
    (void)arguments;
    static pthread_t leader;
    leader = pthread_self();
    start_thread(outlive_leader, &leader);
    pthread_exit(NULL);
}

static void untraced(char **arguments)
{
    (void)arguments;
    pid_t pid = (pid_t)syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0)
        _exit(open("in", O_RDONLY) < 0);
    CHECK(wait_for(pid) == 0);

    struct clone_args request = {.flags = CLONE_UNTRACED, .exit_signal = SIGCHLD};
    pid = (pid_t)syscall(SYS_clone3, &request, sizeof request);
    CHECK(request.flags == CLONE_UNTRACED);
    if (pid == 0)
        _exit(open("in", O_RDONLY) < 0);
    CHECK(wait_for(pid) == 0);
}

static void spin(long milliseconds)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        ;
}

/* use CPU_MS MEGABYTES [fork|exec COMMAND...]: also writes that many megabytes to /dev/null. */
static void use(char **arguments)
{
    size_t size = (size_t)number(arguments[1]) << 20;
    char *memory = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(memory, 1, size);
    CHECK(write(open("/dev/null", O_WRONLY), memory, size) == (ssize_t)size);
    spin(number(arguments[0]));
    pid_t pid = 0;
    if (arguments[2] && strcmp(arguments[2], "fork") == 0)
        CHECK(posix_spawn(&pid, arguments[3], NULL, NULL, arguments + 3, environ) == 0 &&
              wait_for(pid) == 0);
    else if (arguments[2])
        CHECK(execv(arguments[3], arguments + 3) == 0);
}

static void unwaited_fork(char **arguments)
{
    (void)arguments;
    int done[2];
    char byte;
    CHECK(pipe(done) == 0);
    if (fork() > 0)
        exit(read(done[0], &byte, 1) != 1);
    spin(100);
    CHECK(write(done[1], "", 1) == 1);
    usleep(50000);
}

static void no_arguments(char **arguments)
{
    CHECK(syscall(SYS_execve, arguments[0], NULL, NULL) == 0);
}

/* Needs a pid namespace of its own. */
static void reuse_pid(char **arguments)
{
    (void)arguments;
    for (int code = 1; code <= 3; code++) {
        pid_t wanted = 77;
        struct clone_args request = {
            .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1};
        pid_t pid = (pid_t)syscall(SYS_clone3, &request, sizeof request);
        if (pid == 0)
            _exit(code);
        CHECK(pid == wanted && WEXITSTATUS(wait_for(pid)) == code);
    }
}

/* crowd SLEEPERS FORKS: forks and reaps in a loop while that many other children sleep. Prints the
 * seconds that the loop took. */
static void crowd(char **arguments)
{
    int hold[2];
    CHECK(pipe(hold) == 0);
    for (long i = number(arguments[0]); i > 0; i--) {
        if (fork() == 0)
            _exit(close(hold[1]) || read(hold[0], &(char){0}, 1));
    }
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = number(arguments[1]); i > 0; i--)
        fork_once(NULL);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\n",
           (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9);
    close(hold[1]);
    while (wait(NULL) > 0)
        ;
}

static const struct scene scenes[] = {
    {"fork-race", fork_race},
    {"thread-execs", thread_execs},
    {"leader-leaves", leader_leaves},
    {"untraced", untraced},
    {"use", use},
    {"unwaited-fork", unwaited_fork},
    {"no-arguments", no_arguments},
    {"reuse-pid", reuse_pid},
    {"crowd", crowd},
};
PROBE_MAIN(scenes)
