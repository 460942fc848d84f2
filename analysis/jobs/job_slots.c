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

/* Applies the options among @words to @limit; the last one counts. */
static void read_options(char **words, const struct tool *tool, struct slot_limit *limit)
{
    for (; *words && strcmp(*words, "--") != 0; words++) {
        if (tool->jobs.letter == 'j' && (option_value(*words, 'l', "--load-average") ||
                                         option_value(*words, 'l', "--max-load")))
            limit->is_throttled = true;
        const char *value = option_value(*words, tool->jobs.letter, tool->jobs.name);
        if (!value)
            continue;
        value += *value == '=';
        guint64 slots = 0;
        const char *number = *value || !words[1] ? value : words[1];
        if (g_ascii_string_to_unsigned(number, 10, 0, G_MAXINT32, &slots, NULL) || !*value)
            limit->slots = slots ? slots : SLOTS_UNLIMITED;
    }
}

static void read_makeflags(const char *flags, struct slot_limit *limit)
{
    g_auto(GStrv) words = g_strsplit(flags, " ", -1);
    limit->slots = 0;
    read_options(words, catalog_find("make"), limit);
    /* Before version 4.2, make passed on a bare -j with its jobserver. */
    if (!strstr(flags, "--jobserver"))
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

struct slot_limit job_slots_limit(const struct jobs *jobs, uint32_t process)
{
    const struct program *program = &jobs->programs[process];
    if (!program->tool || !program->tool->jobs.letter)
        return (struct slot_limit){.is_scheduler = program->role == ROLE_SCHEDULER};

    struct slot_limit limit = {.is_scheduler = true};
    enum default_slots by_default = program->tool->jobs.by_default;
    uint32_t cpus = recording_cores(jobs->recording);
    const char *flags = variable(&jobs->recording->processes[process], "MAKEFLAGS");
    if (by_default == DEFAULT_CPUS)
        limit.slots = cpus;
    else if (by_default == DEFAULT_NINJA)
        limit.slots = cpus + (cpus > 2 ? 2 : 1);
    else if (by_default == DEFAULT_MAKEFLAGS && flags)
        read_makeflags(flags, &limit);
    read_options(program_args(program), program->tool, &limit);
    flags = by_default == DEFAULT_MAKEFLAGS ? makeflags_handed_on(jobs, process) : NULL;
    if (flags)
        read_makeflags(flags, &limit);
    return limit;
}

uint32_t job_slots_requested(const struct program *program)
{
    struct slot_limit limit = {0};
    if (program->tool && program->tool->jobs.letter)
        read_options(program_args(program), program->tool, &limit);
    return limit.slots;
}

bool job_slots_inherits_parallelism(const struct process *process)
{
    struct slot_limit limit = {.slots = 1};
    if (variable(process, "MAKEFLAGS"))
        read_makeflags(variable(process, "MAKEFLAGS"), &limit);
    return limit.slots != 1;
}

/* Make raises MAKELEVEL for a recipe, but (before version 4.4) not for $(shell ...). */
bool job_slots_is_shell_function(const struct jobs *jobs, uint32_t process)
{
    const struct process *child = &jobs->recording->processes[process];
    const struct process *make = &jobs->recording->processes[child->parent];
    return tool_has(jobs->programs[child->parent].tool, TOOL_WORKS_IN_PASSES) &&
           g_strcmp0(variable(child, "MAKELEVEL"), variable(make, "MAKELEVEL")) == 0;
}
