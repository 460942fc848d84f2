/*
 * What buildprof knows about particular programs. To teach it another, add a row to the table in
 * catalog.c. A field that a row leaves out means "nothing special", and a program that has no row
 * is judged by its behaviour alone.
 */
#pragma once

#include "base/words.h"

#include <glib.h>
#include <stdbool.h>

enum role {
    ROLE_UNKNOWN,
    ROLE_SCHEDULER,    /* make, ninja: a driver even when it has nothing to do */
    ROLE_BUILD_TOOL,   /* cargo, cmake, configure: a driver if it starts anything */
    ROLE_RECIPE,       /* a shell that was given its commands by -c */
    ROLE_WRAPPER,      /* env, timeout: there only to run another program */
    ROLE_FILTER,       /* sed, tee: often reads a pipe */
    ROLE_UTILITY,      /* mkdir, rm: seldom the point of a job */
    ROLE_BUILD_SCRIPT, /* a Cargo build script */
    /* The rest are the toolchain. Whatever one of them starts is part of its job. */
    ROLE_TOOL_WRAPPER, /* libtool, collect2 */
    ROLE_CC,           /* a compiler that takes GCC's options */
    ROLE_COMPILER,     /* any other that takes sources */
    ROLE_RUSTC,
    ROLE_GO_TOOL,
    ROLE_LINKER,
    ROLE_ARCHIVER,
};

enum tool_trait {
    TOOL_SHELL = 1 << 0,
    TOOL_INTERPRETER = 1 << 1,         /* is known by the script that it runs */
    TOOL_LAUNCHER = 1 << 2,            /* is known by the compiler that its first argument names */
    TOOL_CACHE = 1 << 3,               /* keeps compilers' results in files of its own */
    TOOL_COMPILES_ITSELF = 1 << 4,     /* unlike gcc, which leaves that to cc1 */
    TOOL_CONFIGURES = 1 << 5,          /* what it starts does not run again when a source changes */
    TOOL_MAKES_LAST_ARGUMENT = 1 << 6, /* as cp does */
    TOOL_MEANT_TO_REPEAT = 1 << 7,     /* to run it again with the same arguments is no waste */
    /* Walks its targets in passes, as GNU make does, and may leave a ready one for the next. */
    TOOL_WORKS_IN_PASSES = 1 << 8,
    /* Its slots can be taken by what is no job: a compiler's threads, or its own work. */
    TOOL_HIDES_WORK = 1 << 9,
    TOOL_JOINS_JOBSERVER = 1 << 10, /* takes its slots from one that it is given, whatever its -j */
    TOOL_MAY_JOIN_JOBSERVER = 1 << 11, /* some versions do, if they have no -j */
    TOOL_LOCKS = 1 << 12,              /* runs a command while it holds a lock */
    TOOL_MAKES_NO_FOLDERS = 1 << 13,   /* fails if the folder of its output is missing */
    TOOL_TRACKS_COMMANDS = 1 << 14, /* remembers each run, and repeats one whose command changed */
    TOOL_CHORE = 1 << 15,           /* only arranges files, and recipes often ignore its failure */
    TOOL_COMPARES = 1 << 16,        /* reads files only to tell whether they differ */
    TOOL_MAKES_FILES = 1 << 17,     /* some of the build's steps run inside it */
    TOOL_HASHES_FILES = 1 << 18,    /* its first read of a file is only for a signature */
    TOOL_HAS_LAUNCHER = 1 << 19,    /* a shell script of the same name only finds and starts it */
    TOOL_RUNS_SCRIPTS = 1 << 20,    /* of packages, and names both in their environment */
    TOOL_HANDS_OVER = 1 << 21,      /* its caller's way to start a command, which it then becomes */
    TOOL_GENERATES = 1 << 22, /* writes a build's files: the jobs that it runs itself are checks */
};

enum {
    NO_LETTER = 1, /* for a tool whose option for its slots has only a long form */
};

/* The files at or below @folder of a module belong to @task. */
struct module_part {
    const char *folder;
    const char *task; /* NULL for the module as a whole; "*" for the name that follows @folder */
    bool is_shared;   /* @task yields to the module's "*" task that was last at work */
};

/* How to tell from its files which module a tool works on, if it builds them in its own process. */
struct module_layout {
    const char *marker;              /* in a path that it uses, follows the folder of a module */
    const struct module_part *parts; /* the first that fits counts; the last has no folder */
    const char *prefix;              /* of a module's name */
    char separator;                  /* in place of the slashes in that */
    const char *const *modes;        /* arguments without which it builds one; NULL if none */
    /* Each of these may be NULL. */
    const char *const *settings; /* ends of the path of the file in the top module's folder */
    const char *const *scripts;  /* ends of the paths of those that may read any module's files */
    const char *const *products; /* in a path, follow a module's "build" folder under any name */
    const char *opening; /* is in the first path read for a module; each leads into the next */
};

/* How many jobs a tool runs at once when its command line does not say. */
enum default_slots {
    DEFAULT_UNKNOWN,
    DEFAULT_MAKEFLAGS, /* one, unless that variable says more */
    DEFAULT_CPUS,
    DEFAULT_NINJA, /* a little over the CPUs */
};

/* Every list ends with NULL, and may itself be NULL. */
struct tool {
    const char *const *names; /* without any version or target prefix */
    enum role role;
    unsigned traits; /* enum tool_trait */
    struct {
        char letter;      /* 'j'; 0 for a tool that has no such option */
        const char *name; /* "--jobs", or NULL */
        enum default_slots by_default;
        const char *const
            *variables;              /* that override it, with a number or options; the last wins */
        const char *const *settings; /* ends of the paths of files that can do so too */
        const char *spelling;        /* what advice puts before the number, if not the letter */
    } jobs;
    const struct module_layout *modules;
    struct {
        const char *own_work; /* if its own work holds the build up */
        const char *job;      /* if one of its modules does, or it does as a job */
        const char *cache;    /* if it compiles its downloads */
    } advice;
    const char *const *helper_modes; /* arguments that make it a mere ROLE_UTILITY */
    const char *const *valued_flags; /* that take a value, beyond those of compiler_args.h */
    const char *const *sources;      /* extensions that it compiles, beyond path_is_source() */
    const char *const *caches;       /* parts of the paths of its caches */
    const char *const *records;      /* ends of the paths of the files that hold its state */
    const char *const *downloads;    /* parts of the paths of the sources that it fetches */
    const char *const *trials;       /* parts of the paths where it tries a compiler out */
};

/** Returns the row for the base name @name, which may end in a version (make-4.3), or NULL. */
const struct tool *catalog_find(const char *name);

/** The same, but a part of the toolchain may also have a prefix: x86_64-linux-gnu-gcc-12. */
const struct tool *catalog_find_binary(const char *name);

/** Returns a row whose sources, caches, records and trials are those of all rows together. */
const struct tool *catalog_merged(void);

/** Whether @tool, which may be NULL, has one of @traits. */
static inline bool tool_has(const struct tool *tool, unsigned traits)
{
    return tool && (tool->traits & traits);
}

/** Whether @tool, which may be NULL, is the row whose first name is @name. */
static inline bool tool_is(const struct tool *tool, const char *name)
{
    return tool && g_str_equal(tool->names[0], name);
}
