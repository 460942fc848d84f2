/*
 * A commit changes many files, and a job may read several of them. It is put down to the one whose
 * readers, taken together, changed most surely. So a header that the slowed jobs share wins over
 * their own sources, and over a header that the other jobs read too.
 */
#include "analysis/compare/internal.h"
#include "analysis/compare/work_sum.h"
#include "base/arrays.h"

static double sureness(GHashTable *readers, uint32_t path)
{
    const struct work_sum *sum = g_hash_table_lookup(readers, GUINT_TO_POINTER(path));
    return fabs(log_ratio(sum->new_ns, sum->base_ns)) / MAX(work_sum_error(sum), 1e-9);
}

/* Files that the same jobs read cannot be told apart, and are named together. */
static void blame(struct job_change *job, GHashTable *readers, struct cause_finder *finder)
{
    double best = 0;
    FOR_ROWS (const uint32_t, path, job->edits)
        best = MAX(best, sureness(readers, *path));
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    FOR_ROWS (const uint32_t, path, job->edits)
        if (sureness(readers, *path) >= best)
            g_ptr_array_add(files, (char *)snapshot_set_text(finder->set, *path));
    causes_name_edits(finder, &job->causes, files, job->edits->len - files->len);
}

void comparison_blame_files(struct comparison *self)
{
    struct job_change *end = self->jobs + self->job_count;
    g_autoptr(GHashTable) readers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (const struct job_change *job = self->jobs; job < end; job++) {
        if (!job->edits)
            continue;
        struct work_sum own = work_sum_of(self, job);
        FOR_ROWS (const uint32_t, path, job->edits) {
            struct work_sum *sum = g_hash_table_lookup(readers, GUINT_TO_POINTER(*path));
            if (!sum)
                g_hash_table_insert(readers, GUINT_TO_POINTER(*path),
                                    sum = g_new0(struct work_sum, 1));
            work_sum_merge(sum, &own);
        }
    }
    struct cause_finder finder = {self->set};
    for (struct job_change *job = self->jobs; job < end; job++) {
        if (job->edits)
            blame(job, readers, &finder);
    }
    g_clear_pointer(&finder.tails, path_tails_free);
}
