#include "analysis/jobs/targets.h"

#include "base/arrays.h"

uint32_t targets_restart_of(const struct jobs *jobs, uint32_t process)
{
    const struct process *processes = jobs->recording->processes;
    uint32_t next = processes[process].successor;
    return next && processes[next].exe == processes[process].exe ? next : 0;
}

const char *target_title(const struct jobs *jobs, uint32_t id)
{
    if (!id)
        return "another job";
    const struct declared_target *target = jobs->targets->all[id].declared;
    const char *path = recording_shorten(jobs->recording, target->path);
    return *path == '/' ? target->name : path;
}

static void add_target(struct targets *targets, struct jobs *jobs, struct target target)
{
    uint32_t id = ++targets->count;
    const struct declared_target *declared = target.declared;
    target.first_edge = targets->edge_count;
    targets->edge_count += declared->edges->len;
    target.path = string_table_intern(jobs->paths, declared->path);
    target.real_path =
        declared->real_path ? string_table_intern(jobs->paths, declared->real_path) : target.path;
    target.next_alike = targets_at(targets, target.real_path);
    target.comes_first = declared->flags & TARGET_BUILD_FILE;
    g_hash_table_insert(targets->by_path, GUINT_TO_POINTER(target.real_path), GUINT_TO_POINTER(id));
    targets->all[id] = target;
}

static void add_graph(struct targets *targets, struct jobs *jobs,
                      const struct declared_graph *graph)
{
    uint32_t base = targets->count;
    for (uint32_t id = 1; id < graph->targets->len; id++)
        add_target(targets, jobs, (struct target){graph, declared_target(graph, id), base});
    for (uint32_t id = graph->process; id && !targets->graph_of[id];
         id = targets_restart_of(jobs, id))
        targets->graph_of[id] = graph;
    FOR_ROWS (const struct declared_run, run, graph->runs)
        if (targets->graph_of[jobs->recording->processes[run->process].parent] == graph)
            targets->of_run[run->process] = base + run->target;
}

struct visit {
    uint32_t target;
    guint next_edge;
};

static void sort_targets(struct targets *targets)
{
    g_autofree bool *is_seen = g_new0(bool, targets->count + 1);
    g_autofree struct visit *stack = g_new0(struct visit, targets->count + 1);
    uint32_t sorted = 0;
    for (uint32_t root = 1; root <= targets->count; root++) {
        uint32_t depth = !is_seen[root];
        is_seen[root] = true;
        for (stack[0] = (struct visit){root}; depth;) {
            struct visit *visit = &stack[depth - 1];
            const struct target *target = &targets->all[visit->target];
            const GArray *edges = target->declared->edges;
            if (visit->next_edge == edges->len) {
                targets->order[sorted++] = stack[--depth].target;
                continue;
            }
            uint32_t next = target->base +
                            g_array_index(edges, struct declared_edge, visit->next_edge++).target;
            if (!is_seen[next])
                stack[depth++] = (struct visit){next};
            is_seen[next] = true;
        }
    }
    while (sorted-- > 0) {
        const struct target *target = &targets->all[targets->order[sorted]];
        FOR_PREREQUISITES (edge, target)
            targets->all[target->base + edge->target].comes_first |=
                target->comes_first && edge->kind & EDGE_ORDERS;
    }
}

static void assign_jobs(struct targets *targets, struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    g_autofree uint32_t *nearest = g_new0(uint32_t, recording->process_count + 1);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        uint32_t parent = recording->processes[id].parent;
        nearest[id] = targets->graph_of[parent] ? targets->of_run[id] : nearest[parent];
    }
    for (uint32_t id = 1; id <= jobs->count; id++)
        jobs->jobs[id].target = nearest[jobs->jobs[id].root];
    for (uint32_t id = recording->process_count; id > 0; id--) {
        if (!targets->of_run[id])
            continue;
        targets->next_run[id] = targets->all[targets->of_run[id]].first_run;
        targets->all[targets->of_run[id]].first_run = id;
    }
}

/* Python reads DIR/__pycache__/NAME.TAG.pyc in place of DIR/NAME.py, at whose time it only looks.
 */
static void find_bytecode_sources(struct targets *targets, struct jobs *jobs)
{
    static const char cache[] = "/__pycache__/";
    g_autoptr(GHashTable) links = g_hash_table_new(NULL, NULL);
    for (const struct target *target = targets->all + targets->count; target > targets->all;
         target--)
        if (target->real_path != target->path)
            g_hash_table_insert(links, GUINT_TO_POINTER(target->path),
                                GUINT_TO_POINTER(target->real_path));
    for (uint32_t id = 1, end = string_table_end(jobs->paths); id < end; id++) {
        const char *path = jobs_path(jobs, id);
        const char *folder = g_str_has_suffix(path, ".pyc") ? g_strrstr(path, cache) : NULL;
        if (!folder)
            continue;
        const char *name = folder + strlen(cache);
        g_autofree char *text = g_strdup_printf("%.*s/%.*s.py", (int)(folder - path), path,
                                                (int)strcspn(name, "."), name);
        void *source = GUINT_TO_POINTER(string_table_intern(jobs->paths, text));
        void *real = g_hash_table_lookup(links, source);
        g_hash_table_insert(targets->source_of, GUINT_TO_POINTER(id), real ? real : source);
    }
}

struct targets *targets_find(struct jobs *jobs)
{
    const struct recording *recording = jobs->recording;
    if (!recording->declared->len)
        return NULL;
    size_t room = 1;
    FOR_ITEMS (const struct declared_graph, graph, recording->declared)
        room += graph->targets->len;
    struct targets *targets = g_new(struct targets, 1);
    *targets = (struct targets){
        .all = g_new0(struct target, room),
        .order = g_new0(uint32_t, room),
        .graph_of = g_new0(const struct declared_graph *, recording->process_count + 1),
        .of_run = g_new0(uint32_t, recording->process_count + 1),
        .next_run = g_new0(uint32_t, recording->process_count + 1),
        .by_path = g_hash_table_new(NULL, NULL),
        .source_of = g_hash_table_new(NULL, NULL),
    };
    FOR_ITEMS (const struct declared_graph, graph, recording->declared)
        add_graph(targets, jobs, graph);
    find_bytecode_sources(targets, jobs);
    sort_targets(targets);
    assign_jobs(targets, jobs);
    return targets;
}

void targets_free(struct targets *targets)
{
    g_free(targets->all);
    g_free(targets->order);
    g_free(targets->graph_of);
    g_free(targets->of_run);
    g_free(targets->next_run);
    g_hash_table_unref(targets->by_path);
    g_hash_table_unref(targets->source_of);
    g_free(targets);
}
