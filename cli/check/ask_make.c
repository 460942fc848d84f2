/*
 * make is asked twice, with its own arguments and environment. As the tree is now, its database
 * says what a change would rerun. But that includes what the build has just added: depfiles, and
 * the files that a $(wildcard ...) now finds. Those order nothing in a clean build, so the order
 * comes from a run that is shown neither.
 */
#include "analysis/jobs/job_slots.h"
#include "analysis/jobs/targets.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/error.h"
#include "cli/check/question.h"
#include "importers/make/database.h"

/* The tree as make found it. */
struct past {
    const struct question *question;
    GHashTable *read; /* the paths that it, or a $(shell ...) of its own, read */
    int64_t start_ns; /* of its last restart */
};

static unsigned view_as_found(void *data, const char *path)
{
    const struct past *past = data;
    uint32_t id = string_table_find(past->question->jobs->paths, path);
    const struct file_change *last =
        id ? file_history_at(past->question->history, id, INT64_MAX) : NULL;
    bool is_later = last && last->ts_ns > past->start_ns;
    bool is_depfile = path_is_generated_dependencies(path);
    /* CMake copies the depfiles of the build before into a makefile. */
    if (!is_later)
        return is_depfile && strstr(path, "/CMakeFiles/") ? VIEW_EMPTY : 0;
    if (g_hash_table_contains(past->read, GUINT_TO_POINTER(id)))
        return is_depfile ? VIEW_EMPTY : 0;
    return VIEW_UNLISTED | VIEW_EMPTY;
}

static void add_shell_reads(const struct question *question, GHashTable *read)
{
    const struct jobs *jobs = question->jobs;
    const struct process *processes = jobs->recording->processes;
    for (uint32_t make = question->driver->id; make; make = targets_restart_of(jobs, make)) {
        for (uint32_t id = processes[make].first_child; id; id = processes[id].next_sibling) {
            const struct job *job = &jobs->jobs[jobs->job_of[id]];
            for (guint i = 0;
                 job->id && job_slots_is_shell_function(jobs, id) && i < job->processes->len; i++)
                FOR_ACCESSES (access, job_process(jobs, job, i))
                    if (access->op == FILE_READ)
                        g_hash_table_add(read, GUINT_TO_POINTER(access->path));
        }
    }
}

static bool reads_standard_input(char **argv)
{
    for (char **word = argv + 1; *word; word++)
        if (g_strv_contains(WORDS("-f-", "--file=-", "--makefile=-"), *word) ||
            (g_str_equal(*word, "-") &&
             g_strv_contains(WORDS("-f", "--file", "--makefile"), word[-1])))
            return true;
    return false;
}

static bool only_pretends(char **argv)
{
    for (char **word = argv + 1; *word && !g_str_equal(*word, "--"); word++)
        if (g_regex_match_simple(
                "^-([BdeikLrRsSvw]*[nqt]|-(just-print|dry-run|recon|question|touch)$)", *word, 0,
                0))
            return true;
    return false;
}

/* Our options come last, so as to overrule the user's. */
static char **make_arguments(char **argv, bool prints_all)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (; *argv && !g_str_equal(*argv, "--"); argv++)
        g_strv_builder_add(words, *argv);
    g_strv_builder_addv(words,
                        (const char **)WORDS("--print-data-base", "--just-print", "--keep-going",
                                             "--trace", "--jobs=1", "--output-sync=none"));
    if (prints_all)
        g_strv_builder_add(words, "--always-make");
    g_strv_builder_addv(words, (const char **)argv);
    return g_strv_builder_end(words);
}

static bool read_database(struct question *question, struct past *past,
                          struct declared_graph *graph, GArray *commands, GError **error)
{
    g_auto(GStrv) argv = make_arguments(question->argv, past != NULL);
    /* This turns translations off, and leaves the order that sort(1) gives as it was. */
    g_auto(GStrv) environment =
        g_environ_setenv(g_strdupv(question->environment), "LANGUAGE", "C", TRUE);
    struct sandbox_request request = {.argv = argv,
                                      .environment = environment,
                                      .view = past ? view_as_found : NULL,
                                      .data = past};
    g_auto(answer) answer = {0};
    if (!question_put(question, request, &answer, error))
        return false;
    g_autofree char *complaint = answer_complaint(&answer);
    if (g_str_has_suffix(complaint, "  Stop."))
        return error_set(error, "it said '%s'", complaint);
    if (make_database_read(answer.output, graph, commands, error))
        return true;
    if (*complaint)
        g_prefix_error(error, "it said '%s', and ", complaint);
    return false;
}

/* Gives the target @id of the graph of now the order that @found had in the graph of the past. */
static void take_order(struct declared_graph *now, uint32_t id, const struct declared_graph *past,
                       const struct declared_target *found)
{
    struct declared_target *target = declared_target(now, id);
    bool is_known = target->flags & TARGET_WANTED;
    target->flags = is_known ? target->flags : found->flags | TARGET_ABANDONED;
    /* A pattern rule may fail to apply for want of a file that was hidden. */
    if ((target->flags ^ found->flags) & (TARGET_HAS_RECIPE | TARGET_SIBLING))
        return;
    if (!is_known) {
        target->rule_file = declared_graph_keep(now, found->rule_file);
        target->rule_line = found->rule_line;
    }
    if (target->flags & TARGET_SIBLING && target->edges->len)
        return;
    FOR_ROWS (struct declared_edge, edge, target->edges)
        edge->kind &= ~EDGE_ORDERS;
    FOR_ROWS (const struct declared_edge, edge, found->edges)
        declared_graph_add_edge(
            now, id, declared_graph_intern(now, declared_target(past, edge->target)->name),
            is_known ? edge->kind & EDGE_ORDERS : edge->kind);
}

static void merge(struct question *question, const struct declared_graph *past,
                  const GArray *commands)
{
    struct declared_graph *now = question->graph;
    for (uint32_t id = 1; id < past->targets->len; id++) {
        const struct declared_target *found = declared_target(past, id);
        if (found->flags & (TARGET_WANTED | TARGET_BARRIER))
            take_order(now, declared_graph_intern(now, found->name), past, found);
    }
    g_autoptr(GArray) others = g_array_copy(question->commands);
    g_array_set_size(question->commands, 0);
    FOR_ROWS (const struct declared_command, command, commands) {
        struct declared_command copy = {
            declared_graph_intern(now, declared_target(past, command->target)->name),
            declared_graph_keep(now, command->text)};
        g_array_append_val(question->commands, copy);
    }
    g_array_append_vals(question->commands, &(struct declared_command){0, ""}, 1);
    g_array_append_vals(question->commands, others->data, others->len);
}

bool ask_make(struct question *question, GError **error)
{
    if (reads_standard_input(question->argv))
        return error_set(error, "it read its makefile from standard input");
    if (only_pretends(question->argv))
        return error_set(error, "it was told to run no recipes");
    if (!read_database(question, NULL, question->graph, question->commands, error))
        return false;
    if (!question->driver->first_child)
        return true;
    uint32_t last = question->driver->id;
    while (targets_restart_of(question->jobs, last))
        last = targets_restart_of(question->jobs, last);
    g_autoptr(GHashTable) read = question_list_opened(question, false);
    add_shell_reads(question, read);
    struct past past = {question, read, question->jobs->recording->processes[last].start_ns};
    g_autoptr(declared_graph) found = declared_graph_new(0, DECLARED_MAKE);
    g_autoptr(GArray) commands = g_array_new(FALSE, FALSE, sizeof(struct declared_command));
    if (!read_database(question, &past, found, commands, error))
        return false;
    merge(question, found, commands);
    return true;
}
