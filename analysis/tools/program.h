/* Tells from a command line which program a process runs, and what it was asked to make. */
#pragma once

#include "model/recording.h"

enum job_kind {
    JOB_OTHER,
    JOB_COMPILE,
    JOB_LINK,
    JOB_ARCHIVE,
};

enum role {
    ROLE_UNKNOWN,
    ROLE_SCHEDULER,    /* make, ninja: a driver even when it has nothing to do */
    ROLE_BUILD_TOOL,   /* cargo, cmake, configure: a driver if it starts anything */
    ROLE_RECIPE,       /* a shell that was given its commands by -c */
    ROLE_WRAPPER,      /* env, timeout: there only to run another program */
    ROLE_FILTER,       /* sed, tee: often reads a pipe */
    ROLE_UTILITY,      /* mkdir, rm: seldom the point of a job */
    ROLE_BUILD_SCRIPT, /* Cargo's */
    /* The rest are the toolchain. Whatever one of them starts is part of its job. */
    ROLE_TOOL_WRAPPER, /* libtool, collect2 */
    ROLE_CC,           /* takes GCC's options */
    ROLE_COMPILER,     /* any other that takes sources */
    ROLE_RUSTC,
    ROLE_GO_TOOL,
    ROLE_LINKER,
    ROLE_ARCHIVER,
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
    enum role role;
    bool is_shell;      /* a shell runs it, be it a recipe or a script */
    bool is_cached;     /* ccache or its like runs it */
    unsigned syntax;    /* enum syntax, for ROLE_RECIPE */
    const char *recipe; /* the text, for ROLE_RECIPE */
    enum job_kind kind; /* JOB_OTHER also for a tool that is only asked a question */
    bool links;         /* a compile that goes on to link */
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
