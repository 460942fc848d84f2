/* Runs a command under a restriction, as a container or a sandbox would. */
#include "probe.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

static const struct {
    const char *name;
    unsigned number;
} calls[] = {
    {"ptrace", SYS_ptrace},
    {"seccomp", SYS_seccomp},
    {"pidfd_getfd", SYS_pidfd_getfd},
    {"process_vm_readv", SYS_process_vm_readv},
    {"shmat", SYS_shmat},
    {"getppid", SYS_getppid},
};

static long filter(const char *name, unsigned action, unsigned flags)
{
    size_t i = 0;
    while (strcmp(calls[i].name, name) != 0)
        CHECK(++i < COUNT(calls));
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                          &(struct sock_fprog){COUNT(steps), steps});
    CHECK(result >= 0);
    return result;
}

static void run(char **command)
{
    CHECK(execvp(command[0], command) == 0);
}

static void deny(char **arguments)
{
    filter(arguments[0], SECCOMP_RET_ERRNO | EPERM, 0);
    run(arguments + 1);
}

static void kill_on(char **arguments)
{
    filter(arguments[0], SECCOMP_RET_KILL_PROCESS, 0);
    run(arguments + 1);
}

static void listener(char **arguments)
{
    CHECK(dup((int)filter("getppid", SECCOMP_RET_ALLOW, SECCOMP_FILTER_FLAG_NEW_LISTENER)) >= 0);
    run(arguments);
}

/* A filter that asks for a tracer gets ENOSYS when there is none. */
static void own_trace_rule(char **arguments)
{
    (void)arguments;
    filter("getppid", SECCOMP_RET_TRACE, 0);
    CHECK(syscall(SYS_getppid) < 0 && errno == ENOSYS);
}

static void hide(char **arguments)
{
    (void)arguments;
    read_file("before");
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    read_file("in");
}

static const struct scene scenes[] = {
    {"deny", deny},         {"kill-on", kill_on},
    {"listener", listener}, {"own-trace-rule", own_trace_rule},
    {"hide", hide},
};
PROBE_MAIN(scenes)
