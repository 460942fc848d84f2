/* Orders the changed jobs, and gathers those that share a cause. */
#include "analysis/compare/internal.h"
#include "base/arrays.h"
#include "base/order.h"

#include <stdlib.h>
#include <string.h>

static const struct cause *first_cause(const struct job_change *job)
{
    return &g_array_index(job->causes.list, struct cause, 0);
}

/* Jobs that came or went belong together if they use one tool. */
static uint32_t unmatched_tool(const struct job_change *job)
{
    return job_change_is_matched(job) ? 0 : (job->new ? job->new : job->base)->tool;
}

static guint hash_by_cause(const void *job)
{
    return g_direct_hash(first_cause(job)->object) + unmatched_tool(job);
}

static bool cause_equal(const struct cause *a, const struct cause *b)
{
    return a->verb == b->verb && a->object == b->object;
}

static gboolean equal_by_cause(const void *a, const void *b)
{
    return cause_equal(first_cause(a), first_cause(b)) && unmatched_tool(a) == unmatched_tool(b);
}

GPtrArray *comparison_split_by_cause(const struct comparison *self,
                                     bool (*chosen)(const struct job_change *job))
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) index = g_hash_table_new(hash_by_cause, equal_by_cause);
    for (struct job_change *job = self->jobs; job < self->jobs + self->job_count; job++) {
        if (!chosen(job))
            continue;
        GPtrArray *group = g_hash_table_lookup(index, job);
        if (!group) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
            g_hash_table_insert(index, job, group);
        }
        g_ptr_array_add(group, job);
    }
    return groups;
}

static bool has_changed(const struct job_change *job)
{
    return job->status != CHANGE_SAME;
}

static double size_of(const struct job_change *job)
{
    if (!has_changed(job))
        return fabs(job->new_cost.work_ns - job->base_cost.work_ns);
    return fabs(job->work_ns.estimate + job->wait_ns);
}

static int largest_job_first(const void *a, const void *b)
{
    const struct job_change *x = a, *y = b;
    if (has_changed(x) != has_changed(y))
        return has_changed(x) ? -1 : 1;
    if (size_of(x) != size_of(y))
        return size_of(x) > size_of(y) ? -1 : 1;
    return strcmp(x->name, y->name);
}

static int largest_group_first(const void *a, const void *b)
{
    const struct cause_group *x = *(void *const *)a, *y = *(void *const *)b;
    double x_ns = fabs(x->work_ns + x->wait_ns), y_ns = fabs(y->work_ns + y->wait_ns);
    return COMPARE(y_ns, x_ns);
}

static bool all_have(const GPtrArray *jobs, const struct cause *cause)
{
    FOR_ITEMS (const struct job_change, job, jobs) {
        bool found = false;
        FOR_ROWS (const struct cause, own, job->causes.list)
            found |= cause_equal(own, cause);
        if (!found)
            return false;
    }
    return true;
}

static struct cause_group *cause_group_new(GPtrArray *jobs)
{
    struct cause_group *group = g_new0(struct cause_group, 1);
    group->jobs = g_ptr_array_ref(jobs);
    group->causes = g_array_new(FALSE, FALSE, sizeof(struct cause));
    const GArray *candidates = ((struct job_change *)jobs->pdata[0])->causes.list;
    FOR_ROWS (const struct cause, cause, candidates)
        if (all_have(jobs, cause))
            g_array_append_vals(group->causes, cause, 1);
    FOR_ITEMS (const struct job_change, job, jobs) {
        group->work_ns += job->counts ? job->work_ns.estimate : 0;
        group->wait_ns += job->wait_ns;
    }
    return group;
}

void cause_group_free(void *data)
{
    struct cause_group *group = data;
    g_ptr_array_unref(group->jobs);
    g_array_unref(group->causes);
    g_free(group);
}

void comparison_group(struct comparison *self)
{
    qsort(self->jobs, self->job_count, sizeof *self->jobs, largest_job_first);
    g_autoptr(GPtrArray) split = comparison_split_by_cause(self, has_changed);
    for (guint i = 0; i < split->len; i++)
        g_ptr_array_add(self->groups, cause_group_new(split->pdata[i]));
    g_ptr_array_sort(self->groups, largest_group_first);
}
