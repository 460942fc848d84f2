#include "analysis/files/mutations.h"

#include "analysis/jobs/redirection.h"
#include "base/order.h"

static int by_time(const void *a, const void *b)
{
    const struct mutation *x = a, *y = b;
    return COMPARE(x->ts_ns, y->ts_ns);
}

GArray *mutations_in_order(const struct jobs *jobs)
{
    GArray *mutations = g_array_new(FALSE, FALSE, sizeof(struct mutation));
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        const struct process *process = &jobs->recording->processes[id];
        for (uint32_t i = 0; i < process->access_count; i++) {
            const struct file_access *access = &process->accesses[i];
            if (file_access_is_use(access))
                continue;
            struct mutation mutation = {access->ts_ns, process, access,
                                        file_access_job(jobs, process, access)};
            g_array_append_val(mutations, mutation);
        }
    }
    g_array_sort(mutations, by_time); /* stable */
    return mutations;
}
