/*
 * The ptrace back end, plus a fast path: the first open of a program maps a stub into it, and from
 * then on opens relative to the working directory are logged there with no stop.
 *
 * The log is switched off eagerly, whenever its entries could be misread (a fork, a shared address
 * space, a new directory), and on again lazily, by the next open that stops. Any other doubt leaves
 * the call to stop as usual.
 */
#include "recorder/tracer/backend.h"

#include "base/error.h"
#include "recorder/backends/inline_log.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/served.h"
#include "recorder/tracer/calls/syscalls.h"
#include "recorder/tracer/task_paths.h"

#include <errno.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct inline_state {
    uint64_t pass; /* lets the stub's own call through the filter */
    struct inline_log *log;
};

static struct inline_log *log_of(const struct tracer *tracer)
{
    return ((struct inline_state *)tracer->backend_data)->log;
}

/* A filter that we are under is one that the build is under, and it may kill rather than refuse. */
static bool survives_the_stubs_calls(void)
{
    pid_t pid = fork();
    if (pid == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        _exit(page == MAP_FAILED || madvise(page, 1, MADV_WIPEONFORK) < 0 ||
              mprotect(page, 1, PROT_READ | PROT_WRITE) < 0);
    }
    int status;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static bool start(struct tracer *tracer, uint64_t *pass, GError **error)
{
    if (!arch_fast_open)
        return error_set(error, "it does not exist for this processor");
    const char *distrust = arch_fast_open->distrust_ticks();
    if (distrust)
        return error_set(error, "%s", distrust);
    if (!tracer->has_proc)
        return error_set(error, "it needs /proc");
    if (prctl(PR_GET_SECCOMP) != 0 && !survives_the_stubs_calls())
        return error_set(error, "a seccomp policy forbids the memory that it needs");
    struct inline_state *state = g_new(struct inline_state, 1);
    /* The low half alone is what a 32-bit call is compared with, so it too must be unlikely. */
    state->pass = *pass = (uint64_t)g_random_int() << 32 | g_random_int() | 0x80000001U;
    state->log = inline_log_new();
    tracer->backend_data = state;
    return true;
}

static struct fast_path *fast_of(const struct task *task)
{
    return task->thread_group->address_space->fast;
}

static void drain(struct tracer *tracer, struct task *task)
{
    struct fast_header header;
    if (fast_of(task) && fast_of(task)->live)
        inline_log_drain(tracer, log_of(tracer), fast_of(task), task, &header);
}

static void take_over(struct tracer *tracer, struct fast_path *fast, struct task *task)
{
    fast->owner = task->thread_group;
    g_free(fast->cwd);
    fast->cwd = g_strdup(task_origin(tracer, task).directory);
    fast->enabled = fast->live = true;
}

static void pause_log(struct tracer *tracer, struct task *task)
{
    struct fast_path *fast = fast_of(task);
    if (fast && fast->enabled && !fast->ready)
        drain(tracer, task);
    if (!fast || !fast->enabled)
        return;
    /* A stub that is still starting up will switch itself on, but has logged nothing yet. */
    if (!fast->ready && task_origin(tracer, task).directory) {
        take_over(tracer, fast, task);
        return;
    }
    /* An open that misses this last reading finds the log off, and reports itself. */
    struct fast_header header;
    if (inline_log_set(fast, task->tid, FAST_ENABLED, 0) &&
        inline_log_drain(tracer, log_of(tracer), fast, task, &header)) {
        fast->enabled = false;
        fast->live = header.lock;
    }
}

static void withdraw(struct tracer *tracer, struct task *task)
{
    pause_log(tracer, task);
    task->thread_group->address_space->untouchable = true;
}

static void for_each_log(struct tracer *tracer, void (*act)(struct tracer *, struct task *))
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tracer->thread_groups);
    for (gpointer entry; g_hash_table_iter_next(&iter, &entry, NULL);) {
        const struct thread_group *thread_group = entry;
        GList *link = thread_group->tasks.head;
        while (link && ((struct task *)link->data)->exiting) /* it may have no memory any more */
            link = link->next;
        if (link)
            act(tracer, link->data);
    }
}

static void drain_all(struct tracer *tracer)
{
    for_each_log(tracer, drain);
}

static void pause_all(struct tracer *tracer)
{
    for_each_log(tracer, pause_log);
}

static bool is_fault(pid_t tid, int signal)
{
    siginfo_t info;
    return (signal == SIGSEGV || signal == SIGBUS) &&
           ptrace(PTRACE_GETSIGINFO, tid, 0, &info) == 0 && info.si_code > 0;
}

static void give_up(struct tracer *tracer, struct task *task, const char *why)
{
    struct fast_path *fast = fast_of(task);
    if (fast->live)
        emit_gap(tracer->emitter, GAP_LOST, fast->owner->id,
                 "the last opens of %s are missing, because %s; --backend ptrace keeps no log",
                 fast->owner->name, why);
    fast->enabled = fast->live = false;
    task->thread_group->address_space->untouchable = true;
}

/* A fault that the program would not have had is dropped. Any other comes again at the site. */
static bool step_out(struct tracer *tracer, struct task *task, int signal)
{
    struct fast_path *fast = fast_of(task);
    if (!fast)
        return true;
    bool fault = is_fault(task->tid, signal);
    if (fault && arch_fast_open->abandon(task->tid, &fast->region)) {
        give_up(tracer, task, "it took the memory of their log");
        return false;
    }
    struct fast_unlogged unlogged = {0};
    if (!arch_fast_open->step_out(task->tid, &fast->region, &unlogged))
        return true;
    if (unlogged.present)
        inline_log_recover(tracer, log_of(tracer), task, &unlogged);
    if (!fault || task->thread_group->address_space->untouchable)
        return true;
    withdraw(tracer, task);
    return false;
}

/* All threads must see the same directory, and no other process the same memory. */
static bool may_log(struct tracer *tracer, struct task *task)
{
    const struct thread_group *thread_group = task->thread_group;
    return emitter_is_on(tracer->emitter) && !tracer->renaming &&
           !thread_group->address_space->untouchable &&
           thread_group->address_space->thread_groups == 1 &&
           task->fs_context->users == thread_group->tasks.length && !task->fs_context->foreign &&
           !task->fs_context->moving && !task->own_filter && !served_has_begun() &&
           task_paths_directory_is_reachable(tracer, task);
}

static void mapped(struct tracer *tracer, struct task *task, int64_t address)
{
    g_autofree struct arch_regs *saved = g_steal_pointer(&task->diverted_regs);
    const struct inline_state *state = tracer->backend_data;
    struct address_space *address_space = task->thread_group->address_space;
    struct fast_region region = {(uint64_t)address};
    if (address > 0 && !task->exiting && may_log(tracer, task) &&
        arch_fast_open->install(task->tid, saved, &region, state->pass)) {
        address_space->fast = g_new0(struct fast_path, 1);
        address_space->fast->region = region;
        take_over(tracer, address_space->fast, task);
        return;
    }
    address_space->untouchable = true;
    arch_rewind_call(saved);
    arch_set_regs(task->tid, saved);
}

static bool has_room(pid_t pid)
{
    return proc_is_unlimited(pid, RLIMIT_AS, "Max address space") &&
           proc_is_unlimited(pid, RLIMIT_DATA, "Max data size");
}

static bool install(struct task *task)
{
    struct arch_regs saved;
    if (task->thread_group->tasks.length > 1 ||
        arch_fast_open->examine(task->tid, task->call.address, NULL) != FAST_SITE_KNOWN)
        return false;
    task->thread_group->address_space->untouchable = !has_room(task->thread_group->pid);
    if (task->thread_group->address_space->untouchable ||
        !arch_fast_open->map(task->tid, task->call.address, &saved))
        return false;
    g_free(task->diverted_regs);
    task->diverted_regs = g_memdup2(&saved, sizeof saved);
    task->on_return = mapped;
    return true;
}

/* Returns whether something was changed so that the stub will now take the call. */
static bool clear_the_way(struct tracer *tracer, struct fast_path *fast, struct task *task)
{
    enum fast_site site = arch_fast_open->examine(task->tid, task->call.address, &fast->region);
    bool divert = site == FAST_SITE_KNOWN && task->thread_group->tasks.length == 1;
    if (site != FAST_SITE_DIVERTED && !divert)
        return false;
    struct fast_header header = {0};
    if (fast->live && !inline_log_fetch(tracer, log_of(tracer), fast, task, &header))
        return false;
    /* Starting up failed or was interrupted, or the lock's holder has yet to report itself. */
    if (!fast->ready || task->thread_group->address_space->untouchable ||
        (fast->live && !fast->enabled))
        return false;
    if (divert && !arch_fast_open->divert(task->tid, task->call.address, &fast->region))
        return false;
    if (fast->enabled)
        return divert || header.head > FAST_FULL;
    if (!inline_log_set(fast, task->tid, FAST_ENABLED, 1))
        return false;
    take_over(tracer, fast, task);
    return true;
}

static bool take_open(struct tracer *tracer, struct task *task)
{
    struct fast_path *fast = fast_of(task);
    const struct call *call = &task->call;
    if (fast && call->address - fast->region.address < FAST_CODE_SIZE) {
        step_out(tracer, task, 0); /* the stub asks for its open to be recorded at once */
        return true;
    }
    if (call->abi != seccomp_arch_native() ||
        !arch_fast_open->takes(call->spec->name, call->args) || !may_log(tracer, task))
        return false;
    if (!fast)
        return install(task);
    return clear_the_way(tracer, fast, task) && arch_fast_open->redo(task->tid, &fast->region);
}

/* Resolving a full log takes about as long as filling it, so the process need not wait for that. */
static void resumed(struct tracer *tracer, struct task *task)
{
    inline_log_emit(tracer, log_of(tracer), task);
}

static void cloned(struct tracer *tracer, struct task *parent, struct task *child)
{
    struct fast_path *fast = fast_of(parent);
    bool same_process = child->thread_group == parent->thread_group;
    bool same_space = child->thread_group->address_space == parent->thread_group->address_space;
    bool same_view = child->fs_context == parent->fs_context;
    /* A directory that is shared in any other way than among threads can change unannounced. */
    if (same_process != same_view) {
        withdraw(tracer, parent);
        child->thread_group->address_space->untouchable = true;
    } else if (same_space && !same_process) {
        pause_log(tracer, parent);
    }
    if (!fast || same_space)
        return;
    if (!fast->ready)
        drain(tracer, parent);
    struct fast_path inherited = {fast->region, fast->ready};
    child->thread_group->address_space->fast = g_memdup2(&inherited, sizeof inherited);
}

/* The last chance to read the log, before exec or exit. */
static void leaving(struct tracer *tracer, struct task *task)
{
    struct fast_path *fast = fast_of(task);
    struct fast_header header;
    if (!fast || !fast->live)
        return;
    if (inline_log_drain(tracer, log_of(tracer), fast, task, &header)) {
        if (header.lock)
            step_out(tracer, task, 0);
    } else if (errno != ESRCH) {
        give_up(tracer, task, "its memory can no longer be read");
    }
}

static void disown(struct tracer *tracer, struct task *task)
{
    (void)tracer;
    struct fast_path *fast = fast_of(task);
    if (fast && fast->owner == task->thread_group)
        fast->enabled = fast->live = false;
}

static void died(struct tracer *tracer, struct task *task)
{
    const struct fast_path *fast = fast_of(task);
    if (fast && fast->live && fast->owner == task->thread_group && !task->exiting)
        emit_gap(tracer->emitter, GAP_LOST, task->thread_group->id,
                 "%s was killed before its last opens could be read", task->thread_group->name);
    disown(tracer, task);
}

static void forget_address_space(struct tracer *tracer, struct address_space *address_space)
{
    (void)tracer;
    if (address_space->fast)
        g_free(address_space->fast->cwd);
    g_free(address_space->fast);
}

const struct backend backend_inline = {
    .name = "inline",
    .call_groups = CALLS_CONTROL | CALLS_OPENS | CALLS_NAMES | CALLS_POLICY,
    .start = start,
    .stop = pause_all,
    .take_open = take_open,
    .resumed = resumed,
    .drain_all = drain_all,
    .cloned = cloned,
    .execing = leaving,
    .execed = disown,
    .exiting = leaving,
    .died = died,
    .forget_address_space = forget_address_space,
    .pause = pause_log,
    .pause_all = pause_all,
    .withdraw = withdraw,
    .step_out = step_out,
};
