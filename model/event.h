/*
 * What the recorder says, one fact at a time. The journal stores events, and a recording is built
 * from them.
 *
 * Times are nanoseconds from the start of the recording. Strings hold any bytes but NUL, string
 * vectors end with NULL, and both are borrowed for the call that passes the event. The numbers of
 * the enumerations are stored in files, so they never change.
 *
 * Order: BUILD_START is first and BUILD_END last. A PATH precedes the first use of its id, and a
 * SPAWN every other mention of its process. FILE events come in no particular order of time, and
 * may follow the EXIT of their process. A FILE_STATE may come long after the accesses it is about.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum file_op {
    FILE_READ = 0,
    FILE_WRITE = 1,   /* any open with write access */
    FILE_MISS = 2,    /* an open whose look-up failed */
    FILE_RENAME = 3,  /* path is the old name, to the new */
    FILE_LINK = 4,    /* path is the existing file, to the new name */
    FILE_SYMLINK = 5, /* path is the target, made absolute; to is the new link */
    FILE_UNLINK = 6,  /* with FILE_DIRECTORY, the removal of a folder */
    FILE_MKDIR = 7,
    FILE_TOUCH = 8,     /* its times were set */
    FILE_EXEC_MISS = 9, /* an exec that failed */
    FILE_OP_COUNT
};

/* Without FACT_CREATED, as with fanotify, an open has only DIRECTORY, EXECUTED and SPECIAL. */
enum file_flag {
    FILE_TRUNCATED = 1 << 0, /* the write starts from an empty file: O_TRUNC or O_EXCL */
    FILE_APPENDED = 1 << 1,  /* O_APPEND */
    FILE_ALSO_READ = 1 << 2, /* O_RDWR */
    FILE_DIRECTORY = 1 << 3, /* the path is a directory; or the miss asked for one */
    FILE_EXECUTED = 1 << 4,  /* the read is the running of a program or script */
    FILE_SPECIAL = 1 << 5,   /* a device, FIFO or socket */
    FILE_DENIED = 1 << 6,    /* the miss was refused, as by EACCES, rather than absent */
    FILE_CREATED = 1 << 7,   /* the write made the file; or the miss was an attempt to */
};

/* Facts that older recordings lack, as do some back ends and kernels. */
enum fact {
    FACT_FILE_STATES = 1 << 0,
    FACT_CREATED = 1 << 1,
    FACT_MKDIR = 1 << 2,
    FACT_TOUCH = 1 << 3,
    FACT_EXEC_MISS = 1 << 4,
    FACT_DESCRIPTORS = 1 << 5, /* standard streams and jobservers */
    FACT_QUEUED = 1 << 6,
    FACT_OTHER_WORK = 1 << 7,
    FACT_THROTTLING = 1 << 8,
    FACT_OOM_KILLS = 1 << 9,
    FACT_RESIDENT = 1 << 10, /* the memory of each process, over time */
};

enum presence {
    PRESENCE_UNKNOWN = 0,
    PRESENCE_ABSENT = 1,
    PRESENCE_FILE = 2, /* a regular file */
};

/* Whether a file's state has a hash, or why not. */
enum hash_status {
    HASH_NOT_RECORDED = 0,
    HASH_KNOWN = 1,
    HASH_CHANGED = 2, /* the file changed or went before it could be read */
    HASH_TOO_LARGE = 3,
    HASH_SECRET = 4,     /* a hash could help to guess the content */
    HASH_SYSTEM = 5,     /* it is neither the project's nor an output */
    HASH_UNREADABLE = 6, /* for its permissions, or for the filesystem that it is on */
    HASH_STATUS_COUNT
};

/* What a name held at one moment. Size, time and hash are those of a PRESENCE_FILE. */
struct file_state {
    uint64_t size;
    int64_t mtime_unix_ns;
    uint64_t hash;       /* XXH64 of the content, if HASH_KNOWN */
    uint8_t presence;    /* enum presence */
    uint8_t hash_status; /* enum hash_status */
};

/* How a state belongs to an access. */
enum state_role {
    STATE_FOUND = 0,    /* what the path held: the version that was read, or that a change met */
    STATE_LEFT = 1,     /* the version that a write or touch made, once it was complete */
    STATE_REPLACED = 2, /* what the new name of a rename held before */
    STATE_ROLE_COUNT
};

/* A program's own use, all its threads included and its children not. */
struct usage {
    int64_t user_ns, sys_ns;
    uint64_t max_rss_bytes;
    uint64_t read_bytes, write_bytes; /* through read- and write-like calls, cached or not */
    int64_t queued_ns;                /* ready to run, and waiting for a CPU */
};

enum process_end {
    PROCESS_RUNNING = 0,  /* had not ended when the recording did */
    PROCESS_EXITED = 1,   /* status is the exit code */
    PROCESS_KILLED = 2,   /* status is the signal */
    PROCESS_REPLACED = 3, /* by exec */
    PROCESS_RELEASED = 4, /* to another tracer; what it did next is unknown */
};

struct build_start {
    char **argv;
    char *cwd;
    char *backend; /* "ptrace", "inline", "fanotify", or "none" if nothing could be traced */
    char **labels; /* "KEY=VALUE" */
    char *version; /* of buildprof */
    char *hostname;
    char *kernel;                 /* release */
    char *machine;                /* "x86_64" */
    char *cpu_model;              /* may be empty */
    uint32_t cpu_count;           /* CPUs the build may run on */
    uint32_t cpu_millicores;      /* the same, lowered by any cgroup quota; 1000 is one CPU */
    uint64_t memory_bytes;        /* physical memory, lowered by any cgroup limit */
    int64_t start_unix_ns;        /* the wall clock at time 0 */
    bool file_events;             /* false if file accesses were not recorded */
    bool redacted;                /* argv or a label had a secret replaced */
    uint32_t facts;               /* enum fact: those that were recorded */
    uint32_t cgroup_millicores;   /* the cgroup's CPU quota; 0 for none */
    uint64_t cgroup_memory_bytes; /* its memory limit; 0 for none */
};

/* A new process: a fork, or the successor of a program that called exec. Until its EXEC, if one
 * comes, it runs its parent's program. */
struct process_spawn {
    uint32_t process; /* counts up from 1, with no holes */
    uint32_t parent;  /* the process that forked it or that it replaces; 0 for the root */
    int32_t pid, ppid;
    uint32_t cwd; /* path id */
};

/* At most one a process. */
struct process_exec {
    uint32_t process;
    char **argv;               /* as passed to execve; may be empty */
    char **argv_expanded;      /* with response files read in; NULL if there were none */
    char **env;                /* "NAME=VALUE", of an allow-list only */
    char **whole_env;          /* NULL unless the recorder was asked for it; never stored */
    uint32_t exe, script, cwd; /* path ids; 0 if unknown or none */
    char *exe_id;              /* build id, else size and time; NULL if unknown */
    /* Standard input, output and error: a path, "pipe:N" or "socket:N"; NULL if closed or unknown.
     */
    char *stdio[3];
    bool redacted;
};

struct process_exit {
    uint32_t process;
    enum process_end end;
    int32_t status;
    struct usage usage;
    /* The jobserver that it made or was given: "pipe:N" or "fifo:PATH". It is "closed" if the
     * environment named one that the process could not reach, and NULL if there was none. */
    char *jobserver;
    bool owns_jobserver;
    bool oom_killed; /* the kernel killed it for lack of memory */
    /* Of GCC: its CPU time until it had parsed its last header, from a few samples; else 0. */
    int64_t headers_cpu_ns;
};

/* Ids count up from 1, with no holes. One path may come again under a new id: when the recorder has
 * forgotten it, and when it holds something else than before, since states belong to ids. */
struct path_definition {
    uint32_t id;
    char *text;
    bool redacted;
};

struct file_event {
    uint32_t process;
    uint32_t path, to; /* path ids; to is 0 but for renames and links */
    uint8_t op;        /* enum file_op */
    uint8_t flags;     /* enum file_flag */
};

/* A state of the accesses whose path has this id. A later one for the same role replaces it. */
struct file_state_event {
    uint32_t path;
    enum state_role role;
    struct file_state state;
};

/* One #include. */
struct outline_include {
    uint32_t line, tokens_before;
    /* The includes of the branch of an #if that it is in, by index. Both are 0 if it is in none. */
    uint32_t branch_first, branch_end;
};

struct outline_numbers {
    const uint32_t *values;
    uint32_t count;
};

/* What a file that a C or C++ compiler read is made of. Every branch of an #if counts. */
struct source_outline {
    uint32_t path;
    uint32_t tokens; /* outside comments and directives */
    uint32_t include_count;
    uint32_t plain_includes; /* so many come before any code or #define */
    const struct outline_include *includes;
    char **spellings; /* of those, with their <> or ""; "<>" if no compiler read such a file */
    bool has_names;   /* the next two are known, which they never are of a system header */
    /* Groups of path ids, each followed by 0: the headers that declare a name that it mentions. */
    struct outline_numbers uses;
    /* Of a source: a number for each name that it defines and that another source defines too. */
    struct outline_numbers clashes;
};

/* What kept the build from the CPUs, since it started. None ever falls. */
struct contention {
    int64_t other_cpu_ns; /* used by other work, or by the hypervisor, on the build's CPUs */
    int64_t throttled_ns; /* for how long its cgroup was held to its quota */
};

struct load_sample {
    int64_t cpu_ns;     /* used by the whole build so far; never falls */
    uint64_t rss_bytes; /* summed over the processes that are alive, as in a resident_sample */
    struct contention contention;
};

/* What a process holds from now on. A fork counts only the pages that are its alone, for as long as
 * an elder that shares the others lives. One is sent with a LOAD, if the amount has moved. */
struct resident_sample {
    uint32_t process;
    uint64_t bytes;
};

/* Names the work that the recorder times. It rises with any change to that work. */
#define PACE_VERSION 1

enum pace_part {
    PACE_COLD,   /* computing, with code and data that the build has pushed out of the caches */
    PACE_WARM,   /* more of the same, once they are back */
    PACE_FAULTS, /* getting fresh pages from the kernel */
    PACE_PART_COUNT
};

/* The CPU time that a fixed piece of work took, on a CPU that the build was using. */
struct pace_sample {
    uint32_t version;
    uint32_t part_ns[PACE_PART_COUNT];
};

/* Something that the recording knows it may have missed. */
struct gap_event {
    char *kind;       /* a short word, listed in docs/reference/gaps.md */
    char *detail;     /* for people: what, and what to do */
    uint32_t process; /* 0 if it concerns the whole build */
};

struct build_end {
    int32_t exit_code;        /* 128+N for signal N */
    int32_t interrupt_signal; /* the signal that asked the build to stop, or 0 */
    int64_t interrupt_ns;
    int64_t recorder_cpu_ns;
    int64_t stopped_ns;  /* how long the tracer held processes stopped, summed */
    uint64_t stops;      /* how often it did */
    uint64_t slow_opens; /* the opens that stopped a process */
    uint32_t oom_kills;  /* in the build's cgroup */
    /* When a file of the project that the build did not open was edited since the build before. */
    int64_t unopened_edit_unix_ns; /* 0 if none was found */
};

enum event_kind {
    EVENT_BUILD_START,
    EVENT_SPAWN,
    EVENT_EXEC,
    EVENT_EXIT,
    EVENT_PATH,
    EVENT_FILE,
    EVENT_FILE_STATE,
    EVENT_OUTLINE,
    EVENT_LOAD,
    EVENT_RESIDENT,
    EVENT_PACE,
    EVENT_GAP,
    EVENT_BUILD_END, /* its time is when the command ended; leftovers' events may be later */
};

struct event {
    enum event_kind kind;
    int64_t ts_ns; /* the journal keeps that of a FILE to the microsecond, the others exactly */
    union {
        struct build_start start;
        struct process_spawn spawn;
        struct process_exec exec;
        struct process_exit exit;
        struct path_definition path;
        struct file_event file;
        struct file_state_event file_state;
        struct source_outline outline;
        struct load_sample load;
        struct resident_sample resident;
        struct pace_sample pace;
        struct gap_event gap;
        struct build_end end;
    };
};
