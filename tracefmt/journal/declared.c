#include "tracefmt/journal/declared.h"

#include "base/arrays.h"
#include "tracefmt/container.h"

#define KIND_BITS 2

static void write_head(struct wire *out, const struct declared_graph *graph)
{
    wire_nonzero(out, FIELD_DECLARED_GRAPH_PROCESS, graph->process);
    wire_nonzero(out, FIELD_DECLARED_GRAPH_TOOL, graph->tool);
    wire_nonzero(out, FIELD_DECLARED_GRAPH_IS_SERIAL, graph->is_serial);
    wire_text(out, FIELD_DECLARED_GRAPH_DIRECTORY, graph->directory);
    wire_text(out, FIELD_DECLARED_GRAPH_FAILURE, graph->failure);
    wire_text(out, FIELD_DECLARED_GRAPH_WITHHELD, graph->withheld);
    wire_nonzero(out, FIELD_DECLARED_GRAPH_TARGET_COUNT, graph->targets->len - 1);
    size_t column = wire_begin(out, FIELD_DECLARED_GRAPH_RUN_PROCESS);
    FOR_ROWS (const struct declared_run, run, graph->runs)
        wire_append_varint(out, run->process);
    wire_end(out, column);
    column = wire_begin(out, FIELD_DECLARED_GRAPH_RUN_TARGET);
    FOR_ROWS (const struct declared_run, run, graph->runs)
        wire_append_varint(out, run->target);
    wire_end(out, column);
}

static void write_target(struct wire *out, const struct declared_target *target)
{
    wire_text(out, FIELD_DECLARED_TARGET_NAME, target->name);
    wire_text(out, FIELD_DECLARED_TARGET_PATH, target->path);
    wire_text(out, FIELD_DECLARED_TARGET_REAL_PATH, target->real_path);
    wire_text(out, FIELD_DECLARED_TARGET_RULE_FILE, target->rule_file);
    wire_nonzero(out, FIELD_DECLARED_TARGET_RULE_LINE, target->rule_line);
    wire_nonzero(out, FIELD_DECLARED_TARGET_FLAGS, target->flags);
    size_t column = wire_begin(out, FIELD_DECLARED_TARGET_EDGE);
    FOR_ROWS (const struct declared_edge, edge, target->edges)
        wire_append_varint(out, (uint32_t)edge->target << KIND_BITS | edge->kind);
    wire_end(out, column);
}

void declared_write(struct wire *out, const struct declared_graph *graph, uint32_t target)
{
    size_t record =
        wire_begin(out, target ? FIELD_CHUNK_DECLARED_TARGET : FIELD_CHUNK_DECLARED_GRAPH);
    if (target)
        write_target(out, declared_target(graph, target));
    else
        write_head(out, graph);
    wire_end(out, record);
}

static const char *keep(struct declared_graph *graph, ProtobufCBinaryData bytes, const char *absent)
{
    return bytes.len ? g_string_chunk_insert_len(graph->texts, (const char *)bytes.data,
                                                 (gssize)bytes.len)
                     : absent;
}

static void close_if_whole(struct declared_reader *reader)
{
    if (reader->open->targets->len <= reader->target_count)
        return;
    if (!reader->whole)
        reader->whole = g_ptr_array_new();
    g_ptr_array_add(reader->whole, g_steal_pointer(&reader->open));
}

static const char *abandon(struct declared_reader *reader, const char *fault)
{
    g_clear_pointer(&reader->open, declared_graph_free);
    return fault;
}

const char *declared_read_graph(struct declared_reader *reader, const Journal__DeclaredGraph *in)
{
    const char *fault = reader->open ? abandon(reader, "a declared graph lacks targets") : NULL;
    struct declared_graph *graph = reader->open =
        declared_graph_new(in->process, MIN(in->tool, DECLARED_TOOL_COUNT));
    reader->target_count = in->target_count;
    graph->is_serial = in->is_serial;
    graph->directory = keep(graph, in->directory, "");
    graph->failure = keep(graph, in->failure, NULL);
    graph->withheld = keep(graph, in->withheld, NULL);
    for (size_t i = 0; i < in->n_run_process; i++) {
        if (i >= in->n_run_target || !in->run_target[i] || in->run_target[i] > in->target_count)
            return abandon(reader, "a process ran for a target that is not declared");
        struct declared_run run = {in->run_process[i], in->run_target[i]};
        g_array_append_val(graph->runs, run);
    }
    close_if_whole(reader);
    return fault;
}

const char *declared_read_target(struct declared_reader *reader, const Journal__DeclaredTarget *in)
{
    struct declared_graph *graph = reader->open;
    if (!graph)
        return "a target is in no declared graph";
    g_autofree char *name =
        g_strndup(in->name.len ? (const char *)in->name.data : "", in->name.len);
    uint32_t id = declared_graph_append(graph, name);
    struct declared_target *target = declared_target(graph, id);
    target->path = keep(graph, in->path, "");
    target->real_path = keep(graph, in->real_path, NULL);
    target->rule_file = keep(graph, in->rule_file, NULL);
    target->rule_line = in->rule_line;
    target->flags = in->flags;
    for (size_t i = 0; i < in->n_edge; i++) {
        uint32_t prerequisite = in->edge[i] >> KIND_BITS;
        if (!prerequisite || prerequisite > reader->target_count)
            return abandon(reader, "a prerequisite is not declared");
        declared_graph_add_edge(graph, id, prerequisite, in->edge[i] & EDGE_BOTH);
    }
    close_if_whole(reader);
    return NULL;
}

static bool fits(const struct declared_graph *graph, const struct recording *recording)
{
    const GPtrArray *earlier = recording->declared;
    const struct declared_graph *last = earlier->len ? earlier->pdata[earlier->len - 1] : NULL;
    bool is_sound =
        graph->process > (last ? last->process : 0) && graph->process <= recording->process_count;
    FOR_ROWS (const struct declared_run, run, graph->runs)
        is_sound &= run->process > graph->process && run->process <= recording->process_count;
    return is_sound;
}

const char *declared_read_finish(struct declared_reader *reader, struct recording *recording)
{
    const char *fault = reader->open ? abandon(reader, "a declared graph lacks targets") : NULL;
    g_autoptr(GPtrArray) whole = g_steal_pointer(&reader->whole);
    for (guint i = 0; whole && i < whole->len; i++) {
        g_autoptr(declared_graph) graph = whole->pdata[i];
        if (!fits(graph, recording))
            fault = "a declared graph is of processes that are not in the recording";
        else if (graph->tool < DECLARED_TOOL_COUNT)
            g_ptr_array_add(recording->declared, g_steal_pointer(&graph));
    }
    return fault;
}
