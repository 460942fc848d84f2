#include "analysis/graph/step_graph.h"

void step_graph_free(struct step_graph *steps)
{
    g_free(steps->all);
    g_free(steps->of_job);
    g_free(steps->in.edges);
    g_free(steps->in.start);
    g_free(steps->out.edges);
    g_free(steps->out.start);
    g_free(steps);
}

const struct step_edge *step_graph_last_edge(const struct step_graph *steps, uint32_t step)
{
    const struct step_edge *last = NULL;
    FOR_EDGES (edge, steps->in, step)
        if (!last || step_graph_release_ns(steps, edge) > step_graph_release_ns(steps, last))
            last = edge;
    return last;
}
