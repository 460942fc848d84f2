/*
 * A whole recording in memory: what every subcommand works from. It is built from events by
 * recording_builder.h, owns all that it points to, and is read-only after that, but that
 * profiles may be added.
 */
#pragma once

#include "base/string_table.h"
#include "model/command_lines.h"
#include "model/event.h"
#include "model/file_access.h"

#include <glib.h>

/* What many processes have alike, and so keep once. */
struct process_context {
    const struct recording *recording;
    char **env;                          /* never NULL */
    const char *exe_id;                  /* NULL if unknown */
    const char *stdio[3];                /* as in struct process_exec; all NULL unless execed */
    const char *jobserver;               /* as in struct process_exit */
    int64_t headers_cpu_ns;              /* likewise */
    const struct command_line *expanded; /* for process_argv_expanded() */
};

/* One run of one program, from fork or exec to exit or the next exec. */
struct process {
    uint32_t id;
    uint32_t parent;                    /* always lower than id; 0 for a root */
    uint32_t first_child, next_sibling; /* in order of id; a successor counts as a child */
    uint32_t successor;                 /* the process that replaced this one by exec, or 0 */
    uint32_t last_successor;            /* the end of that chain: its own id if it has none */
    uint32_t forked_by; /* the nearest process above it that had run its program by then, or 0 */
    int32_t pid, ppid;
    bool execed : 1;      /* if false, arguments, env and exe are those of forked_by */
    bool redacted : 1;    /* a secret in its arguments or environment was replaced */
    bool interrupted : 1; /* was running when the build was interrupted or the recording cut */
    bool owns_jobserver : 1, oom_killed : 1;
    bool is_known_driver : 1; /* by children that `watch` has since dropped; never set in a file */
    uint8_t end;              /* enum process_end */
    uint16_t status;
    uint32_t exe, script, cwd; /* ids in recording.paths; 0 if unknown or none */
    uint32_t access_count;
    uint32_t changes_end;     /* after this many accesses, none is a change */
    int64_t start_ns, end_ns; /* one that never ended lasts until recording.end_ns */
    struct usage usage;
    uint8_t *packed_accesses;           /* for FOR_ACCESSES */
    const struct command_line *command; /* for process_argv() */
    const struct process_context *context;
};

struct load_point {
    int64_t ts_ns;
    struct load_sample sample;
};

struct resident_point {
    int64_t ts_ns;
    struct resident_sample sample;
};

struct pace_point {
    int64_t ts_ns;
    struct pace_sample sample;
};

/* A process read a file of the build's again, well after the last time. */
struct reread {
    uint32_t process;
    struct file_access access;
};

struct gap {
    int64_t ts_ns;
    char *kind, *detail;
    uint32_t process;
};

/* A part of an open file, with its checksum in case someone changes it. */
struct file_part {
    int fd; /* owned, unless the length is 0 */
    uint32_t crc;
    uint64_t offset, length;
};

typedef struct recording {
    uint32_t format;            /* version of the file it was read from */
    bool has_build;             /* false for a file of imported profiles alone */
    bool complete;              /* false if cut short or damaged; a gap says which */
    bool is_live;               /* it is incomplete because the build is still being recorded */
    bool ended;                 /* the build's end was recorded; a file can be cut after that */
    struct build_start start;   /* its strings and vectors are never NULL */
    struct build_end end;       /* zero unless ended */
    int64_t wall_ns;            /* until the command ended, or until the last event if cut short */
    int64_t end_ns;             /* the latest time in the recording; at least wall_ns */
    struct string_table *paths; /* each path once */
    struct process *processes;  /* indexed by id, from 1 to process_count; [0] is unused */
    uint32_t process_count;
    GArray *path_ids;  /* uint32_t: ids in paths, by the journal's ids, of which a path has many */
    GArray *states;    /* struct file_state; [0] is unknown */
    GArray *state_ids; /* uint32_t: indexes in states, by access.states and role */
    GHashTable *outlines; /* path id -> struct source_outline, of the last version that was read */
    GArray *load;         /* struct load_point, in order of time */
    GArray *resident;     /* struct resident_point, likewise */
    GArray *pace;         /* struct pace_point, likewise; only those of PACE_VERSION */
    GArray *rereads;      /* struct reread, by process: when repeats that were folded came */
    GArray *gaps;         /* struct gap */
    GPtrArray *profiles;  /* struct profile *, imported */
    GPtrArray *declared;  /* struct declared_graph *, by ascending process */
    GHashTable *redacted_paths; /* the set of ids of paths that had a secret replaced */
    /* All records as stored, known or not, to save again. The first may be left in their file. */
    struct file_part journal_head;
    GBytes *journal;           /* the rest; NULL if it was not read from a file */
    uint32_t journal_chunks;   /* how many chunks that is */
    uint32_t journal_profiles; /* how many of the profiles, from the first, it holds */
    struct command_lines *commands;
    struct string_table *words; /* owns other texts; equal ones are one pointer */
    GHashTable *blocks;         /* owns the vectors of those, and the contexts; likewise */
} recording;

/** Returns a complete recording with no build in it, to hold imported profiles. */
struct recording *recording_new(void);
void recording_free(struct recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(recording, recording_free)

struct profile;

/** Gives @profile to @recording. One without a build is as long as its recording_job_log(). */
void recording_add_profile(struct recording *recording, struct profile *profile);

/** Returns the last imported .ninja_log if it stands in for a build that has no processes. */
const struct profile *recording_job_log(const struct recording *recording);

/** Returns the text of path @id, or "" for 0. */
static inline const char *recording_path(const struct recording *recording, uint32_t id)
{
    return id ? string_table_get(recording->paths, id) : "";
}

/** Returns the part of @path below the folder that the build started in ("." for that), or all. */
const char *recording_shorten(const struct recording *recording, const char *path);

static inline bool recording_path_is_redacted(const struct recording *recording, uint32_t id)
{
    return g_hash_table_contains(recording->redacted_paths, GUINT_TO_POINTER(id));
}

/** Returns a state of @access. It is PRESENCE_UNKNOWN, and never NULL, if none was recorded. */
const struct file_state *recording_state(const struct recording *recording,
                                         const struct file_access *access, enum state_role role);

/** Returns the outline of path @id, or NULL. The path ids in it are those of recording.paths. */
static inline const struct source_outline *recording_outline(const struct recording *recording,
                                                             uint32_t id)
{
    return g_hash_table_lookup(recording->outlines, GUINT_TO_POINTER(id));
}

/** Returns the CPUs that the build could use, a part counting as one, or 0 if that is unknown. */
uint32_t recording_cores(const struct recording *recording);

/** The back end of a recording that the Rust buildprof made. */
#define CONVERTED_BACKEND "rust"

/** Whether it is one of those: it has no usage, variables, date or facts of the machine. */
bool recording_is_converted(const struct recording *recording);

/** Returns the CPU time of all processes. */
int64_t recording_cpu_ns(const struct recording *recording);

/** Frees the states, which must then not be asked for. They are many, and once the jobs are
 * known, saving needs none. */
void recording_forget_states(struct recording *recording);

/** Makes @recording like one that has no standard streams or jobservers. */
void recording_forget_descriptors(struct recording *recording);

/** Sets one state of the accesses whose `states` is @id. */
void recording_set_state(struct recording *recording, uint32_t id, enum state_role role,
                         struct file_state state);

/** Returns the recording's one copy of @bytes, which is aligned for pointers. */
void *recording_keep(struct recording *recording, const void *bytes, size_t size);

/** Adds a gap, copying its texts. */
void recording_add_gap(struct recording *recording, int64_t ts_ns, const struct gap_event *gap);

static inline int64_t process_cpu_ns(const struct process *process)
{
    return process->usage.user_ns + process->usage.sys_ns;
}

/** Returns the exit code (128+N for signal N), or -1 if @process was replaced or never ended. */
static inline int process_exit_code(const struct process *process)
{
    if (process->end == PROCESS_KILLED)
        return 128 + process->status;
    return process->end == PROCESS_EXITED ? process->status : -1;
}

/** Whether the build ended by itself while @process went on, as a server does. */
static inline bool process_is_left_running(const struct process *process)
{
    return process->end == PROCESS_RUNNING && !process->interrupted;
}

/** Returns the place before the first access of @process, for file_access_next(). */
static inline struct file_access process_accesses(const struct process *process)
{
    const GArray *path_ids = process->context->recording->path_ids;
    return (struct file_access){.position = {process->access_count, process->start_ns / 1000,
                                             process->packed_accesses,
                                             &g_array_index(path_ids, uint32_t, 0)}};
}

/**
 * Loops the pointer @access over the file accesses of @process. They are in order of ts_ns, and all
 * within start_ns..end_ns. Each takes the place of the last, so to keep one, copy it.
 */
#define FOR_ACCESSES(access, process)                                                    \
    for (struct file_access access##_row = process_accesses(process), *const access =    \
                                                                          &access##_row; \
         file_access_next(access);)

/** Returns the last program that process @id became by exec, which may be itself. */
static inline const struct process *recording_last_exec(const struct recording *recording,
                                                        uint32_t id)
{
    return &recording->processes[recording->processes[id].last_successor];
}

/**
 * Returns the arguments that @process was started with: never NULL, but maybe none. They then stay
 * unpacked, so a loop over all processes saves memory with process_view().
 */
static inline char **process_argv(const struct process *process)
{
    return command_lines_get(process->context->recording->commands, process->command);
}

/** Returns the arguments as the program saw them, response files included. */
static inline char **process_arguments(const struct process *process)
{
    const struct process_context *context = process->context;
    return command_lines_get(context->recording->commands,
                             context->expanded ? context->expanded : process->command);
}

/** The same, but NULL without response files. */
static inline char **process_argv_expanded(const struct process *process)
{
    return process->context->expanded ? process_arguments(process) : NULL;
}

/** Returns process_argv(), or if @expanded process_arguments(), until the next use of @view. */
static inline char **process_view(const struct process *process, bool expanded,
                                  struct command_view *view)
{
    const struct process_context *context = process->context;
    return command_view_show(view, context->recording->commands,
                             expanded && context->expanded ? context->expanded : process->command);
}
