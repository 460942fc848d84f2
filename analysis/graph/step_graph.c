#include "analysis/graph/step_graph.h"

void step_graph_free(struct step_graph *steps)
{
    g_free(steps->all);
    g_free(steps->of_job);
    g_free(steps->done);
    g_free(steps->in.edges);
    g_free(steps->in.start);
    g_free(steps->out.edges);
    g_free(steps->out.start);
    g_free(steps);
}

static struct edge_index index_edges(const GArray *edges, uint32_t step_count, bool by_source)
{
    const struct step_edge *all = (const struct step_edge *)edges->data;
    struct edge_index index = {g_new(struct step_edge, edges->len + 1),
                               g_new0(uint32_t, step_count + 1)};
    for (guint i = 0; i < edges->len; i++)
        index.start[by_source ? all[i].from : all[i].to]++;
    for (uint32_t step = 0; step < step_count; step++)
        index.start[step + 1] += index.start[step];
    for (guint i = edges->len; i-- > 0;)
        index.edges[--index.start[by_source ? all[i].from : all[i].to]] = all[i];
    return index;
}

void step_graph_set_edges(struct step_graph *steps, const GArray *edges)
{
    steps->in = index_edges(edges, steps->count, false);
    steps->out = index_edges(edges, steps->count, true);
}

const struct step_edge *step_graph_last_edge(const struct step_graph *steps, uint32_t step)
{
    const struct step_edge *last = NULL;
    FOR_EDGES (edge, steps->in, step)
        if (!last || step_graph_release_ns(steps, edge) > step_graph_release_ns(steps, last))
            last = edge;
    return last;
}
