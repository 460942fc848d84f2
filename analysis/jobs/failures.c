/*
 * A failure is followed down from the recorded command: each driver that failed either heeded the
 * failure of some children, or failed by itself. A makefile's '-' is not recorded, so with make
 * only what it started next can tell.
 */
#include "analysis/jobs/failures.h"

#include "analysis/jobs/job_slots.h"
#include "base/arrays.h"
#include "base/order.h"

#include <signal.h>
#include <string.h>

enum {
    SIGNAL_STATUS = 128, /* plus the signal's number */
};

/* What a driver does when a child fails. */
enum policy {
    POLICY_SCRIPT,    /* anything; if it goes on, the child was a probe */
    POLICY_STOPS,     /* it starts nothing more, unless it ignores that failure */
    POLICY_DRAINS,    /* the same, but the recipes that are running go on to their next lines */
    POLICY_GOES_ON,   /* make -k, which may also ignore a failure */
    POLICY_HEEDS_ALL, /* it ignores none, whether or not it goes on */
    POLICY_IGNORES_ALL,
};

static int exit_code_of(const struct jobs *jobs, uint32_t process)
{
    return process_exit_code(recording_last_exec(jobs->recording, process));
}

static int64_t end_of(const struct jobs *jobs, uint32_t process)
{
    return recording_last_exec(jobs->recording, process)->end_ns;
}

/* Make hands its one-letter options on as the first word of MAKEFLAGS; BSD's gives each a dash. */
static bool has_make_option(const struct jobs *jobs, uint32_t child, char letter)
{
    const struct process *process = &jobs->recording->processes[child];
    const char *flags = g_environ_getenv(process->context->env, "MAKEFLAGS");
    char dashed[] = {' ', '-', letter, '\0'};
    if (!flags)
        return false;
    size_t length = strspn(flags, G_CSET_a_2_z G_CSET_A_2_Z);
    return (flags[length] != '=' && memchr(flags, letter, length)) ||
           g_strstr_len(flags, (gssize)strcspn(flags, "="), dashed);
}

static enum policy policy_of(const struct jobs *jobs, uint32_t driver, uint32_t child)
{
    const struct program *program = &jobs->programs[driver];
    const struct tool *tool = program->tool;
    if (!tool || (!tool->jobs.letter && program->role != ROLE_SCHEDULER))
        return POLICY_SCRIPT;
    if (tool->jobs.by_default != DEFAULT_MAKEFLAGS)
        return POLICY_HEEDS_ALL;
    if (has_make_option(jobs, child, 'i') || job_slots_is_shell_function(jobs, child))
        return POLICY_IGNORES_ALL;
    if (has_make_option(jobs, child, 'k'))
        return POLICY_GOES_ON;
    return job_slots_inherits_parallelism(&jobs->recording->processes[child]) ||
                   job_slots_requested(program) > 1
               ? POLICY_DRAINS
               : POLICY_STOPS;
}

static const struct program *main_program(const struct jobs *jobs, uint32_t process)
{
    uint32_t job = jobs->job_of[process];
    return &jobs->programs[job && jobs->jobs[job].main ? jobs->jobs[job].main : process];
}

static bool is_followed(const struct jobs *jobs, uint32_t driver, uint32_t child)
{
    return jobs_next_child(jobs, driver, end_of(jobs, child)) != 0;
}

/* Whether @driver's own failure can come from that of @child. */
static bool may_heed(const struct jobs *jobs, uint32_t driver, uint32_t child)
{
    const struct process *parent = &jobs->recording->processes[driver];
    if (parent->successor == child)
        return true;
    if (process_exit_code(parent) <= 0)
        return false;
    switch (policy_of(jobs, driver, child)) {
    case POLICY_SCRIPT:
    case POLICY_STOPS:
        return !is_followed(jobs, driver, child);
    case POLICY_HEEDS_ALL: /* but Cargo and Go try the C compiler out */
        return jobs->programs[driver].role == ROLE_SCHEDULER ||
               main_program(jobs, child)->kind != JOB_OTHER ||
               !program_is_toolchain(main_program(jobs, child)) ||
               !is_followed(jobs, driver, child);
    case POLICY_IGNORES_ALL:
        return false;
    default:
        return true;
    }
}

bool job_failed(const struct jobs *jobs, const struct job *job)
{
    return job_exit_code(jobs, job) > 0 && !job_was_interrupted(jobs, job) &&
           (!job->driver || may_heed(jobs, job->driver, job->root));
}

/* A failed child of one driver. */
struct suspect {
    uint32_t process;
    int doubt; /* 0 if there is no reason to think that it was ignored */
    bool is_toolchain;
    int64_t end_ns;
};

enum doubt {
    DOUBT_WENT_ON = 1,
    DOUBT_CHORE = 2, /* the usual thing to ignore */
};

static int likeliest_first(gconstpointer a, gconstpointer b)
{
    const struct suspect *left = a, *right = b;
    if (left->doubt != right->doubt)
        return COMPARE(left->doubt, right->doubt);
    if (left->is_toolchain != right->is_toolchain)
        return COMPARE(right->is_toolchain, left->is_toolchain);
    return left->doubt & DOUBT_WENT_ON ? COMPARE(right->end_ns, left->end_ns)
                                       : COMPARE(left->end_ns, right->end_ns);
}

static bool is_small_tool(const struct program *program)
{
    return program->role == ROLE_UTILITY || program->role == ROLE_FILTER;
}

static struct suspect suspect_of(const struct jobs *jobs, uint32_t driver, uint32_t child)
{
    const struct program *program = main_program(jobs, child);
    enum policy policy = policy_of(jobs, driver, child);
    struct suspect suspect = {child, .end_ns = end_of(jobs, child)};
    if (policy == POLICY_DRAINS && is_followed(jobs, driver, child))
        suspect.doubt |= DOUBT_WENT_ON;
    if (policy == POLICY_DRAINS || policy == POLICY_GOES_ON) {
        suspect.doubt |= tool_has(program->tool, TOOL_CHORE) ? DOUBT_CHORE : 0;
        suspect.is_toolchain = program_is_toolchain(program) || !jobs->job_of[child];
    }
    /* A test in a condition, after which the script exits with a status of its own. */
    if (policy == POLICY_SCRIPT && is_small_tool(program) &&
        exit_code_of(jobs, child) != exit_code_of(jobs, driver))
        suspect.doubt = DOUBT_WENT_ON | DOUBT_CHORE;
    return suspect;
}

static bool has_failed(const struct jobs *jobs, uint32_t process)
{
    int code = exit_code_of(jobs, process);
    return code > 0 && code != SIGNAL_STATUS + SIGPIPE;
}

/*
 * Returns a failed child that a script went on after and may still have failed for; or 0. It may
 * have cleaned up or printed a log since, or waited for the child in the background.
 */
static uint32_t find_earlier_step(const struct jobs *jobs, uint32_t script)
{
    const struct process *processes = jobs->recording->processes;
    uint32_t last = 0, background = 0;
    for (uint32_t child = processes[script].first_child; child;
         child = processes[child].next_sibling) {
        const struct program *program = main_program(jobs, child);
        if (program->process == jobs->programs[script].process || is_small_tool(program) ||
            tool_has(program->tool, TOOL_CHORE))
            continue;
        last = child;
        uint32_t next = processes[child].next_sibling;
        if (next && processes[next].start_ns < end_of(jobs, child) &&
            exit_code_of(jobs, child) == exit_code_of(jobs, script))
            background = child;
    }
    return last && has_failed(jobs, last) ? last : background;
}

static bool was_told_to_stop(const struct jobs *jobs, uint32_t process)
{
    int signal = exit_code_of(jobs, process) - SIGNAL_STATUS;
    return (signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGKILL) &&
           !recording_last_exec(jobs->recording, process)->oom_killed;
}

static GArray *list_suspects(const struct jobs *jobs, uint32_t driver)
{
    const struct process *processes = jobs->recording->processes;
    GArray *suspects = g_array_new(FALSE, FALSE, sizeof(struct suspect));
    bool is_killed = processes[driver].end == PROCESS_KILLED;
    for (uint32_t child = processes[driver].first_child; child;
         child = processes[child].next_sibling) {
        /* A driver that was killed did not choose to fail, unless it passed a child's crash on. */
        if (is_killed && (exit_code_of(jobs, child) != exit_code_of(jobs, driver) ||
                          was_told_to_stop(jobs, driver)))
            continue;
        if ((has_failed(jobs, child) || processes[driver].successor == child) &&
            may_heed(jobs, driver, child)) {
            struct suspect suspect = suspect_of(jobs, driver, child);
            g_array_append_val(suspects, suspect);
        }
    }
    uint32_t last = suspects->len || is_killed ? 0 : find_earlier_step(jobs, driver);
    if (last && policy_of(jobs, driver, last) == POLICY_SCRIPT)
        g_array_append_vals(suspects, &(struct suspect){last, DOUBT_WENT_ON}, 1);
    g_array_sort(suspects, likeliest_first);
    return suspects;
}

/* Puts what @failed's driver failed for on @stack, the likeliest on top. */
static void push_causes(const struct jobs *jobs, struct failure failed, GArray *stack,
                        GArray *failures)
{
    g_autoptr(GArray) suspects = list_suspects(jobs, failed.process);
    const struct suspect *best = (const struct suspect *)suspects->data;
    bool is_own = !suspects->len || best->doubt == (DOUBT_WENT_ON | DOUBT_CHORE);
    if (is_own)
        g_array_append_val(failures, failed);
    for (guint i = suspects->len; i-- > 0;) {
        enum failure_standing standing = FAILURE_CAUSE;
        if (is_own || (i && best[i].doubt))
            standing = FAILURE_DOUBTFUL;
        else if (i && best[i].end_ns > best->end_ns && was_told_to_stop(jobs, best[i].process))
            standing = FAILURE_CANCELLED;
        else if (best[i].doubt & DOUBT_WENT_ON)
            standing = FAILURE_LIKELY;
        struct failure cause = {jobs->job_of[best[i].process], best[i].process,
                                MAX(standing, failed.standing), failed.hidden_driver};
        g_array_append_val(stack, cause);
    }
}

static void follow(const struct jobs *jobs, struct failure top, GArray *failures, bool *is_listed)
{
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct failure));
    g_array_append_val(stack, top);
    while (stack->len) {
        struct failure failure = g_array_index(stack, struct failure, stack->len - 1);
        g_array_set_size(stack, stack->len - 1);
        if (!failure.job)
            push_causes(jobs, failure, stack, failures);
        else if (!is_listed[failure.job])
            g_array_append_val(failures, failure);
        is_listed[failure.job] = true;
    }
}

static bool is_build_tool(const struct program *program)
{
    return program->role == ROLE_SCHEDULER || program->role == ROLE_BUILD_TOOL;
}

/* A make that fails without running anything was a question, or a `make clean` on no makefile. */
static void find_hidden(const struct jobs *jobs, GArray *failures, bool *is_listed)
{
    const struct recording *recording = jobs->recording;
    g_autofree bool *is_inside = g_new0(bool, recording->process_count + 1); /* a build tool */
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        bool is_tool = is_build_tool(&jobs->programs[id]);
        is_inside[id] = is_tool || is_inside[process->parent];
        if (is_tool && !is_inside[process->parent] && jobs->is_driver[id] && process->first_child &&
            has_failed(jobs, id))
            follow(jobs, (struct failure){0, id, .hidden_driver = id}, failures, is_listed);
    }
}

DEFINE_ORDER(surest_first, struct failure, standing, ASCENDING)

GArray *failures_find(const struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    GArray *failures = g_array_new(FALSE, FALSE, sizeof(struct failure));
    if (!recording->process_count || !recording->ended || recording->end.interrupt_signal)
        return failures;
    g_autofree bool *is_listed = g_new0(bool, jobs->count + 1);
    if (!recording->end.exit_code)
        find_hidden(jobs, failures, is_listed);
    else if (exit_code_of(jobs, 1) > 0)
        follow(jobs, (struct failure){jobs->job_of[1], 1}, failures, is_listed);
    g_array_sort(failures, surest_first); /* stable */
    return failures;
}

const char *failure_name(const struct jobs *jobs, const struct failure *failure)
{
    return failure->job ? jobs->jobs[failure->job].name : jobs->programs[failure->process].name;
}

const struct process *failure_victim(const struct jobs *jobs, uint32_t job, uint32_t process)
{
    const struct process *processes = jobs->recording->processes;
    const struct process *victim = NULL;
    /* Down the children that failed last: a compiler's driver outlives its cc1. */
    while (process) {
        const struct process *last = recording_last_exec(jobs->recording, process);
        if (last->end == PROCESS_KILLED && !(victim && victim->oom_killed))
            victim = last;
        process = 0;
        for (uint32_t child = job ? last->first_child : 0; child;
             child = processes[child].next_sibling) {
            bool is_later = !process || end_of(jobs, child) > end_of(jobs, process);
            if (has_failed(jobs, child) && is_later)
                process = child;
        }
    }
    return victim;
}

char *failure_describe_end(const struct jobs *jobs, uint32_t job, uint32_t process)
{
    const struct process *last = recording_last_exec(jobs->recording, process);
    int code = process_exit_code(last);
    if (code < 0)
        return g_strdup(last->end == PROCESS_RUNNING ? "had not ended when the recording did"
                                                     : "ended with a status that was not recorded");
    const struct process *victim = code ? failure_victim(jobs, job, process) : NULL;
    GString *text = g_string_new(NULL);
    if (last->end == PROCESS_EXITED)
        g_string_printf(text, "exited with status %d%s", code, victim ? " after " : "");
    if (!victim)
        return g_string_free(text, FALSE);
    if (last->end == PROCESS_EXITED)
        g_string_append_printf(text, "%s ", jobs->programs[victim->id].name);
    g_string_append_printf(text, "was killed by signal %d (%s)", victim->status,
                           g_strsignal(victim->status));
    if (victim->oom_killed)
        g_string_append(text, ": the build ran out of memory");
    else if (victim->status == SIGKILL && !(jobs->recording->start.facts & FACT_OOM_KILLS))
        g_string_append(text, "; whether memory ran out was not recorded");
    return g_string_free(text, FALSE);
}
