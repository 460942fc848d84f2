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

/* What the text of a recipe has in it, outside quotes. */
enum syntax {
    SYNTAX_PIPE = 1 << 0,
    SYNTAX_BACKGROUND = 1 << 1,
    SYNTAX_SEQUENCE = 1 << 2,
};

/* All strings are borrowed from the recording. */
struct program {
    const char *name; /* a base name: the script's for an interpreter, the compiler's for ccache */
    char **args;      /* what follows the name; never NULL */
    const struct tool *tool; /* the row for that name, or NULL */
    const struct tool *exe;  /* the row for the binary that really runs, or NULL */
    enum role role;          /* that of the tool, unless the arguments say otherwise */
    bool is_shell;           /* a shell runs it, be it a recipe or a script */
    bool is_launched;        /* ccache or its like runs it */
    unsigned syntax;         /* enum syntax, for ROLE_RECIPE */
    const char *recipe;      /* the text, for ROLE_RECIPE */
    enum job_kind kind;      /* JOB_OTHER also for a tool that is only asked a question */
    bool links;              /* a compile that goes on to link */
    bool is_probe;      /* a compiler or linker that is tried out, on no input or for no output */
    bool reads_stdin;   /* a compiler that was given "-" and no source */
    const char *source; /* the first source as it was spelled, or NULL */
    uint32_t source_count;
    const char *output; /* as it was spelled, or NULL */
};

/** Returns an array indexed by process id, for g_free(). A fork has its parent's program. */
struct program *programs_identify(const struct recording *recording);

static inline bool program_is_toolchain(const struct program *program)
{
    return program->role >= ROLE_TOOL_WRAPPER;
}

/** Returns the value of @option ("-o x", "--out x" or "--out=x"), or NULL. */
const char *program_option(const struct program *program, const char *option);
