#include "recorder/tracer/exec.h"

#include "base/hash.h"
#include "recorder/redact/redact.h"
#include "recorder/sys/executable.h"
#include "recorder/sys/privileges.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/served.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/syscalls.h"
#include "recorder/tracer/compiler_traces/collect.h"
#include "recorder/tracer/response_files.h"
#include "recorder/tracer/task_paths.h"
#include "recorder/tracer/usage.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum {
    MAX_JUDGED = 2048,
    MAX_JUDGED_LENGTH = 1024
};

/* The only variables that are stored: those that set how parallel a build is. */
static const char *const kept_variables[] = {
    "MAKEFLAGS=",        "MAKELEVEL=",           "CARGO_MAKEFLAGS=",
    "CARGO_BUILD_JOBS=", "CARGO_PKG_NAME=",      "CMAKE_BUILD_PARALLEL_LEVEL=",
    "GOMAXPROCS=",       "TOOLEXEC_IMPORTPATH=",
};

struct exec_cache {
    struct executables *executables;
    GHashTable *judged;           /* set of the variables that need not be looked at again */
    GString *block;               /* scratch space */
    bool setuid_is_ours_to_break; /* it would work, but for the filter or the tracing */
};

struct exec_request {
    char **argv;
    char *path;
    bool resolved; /* path is the file's name, and not what was passed */
};

struct exec_cache *exec_cache_new(void)
{
    struct exec_cache *programs = g_new(struct exec_cache, 1);
    programs->executables = executables_new();
    programs->judged = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    programs->block = g_string_new(NULL);
    programs->setuid_is_ours_to_break =
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0 &&
        !(account_has_capability(CAP_SYS_ADMIN) && account_has_capability(CAP_SYS_PTRACE));
    return programs;
}

void exec_request_free(struct exec_request *request)
{
    if (!request)
        return;
    g_strfreev(request->argv);
    g_free(request->path);
    g_free(request);
}

void exec_on_entry(struct tracer *tracer, struct task *task)
{
    g_clear_pointer(&task->exec, exec_request_free);
    if (!emitter_is_on(tracer->emitter))
        return;
    backend_execing(tracer, task);
    const struct call *call = &task->call;
    unsigned path_slot = call->spec->from.path;
    char path[PATH_MAX];
    if (!tracee_read_string(task->tid, call->args[path_slot - 1], path, sizeof path))
        return;
    task->exec = g_new(struct exec_request, 1);
    task->exec->argv =
        tracee_read_vector(task->tid, call->args[path_slot], arch_word_size(call->abi));
    /* The descriptor may be closed by the exec, so what depends on it is resolved now. */
    int dirfd = (int)syscalls_arg(call->args, call->spec->from.dirfd, (uint64_t)AT_FDCWD);
    const struct path_node *node =
        dirfd == AT_FDCWD ? NULL : task_paths_resolve(tracer, task, dirfd, path, RESOLVE_FOLLOW);
    task->exec->path = g_strdup(node ? node->text : path);
    task->exec->resolved = node != NULL;
    if (task->thread_group->execed)
        usage_read_peak(task);
}

/* Reads a file of NUL-ended strings into the scratch block. */
static bool read_block(struct exec_cache *programs, pid_t tid, const char *name)
{
    enum {
        STEP = 16384
    };
    GString *block = g_string_truncate(programs->block, 0);
    int fd = open(proc_path(tid, name).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    for (ssize_t got = STEP; got == STEP;) {
        size_t held = block->len;
        got = read(fd, g_string_set_size(block, held + STEP)->str + held, STEP);
        g_string_truncate(block, held + MAX(got, 0));
    }
    close(fd);
    return true;
}

static char **read_command_line(struct exec_cache *programs, pid_t tid)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    read_block(programs, tid, "cmdline");
    const GString *block = programs->block;
    for (const char *at = block->str; at < block->str + block->len; at += strlen(at) + 1)
        g_strv_builder_add(argv, at);
    return g_strv_builder_end(argv);
}

static void sort_variable(struct tracer *tracer, const char *variable, GStrvBuilder *kept)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kept_variables); i++) {
        if (variable[0] == kept_variables[i][0] && g_str_has_prefix(variable, kept_variables[i]))
            g_strv_builder_add(kept, variable);
    }
    /* Nearly every process has the same variables, and judging a name is slow beside a look-up. */
    GHashTable *judged = tracer->programs->judged;
    if (!tracer->session->options->redactor || g_hash_table_contains(judged, variable))
        return;
    bool secret = redact_suspects(variable);
    if (secret)
        emit_secret(tracer->emitter, variable);
    if (g_hash_table_size(judged) >= MAX_JUDGED)
        g_hash_table_remove_all(judged);
    if (secret || strlen(variable) <= MAX_JUDGED_LENGTH)
        g_hash_table_add(judged, g_strdup(variable));
}

static char **read_environment(struct tracer *tracer, pid_t tid)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    read_block(tracer->programs, tid, "environ");
    const GString *block = tracer->programs->block;
    for (const char *at = block->str; at < block->str + block->len; at += strlen(at) + 1)
        sort_variable(tracer, at, kept);
    return g_strv_builder_end(kept);
}

/* For a script the kernel puts the interpreter first, so there are more arguments than were passed.
 */
static bool runs_by_interpreter(pid_t tid, char **passed)
{
    struct __ptrace_syscall_info info;
    uint32_t argc;
    return ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) > 0 &&
           tracee_read(tid, info.stack_pointer, &argc, sizeof argc) &&
           argc > MAX(g_strv_length(passed), 1);
}

static void emit_run(struct tracer *tracer, const struct task *task, struct path_node *node)
{
    if (!node)
        return;
    if (node->type != PATH_FILE)
        path_resolver_assume(node, PATH_FILE);
    struct file_event file = {task->thread_group->id, .op = FILE_READ, .flags = FILE_EXECUTED};
    emit_file(tracer->emitter, tracer->now_ns, file, node, NULL);
}

static void name_tracee(struct thread_group *thread_group, const struct path_node *file,
                        char **argv)
{
    g_free(thread_group->name);
    thread_group->name = g_path_get_basename(file ? file->text : argv[0] ? argv[0] : "a program");
}

void exec_on_success(struct tracer *tracer, struct task *task)
{
    if (!emitter_is_on(tracer->emitter))
        return;
    struct exec_cache *programs = tracer->programs;
    struct exec_request *request = task->exec;
    bool as_passed = request && request->argv;
    g_auto(GStrv) argv =
        as_passed ? g_steal_pointer(&request->argv) : read_command_line(programs, task->tid);

    struct proc_path link = proc_path(task->tid, "exe");
    struct path_node *exe = task_paths_of_link(tracer, task, link.text);
    bool readable = exe != NULL;
    bool scripted = as_passed && runs_by_interpreter(task->tid, argv);
    struct path_node *named = NULL;
    if (request && (scripted || !exe))
        named = request->resolved
                    ? path_resolver_node(tracer->resolver, request->path)
                    : task_paths_resolve(tracer, task, AT_FDCWD, request->path, RESOLVE_FOLLOW);
    struct path_node *script = scripted ? named : NULL;
    if (!exe && !scripted)
        exe = named;
    name_tracee(task->thread_group, script ? script : exe, argv);

    bool may_look = served_allows_link(task->tid, link.text);
    struct executable file = {0};
    if (may_look)
        file = executables_examine(programs->executables, readable || !exe ? link.text : exe->text);
    g_auto(GStrv) env = read_environment(tracer, task->tid);
    g_auto(GStrv) expanded = response_files_expand(tracer, task, argv);
    if (tracer->compiler_traces)
        compiler_traces_request(tracer, task, readable && may_look ? exe->text : "", argv,
                                expanded);
    struct process_exec exec = {
        .process = task->thread_group->id,
        .argv = argv,
        .argv_expanded = expanded,
        .env = env,
        .exe = emit_path(tracer->emitter, exe),
        .script = emit_path(tracer->emitter, script),
        .cwd = emit_path(tracer->emitter, task_paths_directory(tracer, task)),
        .exe_id = (char *)file.id,
    };
    emit(tracer->emitter, &(struct event){EVENT_EXEC, tracer->now_ns, .exec = exec});
    emit_run(tracer, task, script);
    emit_run(tracer, task, exe);

    if (!readable && tracer->has_proc)
        task_unreadable(tracer, task);
    /* In a user namespace of its own, it would have gained nothing anyway. */
    if (file.privileged && programs->setuid_is_ours_to_break &&
        proc_namespace(task->tid, "ns/user") == proc_namespace(getpid(), "ns/user"))
        emit_gap(tracer->emitter, GAP_SETUID, task->thread_group->id,
                 "%s is setuid, setgid or has capabilities, which the kernel withholds under an "
                 "unprivileged recorder; run 'sudo buildprof --run-as $USER -- ...' instead",
                 task->thread_group->name);
    g_clear_pointer(&task->exec, exec_request_free);
}
