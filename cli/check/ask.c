#include "cli/check/ask.h"

#include "analysis/jobs/targets.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/order.h"
#include "cli/check/question.h"

#include <signal.h>

/* More would only wait for the disk, and each holds a whole database in memory. */
#define MAX_THREADS 16

struct launch {
    uint32_t process;
    char **argv, **environment; /* the texts belong to the asker */
};

struct asker {
    GArray *launches;    /* struct launch */
    GStringChunk *texts; /* sub-makes share nearly all their variables */
};

static enum declared_tool tool_of(const struct tool *tool)
{
    return tool_is(tool, "make")    ? DECLARED_MAKE
           : tool_is(tool, "ninja") ? DECLARED_NINJA
                                    : DECLARED_TOOL_COUNT;
}

bool asker_can_ask(const char *name)
{
    return tool_of(catalog_find(name)) != DECLARED_TOOL_COUNT;
}

static void clear_launch(void *element)
{
    struct launch *launch = element;
    g_free(launch->argv);
    g_free(launch->environment);
}

struct asker *asker_new(void)
{
    struct asker *asker = g_new(struct asker, 1);
    *asker = (struct asker){g_array_new(FALSE, FALSE, sizeof(struct launch)),
                            g_string_chunk_new(1 << 16)};
    g_array_set_clear_func(asker->launches, clear_launch);
    return asker;
}

void asker_free(struct asker *asker)
{
    g_array_unref(asker->launches);
    g_string_chunk_free(asker->texts);
    g_free(asker);
}

static char **keep_vector(struct asker *asker, char **words)
{
    char **copy = g_new0(char *, g_strv_length(words) + 1);
    for (size_t i = 0; words[i]; i++)
        copy[i] = g_string_chunk_insert_const(asker->texts, words[i]);
    return copy;
}

void asker_note(struct asker *asker, const struct process_exec *exec)
{
    if (!exec->whole_env || exec->script || !*exec->argv)
        return;
    struct launch launch = {exec->process, keep_vector(asker, exec->argv),
                            keep_vector(asker, exec->whole_env)};
    g_array_append_val(asker->launches, launch);
}

/* The writer has all signals blocked. */
static bool is_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

static void put_question(void *data, void *unused G_GNUC_UNUSED)
{
    struct question *question = data;
    g_autoptr(GArray) commands = g_array_new(FALSE, FALSE, sizeof(struct declared_command));
    g_autoptr(GHashTable) folders = g_hash_table_new_full(hash_text, g_str_equal, g_free, g_free);
    g_autoptr(GError) error = NULL;
    question->commands = commands;
    question->folders = folders;
    if (is_interrupted())
        error_set(&error, "the asking was interrupted");
    else if ((question->graph->tool == DECLARED_MAKE ? ask_make : ask_ninja)(question, &error))
        question_finish(question);
    if (!error)
        return;
    g_autoptr(declared_graph) partial = question->graph;
    question->graph = declared_graph_new(partial->process, partial->tool);
    question->graph->failure = declared_graph_keep(question->graph, error->message);
    question->graph->withheld = declared_graph_keep(question->graph, partial->withheld);
}

/* What a configure step tries out is gone by now, and no part of the project. */
static bool is_worth_asking(const struct graph *graph, uint32_t id)
{
    const struct jobs *jobs = graph->jobs;
    if (id > jobs->recording->process_count || !jobs->is_driver[id] ||
        jobs->programs[id].role != ROLE_SCHEDULER ||
        targets_restart_of(jobs, jobs->recording->processes[id].parent) == id)
        return false;
    return !graph->tree->nodes[graph->tree->of_process[id]].is_setup;
}

static int by_process(const void *a, const void *b)
{
    return COMPARE(((const struct launch *)a)->process, ((const struct launch *)b)->process);
}

GPtrArray *asker_ask(struct asker *asker, struct build *build)
{
    const struct graph *graph = build_graph(build);
    const struct recording *recording = build->recording;
    g_autoptr(GArray) questions = g_array_new(FALSE, FALSE, sizeof(struct question));
    g_array_sort(asker->launches, by_process);
    FOR_ROWS (const struct launch, launch, asker->launches) {
        if (!is_worth_asking(graph, launch->process))
            continue;
        const struct process *driver = &recording->processes[launch->process];
        const char *name = path_base(recording_path(recording, driver->exe));
        struct question question = {graph->jobs,
                                    graph->history,
                                    driver,
                                    launch->argv,
                                    launch->environment,
                                    declared_graph_new(driver->id, tool_of(catalog_find(name)))};
        g_array_append_val(questions, question);
    }
    GThreadPool *pool = g_thread_pool_new(
        put_question, NULL, CLAMP(recording_cores(recording), 1, MAX_THREADS), FALSE, NULL);
    FOR_ROWS (struct question, question, questions)
        g_thread_pool_push(pool, question, NULL);
    g_thread_pool_free(pool, FALSE, TRUE);
    GPtrArray *graphs = g_ptr_array_new_with_free_func((GDestroyNotify)declared_graph_free);
    FOR_ROWS (const struct question, question, questions)
        g_ptr_array_add(graphs, question->graph);
    return graphs;
}
