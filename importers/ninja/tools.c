#include "importers/ninja/tools.h"

#include "base/arrays.h"
#include "importers/input.h"

#include <string.h>

void ninja_read_targets(struct byte_stream *output, GPtrArray *names)
{
    g_autoptr(GString) line = g_string_new(NULL);
    while (input_line(output, line)) {
        const char *colon = g_strrstr(line->str, ": ");
        if (colon)
            g_ptr_array_add(names, g_strndup(line->str, colon - line->str));
    }
}

/*
 * The drawing calls files and commands by their addresses. A file may get its label after the
 * arrows that mention it.
 *
 *     "0x1" [label="a.o"]
 *     "0x2" -> "0x1" [label=" cc"]                    a command with one input and one output
 *     "0x3" [label="link", shape=ellipse]             any other command, with
 *     "0x3" -> "0x4"                                  each output
 *     "0x1" -> "0x3" [arrowhead=none style=dotted]    and each input; dotted if it only orders
 */
struct arrow {
    uint64_t from, to;
    enum {
        ARROW_PLAIN,
        ARROW_OUTPUT,
        ARROW_INPUT,
    } kind;
    bool is_phony, only_orders;
};

static uint64_t address_at(const char *quote)
{
    return g_ascii_strtoull(quote + 1, NULL, 16);
}

static void parse_drawing(struct byte_stream *output, struct declared_graph *graph,
                          GHashTable *files, GArray *arrows)
{
    g_autoptr(GString) line = g_string_new(NULL);
    bool is_phony = false;
    while (input_line(output, line)) {
        char *rest = line->str[0] == '"' ? strchr(line->str + 1, '"') : NULL;
        if (rest && g_str_has_prefix(rest, "\" [label=\"")) {
            char *label = rest + strlen("\" [label=\"");
            is_phony = g_str_equal(label, "phony\", shape=ellipse]");
            if (!g_str_has_suffix(label, "\"]") || g_str_equal(label, "\"]"))
                continue;
            g_string_truncate(line, line->len - strlen("\"]"));
            g_hash_table_insert(files, GSIZE_TO_POINTER(address_at(line->str)),
                                GUINT_TO_POINTER(declared_graph_intern(graph, label)));
        } else if (rest && g_str_has_prefix(rest, "\" -> \"")) {
            struct arrow arrow = {address_at(line->str), address_at(rest + strlen("\" -> "))};
            arrow.kind = strstr(rest, "[label=")      ? ARROW_PLAIN
                         : strstr(rest, "[arrowhead") ? ARROW_INPUT
                                                      : ARROW_OUTPUT;
            arrow.is_phony =
                arrow.kind == ARROW_PLAIN ? strstr(rest, "[label=\" phony\"]") != NULL : is_phony;
            arrow.only_orders = strstr(rest, "style=dotted") != NULL;
            g_array_append_val(arrows, arrow);
        }
    }
}

/* Gives @target its rule, and returns it; or returns 0 if an earlier drawing did. */
static uint32_t define(struct declared_graph *graph, uint32_t target, bool is_phony)
{
    uint32_t *flags = &declared_target(graph, target)->flags;
    if (!target || *flags & TARGET_HAS_RULE)
        return 0;
    *flags |= TARGET_HAS_RULE | (is_phony ? TARGET_PHONY : TARGET_HAS_RECIPE);
    return target;
}

static uint32_t file_at(GHashTable *files, uint64_t address)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(files, GSIZE_TO_POINTER(address)));
}

/*
 * Adds the command whose outputs start at @arrow, and returns its last arrow. An output has a label
 * only if something asked for it, so an earlier drawing may have shown some of them.
 */
static const struct arrow *add_command(struct declared_graph *graph, GHashTable *files,
                                       const struct arrow *arrow, const struct arrow *end)
{
    const struct arrow *inputs = arrow;
    uint32_t first = 0;
    for (; inputs < end && inputs->kind == ARROW_OUTPUT && inputs->from == arrow->from; inputs++) {
        uint32_t output = file_at(files, inputs->to);
        if (declared_target(graph, output)->flags & TARGET_HAS_RULE)
            first = declared_graph_first(graph, output);
    }
    bool is_known = first != 0, has_nameless = false;
    for (; arrow < inputs; arrow++) {
        has_nameless |= !file_at(files, arrow->to);
        uint32_t output = define(graph, file_at(files, arrow->to), arrow->is_phony);
        first = first ? first : output;
        if (output)
            declared_graph_group(graph, first, output);
    }
    if (first && has_nameless && !is_known)
        declared_target(graph, first)->flags |= TARGET_MAKES_MORE;
    for (; arrow < end && arrow->kind == ARROW_INPUT; arrow++)
        if (first && !is_known && file_at(files, arrow->from))
            declared_graph_add_edge(graph, first, file_at(files, arrow->from),
                                    arrow->only_orders ? EDGE_ORDERS : EDGE_BOTH);
    return arrow - 1;
}

void ninja_read_graph(struct byte_stream *output, struct declared_graph *graph, uint32_t flags,
                      GPtrArray *unsure)
{
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) arrows = g_array_new(FALSE, FALSE, sizeof(struct arrow));
    parse_drawing(output, graph, files, arrows);
    FOR_ROWS (const struct arrow, arrow, arrows) {
        uint32_t from = file_at(files, arrow->from), to = file_at(files, arrow->to);
        if (arrow->kind == ARROW_OUTPUT) {
            arrow = add_command(graph, files, arrow, arrow_end);
        } else if (arrow->kind == ARROW_PLAIN && from && define(graph, to, arrow->is_phony)) {
            declared_graph_add_edge(graph, to, from, EDGE_BOTH);
            g_ptr_array_add(unsure, (char *)declared_target(graph, to)->name);
        }
    }
    GHashTableIter each;
    void *target;
    for (g_hash_table_iter_init(&each, files); g_hash_table_iter_next(&each, NULL, &target);)
        declared_target(graph, GPOINTER_TO_UINT(target))->flags |= flags;
}

void ninja_read_query(struct byte_stream *output, struct declared_graph *graph)
{
    g_autoptr(GString) line = g_string_new(NULL);
    uint32_t target = 0;
    while (input_line(output, line)) {
        if (line->str[0] != ' ' && g_str_has_suffix(line->str, ":"))
            target = declared_graph_find(graph, g_string_truncate(line, line->len - 1)->str);
        else if (target && g_str_has_prefix(line->str, "    || "))
            FOR_FIRST_ROWS (struct declared_edge, edge, declared_target(graph, target)->edges, 1)
                edge->kind = EDGE_ORDERS;
    }
}

void ninja_read_deps(struct byte_stream *output, struct declared_graph *graph)
{
    g_autoptr(GString) line = g_string_new(NULL);
    uint32_t target = 0;
    while (input_line(output, line)) {
        if (!g_str_has_prefix(line->str, "    ")) {
            const char *end = g_strrstr(line->str, ": #deps ");
            g_string_truncate(line, end ? end - line->str : 0);
            target = declared_graph_first(graph, declared_graph_find(graph, line->str));
        } else if (target) {
            declared_graph_add_edge(graph, target,
                                    declared_graph_intern(graph, line->str + strlen("    ")),
                                    EDGE_RERUNS);
        }
    }
}

void ninja_read_commands(struct byte_stream *output, struct declared_graph *graph,
                         char *const *names, guint count, GArray *commands)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < count && input_line(output, line); i++) {
        struct declared_command command = {declared_graph_find(graph, names[i]),
                                           declared_graph_keep(graph, line->str)};
        g_array_append_val(commands, command);
    }
}
