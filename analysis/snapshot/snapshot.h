/*
 * What a comparison needs of a recording, small enough to keep hundreds. The snapshots of one set
 * share their strings and lists, so equal ones have equal ids and addresses. A field that is added
 * here needs a row in packed_fields.c, or it is 0 in builds that come from a history.
 */
#pragma once

#include "analysis/build.h"
#include "analysis/snapshot/id_list.h"
#include "model/blind_spots.h"

/* What tells one version from another, from least to most. */
enum version_evidence {
    VERSION_UNKNOWN,
    VERSION_SIZE,  /* the build made it, so its time says nothing */
    VERSION_STAMP, /* size and time of a file from before the build */
    VERSION_HASH,
};

/* It has no padding, so that equal ones have equal bytes. */
struct version {
    uint64_t size;
    uint64_t digest;     /* the hash, or the time of a VERSION_STAMP; else 0 */
    uint32_t path, name; /* string ids: the common spelling, and that with its hashes left in */
    uint32_t evidence;   /* enum version_evidence */
    uint16_t is_program; /* of an input: the job ran it */
    uint16_t is_kept;    /* of a product: it was still there when the build ended */
};

/* Ways to recognise a job in another recording, the surest first. */
enum match_key {
    MATCH_EVERYTHING,
    MATCH_OUTPUTS,
    MATCH_SOURCE_AND_COMMAND,
    MATCH_SOURCE,
    MATCH_COMMAND,
    MATCH_NAME,
    MATCH_NAME_SHAPE,
    MATCH_TOOL,
    MATCH_KEY_COUNT
};

/* All the runs of one program within a job. */
struct program_use {
    uint32_t path;     /* of the script, if it is one */
    uint32_t identity; /* its exe_id; 0 if unknown */
    uint32_t runs;
    bool is_released; /* has a build id and was not made by this build, so identity is a version */
    int64_t cpu_ns;
    uint64_t io_bytes;
};

/* The compiles that a job asked of ccache or its like. */
struct cache_use {
    const struct id_list *arguments; /* with their hashes, but without those that name outputs */
    uint32_t compiler;               /* its name */
    uint32_t key;                    /* a hash of the cache's own key; 0 if that was not seen */
    bool read_sources;               /* the compiler ran, if only to preprocess */
    bool missed;
};

/* How fast the machine was while a job ran, by the fixed work that the recorder timed. */
struct pace {
    uint32_t version; /* of that work; 0 if none was timed. Only equal ones can be compared. */
    uint32_t machine; /* a hash of the processor's model and the kernel's release */
    uint32_t work_ns; /* the CPU time that it took */
    uint32_t samples; /* the job's share of all that were taken, in thousandths of one */
};

struct snapshot_job {
    uint64_t keys[MATCH_KEY_COUNT]; /* hashes; 0 where a way does not apply */
    uint32_t name, tool;            /* string ids */
    uint32_t plain_name;            /* the name in the common spelling, which namesakes share */
    uint32_t main_program;          /* the path of the program that stands for it */
    uint32_t cache;                 /* the name of the compiler cache that it ran, or 0 */
    enum cache_result cache_result;
    bool ran_compiler;
    bool found_output; /* it deleted an output that was there before the build, to make it anew */
    bool is_compile, is_critical, is_drivers;
    bool has_failed; /* whether or not its driver minded */
    int64_t start_ns, end_ns, wall_ns, cpu_ns;
    int64_t own_ns; /* its duration, less the time that it queued for a CPU */
    uint64_t max_rss_bytes, read_bytes, write_bytes;
    const struct id_list *arguments;   /* of the main process; a flag and its value are one */
    const struct id_list *inner_flags; /* flags and numbers given to its other processes */
    const struct id_list *inputs, *outputs;
    struct program_use *programs; /* by CPU time, the heaviest first */
    uint32_t program_count;

    uint32_t source, folder; /* string ids; the working directory is spelled as it was recorded */
    uint32_t common_folder;  /* that directory in the common spelling */
    uint32_t command;        /* a hash of every word that its driver gave it, in any checkout */
    uint32_t command_as_spelled;
    bool has_unseen_input;       /* a script gave it text or code that is in no file or argument */
    struct cache_use *cache_use; /* or NULL */
    /* Ids for snapshot_set_version(). It read or ran the first. Those of its `inputs` that are not
     * among them were as in the snapshot's steady_versions. */
    const struct id_list *own_versions;
    const struct id_list *products; /* what it wrote, if that was kept or another job read it */

    struct pace pace;
    int64_t ready_ns;     /* from when it lacked only a slot */
    uint32_t awaited;     /* the name of the job that it had to wait for longest, or 0 */
    uint32_t serial_make; /* the folder of the make above it that lost the jobserver, or 0 */
    bool needs_awaited;   /* it read a file of that job's, and did not only follow it */
};

struct snapshot {
    const char *file, *cwd, *backend, *cpu_model; /* interned */
    char *command;
    char **labels;
    int64_t start_unix_ns;
    double cpus; /* 0 if unknown */
    int exit_code;
    uint32_t hidden_failure; /* the name of what failed though the exit code is 0; or 0 */
    bool complete, is_live, has_files;
    bool is_gathered;  /* it is some jobs' runs and no whole build: see gathering.h */
    bool has_cpu;      /* false for a .ninja_log, which has wall times only */
    bool has_versions; /* if not, all lists of versions are empty */
    const struct id_list *steady_versions; /* of the files that the build read and left alone */
    bool has_processes, has_streams, has_shell_driver;
    GPtrArray *limits; /* const char *: see jobs_note_limit() */
    uint32_t gap_count;
    char *blind_spots[ASPECT_COUNT];                      /* from blind_spot() */
    const struct id_list *driver_inputs, *driver_outputs; /* of make and the like */
    int64_t wall_ns, cpu_ns, critical_path_ns;
    bool has_queueing;   /* if not, the next two are as measured, and so is each job's own_ns */
    int64_t own_wall_ns; /* without the time that other work held the CPUs */
    int64_t own_critical_path_ns; /* without any time in the queue for a CPU */
    uint32_t peak_jobs;
    uint32_t
        slots; /* the -j of its main scheduler; 0 if that is unknown, UINT32_MAX for no limit */
    int64_t jobs_ns; /* the lengths of all jobs, summed */
    uint64_t peak_rss_bytes, largest_rss_bytes;
    /* In order of start. The last stands for all drivers together and has only a name and CPU. */
    struct snapshot_job *jobs;
    uint32_t job_count; /* with that last one */
};

typedef struct snapshot_set snapshot_set;

struct snapshot_set *snapshot_set_new(void);
void snapshot_set_free(struct snapshot_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(snapshot_set, snapshot_set_free)

/**
 * Returns the snapshot of @build, which may then be freed. The set owns the snapshot. Paths are
 * spelled as in the first recording that was added.
 */
const struct snapshot *snapshot_set_add(struct snapshot_set *set, struct build *build,
                                        const char *file);

/** Returns the text of string @id, or "" for 0. */
const char *snapshot_set_text(const struct snapshot_set *set, uint32_t id);

/** Returns version @id, which is from one of the lists of a snapshot of @set. */
const struct version *snapshot_set_version(const struct snapshot_set *set, uint32_t id);

/** Returns the id of @text, or 0 if no snapshot has it. */
uint32_t snapshot_set_find(const struct snapshot_set *set, const char *text);

/** Returns where the first recording has the file with the string id @path. For g_free(). */
char *snapshot_set_absolute(const struct snapshot_set *set, uint32_t path);

/**
 * Returns a digest of what the input @path held, from its hash or else its size. It is 0 if some
 * recording does not tell, and for an object or the like, which may differ only by where it was
 * made.
 */
uint64_t snapshot_set_content(const struct snapshot_set *set, const char *path);

/** Returns the length of an array indexed by string id. */
uint32_t snapshot_set_text_end(const struct snapshot_set *set);

static inline bool snapshot_succeeded(const struct snapshot *snapshot)
{
    return snapshot->complete && snapshot->exit_code == 0 && !snapshot->hidden_failure;
}

/** Returns how many jobs ran at once, on average. */
static inline double snapshot_parallelism(const struct snapshot *snapshot)
{
    return (double)snapshot->jobs_ns / (double)MAX(snapshot->wall_ns, 1);
}
