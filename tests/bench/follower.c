/*
 * usage: follower [--facts] FILE COMMAND...
 * The least that a recorder could do with ptrace: it follows every process, reads its command line
 * and program, and stops it at each open for writing and at its exit. It records nothing, so it is
 * the floor of the overhead benchmark. It writes its counts to FILE, as JSON. With --facts
 * it also reads what only /proc can tell of a process: its folder, streams and use of resources.
 */
#include "recorder/sys/clock.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))

static _Noreturn void be_command(char **argv, int go)
{
    struct sock_filter steps[] = {
        LOAD(nr),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
        LOAD(args[2]),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_ACCMODE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (read(go, &(char){0}, 1) == 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) == 0)
        execvp(argv[0], argv);
    _exit(127);
}

/* Reads the files, or the links, with the @names in /proc/PID. */
static void read_each(pid_t pid, bool are_links, const char *const *names)
{
    for (char name[64], text[PATH_MAX]; *names; names++) {
        snprintf(name, sizeof name, "/proc/%d/%s", pid, *names);
        int fd = are_links ? -1 : open(name, O_RDONLY);
        ssize_t size = are_links ? readlink(name, text, sizeof text) : read(fd, text, sizeof text);
        (void)size; /* a stream may be closed */
        if (fd >= 0)
            close(fd);
    }
}

#define READ(pid, are_links, ...) \
    read_each(pid, are_links, (const char *const[]){__VA_ARGS__, NULL})

static void look_at(pid_t pid, int event, bool wants_facts)
{
    if (event == PTRACE_EVENT_EXEC) {
        READ(pid, false, "cmdline");
        READ(pid, true, "exe");
    }
    if (wants_facts && event == PTRACE_EVENT_EXEC)
        READ(pid, true, "cwd", "fd/0", "fd/1", "fd/2");
    if (wants_facts && event == PTRACE_EVENT_EXIT)
        READ(pid, false, "schedstat", "io", "status");
}

int main(int argc, char **argv)
{
    bool wants_facts = argc > 1 && strcmp(argv[1], "--facts") == 0;
    argc -= wants_facts;
    argv += wants_facts;
    int go[2];
    if (argc < 3 || pipe2(go, O_CLOEXEC) < 0)
        return 2;
    pid_t command = fork();
    if (command == 0)
        be_command(argv + 2, go[0]);
    long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                   PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESECCOMP;
    if (ptrace(PTRACE_SEIZE, command, 0, options) < 0 || write(go[1], "", 1) != 1)
        return 2;

    long long stops = 0, stopped_ns = 0;
    int status, result = 1;
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            result = pid == command ? status != 0 : result;
            continue;
        }
        stopped_ns -= clock_now_ns();
        look_at(pid, status >> 16, wants_facts);
        ptrace(PTRACE_CONT, pid, 0, status >> 16 ? 0 : WSTOPSIG(status));
        stopped_ns += clock_now_ns();
        stops++;
    }
    FILE *counts = fopen(argv[1], "w");
    if (!counts)
        return 2;
    fprintf(counts, "{\"stops\": %lld, \"stopped_ns\": %lld, \"recorder_cpu_ns\": %lld}\n", stops,
            stopped_ns, (long long)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID));
    return fclose(counts) ? 2 : result;
}
