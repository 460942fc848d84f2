#include "recorder/sys/diagnose.h"

#include "recorder/sys/procfs.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

int diagnose_yama_scope(void)
{
    char text[16];
    if (!proc_read_path("/proc/sys/kernel/yama/ptrace_scope", text, sizeof text))
        return -1;
    return (int)strtol(text, NULL, 10);
}

bool diagnose_kernel_at_least(unsigned major, unsigned minor)
{
    struct utsname names;
    uname(&names);
    g_autofree char *wanted = g_strdup_printf("%u.%u", major, minor);
    return strverscmp(names.release, wanted) >= 0;
}

char *diagnose_ptrace(int error)
{
    int scope = diagnose_yama_scope();
    if (!diagnose_kernel_at_least(5, 3))
        return g_strdup("buildprof needs Linux 5.3 or later");
    if (scope == 3)
        return g_strdup(
            "Yama forbids it until the next boot; boot with kernel.yama.ptrace_scope=1");
    if (scope == 2)
        return g_strdup(
            "Yama allows it only to root; run 'sudo sysctl kernel.yama.ptrace_scope=1'");
    if (proc_status_field(getpid(), "TracerPid:", 10))
        return g_strdup(
            "a debugger or another tracer holds these processes; run buildprof without it");
    return g_strdup_printf("%s; a container or sandbox forbids it. With Docker or Podman, allow it "
                           "with --cap-add=SYS_PTRACE ('buildprof doctor' tells more)",
                           g_strerror(error));
}

char *diagnose_seccomp(int error)
{
    if (!error)
        return g_strdup("a seccomp listener outside, such as another buildprof's, takes the calls "
                        "first; run buildprof outside it");
    return g_strdup_printf("%s; allow the seccomp system call in the container's or sandbox's "
                           "profile ('buildprof doctor' tells more)",
                           g_strerror(error));
}
