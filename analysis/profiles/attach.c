#include "analysis/profiles/attach.h"

#include "analysis/build.h"
#include "analysis/profiles/fit.h"
#include "base/hash.h"

/* How far the wall clock may have strayed from the recording's, and so by how much a time trace may
 * stick out of its process and still be taken for that process's. */
#define CLOCK_SLACK_NS INT64_C(50000000)

struct attacher {
    struct recording *recording;
    struct build *build;
    GHashTable *last_of_pid; /* pid -> the highest id of a process with it */
    uint32_t *same_pid;      /* by process id: the next lower id with the same pid, or 0 */
};

/* The times of a profile, by its own clock. */
struct extent {
    int64_t first_ns, last_ns;
};

struct attacher *attacher_new(struct recording *recording)
{
    struct attacher *attacher = g_new0(struct attacher, 1);
    attacher->recording = recording;
    attacher->build = build_new(recording);
    attacher->last_of_pid = hash_pairs_new();
    attacher->same_pid = g_new0(uint32_t, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        uint32_t *last = hash_pairs_at(attacher->last_of_pid, 0, recording->processes[id].pid);
        attacher->same_pid[id] = *last;
        *last = id;
    }
    return attacher;
}

void attacher_free(struct attacher *attacher)
{
    g_hash_table_unref(attacher->last_of_pid);
    build_free(attacher->build);
    g_free(attacher->same_pid);
    g_free(attacher);
}

/* Returns the version that @path held when the build ended, or NULL if the build wrote none. */
static const struct file_version *find_version(struct attacher *attacher, const char *path)
{
    uint32_t id = string_table_find(build_jobs(attacher->build)->paths, path);
    return file_history_final(build_history(attacher->build), id);
}

/* Gives the offset that the two wall clocks call for. False if either is unknown. */
static bool clock_offset(const struct recording *recording, const struct profile *profile,
                         int64_t *offset_ns)
{
    if (!profile->origin_unix_ns || recording->start.start_unix_ns <= 0)
        return false;
    *offset_ns = profile->origin_unix_ns - recording->start.start_unix_ns;
    return ABS(*offset_ns) <= PROFILE_MAX_NS;
}

static bool fits(struct extent extent, int64_t offset_ns, int64_t start_ns, int64_t end_ns)
{
    return extent.first_ns + offset_ns + CLOCK_SLACK_NS >= start_ns &&
           extent.last_ns + offset_ns - CLOCK_SLACK_NS <= end_ns;
}

/* A time trace names its pid and its time, which finds its compiler even if the file was copied or
 * no file events were recorded. */
static uint32_t find_by_pid(struct attacher *attacher, const struct profile *profile,
                            struct extent extent)
{
    int64_t offset_ns;
    if (!profile->threads->len || !clock_offset(attacher->recording, profile, &offset_ns))
        return 0;

    uint32_t id = *hash_pairs_at(attacher->last_of_pid, 0, profile_thread_at(profile, 0)->pid);
    for (; id; id = attacher->same_pid[id]) {
        const struct process *process = &attacher->recording->processes[id];
        if (fits(extent, offset_ns, process->start_ns, process->end_ns))
            break;
    }
    return id;
}

/* Moves the profile as little as will put it inside @process, or to its start if it is longer. */
static void place(struct profile *profile, enum profile_placement placement, int64_t offset_ns,
                  struct extent extent, const struct process *process)
{
    offset_ns = MIN(offset_ns, MIN(process->end_ns, PROFILE_MAX_NS) - extent.last_ns);
    offset_ns = MAX(offset_ns, MIN(process->start_ns, PROFILE_MAX_NS) - extent.first_ns);
    profile->offset_ns = CLAMP(offset_ns, -PROFILE_MAX_NS, PROFILE_MAX_NS);
    profile->placement = placement;
}

/* @written_ns is when the file was opened for writing, which a compiler does last. */
static void line_up(const struct recording *recording, struct profile *profile,
                    struct extent extent, int64_t written_ns)
{
    const struct process *process = &recording->processes[profile->process];
    int64_t offset_ns = 0;
    bool has_clock = clock_offset(recording, profile, &offset_ns);
    if (!profile->process) {
        if (has_clock && fits(extent, offset_ns, 0, recording->end_ns)) {
            profile->offset_ns = MAX(offset_ns, MAX(-extent.first_ns, 0));
            profile->placement = PLACED_BY_CLOCK;
        }
    } else if (has_clock && fits(extent, offset_ns, process->start_ns, process->end_ns)) {
        place(profile, PLACED_BY_CLOCK, offset_ns, extent, process);
    } else if (format_rules[profile->format].clock == TIMES_END_AT_WRITE) {
        place(profile, PLACED_BY_PROCESS, MIN(written_ns, PROFILE_MAX_NS) - extent.last_ns, extent,
              process);
    } else if (format_rules[profile->format].clock == TIMES_START_AT_WRITE) {
        place(profile, PLACED_BY_PROCESS, MIN(written_ns, PROFILE_MAX_NS) - MAX(extent.first_ns, 0),
              extent, process);
        /* Bazel's server times its client's start too, so the result may stick out of it. */
        int64_t fitted_ns = fit_to_children(recording, profile);
        profile->offset_ns = CLAMP(fitted_ns, -extent.first_ns, PROFILE_MAX_NS);
    } else if (format_rules[profile->format].clock == TIMES_START_WITH_WRITER) {
        place(profile, PLACED_BY_PROCESS, process->start_ns, extent, process);
    }
}

void attacher_attach(struct attacher *attacher, struct profile *profile, uint32_t process,
                     const char *path)
{
    const struct recording *recording = attacher->recording;
    if (!attacher->build->has_processes)
        return;
    struct extent extent;
    bool timed = profile_extent(profile, &extent.first_ns, &extent.last_ns);

    if (!process)
        process = find_by_pid(attacher, profile, extent);
    const struct file_version *version = !process && path ? find_version(attacher, path) : NULL;
    profile->process = version ? version->process : process;
    g_assert(profile->process <= recording->process_count);

    if (timed && profile->placement != PLACED_BY_USER)
        line_up(recording, profile, extent,
                version ? version->start_ns : recording->processes[profile->process].end_ns);
}
