#include "analysis/jobs/job_slots.h"

#include <string.h>

/* Returns what follows option @letter or @name in @word, or NULL. "-sj4" is two options. */
static const char *option_value(const char *word, char letter, const char *name)
{
    if (name && g_str_has_prefix(word, name) && strchr("=", word[strlen(name)]))
        return word + strlen(name);
    if (word[0] != '-')
        return NULL;
    word += 1 + strspn(word + 1, "BdeikLnrRsStvw");
    return *word == letter ? word + 1 : NULL;
}

/* Cargo counts a negative number back from the CPUs. Returns whether @text is a number. */
static bool read_number(const char *text, uint32_t cpus, uint32_t *slots)
{
    gint64 number;
    if (!g_ascii_string_to_signed(text, 10, -(gint64)cpus, G_MAXINT32, &number, NULL))
        return false;
    *slots = number > 0 ? number : number < 0 ? MAX(cpus + number, 1) : SLOTS_UNLIMITED;
    return true;
}

/* Applies the options among @words to @limit; the last one counts. */
static void read_options(char **words, const struct tool *tool, uint32_t cpus,
                         struct slot_limit *limit)
{
    for (; *words && strcmp(*words, "--") != 0; words++) {
        if (tool->jobs.letter == 'j' && (option_value(*words, 'l', "--load-average") ||
                                         option_value(*words, 'l', "--max-load")))
            limit->is_throttled = true;
        const char *value = option_value(*words, tool->jobs.letter, tool->jobs.name);
        if (!value)
            continue;
        value += *value == '=';
        const char *number = *value || !words[1] ? value : words[1];
        if (!read_number(number, cpus, &limit->slots) && !*value && strcmp(number, "default") != 0)
            limit->slots = SLOTS_UNLIMITED;
    }
}

static void read_makeflags(const char *flags, struct slot_limit *limit)
{
    g_auto(GStrv) words = g_strsplit(flags, " ", -1);
    limit->slots = 0;
    read_options(words, catalog_find("make"), 0, limit);
    /* Before version 4.2, make passed on a bare -j with its jobserver. */
    limit->is_shared = strstr(flags, "--jobserver") != NULL;
    if (!limit->is_shared)
        limit->slots = MAX(limit->slots, 1);
    else if (limit->slots == SLOTS_UNLIMITED)
        limit->slots = 0;
}

static const char *variable(const struct process *process, const char *name)
{
    return g_environ_getenv(process->context->env, name);
}

/* The MAKEFLAGS that make gives its recipes also shows a lost jobserver and a makefile's own -j. */
static const char *makeflags_handed_on(const struct jobs *jobs, uint32_t make)
{
    const struct process *processes = jobs->recording->processes;
    const char *flags = NULL;
    for (uint32_t child = processes[make].first_child; child; child = processes[child].next_sibling)
        if (processes[child].execed && !job_slots_is_shell_function(jobs, child) &&
            variable(&processes[child], "MAKEFLAGS"))
            flags = variable(&processes[child], "MAKEFLAGS");
    return flags;
}

/* Whether @process opened a file whose path ends in one of @ends. */
static bool opened(const struct recording *recording, const struct process *process,
                   const char *const *ends)
{
    if (!ends)
        return false;
    FOR_ACCESSES (access, process) {
        for (const char *const *end = ends; access->op <= FILE_WRITE && *end; end++)
            if (g_str_has_suffix(recording_path(recording, access->path), *end))
                return true;
    }
    return false;
}

static bool was_given_jobserver(const struct process *process)
{
    const char *name = process->context->jobserver;
    return name && !process->owns_jobserver && strcmp(name, "closed") != 0;
}

/* What a file of settings says is not recorded, so after one the number is unknown. */
static uint32_t default_slots(const struct recording *recording, const struct process *process,
                              const struct tool *tool)
{
    uint32_t cpus = recording_cores(recording);
    if (opened(recording, process, tool->jobs.settings))
        return 0;
    if (tool->jobs.by_default == DEFAULT_NINJA)
        return cpus + (cpus > 2 ? 2 : 1);
    return tool->jobs.by_default == DEFAULT_CPUS ? cpus : 0;
}

static void read_variables(const struct process *process, const struct tool *tool, uint32_t cpus,
                           struct slot_limit *limit)
{
    for (const char *const *name = tool->jobs.variables; name && *name; name++) {
        const char *value = variable(process, *name);
        if (!value || read_number(value, cpus, &limit->slots))
            continue;
        g_auto(GStrv) words = g_strsplit(value, " ", -1);
        read_options(words, tool, cpus, limit);
    }
}

/* Whether @program took its slots from a jobserver of @shared slots, rather than have @own. */
static bool joined(const struct recording *recording, const struct program *program, uint32_t own,
                   uint32_t shared, uint32_t peak)
{
    if (tool_has(program->tool, TOOL_JOINS_JOBSERVER))
        return true;
    if (!tool_has(program->tool, TOOL_MAY_JOIN_JOBSERVER) || job_slots_requested(program))
        return false;
    const char *name = program->process->context->jobserver;
    if (g_str_has_prefix(name, "fifo:") && recording->start.file_events)
        return opened(recording, program->process, WORDS(name + strlen("fifo:")));
    /* The use of a pipe does not show. The lower limit that fits the peak claims the least. */
    return shared >= peak && (shared < own || own < peak);
}

const char *job_slots_package(const struct recording *recording, uint32_t id)
{
    const struct process *process = recording_last_exec(recording, id);
    const struct process *below = recording_last_exec(recording, process->first_child);
    const char *package = below->id ? variable(below, "npm_package_name") : NULL;
    return package ? package : variable(process, "npm_package_name");
}

/* npm keeps the order of one package's scripts. That of a workspace's packages is only a schedule.
 */
static bool runs_packages(const struct recording *recording, uint32_t id)
{
    const char *first = NULL;
    for (id = recording->processes[id].first_child; id;
         id = recording->processes[id].next_sibling) {
        const char *package = job_slots_package(recording, id);
        if (first && package && strcmp(first, package) != 0)
            return true;
        first = first ? first : package;
    }
    return false;
}

struct slot_limit job_slots_limit(const struct jobs *jobs, uint32_t id, uint32_t peak)
{
    const struct program *program = &jobs->programs[id];
    const struct tool *tool = program->tool;
    if (tool_has(tool, TOOL_RUNS_SCRIPTS))
        return (struct slot_limit){.is_scheduler =
                                       !program->is_shell && runs_packages(jobs->recording, id)};
    if (!tool || !tool->jobs.letter)
        return (struct slot_limit){.is_scheduler = program->role == ROLE_SCHEDULER};

    const struct recording *recording = jobs->recording;
    const struct process *process = &recording->processes[id];
    bool is_make = tool->jobs.by_default == DEFAULT_MAKEFLAGS;
    struct slot_limit given = {.is_scheduler = true};
    if (variable(process, "MAKEFLAGS"))
        read_makeflags(variable(process, "MAKEFLAGS"), &given);
    struct slot_limit limit = {.is_scheduler = true,
                               .slots = default_slots(recording, process, tool)};
    limit = is_make ? given : limit;
    read_variables(process, tool, recording_cores(recording), &limit);
    read_options(program_args(&jobs->programs[jobs_client_of(jobs, id)]), tool,
                 recording_cores(recording), &limit);
    const char *flags = is_make ? makeflags_handed_on(jobs, id) : NULL;
    if (flags)
        read_makeflags(flags, &limit);
    if (is_make || !was_given_jobserver(process) ||
        !joined(recording, program, limit.slots, given.slots, peak))
        return limit;
    return (struct slot_limit){true, limit.is_throttled, true, given.is_shared ? given.slots : 0};
}

bool job_slots_takes_more(const struct jobs *jobs, const struct job *job)
{
    for (guint i = 0; i < job->processes->len; i++) {
        const struct process *process = job_process(jobs, job, i);
        const struct program *program = &jobs->programs[process->id];
        if (was_given_jobserver(process) &&
            (program->role == ROLE_SCHEDULER || tool_has(program->tool, TOOL_JOINS_JOBSERVER)))
            return true;
    }
    return false;
}

uint32_t job_slots_requested(const struct program *program)
{
    struct slot_limit limit = {0};
    if (program->tool && program->tool->jobs.letter)
        read_options(program_args(program), program->tool, 0, &limit);
    return limit.slots;
}

bool job_slots_forces_all(const struct program *program)
{
    if (!tool_has(program->tool, TOOL_WORKS_IN_PASSES))
        return false;
    const char *flags = variable(program->process, "MAKEFLAGS");
    bool forces = flags && *flags != '-' && memchr(flags, 'B', strcspn(flags, " ="));
    for (char **word = program_args(program); *word; word++)
        forces |= strcmp(*word, "--always-make") == 0 ||
                  (**word == '-' && memchr(*word, 'B', 1 + strspn(*word + 1, "BdeikLnrRsStvw")));
    return forces;
}

bool job_slots_inherits_parallelism(const struct process *process)
{
    struct slot_limit limit = {.slots = 1};
    if (variable(process, "MAKEFLAGS"))
        read_makeflags(variable(process, "MAKEFLAGS"), &limit);
    return limit.slots != 1;
}

bool job_slots_is_shell_function(const struct jobs *jobs, uint32_t process)
{
    const struct process *child = &jobs->recording->processes[process];
    const struct process *make = &jobs->recording->processes[child->parent];
    if (!tool_has(jobs->programs[child->parent].tool, TOOL_WORKS_IN_PASSES) ||
        make->successor == process)
        return false;
    /* It alone gets a pipe for its output. A recipe gets make's own, or a file with -O. */
    if (!child->execed && child->successor)
        child = &jobs->recording->processes[child->successor];
    const char *output = child->context->stdio[1];
    if (jobs->recording->start.facts & FACT_DESCRIPTORS)
        return output && output != make->context->stdio[1] && g_str_has_prefix(output, "pipe:");
    /* Make raises MAKELEVEL for a recipe, but before version 4.4 for nothing else. */
    return child->execed && !recording_is_converted(jobs->recording) &&
           g_strcmp0(variable(child, "MAKELEVEL"), variable(make, "MAKELEVEL")) == 0;
}
