/*
 * The output has the recipes that would run, each after a line that names its target, and then the
 * database. In the database's section "# Files", a blank line ends each entry:
 *
 *     # Not a target:                                  only if it has no rule
 *     app: CFLAGS = -O2                                its own variables, each after a comment
 *     app: main.o .WAIT util.o | build
 *     #  Implicit rule search has not been done.       and other remarks, with two spaces
 *     #  recipe to execute (from 'Makefile', line 5):
 *     <tab>$(CC) -o $@ $^
 */
#include "importers/make/database.h"

#include "base/arrays.h"
#include "base/error.h"
#include "base/words.h"
#include "importers/input.h"

#include <stdlib.h>

/* A name is looked for among this many words in a row, since make does not escape its spaces. */
#define MAX_WORDS_IN_NAME 16

enum section {
    SECTION_TRACE,
    SECTION_VARIABLES,
    SECTION_FILES,
    SECTION_REST,
    SECTION_END,
};

/* Names that wait until all targets are known. */
struct name_list {
    uint32_t target;
    const char *text;
};

struct parser {
    struct declared_graph *graph;
    GArray *commands;
    enum section section;
    bool knows_wait; /* it is make 4.4 or later */
    GString *line, *previous, *command;
    GStringChunk *texts;
    GArray *prerequisites, *groups; /* struct name_list */
    GArray *self_judging;           /* uint32_t: targets whose recipe decides whether to work */
    const char *makefiles;
    uint32_t target; /* that the lines are about, or 0 */
    bool lacks_rule;
    bool has_spaces; /* some name has one */
};

static const char *after(const char *text, const char *prefix)
{
    return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : NULL;
}

/* Returns the target that a line of --trace announces, for the caller to free; or NULL. */
static char *find_announced(const char *line)
{
    static const char *const forms[][2] = {{": update target '", "' due to: "},
                                           {": target '", "' does not exist"}};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        const char *start = strstr(line, forms[i][0]);
        const char *end = start ? strstr(start + strlen(forms[i][0]), forms[i][1]) : NULL;
        if (end)
            return g_strndup(start + strlen(forms[i][0]), end - start - strlen(forms[i][0]));
    }
    return NULL;
}

static void read_trace(struct parser *parser, const char *line)
{
    g_autofree char *announced = parser->command->len ? NULL : find_announced(line);
    if (announced) {
        parser->target = declared_graph_intern(parser->graph, announced);
        return;
    }
    g_string_append(parser->command, line);
    if (g_str_has_suffix(line, "\\")) {
        g_string_append_c(parser->command, '\n');
        return;
    }
    struct declared_command command = {parser->target,
                                       declared_graph_keep(parser->graph, parser->command->str)};
    if (command.target)
        g_array_append_val(parser->commands, command);
    g_string_truncate(parser->command, 0);
}

static void read_variable(struct parser *parser, const char *line)
{
    const char *value;
    if ((value = after(line, "CURDIR := ")) || (value = after(line, "CURDIR = ")))
        parser->graph->directory = declared_graph_keep(parser->graph, value);
    else if ((value = after(line, "MAKEFILE_LIST := ")) ||
             (value = after(line, "MAKEFILE_LIST = ")))
        parser->makefiles = g_string_chunk_insert(parser->texts, value);
    else if ((value = after(line, ".FEATURES := ")))
        parser->knows_wait = strstr(value, "notintermediate") != NULL;
}

static void defer(struct parser *parser, GArray *lists, const char *names)
{
    struct name_list list = {parser->target, g_string_chunk_insert(parser->texts, names)};
    g_array_append_val(lists, list);
}

static void begin_entry(struct parser *parser, char *header)
{
    char *colon = strchr(header, ':');
    while (colon && !strchr(" ", colon[1 + (colon[1] == ':')]))
        colon = strchr(colon + 1, ':');
    if (!colon)
        return;
    *colon = '\0';
    parser->target = declared_graph_intern(parser->graph, header);
    parser->has_spaces |= strchr(header, ' ') != NULL;
    declared_target(parser->graph, parser->target)->flags |=
        (parser->lacks_rule ? 0 : TARGET_HAS_RULE) | (colon[1] == ':' ? TARGET_DOUBLE_COLON : 0);
    defer(parser, parser->prerequisites, colon + 1 + (colon[1] == ':'));
}

static void read_recipe_origin(struct parser *parser, const char *origin)
{
    struct declared_target *target = declared_target(parser->graph, parser->target);
    const char *file = after(origin, "(from '"), *end = file ? g_strrstr(file, "', line ") : NULL;
    target->flags |= TARGET_HAS_RULE;
    if (!end || target->rule_file)
        return;
    g_autofree char *name = g_strndup(file, end - file);
    target->rule_file = g_string_chunk_insert_const(parser->graph->texts, name);
    target->rule_line = strtoul(end + strlen("', line "), NULL, 10);
}

static void read_remark(struct parser *parser, const char *remark)
{
    uint32_t *flags = &declared_target(parser->graph, parser->target)->flags;
    const char *rest;
    if (g_str_has_prefix(remark, "Phony target"))
        *flags |= TARGET_PHONY | TARGET_HAS_RULE;
    else if (starts_with_any(remark, WORDS("File has been updated", "Command line target")))
        *flags |= TARGET_WANTED;
    else if (g_str_has_prefix(remark, "File is an intermediate"))
        *flags |= TARGET_INTERMEDIATE;
    else if ((rest = after(remark, "Also makes:")))
        defer(parser, parser->groups, rest);
    else if ((rest = after(remark, "recipe to execute ")))
        read_recipe_origin(parser, rest);
}

static void read_recipe_line(struct parser *parser, const char *line)
{
    const char *command = line + strspn(line, " \t@+-");
    if (!g_strv_contains(WORDS("", ":", "true"), command))
        declared_target(parser->graph, parser->target)->flags |= TARGET_HAS_RECIPE;
    if (contains_any(line, WORDS("$^", "$+", "$(^", "$(+", "${^", "$(LINK.o)")))
        declared_target(parser->graph, parser->target)->flags |= TARGET_TAKES_ALL;
    if (strstr(line, "call if_changed"))
        g_array_append_val(parser->self_judging, parser->target);
}

static void read_entry_line(struct parser *parser, const char *line)
{
    const char *remark = after(line, "#  ");
    if (!*line) {
        parser->target = 0;
        parser->lacks_rule = false;
    } else if (g_str_equal(line, "# Not a target:")) {
        parser->lacks_rule = true;
    } else if (remark && !parser->target) {
        begin_entry(parser, parser->previous->str);
    }
    if (parser->target && remark)
        read_remark(parser, remark);
    else if (parser->target && *line != '#')
        read_recipe_line(parser, line);
}

static void read_line(struct parser *parser, const char *line)
{
    static const char *const ends[] = {
        [SECTION_TRACE] = "# Make data base, printed on ",
        [SECTION_VARIABLES] = "# Files",
        [SECTION_FILES] = "# files hash-table stats:",
        [SECTION_REST] = "# Finished Make data base on ",
    };
    if (g_str_has_prefix(line, ends[parser->section])) {
        parser->section++;
        parser->target = 0;
    } else if (parser->section == SECTION_TRACE) {
        read_trace(parser, line);
    } else if (parser->section == SECTION_VARIABLES) {
        read_variable(parser, line);
    } else if (parser->section == SECTION_FILES) {
        read_entry_line(parser, line);
    }
}

/* Takes the next name off *@rest, and returns it in parser->line; or NULL at the end. Of several
 * words that are a name together, it takes them all. */
static const char *take_name(struct parser *parser, const char **rest)
{
    const char *start = *rest + strspn(*rest, " "), *end = strchrnul(start, ' '), *further = end;
    for (int i = 1; parser->has_spaces && *further && i < MAX_WORDS_IN_NAME; i++) {
        further = strchrnul(further + 1, ' ');
        g_string_append_len(g_string_truncate(parser->line, 0), start, further - start);
        end = declared_graph_find(parser->graph, parser->line->str) ? further : end;
    }
    *rest = end;
    g_string_append_len(g_string_truncate(parser->line, 0), start, end - start);
    return end > start ? parser->line->str : NULL;
}

static void link_prerequisites(struct parser *parser, const struct name_list *list)
{
    unsigned kind = EDGE_BOTH;
    for (const char *rest = list->text, *name; (name = take_name(parser, &rest));) {
        if (g_str_equal(name, "|"))
            kind = EDGE_ORDERS;
        else
            declared_graph_add_edge(parser->graph, list->target,
                                    declared_graph_intern(parser->graph, name), kind);
    }
}

/* Returns a new target that waits for all of @earlier. */
static uint32_t add_barrier(struct declared_graph *graph, const GArray *earlier)
{
    g_autofree char *name = g_strdup_printf(".WAIT %u", graph->targets->len);
    uint32_t barrier = declared_graph_append(graph, name);
    declared_target(graph, barrier)->flags = TARGET_BARRIER | TARGET_PHONY;
    FOR_ROWS (const uint32_t, target, earlier)
        declared_graph_add_edge(graph, barrier, *target, EDGE_ORDERS);
    return barrier;
}

/* Make does not look at what follows a .WAIT, nor at all that this needs, until what precedes it is
 * done. @seen_for has, by target, the last parent whose prerequisites led to it. */
static void expand_waits(struct declared_graph *graph, uint32_t parent, uint32_t wait,
                         GArray *seen_for)
{
    g_autoptr(GArray) edges = g_array_copy(declared_target(graph, parent)->edges);
    g_autoptr(GArray) earlier = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint32_t barrier = 0;
    g_array_set_size(declared_target(graph, parent)->edges, 0);
    FOR_ROWS (const struct declared_edge, edge, edges) {
        uint32_t id = edge->target;
        if (id == wait) {
            barrier = add_barrier(graph, earlier);
            g_array_append_val(g_array_set_size(earlier, 0), barrier);
            continue;
        }
        declared_graph_add_edge(graph, parent, id, edge->kind);
        g_array_append_val(earlier, id);
        for (g_array_append_val(stack, id); stack->len;) {
            id = g_array_index(stack, uint32_t, stack->len - 1);
            g_array_set_size(stack, stack->len - 1);
            if (id == wait || id >= seen_for->len ||
                g_array_index(seen_for, uint32_t, id) == parent)
                continue;
            g_array_index(seen_for, uint32_t, id) = parent;
            FOR_ROWS (const struct declared_edge, below, declared_target(graph, id)->edges)
                g_array_append_vals(stack, &(uint32_t){below->target}, 1);
            if (barrier && declared_target(graph, id)->flags & TARGET_HAS_RECIPE)
                declared_graph_add_edge(graph, id, barrier, EDGE_ORDERS);
        }
    }
}

static void expand_all_waits(struct declared_graph *graph)
{
    uint32_t wait = declared_graph_find(graph, ".WAIT"), count = graph->targets->len;
    g_autoptr(GArray) seen_for =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), count);
    for (uint32_t id = 1; wait && id < count; id++) {
        bool waits = false;
        FOR_ROWS (const struct declared_edge, edge, declared_target(graph, id)->edges)
            waits |= edge->target == wait;
        if (waits && declared_target(graph, id)->flags & TARGET_WANTED)
            expand_waits(graph, id, wait, seen_for);
    }
}

/* Kbuild's recipes depend on FORCE only so that they can compare their own commands. */
static void drop_force(struct parser *parser)
{
    uint32_t force = declared_graph_find(parser->graph, "FORCE");
    FOR_ROWS (const uint32_t, target, parser->self_judging)
        FOR_ROWS (struct declared_edge, edge, declared_target(parser->graph, *target)->edges)
            edge->kind = edge->target == force ? EDGE_ORDERS : edge->kind;
}

static void link_targets(struct parser *parser)
{
    struct declared_graph *graph = parser->graph;
    const char *rest, *name;
    FOR_ROWS (const struct name_list, list, parser->prerequisites)
        link_prerequisites(parser, list);
    drop_force(parser);
    if (parser->knows_wait)
        expand_all_waits(graph);
    for (rest = parser->makefiles ? parser->makefiles : ""; (name = take_name(parser, &rest));) {
        uint32_t makefile = declared_graph_find(graph, name);
        declared_target(graph, makefile)->flags |= makefile ? TARGET_BUILD_FILE : 0;
    }
    /* The first by name leads, since the order of the entries is that of a hash table. */
    FOR_ROWS (const struct name_list, list, parser->groups) {
        uint32_t first = list->target;
        for (rest = list->text; (name = take_name(parser, &rest));) {
            uint32_t other = declared_graph_intern(graph, name);
            bool leads = declared_target(graph, other)->flags & TARGET_HAS_RECIPE &&
                         strcmp(name, declared_target(graph, first)->name) < 0;
            first = leads ? other : first;
        }
        declared_graph_group(graph, first, list->target);
        for (rest = list->text; (name = take_name(parser, &rest));)
            declared_graph_group(graph, first, declared_graph_find(graph, name));
    }
    declared_graph_spread_wants(graph); /* make passes over intermediate files */
    const struct declared_target *serial =
        declared_target(graph, declared_graph_find(graph, ".NOTPARALLEL"));
    graph->is_serial =
        serial->flags & TARGET_HAS_RULE && !(parser->knows_wait && serial->edges->len);
}

bool make_database_read(struct byte_stream *output, struct declared_graph *graph, GArray *commands,
                        GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL), previous = g_string_new(NULL),
                       command = g_string_new(NULL);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
    g_autoptr(GArray) prerequisites = g_array_new(FALSE, FALSE, sizeof(struct name_list)),
                      groups = g_array_new(FALSE, FALSE, sizeof(struct name_list)),
                      self_judging = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct parser parser = {graph, commands,      .line = line, previous,    command,
                            texts, prerequisites, groups,       self_judging};
    while (parser.section != SECTION_END && input_line(output, line)) {
        read_line(&parser, line->str);
        if (parser.section == SECTION_FILES && !parser.target)
            g_string_assign(previous, line->str);
    }
    if (!stream_check(output, error))
        return false;
    if (parser.section != SECTION_END)
        return error_set(error, "it printed no database");
    link_targets(&parser);
    return true;
}
