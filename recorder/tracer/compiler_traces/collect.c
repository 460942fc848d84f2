#include "recorder/tracer/compiler_traces/collect.h"

#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"
#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/syscalls.h"
#include "recorder/tracer/compiler_traces/flags.h"
#include "recorder/tracer/task_paths.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct compiler_traces {
    int spool;
    off_t spool_size;
    GHashTable *tools; /* identity of a file -> enum trace_tool */
};

/* A program that is expected to write a trace. */
struct compiler_run {
    const char *flag, *ending; /* as in its plan; NULL if the trace is the build's own */
    int memory_file;           /* -1 until it creates the trace */
    char *own_path;            /* the last file that it created, if the trace is its own */
};

struct compiler_traces *compiler_traces_new(int spool)
{
    int trial = memfd_create("trial", MFD_CLOEXEC);
    if (trial < 0)
        return NULL;
    close(trial);
    struct compiler_traces *traces = g_new0(struct compiler_traces, 1);
    traces->spool = spool;
    traces->tools = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return traces;
}

void compiler_run_free(struct compiler_run *run)
{
    if (!run)
        return;
    if (run->memory_file >= 0)
        close(run->memory_file);
    g_free(run->own_path);
    g_free(run);
}

static void expect_trace(struct thread_group *thread_group, const char *flag, const char *ending)
{
    thread_group->compiler = g_new(struct compiler_run, 1);
    *thread_group->compiler = (struct compiler_run){flag, ending, .memory_file = -1};
}

static enum trace_tool identify(struct compiler_traces *traces, pid_t tid, const char *exe)
{
    int fd = open(proc_path(tid, "exe").text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return TOOL_NONE;
    struct stat info = {0};
    fstat(fd, &info);
    g_autofree char *key = g_strdup_printf("%jx %jx %jx", (uintmax_t)info.st_dev,
                                           (uintmax_t)info.st_ino, (uintmax_t)info.st_ctime);
    gpointer tool;
    if (!g_hash_table_lookup_extended(traces->tools, key, NULL, &tool)) {
        tool = GUINT_TO_POINTER(trace_tool_identify(exe, fd));
        g_hash_table_insert(traces->tools, g_steal_pointer(&key), tool);
    }
    close(fd);
    return GPOINTER_TO_UINT(tool);
}

static void remove_word(char **words, const char *word)
{
    while (words && *words && strcmp(*words, word) != 0)
        words++;
    if (!words || !*words)
        return;
    g_free(*words);
    memmove(words, words + 1, (g_strv_length(words + 1) + 1) * sizeof *words);
}

void compiler_traces_on_exec(struct tracer *tracer, struct task *task)
{
    g_clear_pointer(&task->thread_group->compiler, compiler_run_free);
    const struct task *parent = task_find(tracer, task->thread_group->ppid);
    const struct compiler_run *driver = parent ? parent->thread_group->compiler : NULL;
    if (driver && driver->flag)
        expect_trace(task->thread_group, driver->flag, driver->ending);
}

/* A compiler that cannot write its trace fails. */
static bool can_take_trace(const struct tracer *tracer, const struct task *task)
{
    return tracer->filtered && !task->own_filter &&
           proc_is_unlimited(task->tid, RLIMIT_FSIZE, "Max file size");
}

void compiler_traces_request(struct tracer *tracer, struct task *task, struct initial_stack *stack,
                             const char *exe, char **argv, char **expanded)
{
    const struct compiler_run *inherited = task->thread_group->compiler;
    if (inherited) {
        remove_word(argv, inherited->flag);
        remove_word(expanded, inherited->flag);
    }
    if (inherited || !stack || !trace_tool_is_likely(exe))
        return;
    g_auto(GStrv) env = texts_to_strv(stack->environment);
    struct trace_plan plan = trace_plan_make(identify(tracer->compiler_traces, task->tid, exe),
                                             argv, expanded ? expanded : argv, env);
    if (plan.is_own)
        expect_trace(task->thread_group, NULL, NULL);
    else if ((plan.ending || plan.variables) && can_take_trace(tracer, task) &&
             initial_stack_add(stack, plan.index, plan.words, plan.variables) && plan.ending)
        expect_trace(task->thread_group, plan.words[plan.words[1] ? 1 : 0], plan.ending);
}

bool compiler_traces_wants_open(const struct task *task)
{
    const struct call *call = &task->call;
    return call->spec->flags && syscalls_arg(call->args, call->spec->from.path, 0) &&
           (syscalls_flags(call) & COMPILER_TRACE_FLAGS) == COMPILER_TRACE_FLAGS;
}

static void memory_file_made(struct tracer *tracer, struct task *task, int64_t result)
{
    (void)tracer;
    arch_restore_argument(task->tid, 0, task->call.args[0]);
    arch_restore_argument(task->tid, 1, task->call.args[1]);
    struct compiler_run *run = task->thread_group->compiler;
    if (run && run->memory_file < 0 && result >= 0)
        run->memory_file = open(proc_fd_path(task->tid, (int)result).text, O_RDONLY | O_CLOEXEC);
}

bool compiler_traces_take_open(struct tracer *tracer, struct task *task)
{
    struct compiler_run *run = task->thread_group->compiler;
    uint64_t address = syscalls_arg(task->call.args, task->call.spec->from.path, 0);
    char path[PATH_MAX];
    if (run && tracee_read_string(task->tid, address, path, sizeof path)) {
        if (!run->flag) {
            g_free(run->own_path);
            run->own_path = g_strdup(path);
        } else if (g_str_has_suffix(path, run->ending)) {
            uint64_t name = address + strlen(path) - strlen(run->ending);
            task->on_return = memory_file_made;
            arch_replace_call(task->tid,
                              &(struct arch_call){0, SYS_memfd_create, {name, MFD_CLOEXEC}}, 2);
            return true;
        }
    }
    return !(tracer->backend->call_groups & CALLS_OPENS);
}

static bool copy_all(int to, int from, uint64_t size)
{
    for (off_t done = 0; (uint64_t)done < size;) {
        if (sendfile(to, from, &done, size - (uint64_t)done) <= 0)
            return false;
    }
    return true;
}

/* The header is written last, so that the writer never reads half a trace. */
static void spool_trace(struct compiler_traces *traces, uint32_t process, int fd, const char *path)
{
    struct stat info;
    if (fstat(fd, &info) < 0 || info.st_size == 0)
        return;
    struct spooled_trace header = {process, 0, strlen(path), (uint64_t)info.st_size};
    errno = EIO;
    if (lseek(traces->spool, traces->spool_size + (off_t)sizeof header, SEEK_SET) < 0 ||
        write(traces->spool, path, header.path_size) != (ssize_t)header.path_size ||
        !copy_all(traces->spool, fd, header.size)) {
        header = (struct spooled_trace){process, errno};
        if (ftruncate(traces->spool, traces->spool_size) < 0)
            return;
    }
    if (pwrite(traces->spool, &header, sizeof header, traces->spool_size) == sizeof header)
        traces->spool_size += (off_t)(sizeof header + header.path_size + header.size);
}

static bool is_time_trace(int fd)
{
    char head[64] = {0};
    return pread(fd, head, sizeof head - 1, 0) > 0 && strstr(head, "\"traceEvents\"");
}

/* It is copied now because the build may overwrite or remove it. */
static void spool_own_trace(struct tracer *tracer, struct task *task, const char *path)
{
    int fd = task_paths_open(tracer, task, path);
    if (fd < 0)
        return;
    const struct path_node *node = task_paths_resolve(tracer, task, AT_FDCWD, path, RESOLVE_FOLLOW);
    if (is_time_trace(fd))
        spool_trace(tracer->compiler_traces, task->thread_group->id, fd, node ? node->text : path);
    close(fd);
}

static void spool_text(struct compiler_traces *traces, uint32_t process, const char *trace)
{
    int fd = memfd_create("trace", MFD_CLOEXEC);
    if (fd < 0)
        return;
    if (write(fd, trace, strlen(trace)) == (ssize_t)strlen(trace))
        spool_trace(traces, process, fd, "");
    close(fd);
}

void compiler_traces_on_exit(struct tracer *tracer, struct task *task, const char *gcc_trace)
{
    struct thread_group *thread_group = task->thread_group;
    const struct compiler_run *run = thread_group->compiler;
    if (gcc_trace && emitter_is_on(tracer->emitter))
        spool_text(tracer->compiler_traces, thread_group->id, gcc_trace);
    if (!run || task->tid != thread_group->pid || !emitter_is_on(tracer->emitter))
        return;
    if (run->own_path)
        spool_own_trace(tracer, task, run->own_path);
    else if (run->memory_file >= 0)
        spool_trace(tracer->compiler_traces, thread_group->id, run->memory_file, "");
}
