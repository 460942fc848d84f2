/* The request goes through a socket, so a compile is matched to its client by what both name. */
#include "analysis/jobs/servers.h"

#include "analysis/tools/path_class.h"

bool servers_is_server(const struct recording *recording, const struct program *programs,
                       uint32_t id)
{
    const struct process *process = &recording->processes[id];
    const struct process *parent = &recording->processes[process->parent];
    return tool_has(programs[id].exe, TOOL_CACHE) && process->parent && parent->successor != id &&
           (process_is_left_running(process) ||
            (process->end != PROCESS_RUNNING && process->end_ns > parent->end_ns));
}

static char *key_of(const struct program *program, const char *file)
{
    return g_strdup_printf("%u %s", program->process->cwd, file);
}

static uint32_t find_client(GHashTable *clients, const struct program *program, const char *file)
{
    g_autofree char *key = file ? key_of(program, file) : NULL;
    const struct process *client = key ? g_hash_table_lookup(clients, key) : NULL;
    return client && client->end_ns >= program->process->start_ns ? client->id : 0;
}

void servers_credit_clients(const struct recording *recording, const struct program *programs,
                            uint32_t *head)
{
    g_autoptr(GHashTable) clients = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree bool *is_served = g_new0(bool, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        const struct program *program = &programs[id];
        uint32_t parent = process->parent, client = 0;
        is_served[id] = is_served[parent] || servers_is_server(recording, programs, id);
        if (is_served[parent] && head[parent]) {
            bool is_request = process->execed && tool_has(programs[parent].exe, TOOL_CACHE);
            if (is_request && !(client = find_client(clients, program, program->output)))
                client = find_client(clients, program,
                                     program->source ? path_base(program->source) : NULL);
            head[id] = head[client ? client : parent];
        } else if (head[id] && process->execed && tool_has(program->exe, TOOL_CACHE) &&
                   program->source) {
            g_hash_table_insert(clients, key_of(program, path_base(program->source)),
                                (void *)process);
            if (program->output)
                g_hash_table_insert(clients, key_of(program, program->output), (void *)process);
        }
    }
}
