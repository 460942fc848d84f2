#include "model/declared_graph.h"

#include "base/arrays.h"
#include "base/hash.h"

static void clear_target(void *element)
{
    struct declared_target *target = element;
    g_clear_pointer(&target->edges, g_array_unref);
}

struct declared_graph *declared_graph_new(uint32_t process, enum declared_tool tool)
{
    struct declared_graph *graph = g_new(struct declared_graph, 1);
    *graph = (struct declared_graph){
        .process = process,
        .tool = tool,
        .directory = "",
        .targets = g_array_new(FALSE, TRUE, sizeof(struct declared_target)),
        .runs = g_array_new(FALSE, FALSE, sizeof(struct declared_run)),
        .texts = g_string_chunk_new(1 << 12),
        .by_name = g_hash_table_new(hash_text, g_str_equal),
    };
    g_array_set_clear_func(graph->targets, clear_target);
    declared_graph_append(graph, "");
    return graph;
}

void declared_graph_free(struct declared_graph *graph)
{
    g_array_unref(graph->targets);
    g_array_unref(graph->runs);
    g_hash_table_unref(graph->by_name);
    g_string_chunk_free(graph->texts);
    g_free(graph);
}

const char *declared_graph_keep(struct declared_graph *graph, const char *text)
{
    return text ? g_string_chunk_insert(graph->texts, text) : NULL;
}

uint32_t declared_graph_append(struct declared_graph *graph, const char *name)
{
    struct declared_target target = {
        .name = declared_graph_keep(graph, name),
        .path = "",
        .edges = g_array_new(FALSE, FALSE, sizeof(struct declared_edge)),
    };
    g_hash_table_insert(graph->by_name, (char *)target.name, GUINT_TO_POINTER(graph->targets->len));
    g_array_append_val(graph->targets, target);
    return graph->targets->len - 1;
}

uint32_t declared_graph_find(const struct declared_graph *graph, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(graph->by_name, name));
}

uint32_t declared_graph_intern(struct declared_graph *graph, const char *name)
{
    uint32_t target = declared_graph_find(graph, name);
    return target ? target : declared_graph_append(graph, name);
}

void declared_graph_add_edge(struct declared_graph *graph, uint32_t target, uint32_t prerequisite,
                             unsigned kind)
{
    struct declared_edge edge = {prerequisite, kind};
    if (target != prerequisite)
        g_array_append_val(declared_target(graph, target)->edges, edge);
}

void declared_graph_group(struct declared_graph *graph, uint32_t first, uint32_t sibling)
{
    struct declared_target *own = declared_target(graph, sibling);
    if (first == sibling || (own->flags | declared_target(graph, first)->flags) & TARGET_SIBLING)
        return;
    FOR_ROWS (const struct declared_edge, edge, own->edges)
        declared_graph_add_edge(graph, first, edge->target, edge->kind);
    g_array_set_size(own->edges, 0);
    declared_graph_add_edge(graph, sibling, first, EDGE_BOTH);
    declared_target(graph, first)->flags |= own->flags & (TARGET_WANTED | TARGET_BUILD_FILE);
    own->flags = (own->flags | TARGET_SIBLING | TARGET_HAS_RULE) & ~TARGET_HAS_RECIPE;
}

/* Returns, by target, its number among those to keep, or 0. */
static uint32_t *choose_targets(const struct declared_graph *graph, uint32_t flags)
{
    uint32_t count = graph->targets->len, *numbers = g_new0(uint32_t, count), queued = 0;
    g_autofree uint32_t *queue = g_new(uint32_t, count);
    FOR_ROWS (const struct declared_run, run, graph->runs)
        numbers[run->target] = 1;
    for (uint32_t id = 1; id < count; id++) {
        numbers[id] |= !!(declared_target(graph, id)->flags & flags);
        if (numbers[id])
            queue[queued++] = id;
    }
    for (uint32_t taken = 0; taken < queued; taken++) {
        FOR_ROWS (const struct declared_edge, edge, declared_target(graph, queue[taken])->edges) {
            if (!edge->kind)
                continue;
            if (!numbers[edge->target])
                queue[queued++] = edge->target;
            numbers[edge->target] = 1;
        }
    }
    for (uint32_t id = 1; id < count; id++)
        numbers[id] |= numbers[declared_graph_first(graph, id)];
    for (uint32_t id = 1, next = 1; id < count; id++)
        numbers[id] = numbers[id] ? next++ : 0;
    return numbers;
}

void declared_graph_spread_wants(struct declared_graph *graph)
{
    g_autofree uint32_t *numbers = choose_targets(graph, TARGET_WANTED);
    for (uint32_t id = 1; id < graph->targets->len; id++)
        declared_target(graph, id)->flags |= numbers[id] ? TARGET_WANTED : 0;
}

/* @places has, by new number, where the last edge to that target was put. */
static void renumber_edges(GArray *edges, const uint32_t *numbers, uint32_t *places)
{
    struct declared_edge *all = (struct declared_edge *)edges->data;
    guint kept = 0;
    for (guint i = 0; i < edges->len; i++) {
        struct declared_edge edge = {numbers[all[i].target], all[i].kind};
        uint32_t *place = &places[edge.target];
        if (*place < kept && all[*place].target == edge.target) {
            all[*place].kind |= edge.kind;
        } else if (edge.kind) {
            *place = kept;
            all[kept++] = edge;
        }
    }
    g_array_set_size(edges, kept);
}

void declared_graph_compact(struct declared_graph *graph, uint32_t flags)
{
    g_autofree uint32_t *numbers = choose_targets(graph, flags);
    g_autofree uint32_t *places = g_new0(uint32_t, graph->targets->len);
    g_hash_table_remove_all(graph->by_name);
    uint32_t count = 1;
    for (uint32_t id = 1; id < graph->targets->len; id++) {
        if (!numbers[id])
            continue;
        struct declared_target target = *declared_target(graph, id);
        renumber_edges(target.edges, numbers, places);
        *declared_target(graph, id) = *declared_target(graph, count);
        *declared_target(graph, count) = target;
        g_hash_table_insert(graph->by_name, (char *)target.name, GUINT_TO_POINTER(count++));
    }
    g_array_set_size(graph->targets, count);
    FOR_ROWS (struct declared_run, run, graph->runs)
        run->target = numbers[run->target];
}
