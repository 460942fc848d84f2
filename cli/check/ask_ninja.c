/* Ninja is asked with several of its -t tools, none of which builds anything. */
#include "base/arrays.h"
#include "base/error.h"
#include "cli/check/question.h"
#include "importers/ninja/tools.h"

#include <stdlib.h>

/* Of the names on one command line; the kernel allows 2 MB with the usual limit on the stack. */
#define MAX_NAME_BYTES (512 << 10)

struct invocation {
    const char *folder, *manifest;
    GPtrArray *goals; /* char *, borrowed */
};

static void parse_arguments(char **argv, struct invocation *invocation)
{
    bool takes_options = true;
    for (char **word = argv + 1; *word; word++) {
        if (!takes_options || **word != '-') {
            g_ptr_array_add(invocation->goals, *word);
            continue;
        }
        takes_options = !g_str_equal(*word, "--");
        const char *letter = (*word)[1] == '-' ? NULL : strpbrk(*word, "CfjkldwtN");
        const char *value = !letter ? NULL : letter[1] ? letter + 1 : word[1] ? *++word : NULL;
        if (value && *letter == 'C')
            invocation->folder = value;
        if (value && *letter == 'f')
            invocation->manifest = value;
    }
}

/* Runs @tool on as many of the @names from *@next on as fit, and moves that past them. */
static bool run_tool(struct question *question, const struct invocation *invocation,
                     const char *const *tool, const GPtrArray *names, guint *next,
                     struct answer *answer, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words,
                        (const char **)WORDS(question->argv[0], "-C", question->graph->directory,
                                             "-f", invocation->manifest, "-n", "-t"));
    g_strv_builder_addv(words, (const char **)tool);
    for (size_t bytes = 0, count = 0;
         names && *next < names->len && (bytes < MAX_NAME_BYTES || count < 2); ++*next, count++) {
        const char *name = names->pdata[*next];
        g_autofree char *operand = g_strconcat(*name == '-' ? "./" : "", name, NULL);
        g_strv_builder_add(words, operand);
        bytes += strlen(operand) + 1 + sizeof(char *);
    }
    g_auto(GStrv) argv = g_strv_builder_end(words);
    struct sandbox_request request = {.argv = argv, .environment = question->environment};
    if (!question_put(question, request, answer, error))
        return false;
    g_autofree char *complaint = answer_complaint(answer);
    return !answer->result.status || error_set(error, "-t %s said '%s'", *tool, complaint);
}

/* Draws what @names need. With none, that is what the default targets need. */
static bool draw(struct question *question, const struct invocation *invocation,
                 const GPtrArray *names, uint32_t flags, GPtrArray *unsure, GError **error)
{
    /* Each drawing starts with the last name of the one before, lest a command's outputs be parted.
     */
    for (guint next = 0;; next--) {
        g_auto(answer) answer = {0};
        if (!run_tool(question, invocation, WORDS("graph"), names, &next, &answer, error))
            return false;
        ninja_read_graph(answer.output, question->graph, flags, unsure);
        if (next == names->len)
            return true;
    }
}

static bool ask_for_edges(struct question *question, const struct invocation *invocation,
                          GError **error)
{
    g_autoptr(GPtrArray) unsure = g_ptr_array_new();
    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func(g_free);
    g_auto(answer) all = {0};
    if (!run_tool(question, invocation, WORDS("targets", "all"), NULL, NULL, &all, error))
        return false;
    ninja_read_targets(all.output, outputs);
    if (!draw(question, invocation, outputs, 0, unsure, error) ||
        !draw(question, invocation, invocation->goals, TARGET_WANTED, unsure, error))
        return false;
    for (guint next = 0; next < unsure->len;) {
        g_auto(answer) answer = {0};
        if (!run_tool(question, invocation, WORDS("query"), unsure, &next, &answer, error))
            return false;
        ninja_read_query(answer.output, question->graph);
    }
    return true;
}

static bool ask_for_commands(struct question *question, const struct invocation *invocation,
                             GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_ROWS (const struct declared_target, target, question->graph->targets)
        if (target->flags & TARGET_HAS_RECIPE)
            g_ptr_array_add(names, (char *)target->name);
    for (guint first = 0, next = 0; first < names->len; first = next) {
        g_auto(answer) answer = {0};
        if (!run_tool(question, invocation, WORDS("commands", "-s"), names, &next, &answer, error))
            return false;
        ninja_read_commands(answer.output, question->graph, (char **)names->pdata + first,
                            next - first, question->commands);
    }
    return true;
}

bool ask_ninja(struct question *question, GError **error)
{
    struct declared_graph *graph = question->graph;
    g_autoptr(GPtrArray) goals = g_ptr_array_new();
    struct invocation invocation = {".", "build.ninja", goals};
    parse_arguments(question->argv, &invocation);
    graph->directory = recording_path(question->jobs->recording, question->driver->cwd);
    g_autofree char *inside = g_build_filename(invocation.folder, ".", NULL);
    g_autofree char *directory = question_resolve(question, inside);
    graph->directory = declared_graph_keep(graph, directory);

    g_auto(answer) deps = {0};
    if (!ask_for_edges(question, &invocation, error) ||
        !ask_for_commands(question, &invocation, error) ||
        !run_tool(question, &invocation, WORDS("deps"), NULL, NULL, &deps, error))
        return false;
    ninja_read_deps(deps.output, graph);
    uint32_t manifest = declared_graph_intern(graph, invocation.manifest);
    declared_target(graph, manifest)->flags |= TARGET_BUILD_FILE;
    return true;
}
