#include "analysis/files/outputs.h"

#include "analysis/files/bookkeeping.h"
#include "analysis/tools/path_class.h"

void outputs_assign(struct jobs *jobs, const struct file_history *history)
{
    const GArray *destinations = file_history_destinations(history);
    for (guint i = 0; i < destinations->len; i++) {
        struct file_destination made = g_array_index(destinations, struct file_destination, i);
        const struct file_change *last = file_history_at(history, made.path, INT64_MAX);
        if (last && !path_is_nameless(jobs_path(jobs, made.path)) &&
            !bookkeeping_is_cache_entry(jobs, last->process, made.path))
            g_array_append_val(jobs->jobs[made.job].outputs, made.path);
    }

    g_autofree uint32_t *listed_for = g_new0(uint32_t, string_table_end(jobs->paths));
    for (uint32_t id = 1; id <= jobs->count; id++) {
        GArray *outputs = jobs->jobs[id].outputs;
        guint kept = 0;
        for (guint i = 0; i < outputs->len; i++) {
            uint32_t path = g_array_index(outputs, uint32_t, i);
            if (listed_for[path] != id)
                g_array_index(outputs, uint32_t, kept++) = path;
            listed_for[path] = id;
        }
        g_array_set_size(outputs, kept);
    }
}
