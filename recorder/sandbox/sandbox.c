#include "recorder/sandbox/sandbox.h"

#include "base/error.h"
#include "recorder/sandbox/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TRACE_OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                    PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESECCOMP |
                    PTRACE_O_EXITKILL,
    CALL_STOP = SIGTRAP | 0x80,
    MAX_OUTPUT_BYTES = 1 << 30,
    OPEN_FOLDERS = 16,
};

void sandbox_result_clear(struct sandbox_result *result)
{
    if (result->output > 0)
        close(result->output);
    if (result->errors > 0)
        close(result->errors);
    g_free(result->withheld);
    *result = (struct sandbox_result){0};
}

/* Waits for a byte from @gate, and tells @report its errno if it cannot become the program. */
static _Noreturn void be_program(const struct sandbox *sandbox, char **environment,
                                 const struct sock_fprog *filter, int gate, int report)
{
    const struct sandbox_request *request = sandbox->request;
    sigset_t none;
    sigemptyset(&none);
    char go;
    if (read(gate, &go, 1) == 1 && dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) >= 0 &&
        dup2(sandbox->result->output, STDOUT_FILENO) >= 0 &&
        dup2(sandbox->result->errors, STDERR_FILENO) >= 0 && dup3(report, 3, O_CLOEXEC) >= 0) {
        report = 3;
        closefrom(report + 1);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){MAX_OUTPUT_BYTES, MAX_OUTPUT_BYTES});
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        sigprocmask(SIG_SETMASK, &none, NULL);
        alarm(request->limit_s);
        if (chdir(request->directory) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter) == 0)
            execve(request->program, request->argv, environment);
    }
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) < 0);
}

static void serve_stop(struct sandbox *sandbox, pid_t tid, int status,
                       struct sandbox_return *pending)
{
    int event = status >> 16, signal = WSTOPSIG(status);
    bool awaits_return =
        event == PTRACE_EVENT_SECCOMP && sandbox_calls_enter(sandbox, tid, pending);
    if (signal == CALL_STOP)
        sandbox_calls_leave(sandbox, tid, pending);
    ptrace(awaits_return ? PTRACE_SYSCALL : PTRACE_CONT, tid, 0,
           event || signal == CALL_STOP ? 0 : signal);
}

/* Once the root has ended, every thread is killed, and so is any that turns up later. */
static void follow(struct sandbox *sandbox)
{
    g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bool is_over = false;
    int status;
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL | __WNOTHREAD)) > 0 || errno == EINTR;) {
        void *key = GINT_TO_POINTER(tid);
        unsigned long former;
        if (tid < 0)
            continue;
        if (!WIFSTOPPED(status)) {
            g_hash_table_remove(threads, key);
        } else if (is_over) {
            kill(tid, SIGKILL);
        } else {
            /* A thread that calls exec takes its leader's id, and its own is free for others. */
            if (status >> 16 == PTRACE_EVENT_EXEC && !ptrace(PTRACE_GETEVENTMSG, tid, 0, &former))
                g_hash_table_remove(threads, GINT_TO_POINTER(former));
            if (!g_hash_table_contains(threads, key))
                g_hash_table_insert(threads, key, g_new0(struct sandbox_return, 1));
            serve_stop(sandbox, tid, status, g_hash_table_lookup(threads, key));
        }
        if (tid != sandbox->root || WIFSTOPPED(status))
            continue;
        is_over = true;
        sandbox->result->status = status;
        GHashTableIter each;
        for (g_hash_table_iter_init(&each, threads); g_hash_table_iter_next(&each, &key, NULL);)
            kill(GPOINTER_TO_INT(key), SIGKILL);
    }
}

static bool trace_program(struct sandbox *sandbox, const struct sock_fprog *filter, GError **error)
{
    const struct sandbox_request *request = sandbox->request;
    g_auto(GStrv) environment =
        g_environ_setenv(g_strdupv(request->environment), "TMPDIR", sandbox->scratch, TRUE);
    int gate[2], report[2];
    if (pipe2(gate, O_CLOEXEC) < 0 || pipe2(report, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_set_errno(error, "cannot make a pipe");
    sandbox->root = fork();
    if (sandbox->root == 0)
        be_program(sandbox, environment, filter, gate[0], report[1]);
    bool is_traced = sandbox->root > 0 &&
                     ptrace(PTRACE_SEIZE, sandbox->root, 0, TRACE_OPTIONS) == 0 &&
                     write(gate[1], "", 1) == 1;
    int cause = errno;
    if (!is_traced && sandbox->root > 0)
        kill(sandbox->root, SIGKILL);
    follow(sandbox);
    bool has_run = is_traced && read(report[0], &cause, sizeof cause) != sizeof cause;
    for (int i = 0; i < 2; i++) {
        close(gate[i]);
        close(report[i]);
    }
    return has_run || error_set(error, "cannot %s %s in %s: %s", is_traced ? "run" : "trace",
                                request->program, request->directory, g_strerror(cause));
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    remove(path);
    return 0;
}

bool sandbox_run(const struct sandbox_request *request, struct sandbox_result *result,
                 GError **error)
{
    result->output = memfd_create("output", MFD_CLOEXEC);
    result->errors = memfd_create("errors", MFD_CLOEXEC);
    if (result->output < 0 || result->errors < 0)
        return error_set_errno(error, "cannot make a file in memory");
    g_autofree char *made = g_dir_make_tmp("buildprof-XXXXXX", error);
    if (!made)
        return false;
    char scratch[PATH_MAX];
    struct sandbox sandbox = {request, result, realpath(made, scratch) ? scratch : made};
    struct sock_fprog filter = {0};
    bool has_run = sandbox_calls_build_filter(request, &filter, error) &&
                   trace_program(&sandbox, &filter, error);
    g_free(filter.filter);
    nftw(made, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    lseek(result->output, 0, SEEK_SET);
    lseek(result->errors, 0, SEEK_SET);
    return has_run;
}
