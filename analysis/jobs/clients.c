#include "analysis/jobs/clients.h"

enum {
    MAX_LINKS = 8, /* the forks and wrappers between a server and its client */
};

uint32_t clients_starter(const struct recording *recording, const struct program *programs,
                         uint32_t id)
{
    const struct program *server = &programs[id];
    bool may_serve = server->tool && tool_is(server->exe, "java") && server->process->id == id;
    uint32_t above = may_serve ? recording->processes[id].parent : 0;
    for (int i = 0; above && i < MAX_LINKS; i++, above = recording->processes[above].parent) {
        if (programs[above].tool == server->tool && recording->processes[above].execed)
            return programs[above].is_shell ? id : above;
        if (programs[above].role != ROLE_WRAPPER && recording->processes[above].execed)
            break;
    }
    return id;
}

GArray *clients_find(const struct recording *recording, const struct program *programs)
{
    GArray *clients = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GPtrArray) served = g_ptr_array_new(); /* the tools that have a server so far */
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct program *program = &programs[id];
        if (!tool_has(program->tool, TOOL_HAS_LAUNCHER) || program->is_shell ||
            !recording->processes[id].execed)
            continue;
        uint32_t starter = clients_starter(recording, programs, id);
        bool is_served = g_ptr_array_find(served, program->tool, NULL);
        if (starter != id && !is_served)
            g_ptr_array_add(served, (void *)program->tool);
        if (is_served == (starter == id))
            g_array_append_val(clients, starter);
    }
    return clients;
}

uint32_t clients_at(const struct recording *recording, const struct program *programs,
                    const GArray *clients, uint32_t id, int64_t ts_ns)
{
    uint32_t starter = clients_starter(recording, programs, id);
    if (starter == id || recording->processes[starter].end_ns > ts_ns)
        return starter;
    const uint32_t *all = (const uint32_t *)clients->data;
    guint low = 0, high = clients->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (recording->processes[all[middle]].start_ns <= ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low && programs[all[low - 1]].tool == programs[id].tool ? all[low - 1] : starter;
}
