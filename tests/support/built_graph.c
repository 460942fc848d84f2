#include "tests/support/built_graph.h"

struct built_graph *built_graph_new(struct synthetic *build)
{
    struct built_graph *built = g_new(struct built_graph, 1);
    built->recording = synthetic_finish(build);
    built->build = build_new(built->recording);
    built->jobs = build_jobs(built->build);
    built->graph = build_graph(built->build);
    built->text = g_string_new(NULL);
    return built;
}

void built_graph_free(struct built_graph *built)
{
    build_free(built->build);
    recording_free(built->recording);
    g_string_free(built->text, TRUE);
    g_free(built);
}

static void spell(struct built_graph *built, const char *separator, uint32_t job)
{
    g_string_append_printf(built->text, "%s%s", built->text->len ? separator : "",
                           built->jobs->programs[built->jobs->jobs[job].root].name);
}

static const char *spell_edges(struct built_graph *built, bool needs)
{
    g_string_truncate(built->text, 0);
    for (uint32_t id = 1; id <= built->jobs->count; id++) {
        const struct graph_node *node = &built->graph->nodes[id];
        for (guint i = 0; i < (needs ? node->needs : node->after)->len; i++) {
            if (!i)
                spell(built, " ", id);
            spell(built, i ? "," : "<",
                  needs ? g_array_index(node->needs, struct need, i).job
                        : g_array_index(node->after, uint32_t, i));
        }
    }
    return built->text->str;
}

const char *built_graph_needs(struct built_graph *built)
{
    return spell_edges(built, true);
}

const char *built_graph_afters(struct built_graph *built)
{
    return spell_edges(built, false);
}

const char *built_graph_path(struct built_graph *built)
{
    g_string_truncate(built->text, 0);
    for (guint i = 0; i < built->graph->critical_path->len; i++)
        spell(built, " ", g_array_index(built->graph->critical_path, uint32_t, i));
    return built->text->str;
}

uint32_t synthetic_job(struct synthetic *build, uint32_t parent, const char *command,
                       int64_t start_ms, int64_t end_ms, const char *inputs, const char *outputs)
{
    uint32_t process = synthetic_run(build, parent, MS(start_ms), command);
    g_auto(GStrv) read = g_strsplit(inputs, " ", -1);
    g_auto(GStrv) written = g_strsplit(outputs, " ", -1);
    for (char **path = read; *path; path++)
        synthetic_read(build, process, MS(start_ms) + US(100), *path);
    for (char **path = written; *path; path++)
        synthetic_write(build, process, MS(end_ms) - US(100), *path);
    synthetic_exit(build, process, MS(end_ms), 0)->usage.write_bytes = 1;
    return process;
}
