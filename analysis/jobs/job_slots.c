#include "analysis/jobs/job_slots.h"

#include <string.h>

enum default_slots {
    DEFAULT_UNKNOWN,
    DEFAULT_MAKE, /* one, unless MAKEFLAGS says more */
    DEFAULT_CPUS,
    DEFAULT_NINJA, /* a little over the CPUs */
};

static const struct scheduler {
    const char *name;
    char letter; /* of the option that sets the slots */
    enum default_slots by_default;
    unsigned traits;
} schedulers[] = {
    {"make", 'j', DEFAULT_MAKE, SCHEDULER_IN_PASSES},
    {"gmake", 'j', DEFAULT_MAKE, SCHEDULER_IN_PASSES},
    {"remake", 'j', DEFAULT_MAKE, SCHEDULER_IN_PASSES},
    {"bmake", 'j', DEFAULT_UNKNOWN},
    {"ninja", 'j', DEFAULT_NINJA},
    {"ninja-build", 'j', DEFAULT_NINJA},
    {"samu", 'j', DEFAULT_NINJA},
    {"cargo", 'j', DEFAULT_CPUS, SCHEDULER_HIDES_WORK},
    {"go", 'p', DEFAULT_CPUS, SCHEDULER_HIDES_WORK},
    {"bazel", 'j', DEFAULT_UNKNOWN, SCHEDULER_HIDES_WORK},
    {"dune", 'j', DEFAULT_UNKNOWN, SCHEDULER_HIDES_WORK},
    {"scons", 'j', DEFAULT_UNKNOWN},
    {"waf", 'j', DEFAULT_UNKNOWN},
    {"b2", 'j', DEFAULT_UNKNOWN},
    {"tup", 'j', DEFAULT_UNKNOWN},
    {"ctest", 'j', DEFAULT_UNKNOWN},
    {"xargs", 'P', DEFAULT_UNKNOWN},
};

/* Returns what follows option @letter or @name in @word, or NULL. Make lets "-sj4" stand for two.
 */
static const char *option_value(const char *word, char letter, const char *name)
{
    if (g_str_has_prefix(word, name) && strchr("=", word[strlen(name)]))
        return word + strlen(name);
    if (word[0] != '-')
        return NULL;
    word += 1 + strspn(word + 1, "BdeikLnrRsStvw");
    return *word == letter ? word + 1 : NULL;
}

/* Applies the options among @words to @limit; the last one counts. */
static void read_options(char **words, char letter, struct slot_limit *limit)
{
    for (; *words && strcmp(*words, "--") != 0; words++) {
        if (letter == 'j' && (option_value(*words, 'l', "--load-average") ||
                              option_value(*words, 'l', "--max-load")))
            limit->traits |= SCHEDULER_THROTTLED;
        const char *value = option_value(*words, letter, "--jobs");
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
    limit->slots = 1;
    read_options(words, 'j', limit);
    /* Before version 4.2, make passed on a bare -j with its jobserver. */
    if (limit->slots == SLOTS_UNLIMITED && strstr(flags, "--jobserver"))
        limit->slots = 0;
}

static const char *variable(const struct recording *recording, uint32_t process, const char *name)
{
    return g_environ_getenv(recording->processes[process].env, name);
}

/* What make hands its recipes is the truth: it includes a lost jobserver and a makefile's -j. */
static void read_make(const struct jobs *jobs, uint32_t process, struct slot_limit *limit)
{
    const struct recording *recording = jobs->recording;
    const char *handed_on = NULL;
    for (uint32_t child = recording->processes[process].first_child; child;
         child = recording->processes[child].next_sibling) {
        if (recording->processes[child].execed && !job_slots_is_shell_function(jobs, child) &&
            variable(recording, child, "MAKEFLAGS"))
            handed_on = variable(recording, child, "MAKEFLAGS");
    }
    const char *inherited = variable(recording, process, "MAKEFLAGS");
    if (inherited)
        read_makeflags(inherited, limit);
    read_options(jobs->programs[process].args, 'j', limit);
    if (handed_on)
        read_makeflags(handed_on, limit);
}

static const struct scheduler *find_scheduler(const struct program *program)
{
    for (size_t i = 0; i < G_N_ELEMENTS(schedulers); i++) {
        if (strcmp(schedulers[i].name, program->name) == 0)
            return &schedulers[i];
    }
    return NULL;
}

struct slot_limit slot_limit_of(const struct jobs *jobs, uint32_t process)
{
    const struct program *program = &jobs->programs[process];
    const struct scheduler *known = find_scheduler(program);
    if (!known)
        return (struct slot_limit){.is_scheduler = program->role == ROLE_SCHEDULER};

    struct slot_limit limit = {.is_scheduler = true, .traits = known->traits};
    uint32_t cpus = recording_cores(jobs->recording);
    if (known->by_default == DEFAULT_MAKE) {
        read_make(jobs, process, &limit);
        return limit;
    }
    if (known->by_default == DEFAULT_CPUS)
        limit.slots = cpus;
    else if (known->by_default == DEFAULT_NINJA)
        limit.slots = cpus + (cpus > 2 ? 2 : 1);
    read_options(program->args, known->letter, &limit);
    return limit;
}

/* Make raises MAKELEVEL for a recipe, but (before version 4.4) not for $(shell ...). */
bool job_slots_is_shell_function(const struct jobs *jobs, uint32_t process)
{
    const struct recording *recording = jobs->recording;
    uint32_t make = recording->processes[process].parent;
    return g_strcmp0(variable(recording, process, "MAKELEVEL"),
                     variable(recording, make, "MAKELEVEL")) == 0;
}

bool job_slots_is_shell_function_job(const struct jobs *jobs, const struct job *job)
{
    uint32_t parent = job->root ? jobs->recording->processes[job->root].parent : 0;
    const struct scheduler *known = parent ? find_scheduler(&jobs->programs[parent]) : NULL;
    return known && known->by_default == DEFAULT_MAKE &&
           job_slots_is_shell_function(jobs, job->root);
}
