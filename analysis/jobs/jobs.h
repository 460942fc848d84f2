/* The jobs of a build. A job is one piece of work that a driver, such as make, started. */
#pragma once

#include "analysis/tools/program.h"

enum own_kind {
    OWN_MODULE, /* a module or task of Maven, Gradle or tsc -b */
    OWN_FILES,  /* what led up to files that the driver wrote */
    OWN_PAUSE,  /* a long computation while nothing that it had started ran */
};

/* What a driver did in its own process. Its times, and its share of the driver's, are estimates. */
struct own_work {
    enum own_kind kind;
    char *subject;             /* the module, the first file, or what the pause was for */
    uint32_t folder;           /* of a module, for jobs_path(); otherwise 0 */
    int64_t cpu_ns, queued_ns; /* of the driver */
    GArray *accesses;          /* struct file_access: the driver's that are this work's */
    bool is_barrier; /* it follows all of the driver's earlier jobs, and precedes the rest */
};

/* Which kinds of own work become jobs. */
enum own_scope {
    OWN_SCOPE_ALL,
    OWN_SCOPE_STEADY, /* no pauses: whether one is long enough varies from run to run */
    OWN_SCOPE_NONE,
};

enum cache_result {
    CACHE_UNKNOWN, /* or no cache was asked */
    CACHE_HIT,
    CACHE_MISS,
};

struct job {
    uint32_t id;     /* from 1, in order of start */
    uint32_t root;   /* its first process (a pipeline has siblings); 0 if it is from a log */
    uint32_t driver; /* the process that started it; 0 if the recorded command is itself the job */
    uint32_t lane;   /* from 0: the lowest that was free at its start */
    int64_t start_ns, end_ns; /* of all its processes, except any that it left running for good */
    int64_t cpu_ns;           /* of all its processes */
    uint64_t max_rss_bytes;   /* of its largest process */
    uint32_t target;          /* for job_target(), in targets.h; 0 if none is known */
    uint64_t peak_rss_bytes;  /* of its processes together: see metrics/memory_use.h */
    GArray *processes;        /* uint32_t ids, ascending */
    GArray *outputs;          /* uint32_t ids for jobs_path(); files/outputs.h says which count */
    /* NULL unless it is a driver's own work. Then root and main are the driver, which is not among
     * its processes, and there may be none of those. */
    struct own_work *own;

    /* From names/job_names.h. */
    char *name;       /* for what it makes: "parser.c", "link app", a crate's name; unique */
    char *plain_name; /* the same without what tells it from its namesakes; may be that pointer */
    const char *tool; /* the name of its main program: "gcc", "rustc", "sed" */
    enum job_kind kind;
    bool is_numbered; /* the name ends in " #N", which may differ from run to run */
    uint32_t main;   /* the process that does its work, below any wrappers; 0 if it is from a log */
    uint32_t source; /* the file that it compiles, for jobs_path(); or 0 */
};

struct jobs {
    const struct recording *recording; /* borrowed */
    /* The recording's paths under the same ids, and then those that no process opened, such as
     * the new name of a file whose directory was renamed. */
    struct string_table *paths;
    struct string_table *tools; /* owns the tool of each job */
    struct job *jobs;           /* indexed by id, from 1 to count; [0] is unused */
    uint32_t count;
    uint32_t lane_count;     /* the most jobs that ran at once */
    struct targets *targets; /* see targets.h; NULL unless the recording has declared graphs */
    bool are_from_log;       /* they are the commands of an imported .ninja_log */

    /* By process id. */
    uint32_t *job_of; /* 0 for a driver, and for a wrapper that leads to one */
    bool *is_driver;
    struct program *programs;

    GArray *driver_children; /* uint32_t ids, by parent and then by start: for jobs_next_child() */
    GArray *clients;         /* uint32_t ids, ascending: see clients.h */
    GHashTable *credits;     /* for jobs_credited(); NULL if there are none */
    GPtrArray *limits;       /* const char *: see jobs_note_limit() */
};

void jobs_free(struct jobs *jobs);

/** Returns an empty piece of the own work of @driver, which takes over @subject. */
struct job job_new_own(uint32_t driver, enum own_kind kind, char *subject, int64_t start_ns);

/** Frees what @job holds. */
void job_release(struct job *job);

/** As recording_path(), but also for the ids that analysis adds: outputs, sources and history. */
static inline const char *jobs_path(const struct jobs *jobs, uint32_t id)
{
    return id ? string_table_get(jobs->paths, id) : "";
}

static inline const char *jobs_short_path(const struct jobs *jobs, uint32_t id)
{
    return recording_shorten(jobs->recording, jobs_path(jobs, id));
}

static inline const struct process *job_process(const struct jobs *jobs, const struct job *job,
                                                guint index)
{
    return &jobs->recording->processes[g_array_index(job->processes, uint32_t, index)];
}

static inline uint32_t job_output(const struct job *job, guint index)
{
    return g_array_index(job->outputs, uint32_t, index);
}

/** Makes @access of @process, which is in no job, count as @job's, unless it is another's. */
void jobs_credit(struct jobs *jobs, uint32_t process, const struct file_access *access,
                 uint32_t job);

/** Returns the job that a driver or server made @access for, or 0. */
uint32_t jobs_credited(const struct jobs *jobs, uint32_t process, const struct file_access *access);

/** Returns when @process had finished @write, as far as the file's time stamp tells. */
int64_t jobs_written_ns(const struct jobs *jobs, const struct process *process,
                        const struct file_access *write);

/** Returns the process whose command line says how @process was run: for a server, its client. */
uint32_t jobs_client_of(const struct jobs *jobs, uint32_t process);

/** The same, but for a server the client that it worked for at @ts_ns, which may be a later one. */
uint32_t jobs_client_at(const struct jobs *jobs, uint32_t process, int64_t ts_ns);

/** Returns the first child that @process, which is in no job, started at or after @ts_ns; or 0. */
uint32_t jobs_next_child(const struct jobs *jobs, uint32_t process, int64_t ts_ns);

/**
 * Says that the analysis met one of its limits. @sentence tells the user which, and what may be
 * missing. It must last, and counts once. Every stage and thread may call this, and every result
 * shows them.
 */
void jobs_note_limit(const struct jobs *jobs, const char *sentence);

/** Returns the ids (uint32_t) of all processes in order of start, for the caller to free. */
GArray *processes_by_start(const struct recording *recording);

/** Whether a shell is a driver, so that the jobs depend on where its pipelines are seen to be. */
bool jobs_have_shell_driver(const struct jobs *jobs);

/** Returns the CPU time of the processes that are in no job, less their own work. */
int64_t jobs_driver_cpu_ns(const struct jobs *jobs);

static inline int64_t job_duration_ns(const struct job *job)
{
    return job->end_ns - job->start_ns;
}

/** Returns when the process that @job's driver waited for ended. What that left behind may go on.
 */
static inline int64_t job_awaited_ns(const struct jobs *jobs, const struct job *job)
{
    return job->root && !job->own ? recording_last_exec(jobs->recording, job->root)->end_ns
                                  : job->end_ns;
}

static inline bool job_is_own(const struct job *job, enum own_kind kind)
{
    return job->own && job->own->kind == kind;
}

/** Returns the process that has the command which @job's driver gave. */
uint32_t job_command_process(const struct jobs *jobs, const struct job *job);

/** Returns whether ccache or its like had the result of @job. */
enum cache_result job_cache_result(const struct jobs *jobs, const struct job *job);

/** Returns "hit", "miss" or NULL. */
const char *cache_result_name(enum cache_result result);

/** Returns "parser.c (job 7)" for job @id, for the caller to free; or NULL for 0. */
char *job_title(const struct jobs *jobs, uint32_t id);

/** Orders a GPtrArray of struct job, the longest first. */
int job_compare_longest(const void *left, const void *right);

/** Returns @job's first process, or the last stage of its pipeline that failed. */
uint32_t job_deciding_process(const struct jobs *jobs, const struct job *job);

/** Returns the exit code of that process or of what it became by exec; -1 if unknown. A
 * driver's own work has 0. */
int job_exit_code(const struct jobs *jobs, const struct job *job);

/** Whether @job was running when the build was interrupted or the recording was cut. */
bool job_was_interrupted(const struct jobs *jobs, const struct job *job);

/** Whether @job may make a folder. To find it already there leaves no trace, so this goes by what
 * its programs are. */
bool job_can_make_folders(const struct jobs *jobs, const struct job *job);

/** Whether @job works where a tool tries a compiler out. It needs the job's name and outputs. */
bool job_is_trial(const struct jobs *jobs, const struct job *job);

/** Whether @job runs under flock or its like. */
bool job_takes_lock(const struct jobs *jobs, const struct job *job);
