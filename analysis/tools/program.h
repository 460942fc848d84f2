/* Tells from a command line which program a process runs, and what it was asked to make. */
#pragma once

#include "analysis/tools/catalog.h"
#include "model/recording.h"

enum job_kind {
    JOB_OTHER,
    JOB_COMPILE,
    JOB_LINK,
    JOB_ARCHIVE,
};

/* All strings are borrowed from the recording. There is one for each process, so it is tight. */
struct program {
    const char *name; /* a base name: the script's for an interpreter, the compiler's for ccache */
    const struct process *process; /* whose arguments it goes by */
    const struct tool *tool;       /* the row for that name, or NULL */
    const struct tool *exe;        /* the row for the binary that really runs, or NULL */
    const char *source;            /* the first source as it was spelled, or NULL */
    const char *output;            /* as it was spelled, or NULL */
    uint32_t source_count;
    uint32_t first_arg, recipe_arg; /* indexes for program_args() and program_recipe() */
    enum role role : 8;             /* that of the tool, unless the arguments say otherwise */
    enum job_kind kind : 8;         /* JOB_OTHER also for a tool that is only asked a question */
    bool is_shell : 1;              /* a shell runs it, be it a recipe or a script */
    bool is_launched : 1;           /* ccache or its like runs it */
    bool links : 1;                 /* a compile that goes on to link */
    bool is_probe : 1;    /* a compiler or linker that is tried out, on no input or for no output */
    bool reads_stdin : 1; /* a compiler that was given "-" and no source */
};

/** Returns what follows the name; never NULL. */
static inline char **program_args(const struct program *program)
{
    return process_arguments(program->process) + program->first_arg;
}

/** Returns the text that a shell was given to run, or NULL. */
static inline const char *program_recipe(const struct program *program)
{
    return program->recipe_arg ? process_arguments(program->process)[program->recipe_arg] : NULL;
}

/** Returns an array indexed by process id, for g_free(). A fork has the program that forked it. */
struct program *programs_identify(const struct recording *recording);

static inline bool program_is_toolchain(const struct program *program)
{
    return program->role >= ROLE_TOOL_WRAPPER;
}

/** Whether @program builds the modules of a project in its own process, as Maven does. */
bool program_builds_modules(const struct program *program);

/** Whether @program turns a source into code, and does not just preprocess or answer a question. */
bool program_compiles(const struct program *program);

/** Returns the value of @option ("-o x", "--out x" or "--out=x"), or NULL. */
const char *program_option(const struct program *program, const char *option);
