/* The input is read as each thing that make, Ninja and compilers print of a build's graph. */
#include "base/arrays.h"
#include "importers/input.h"
#include "importers/make/database.h"
#include "importers/make/depfile.h"
#include "importers/ninja/tools.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_and_compact(struct declared_graph *graph)
{
    declared_graph_compact(graph, TARGET_WANTED | TARGET_HAS_RECIPE);
    FOR_ROWS (const struct declared_target, target, graph->targets)
        FOR_ROWS (const struct declared_edge, edge, target->edges)
            g_assert_true(edge->target && edge->target < graph->targets->len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct byte_stream *streams[7];
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        streams[i] = stream_from_memory((struct bytes){data, size}, INPUT_INFLATION);
    g_autoptr(GArray) commands = g_array_new(FALSE, FALSE, sizeof(struct declared_command));
    g_autoptr(declared_graph) make = declared_graph_new(1, DECLARED_MAKE);
    if (make_database_read(streams[0], make, commands, NULL))
        check_and_compact(make);

    g_autoptr(declared_graph) ninja = declared_graph_new(1, DECLARED_NINJA);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free), unsure = g_ptr_array_new();
    ninja_read_targets(streams[1], names);
    ninja_read_graph(streams[2], ninja, TARGET_WANTED, unsure);
    ninja_read_query(streams[3], ninja);
    ninja_read_deps(streams[4], ninja);
    ninja_read_commands(streams[5], ninja, (char **)names->pdata, names->len, commands);
    depfile_read(streams[6], ninja, declared_graph_intern(ninja, "a.o"));
    check_and_compact(ninja);
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        stream_free(streams[i]);
    return 0;
}
