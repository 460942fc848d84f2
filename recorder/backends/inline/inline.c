/*
 * The ptrace back end, plus a fast path: each program gets a stub that logs its frequent calls on
 * files with no stop. This file decides when the stubs may run and when their logs are read. Any
 * doubt leaves a call to stop as usual.
 */
#include "recorder/tracer/backend.h"

#include "base/error.h"
#include "base/hash.h"
#include "recorder/backends/inline/entries.h"
#include "recorder/backends/inline/stubs.h"
#include "recorder/sys/mounts.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/served.h"
#include "recorder/tracer/calls/file_calls.h"
#include "recorder/tracer/calls/syscalls.h"
#include "recorder/tracer/compat/late_signal.h"
#include "recorder/tracer/exec.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_PROGRAMS = 256,
    MAX_ABANDONED = 8, /* about half of a stub's frames */
};

struct inline_state {
    uint64_t pass; /* lets the stub's own calls through the filter */
    struct logs logs;
    struct entries *entries;
    GHashTable *programs; /* by the id of the executable */
    bool paused;          /* all lanes are closed */
    bool stopped;         /* for good */
    bool emit_soon;       /* once the present stop is over */
};

static struct inline_state *state_of(const struct tracer *tracer)
{
    return tracer->backend_data;
}

static struct stub *stub_of(const struct task *task)
{
    return task->thread_group->address_space->stub;
}

/* A filter that we are under is one that the build is under, and it may kill rather than refuse. */
static bool survives_the_stubs_calls(void)
{
    pid_t pid = fork();
    if (pid == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        _exit(mprotect(page, 1, PROT_READ | PROT_EXEC) < 0 || mremap(page, 1, 1, 0) != page ||
              !logs_choose(&(struct logs){0}));
    }
    int status;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static bool start(struct tracer *tracer, uint64_t *pass, GError **error)
{
    const char *obstacle = arch_fast_path.obstacle();
    if (obstacle)
        return error_set(error, "%s", obstacle);
    if (!tracer->has_proc)
        return error_set(error, "it needs /proc");
    if (!stubs_can_start())
        return error_set(error, "this kernel's vDSO has no room for it");
    if (prctl(PR_GET_SECCOMP) != 0 && !survives_the_stubs_calls())
        return error_set(error, "a seccomp policy forbids the memory that it needs");
    g_autofree struct inline_state *state = g_new0(struct inline_state, 1);
    state->logs.run_as = tracer->session->options->run_as;
    if (!logs_choose(&state->logs))
        return error_set(error, "it needs System V shared memory: %s", g_strerror(errno));
    /* The low half alone is what a 32-bit call is compared with, so it too must be unlikely. */
    state->pass = *pass = (uint64_t)g_random_int() << 32 | g_random_int() | 0x80000001U;
    state->entries = entries_new(tracer);
    state->programs = g_hash_table_new_full(hash_text, g_str_equal, g_free, g_rc_box_release);
    tracer->backend_data = g_steal_pointer(&state);
    return true;
}

static void fetch(struct tracer *tracer, struct log *log)
{
    entries_fetch(state_of(tracer)->entries, log, !state_of(tracer)->paused);
}

static void fetch_own(struct tracer *tracer, struct task *task)
{
    if (stub_of(task))
        fetch(tracer, stub_of(task)->log);
}

static void drain_all(struct tracer *tracer)
{
    struct inline_state *state = state_of(tracer);
    uint64_t cutoff_ticks = state->paused ? UINT64_MAX : arch_fast_path.ticks();
    for (unsigned i = 0; i < state->logs.count; i++) {
        if (state->logs.each[i].users)
            fetch(tracer, &state->logs.each[i]);
    }
    entries_emit(state->entries, cutoff_ticks);
    state->emit_soon = false;
}

/* A call that is under way would be resolved after the change, so it must report itself. */
static void changing(struct tracer *tracer, struct task *task)
{
    (void)task;
    struct logs *logs = &state_of(tracer)->logs;
    for (unsigned i = 0; i < logs->count; i++) {
        if (logs->each[i].users)
            log_close(&logs->each[i], true);
    }
    drain_all(tracer);
}

static void pause_all(struct tracer *tracer)
{
    struct inline_state *state = state_of(tracer);
    for (unsigned i = 0; i < state->logs.count; i++)
        log_close(&state->logs.each[i], false);
    state->paused = true;
    drain_all(tracer);
}

static void stop(struct tracer *tracer)
{
    state_of(tracer)->stopped = true;
    pause_all(tracer);
}

/* Once a mount may cover a directory, the path of that directory no longer says where a call went.
 */
static bool may_log(struct tracer *tracer)
{
    return !state_of(tracer)->stopped && emitter_is_on(tracer->emitter) && !served_has_begun() &&
           mounts_are_as_at_start();
}

static void resumed(struct tracer *tracer, struct task *task)
{
    (void)task;
    struct inline_state *state = state_of(tracer);
    if (state->paused && !tracer->renaming && may_log(tracer)) {
        state->paused = false;
        state->emit_soon = true; /* which opens the lanes */
    }
    if (state->emit_soon)
        drain_all(tracer);
}

/* Whether nothing else can be running in its memory, but for @newborns that have yet to start. */
static bool is_alone(const struct task *task, unsigned newborns)
{
    const struct thread_group *thread_group = task->thread_group;
    return thread_group->tasks.length + thread_group->address_space->thread_groups == 2 + newborns;
}

static void restore(struct stub *stub, pid_t tid)
{
    sites_restore(&stub->sites, tid);
    stub->restored = true;
    stub->state = MAX(stub->state, STUB_WITHDRAWN);
}

static bool is_filtering_all_threads(const struct task *task)
{
    const struct call *call = &task->call;
    return call->spec && strcmp(call->spec->name, "seccomp") == 0 &&
           call->args[1] & SECCOMP_FILTER_FLAG_TSYNC && call->args[2];
}

/* The filter might kill a thread for logging the call that it is in, or even for reporting it. */
static void mute(struct tracer *tracer, struct task *task, struct stub *stub)
{
    stub_set_state(stub, task->tid, STUB_MUTED);
    for (const struct lane *lane = stub->log->lanes; lane < stub->log->lanes + LOG_LANES; lane++) {
        const struct task *holder = task_find(tracer, LANE_HOLDER(lane->state));
        if (holder && stub_of(holder) == stub)
            emit_gap(tracer->emitter, GAP_LOST, holder->thread_group->id,
                     "%s set a seccomp filter for all its threads while one was in a call on a "
                     "file, which may not be recorded; --backend ptrace is exact here",
                     task->thread_group->name);
    }
}

static void withdraw(struct tracer *tracer, struct task *task)
{
    struct stub *stub = stub_of(task);
    if (!stub || stub->restored)
        return;
    if (stub->state == STUB_ACTIVE) {
        bool told = stub_set_state(stub, task->tid, STUB_WITHDRAWN);
        log_close(stub->log, told);
        entries_fetch(state_of(tracer)->entries, stub->log, false);
        if (!told) {
            log_retire(stub->log);
            return;
        }
    }
    if (is_alone(task, 0)) {
        restore(stub, task->tid);
        return;
    }
    stub_keep_readable(stub, task->tid);
    if (stub->state != STUB_MUTED && is_filtering_all_threads(task))
        mute(tracer, task, stub);
}

/* Whether the present instruction caused it. Bad tags and bad memory can be reported later. */
static bool is_fault(pid_t tid, int signal)
{
    siginfo_t info;
    return (signal == SIGSEGV || signal == SIGBUS) &&
           ptrace(PTRACE_GETSIGINFO, tid, 0, &info) == 0 && info.si_code > 0 &&
           info.si_code != (signal == SIGSEGV ? SEGV_MTEAERR : BUS_MCEERR_AO);
}

enum taking {
    LEFT_ALONE,
    TAKEN_OUT,
    TAKEN_FROM_CALL, /* which the signal may have interrupted; see leave_call() */
};

/* @signal is 0 unless the thread is stopped for one. */
static enum taking take_out(struct tracer *tracer, struct task *task, int signal, bool at_entry)
{
    struct stub *stub = stub_of(task);
    struct arch_regs regs;
    if (!stub || !arch_get_regs(task->tid, &regs))
        return LEFT_ALONE;
    struct stopped_thread thread = {task->tid, stub->memory};
    struct stub_frame frame;
    uint64_t frame_address;
    enum stub_position position =
        arch_fast_path.step_out(thread, &regs, stub->sites.stub, &frame_address);
    bool is_interrupted = false;
    if (position == STUB_IN_CALL) {
        if (!stub_read_frame(thread, frame_address, &frame))
            return LEFT_ALONE;
        is_interrupted =
            arch_fast_path.leave_call(task->tid, &regs, stub->sites.stub, &frame, at_entry) &&
            signal && frame.entry.op != FILE_EXEC_MISS;
    }
    /* A signal with no handler sees nothing, and one with a handler may be just behind it. */
    if (is_interrupted && !proc_has_signal(task->tid, "SigCgt:", signal))
        return LEFT_ALONE;
    if (!sites_step_out(&stub->sites, thread, &regs) && position == STUB_OUTSIDE)
        return LEFT_ALONE;
    arch_set_regs(task->tid, &regs);
    if (position == STUB_HELD_FRAME || position == STUB_IN_CALL)
        stub_free_frame(task->tid, frame_address);
    struct lane *lane = log_lane_of(stub->log, task->tid);
    if (lane) {
        lane_release(lane);
        drain_all(tracer);
        if (position == STUB_IN_CALL)
            entries_recover(state_of(tracer)->entries, task, &frame);
    }
    return is_interrupted ? TAKEN_FROM_CALL : TAKEN_OUT;
}

/* A fault in our code is dropped. If the program would have had it too, it comes again at the site.
 */
static bool step_out(struct tracer *tracer, struct task *task, int signal)
{
    enum taking taking = take_out(tracer, task, signal, false);
    if (taking == TAKEN_FROM_CALL)
        return !late_signal_hold(tracer, task, signal);
    if (taking == LEFT_ALONE || !is_fault(task->tid, signal) || stub_of(task)->restored)
        return true;
    restore(stub_of(task), task->tid);
    return false;
}

static bool redo_in_stub(struct task *task, const struct stub *stub)
{
    const struct call *call = &task->call;
    struct arch_call again = {call->abi, (long)call->number};
    memcpy(again.args, call->args, sizeof again.args);
    uint64_t way_in = sites_way_in(&stub->sites, call->address - arch_call_instruction_size);
    struct arch_regs regs;
    return way_in && log_has_room(stub->log) && arch_get_regs(task->tid, &regs) &&
           arch_begin_call(task->tid, &regs, way_in, &again);
}

/* Returns whether the call will be made again, now that the stub can take it. */
static bool clear_the_way(struct tracer *tracer, struct task *task, struct stub *stub)
{
    const struct call *call = &task->call;
    const struct stub_call_spec *spec = stub_find_call(call->number);
    if (!spec || call->abi != seccomp_arch_native() || stub->state != STUB_ACTIVE ||
        state_of(tracer)->paused || task->late_signal ||
        (spec->op == FILE_EXEC_MISS &&
         (task->thread_group->execed || task->thread_group->has_threads)))
        return false;
    enum divert_result result = sites_divert(&stub->sites, tracer, task, is_alone(task, 0));
    if (result == DIVERT_AFRESH)
        return true;
    bool was_full = !log_has_room(stub->log);
    if (was_full) {
        fetch(tracer, stub->log);
        state_of(tracer)->emit_soon = true;
    }
    return (result == DIVERT_DONE || was_full) && redo_in_stub(task, stub);
}

static bool take_call(struct tracer *tracer, struct task *task)
{
    struct stub *stub = stub_of(task);
    const struct call *call = &task->call;
    if (stub && call->address == stub->boot_end) {
        stub_uninstall(stub, task->tid);
        stub_free(g_steal_pointer(&task->thread_group->address_space->stub));
        return true;
    }
    if (stub && call->address - stub->sites.stub < STUB_CODE_SIZE) {
        /* Either the stub reports a call, or the filter stops this one in spite of the pass. */
        take_out(tracer, task, 0, true);
        if (call->args[5] != state_of(tracer)->pass)
            return true;
    } else if (stub && clear_the_way(tracer, task, stub)) {
        return true;
    }
    if (call->spec->on_entry == file_calls_open)
        drain_all(tracer);
    return false;
}

static void cloned(struct tracer *tracer, struct task *parent, struct task *child)
{
    struct stub *stub = stub_of(parent);
    if (!stub)
        return;
    bool shares = child->thread_group->address_space == parent->thread_group->address_space;
    if (!shares)
        child->thread_group->address_space->stub = stub_copy(stub);
    /* The fork may have copied the stub before it was told. A child that hides its memory is of a
     * later time than that. */
    if (!shares && stub->state != STUB_ACTIVE && !stub->restored)
        stub_set_state(stub_of(child), child->tid, stub->state);
    /* As in loaded(): either process could change the root of the other. */
    bool shares_root =
        child->fs_context == parent->fs_context && child->thread_group != parent->thread_group;
    if (child->fs_context->foreign || child->own_namespace || shares_root)
        withdraw(tracer, child);
    if (shares_root)
        withdraw(tracer, parent);
    if (stub->state != STUB_ACTIVE)
        return;
    /* A shell calls exec only in its children, so only they can show where. */
    if (is_alone(parent, shares))
        sites_catch_up(&stub->sites, parent->tid);
    if (stub->abandoned >= MAX_ABANDONED)
        stub_free_abandoned_frames(stub, tracer, parent);
}

static void execed(struct tracer *tracer, struct task *task)
{
    struct stub *stub = stub_of(task);
    struct lane *lane = stub ? log_lane_of(stub->log, task->tid) : NULL;
    if (lane) {
        exec_request_free(task->exec);
        task->exec = entries_read_exec(lane);
        lane_release(lane);
        stub->abandoned++;
    }
    fetch_own(tracer, task);
    state_of(tracer)->emit_soon = true;
}

static bool has_room(pid_t pid)
{
    return proc_is_unlimited(pid, RLIMIT_AS, "Max address space") &&
           proc_is_unlimited(pid, RLIMIT_DATA, "Max data size");
}

static struct program *find_program(struct inline_state *state, const char *id)
{
    struct program *program = g_hash_table_lookup(state->programs, id);
    if (program)
        return program;
    if (g_hash_table_size(state->programs) >= MAX_PROGRAMS)
        g_hash_table_remove_all(state->programs);
    program = program_new();
    g_hash_table_insert(state->programs, g_strdup(id), program);
    return program;
}

static void loaded(struct tracer *tracer, struct task *task, const struct initial_stack *stack,
                   const char *exe_id)
{
    struct inline_state *state = state_of(tracer);
    /* Another process could change a root that this one shares, and give no warning to its stub. */
    if (!may_log(tracer) || task->fs_context->foreign || task->fs_context->users > 1 ||
        task->own_filter || task->own_namespace || !has_room(task->tid))
        return;
    struct log *log = logs_choose(&state->logs);
    if (!log)
        return;
    if (state->paused)
        log_close(log, false);
    struct stub_settings settings = {state->pass,
                                     .build_start_unix_ns = tracer->session->start_unix_ns};
    task->thread_group->address_space->stub =
        stub_install(task, stack, settings, find_program(state, exe_id), log);
}

static void exiting(struct tracer *tracer, struct task *task)
{
    if (stub_of(task) && log_lane_of(stub_of(task)->log, task->tid))
        step_out(tracer, task, 0);
}

static void forget_task(struct tracer *tracer, struct task *task)
{
    fetch_own(tracer, task);
    state_of(tracer)->emit_soon = true;
    struct lane *lane = stub_of(task) ? log_lane_of(stub_of(task)->log, task->tid) : NULL;
    if (!lane)
        return;
    struct exec_request *exec = entries_read_exec(lane);
    lane_release(lane);
    if (!exec)
        emit_gap(tracer->emitter, GAP_LOST, task->thread_group->id,
                 "%s was killed in a call on a file, which is not recorded",
                 task->thread_group->name);
    exec_request_free(exec);
}

static void forget_address_space(struct tracer *tracer, struct address_space *address_space)
{
    (void)tracer;
    if (address_space->stub)
        stub_free(address_space->stub);
}

const struct backend backend_inline = {
    .name = "inline",
    .call_groups = CALLS_CONTROL | CALLS_OPENS | CALLS_NAMES | CALLS_POLICY,
    .start = start,
    .stop = stop,
    .take_call = take_call,
    .resumed = resumed,
    .drain_all = drain_all,
    .cloned = cloned,
    .execing = fetch_own,
    .execed = execed,
    .loaded = loaded,
    .exiting = exiting,
    .forget_task = forget_task,
    .forget_address_space = forget_address_space,
    .changing = changing,
    .pause_all = pause_all,
    .withdraw = withdraw,
    .step_out = step_out,
};
