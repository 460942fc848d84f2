#include "recorder/tracer/exec.h"

#include "base/hash.h"
#include "recorder/redact/redact.h"
#include "recorder/sys/executable.h"
#include "recorder/sys/open_rules.h"
#include "recorder/sys/privileges.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/served.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/file_states.h"
#include "recorder/tracer/calls/syscalls.h"
#include "recorder/tracer/compiler_traces/collect.h"
#include "recorder/tracer/compiler_traces/gcc_runs.h"
#include "recorder/tracer/jobserver.h"
#include "recorder/tracer/response_files.h"
#include "recorder/tracer/task_paths.h"
#include "recorder/tracer/usage.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    MAX_JUDGED = 2048,
    MAX_JUDGED_LENGTH = 1024
};

/* The only variables that are stored: those that set how parallel a build is, say what a job is
 * for, or add to a compiler's search path. */
static const char *const kept_variables[] = {
    "MAKEFLAGS=",         "MAKELEVEL=",
    "CARGO_MAKEFLAGS=",   "CARGO_BUILD_JOBS=",
    "CARGO_PKG_NAME=",    "CMAKE_BUILD_PARALLEL_LEVEL=",
    "GOMAXPROCS=",        "GOFLAGS=",
    "SAMUFLAGS=",         "TOOLEXEC_IMPORTPATH=",
    "npm_package_name=",  "npm_lifecycle_event=",
    "TRACEPARENT=",       "CPATH=",
    "C_INCLUDE_PATH=",    "CPLUS_INCLUDE_PATH=",
    "OBJC_INCLUDE_PATH=", "OBJCPLUS_INCLUDE_PATH=",
};

struct exec_cache {
    struct executables *executables;
    GHashTable *judged; /* set of the variables that need not be looked at again */
    GString *stack, *cmdline, *environment; /* scratch space */
    bool setuid_is_ours_to_break;           /* it would work, but for the filter or the tracing */
};

struct exec_request {
    unsigned argc;
    char **argv; /* the first of them, or more; NULL if they could not be read */
    char *path;
    bool resolved; /* path is the file's name, and not what was passed */
};

struct exec_cache *exec_cache_new(void)
{
    struct exec_cache *programs = g_new(struct exec_cache, 1);
    programs->executables = executables_new();
    programs->judged = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    programs->stack = g_string_new(NULL);
    programs->cmdline = g_string_new(NULL);
    programs->environment = g_string_new(NULL);
    programs->setuid_is_ours_to_break =
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0 &&
        !(account_has_capability(CAP_SYS_ADMIN) && account_has_capability(CAP_SYS_PTRACE));
    return programs;
}

struct exec_request *exec_request_new(const char *path, unsigned argc, const char *first_argument)
{
    struct exec_request request = {argc, g_strdupv((char *[]){(char *)first_argument, NULL}),
                                   g_strdup(path)};
    return g_memdup2(&request, sizeof request);
}

void exec_request_free(struct exec_request *request)
{
    if (!request)
        return;
    g_strfreev(request->argv);
    g_free(request->path);
    g_free(request);
}

static struct path_node *name_requested(struct tracer *tracer, struct task *task)
{
    const struct exec_request *request = task->exec;
    return request->resolved
               ? path_resolver_node(tracer->resolver, request->path)
               : task_paths_resolve(tracer, task, AT_FDCWD, request->path, RESOLVE_FOLLOW);
}

/* Only an exec that failed returns. */
static void exec_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    struct file_call call = {task->thread_group->id, FILE_EXEC_MISS, .result = result,
                             .entered_ns = task->call.entered_ns, .returned_ns = tracer->now_ns};
    if (call_is_event(call.op, result) && (call.path = name_requested(tracer, task)))
        file_events_emit(tracer, &call);
    g_clear_pointer(&task->exec, exec_request_free);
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
    task->exec->argc = task->exec->argv ? g_strv_length(task->exec->argv) : 0;
    /* The descriptor may be closed by the exec, so what depends on it is resolved now. */
    int dirfd = (int)syscalls_arg(call->args, call->spec->from.dirfd, (uint64_t)AT_FDCWD);
    const struct path_node *node =
        dirfd == AT_FDCWD ? NULL : task_paths_resolve(tracer, task, dirfd, path, RESOLVE_FOLLOW);
    task->exec->path = g_strdup(node ? node->text : path);
    task->exec->resolved = node != NULL;
    /* The search for the command itself is ours, and not the build's. */
    if (tracer->session->file_events &&
        (task->thread_group->execed || task->tid != tracer->session->command))
        task->on_return = exec_returned;
    if (task->thread_group->execed)
        usage_read_peak(task);
}

static struct texts read_texts(pid_t tid, const char *name, GString *block)
{
    enum {
        STEP = 16384
    };
    g_string_truncate(block, 0);
    int fd = open(proc_path(tid, name).text, O_RDONLY | O_CLOEXEC);
    for (ssize_t got = STEP; fd >= 0 && got == STEP;) {
        size_t held = block->len;
        got = read(fd, g_string_set_size(block, held + STEP)->str + held, STEP);
        g_string_truncate(block, held + MAX(got, 0));
    }
    if (fd >= 0)
        close(fd);
    return (struct texts){block->str, block->str + block->len};
}

/*
 * For a script the kernel puts the interpreter and the script's path in place of the first
 * argument. The others stay, at the end of those that were @loaded.
 */
static char **arguments_as_passed(struct exec_request *request, struct texts loaded, bool *scripted)
{
    g_auto(GStrv) all = texts_to_strv(loaded);
    unsigned count = g_strv_length(all);
    *scripted = request && request->argv && count > MAX(request->argc, 1);
    if (request && request->argv && g_strv_length(request->argv) == request->argc)
        return g_steal_pointer(&request->argv);
    if (!*scripted)
        return g_steal_pointer(&all);
    char **passed = all + count - request->argc;
    g_free(*passed);
    *passed = g_strdup(request->argv[0]);
    return g_strdupv(passed);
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

static char **sort_environment(struct tracer *tracer, struct texts environment)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    FOR_TEXTS (variable, environment)
        sort_variable(tracer, variable, kept);
    return g_strv_builder_end(kept);
}

static void emit_run(struct tracer *tracer, const struct task *task, struct path_node *node,
                     struct file_status status)
{
    file_events_emit(tracer, &(struct file_call){task->thread_group->id, FILE_OPEN,
                                                 .executed = true, .entered_ns = tracer->now_ns,
                                                 .returned_ns = tracer->now_ns, .path = node,
                                                 .found = status});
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
    struct initial_stack stack = {task->tid, .bytes = programs->stack};
    bool has_stack = initial_stack_read(&stack);
    if (!has_stack) {
        stack.arguments = read_texts(task->tid, "cmdline", programs->cmdline);
        stack.environment = read_texts(task->tid, "environ", programs->environment);
    }
    bool scripted;
    g_auto(GStrv) argv = arguments_as_passed(task->exec, stack.arguments, &scripted);

    struct proc_path link = proc_path(task->tid, "exe");
    struct path_node *exe = task_paths_of_link(tracer, task, link.text);
    bool readable = exe != NULL;
    struct path_node *named =
        task->exec && (scripted || !exe) ? name_requested(tracer, task) : NULL;
    struct path_node *script = scripted ? named : NULL;
    if (!exe && !scripted)
        exe = named;
    name_tracee(task->thread_group, script ? script : exe, argv);

    bool may_look = served_allows_link(task->tid, link.text);
    struct executable file = {0};
    if (may_look)
        file = executables_examine(programs->executables, readable || !exe ? link.text : exe->text);
    g_auto(GStrv) env = sort_environment(tracer, stack.environment);
    bool (*wants_environment)(const char *) = tracer->session->options->wants_environment;
    g_auto(GStrv) whole_env = wants_environment && wants_environment(task->thread_group->name)
                                  ? texts_to_strv(stack.environment)
                                  : NULL;
    g_auto(GStrv) expanded = response_files_expand(tracer, task, argv);
    if (tracer->compiler_traces)
        compiler_traces_request(tracer, task, has_stack ? &stack : NULL,
                                readable && may_look ? exe->text : "", argv, expanded);
    if (has_stack && readable && may_look)
        gcc_runs_on_exec(tracer, task, &stack, exe->text, &file.status, argv);
    if (has_stack && file.id)
        backend_loaded(tracer, task, &stack, file.id);
    struct process_exec exec = {
        .process = task->thread_group->id,
        .argv = argv,
        .argv_expanded = expanded,
        .env = env,
        .whole_env = whole_env,
        .exe = emit_path(tracer->emitter, exe),
        .script = emit_path(tracer->emitter, script),
        .cwd = emit_path(tracer->emitter, task_paths_directory(tracer, task)),
        .exe_id = (char *)file.id,
    };
    for (int fd = 0; fd < (int)G_N_ELEMENTS(exec.stdio); fd++)
        exec.stdio[fd] = task_paths_descriptor(tracer, task, fd);
    jobserver_on_exec(tracer, task, env);
    emit(tracer->emitter, &(struct event){EVENT_EXEC, tracer->now_ns, .exec = exec});
    for (size_t fd = 0; fd < G_N_ELEMENTS(exec.stdio); fd++)
        g_free(exec.stdio[fd]);
    if (script)
        emit_run(tracer, task, script, file_states_look(script));
    if (exe)
        emit_run(tracer, task, exe, file.status);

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
