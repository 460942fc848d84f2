#include "timeline/flows.h"

/* Of a graph with more edges, which would take long to load, only the deciding ones are drawn. */
#define MAX_EDGES 500000

struct flows {
    const struct graph *graph;
    bool is_thinned;
    GArray *out, *in, *in_at_end; /* uint64_t */
};

struct flows *flows_new(const struct graph *graph)
{
    uint64_t edges = 0;
    for (uint32_t job = 1; job <= graph->jobs->count; job++)
        edges += graph->nodes[job].needs->len;
    struct flows *flows = g_new(struct flows, 1);
    *flows = (struct flows){
        .graph = graph,
        .is_thinned = edges > MAX_EDGES,
        .out = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .in = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .in_at_end = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
    };
    return flows;
}

void flows_free(struct flows *flows)
{
    g_array_unref(flows->out);
    g_array_unref(flows->in);
    g_array_unref(flows->in_at_end);
    g_free(flows);
}

static void add_edge(const struct flows *flows, GArray *ids, uint32_t writer, uint32_t reader)
{
    uint64_t id = (uint64_t)writer << 32 | reader;
    if (!flows->is_thinned || flows->graph->nodes[reader].last_awaited == writer)
        g_array_append_val(ids, id);
}

void flows_of_job(struct flows *flows, uint32_t job, struct timeline_slice *beginning,
                  struct timeline_slice *ending)
{
    const struct graph_node *node = &flows->graph->nodes[job];
    g_array_set_size(flows->out, 0);
    g_array_set_size(flows->in, 0);
    g_array_set_size(flows->in_at_end, 0);
    for (guint i = 0; i < node->needed_by->len; i++)
        add_edge(flows, flows->out, job, g_array_index(node->needed_by, uint32_t, i));
    for (guint i = 0; i < node->needs->len; i++) {
        /* The viewer drops an arrow that arrives before it sets out. */
        uint32_t writer = g_array_index(node->needs, struct need, i).job;
        add_edge(flows, writer < job ? flows->in : flows->in_at_end, writer, job);
    }
    beginning->flows_out = (const uint64_t *)(void *)flows->out->data;
    beginning->flows_out_count = flows->out->len;
    beginning->flows_in = (const uint64_t *)(void *)flows->in->data;
    beginning->flows_in_count = flows->in->len;
    ending->flows_in = (const uint64_t *)(void *)flows->in_at_end->data;
    ending->flows_in_count = flows->in_at_end->len;
}
