/* The request goes through a socket, so work is matched to its client by what both name. */
#include "analysis/jobs/servers.h"

#include "analysis/tools/path_class.h"

#include <string.h>

#define RUST_SUFFIX "extra-filename="

bool servers_is_server(const struct recording *recording, const struct program *programs,
                       uint32_t id)
{
    const struct process *process = &recording->processes[id];
    const struct process *parent = &recording->processes[process->parent];
    return tool_has(programs[id].exe, TOOL_CACHE) && process->parent && parent->successor != id &&
           !programs[id].source &&
           (process_is_left_running(process) ||
            (process->end != PROCESS_RUNNING && process->end_ns > parent->end_ns));
}

static bool is_client(const struct program *program, const struct process *process)
{
    return process->execed && tool_has(program->exe, TOOL_CACHE) && program->source;
}

static char *absolute(const struct program *program, const char *file)
{
    const char *cwd = recording_path(program->process->context->recording, program->process->cwd);
    return g_canonicalize_filename(file, *cwd == '/' ? cwd : "/");
}

/* Returns the object that @program makes, or the "-HASH" that ends the name of each of a crate's
 * files; or NULL. */
static char *output_key(const struct program *program)
{
    for (char **arg = program_args(program); program->role == ROLE_RUSTC && *arg; arg++)
        if (strstr(*arg, RUST_SUFFIX))
            return g_strdup(strstr(*arg, RUST_SUFFIX) + strlen(RUST_SUFFIX));
    if (program->output)
        return absolute(program, program->output);
    const char *base = program->source ? path_base(program->source) : "", *dot = strrchr(base, '.');
    g_autofree char *object = dot ? g_strdup_printf("%.*s.o", (int)(dot - base), base) : NULL;
    return object ? absolute(program, object) : NULL;
}

static char *source_key(const struct program *program)
{
    return program->source ? absolute(program, program->source) : NULL;
}

/* Takes @key, which may be NULL. Returns the client that had it at @ts_ns, or 0. */
static uint32_t find_client(GHashTable *clients, char *key, int64_t ts_ns)
{
    const GPtrArray *all = key ? g_hash_table_lookup(clients, key) : NULL;
    g_free(key);
    guint low = 0, high = all ? all->len : 0;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (((const struct process *)all->pdata[middle])->start_ns <= ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    const struct process *client = low ? all->pdata[low - 1] : NULL;
    return client && client->end_ns >= ts_ns ? client->id : 0;
}

/* Takes @key, which may be NULL. */
static void add_client(GHashTable *clients, char *key, const struct process *client)
{
    GPtrArray *all = key ? g_hash_table_lookup(clients, key) : NULL;
    if (key && !all)
        g_hash_table_insert(clients, g_steal_pointer(&key), all = g_ptr_array_new());
    if (all)
        g_ptr_array_add(all, (void *)client);
    g_free(key);
}

/* Returns the clients by their keys, or NULL if the build started no server. */
static GHashTable *index_clients(const struct recording *recording, const struct program *programs)
{
    bool has_server = false;
    for (uint32_t id = 1; !has_server && id <= recording->process_count; id++)
        has_server = servers_is_server(recording, programs, id);
    if (!has_server)
        return NULL;
    GHashTable *clients =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        if (!is_client(&programs[id], &recording->processes[id]))
            continue;
        add_client(clients, output_key(&programs[id]), &recording->processes[id]);
        add_client(clients, source_key(&programs[id]), &recording->processes[id]);
    }
    return clients;
}

bool *servers_credit_clients(const struct recording *recording, const struct program *programs,
                             uint32_t *head)
{
    bool *is_served = g_new0(bool, recording->process_count + 1);
    g_autoptr(GHashTable) clients = index_clients(recording, programs);
    for (uint32_t id = 1; clients && id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        uint32_t parent = process->parent, client = 0;
        is_served[id] =
            is_served[parent] || (head[parent] && servers_is_server(recording, programs, id));
        if (!is_served[id])
            continue;
        if (is_served[parent] && !head[parent] && process->execed &&
            !(client = find_client(clients, output_key(&programs[id]), process->start_ns)))
            client = find_client(clients, source_key(&programs[id]), process->start_ns);
        head[id] = client ? head[client] : is_served[parent] ? head[parent] : 0;
    }
    return is_served;
}

static uint32_t find_receiver(GHashTable *clients, const char *path, int64_t ts_ns)
{
    uint32_t client = find_client(clients, g_strdup(path), ts_ns);
    const char *dash = strrchr(path_base(path), '-');
    return client || !dash ? client
                           : find_client(clients, g_strndup(dash, strcspn(dash, ".")), ts_ns);
}

void servers_credit_outputs(struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    g_autoptr(GHashTable) clients = index_clients(recording, jobs->programs);
    for (uint32_t id = 1; clients && id <= recording->process_count; id++) {
        if (jobs->job_of[id] || !tool_has(jobs->programs[id].exe, TOOL_CACHE))
            continue;
        FOR_ACCESSES (access, &recording->processes[id]) {
            uint32_t made = access->op == FILE_WRITE ? access->path : access->to;
            uint32_t client =
                made ? find_receiver(clients, recording_path(recording, made), access->ts_ns) : 0;
            if (jobs->job_of[client])
                jobs_credit(jobs, id, access, jobs->job_of[client]);
        }
    }
}
