/* Compilers that try many include directories for each header. */
#include "analysis/findings/fixes.h"
#include "analysis/tools/path_class.h"
#include "base/tally.h"

enum {
    /* The recording has no time for a look-up, so assume a local disk with a warm cache. This is
     * about what the advice benchmark measures for GCC, with the compiler's own work. */
    LOOKUP_NS = 3500,
    LEAST_MISSES = 1000,
    LEAST_MISSES_PER_READ = 5, /* the system's own include path comes to two or three */
};

struct lookups {
    uint64_t misses, reads;
};

/* Leaves out the search for libraries, programs and translations. C++ headers have no suffix. */
static bool *find_includes(const struct recording *recording)
{
    uint32_t end = string_table_end(recording->paths);
    bool *is_include = g_new0(bool, end);
    for (uint32_t id = 1; id < end; id++) {
        const char *path = recording_path(recording, id);
        is_include[id] = path_is_header(path) || !strchr(path_base(path), '.');
    }
    return is_include;
}

/* Counts the look-ups of @job, and adds its misses to @by_path unless that is NULL. */
static struct lookups count_lookups(const struct finding_context *context, const struct job *job,
                                    const bool *is_include, uint64_t *by_path)
{
    struct lookups sum = {0};
    for (guint i = 0; i < job->processes->len; i++) {
        FOR_ACCESSES (access, job_process(context->jobs, job, i)) {
            if (!is_include[access->path] || access->flags & FILE_EXECUTED)
                continue;
            uint32_t misses = access->op == FILE_MISS ? access->count : 0;
            sum.reads += access->op == FILE_READ ? access->count : 0;
            sum.misses += misses;
            if (by_path)
                by_path[access->path] += misses;
        }
    }
    return sum;
}

static void add_folders(const struct finding_context *context, struct finding *finding,
                        const bool *is_include)
{
    uint32_t end = string_table_end(context->recording->paths);
    g_autofree uint64_t *by_path = g_new0(uint64_t, end);
    for (guint i = 0; i < finding->jobs->len; i++)
        count_lookups(context, &context->jobs->jobs[g_array_index(finding->jobs, uint32_t, i)],
                      is_include, by_path);
    g_autoptr(tally) folders = tally_new();
    for (uint32_t id = 1; id < end; id++) {
        g_autofree char *folder =
            by_path[id] ? g_path_get_dirname(context_path(context, id)) : NULL;
        if (folder)
            tally_add(folders, folder, by_path[id], 1);
    }
    tally_rank(folders);
    for (guint i = 0; i < MIN(folders->rows->len, EXAMPLES_PER_FINDING); i++)
        finding_evidence(finding, "%" G_GUINT64_FORMAT " failed in %s",
                         tally_row(folders, i)->amount, tally_row(folders, i)->name);
}

static void find(struct finding_context *context)
{
    g_autofree bool *is_include = find_includes(context->recording);
    struct lookups total = {0};
    g_autofree int64_t *cut_ns = g_new0(int64_t, context->jobs->count + 1);
    for (uint32_t id = 1; id <= context->jobs->count; id++) {
        const struct job *job = &context->jobs->jobs[id];
        if (job->kind != JOB_COMPILE || job->end_ns == job->start_ns ||
            context->jobs->programs[job->main].role != ROLE_CC)
            continue;
        struct lookups own = count_lookups(context, job, is_include, NULL);
        if (own.misses <= LEAST_MISSES_PER_READ * own.reads)
            continue;
        cut_ns[id] = (int64_t)((double)own.misses * LOOKUP_NS /
                               MAX(queueing_own_share(context->jobs, job), 1e-3));
        total.misses += own.misses;
        total.reads += own.reads;
    }
    /* Against CPU time, which does not swell when the machine is busy. */
    double cpu_ns =
        (double)(recording_cpu_ns(context->recording) - jobs_driver_cpu_ns(context->jobs));
    if (total.misses < LEAST_MISSES || (double)total.misses * LOOKUP_NS < 0.01 * cpu_ns)
        return;

    struct finding *finding =
        fix_report_cuts(context, cut_ns, (struct threshold){0},
                        "%" G_GUINT64_FORMAT " include look-ups failed, %.0f for each header found",
                        total.misses, (double)total.misses / (double)MAX(total.reads, 1));
    finding_evidence(finding, "priced at %s each; a network or container file system is slower",
                     units_duration(LOOKUP_NS).text);
    add_folders(context, finding, is_include);
    finding_advise(finding, "Drop the include directories that a target does not use, and put the "
                            "busiest first.");
}

const struct finding_kind failed_lookups_finding = {"failed-lookups", find, .needs = ASPECT_MISSES};
