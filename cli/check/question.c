#include "cli/check/question.h"

#include "analysis/check/match.h"
#include "analysis/jobs/targets.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/error.h"
#include "base/units.h"
#include "importers/input.h"
#include "importers/make/depfile.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A driver has this long to answer, and twice as long as it ran. */
#define LEAST_PATIENCE_S 60

void answer_clear(struct answer *answer)
{
    g_clear_pointer(&answer->output, stream_free);
    sandbox_result_clear(&answer->result);
}

bool question_put(struct question *question, struct sandbox_request request, struct answer *answer,
                  GError **error)
{
    const struct recording *recording = question->jobs->recording;
    const struct process *driver = question->driver;
    int64_t ran_ns = recording_last_exec(recording, driver->id)->end_ns - driver->start_ns;
    request.program = recording_path(recording, driver->exe);
    request.directory = recording_path(recording, driver->cwd);
    request.limit_s = LEAST_PATIENCE_S + 2 * ran_ns / NS_PER_S;
    if (!sandbox_run(&request, &answer->result, error))
        return false;
    int status = answer->result.status;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return error_set(error, "it gave no answer in %u s", request.limit_s);
    if (WIFSIGNALED(status))
        return error_set(error, "it was killed (%s)", g_strsignal(WTERMSIG(status)));
    if (!question->graph->withheld)
        question->graph->withheld = declared_graph_keep(question->graph, answer->result.withheld);
    answer->output = stream_new(answer->result.output, INPUT_INFLATION);
    return true;
}

char *answer_complaint(const struct answer *answer)
{
    g_autoptr(byte_stream) errors = stream_new(answer->result.errors, INPUT_INFLATION);
    g_autoptr(GString) line = g_string_new(NULL);
    while (input_line(errors, line) && stream_peek(errors, 1).size)
        continue;
    return g_strdup(line->str);
}

char *question_resolve(struct question *question, const char *name)
{
    g_autofree char *path =
        g_build_filename(*name == '/' ? "/" : question->graph->directory, name, NULL);
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        path[--length] = '\0';
    g_autofree char *spelled = g_path_get_dirname(path);
    const char *folder = g_hash_table_lookup(question->folders, spelled);
    if (!folder) {
        char real[PATH_MAX];
        folder = realpath(spelled, real) ? g_strdup(real) : g_canonicalize_filename(spelled, "/");
        g_hash_table_insert(question->folders, g_steal_pointer(&spelled), (char *)folder);
    }
    return g_canonicalize_filename(path_base(path), folder);
}

GHashTable *question_list_opened(const struct question *question, bool misses)
{
    GHashTable *opened = g_hash_table_new(NULL, NULL);
    for (uint32_t id = question->driver->id; id; id = targets_restart_of(question->jobs, id))
        FOR_ACCESSES (access, &question->jobs->recording->processes[id])
            if (access->op == FILE_READ || (misses && access->op == FILE_MISS))
                g_hash_table_add(opened, GUINT_TO_POINTER(access->path));
    return opened;
}

static bool is_cmake_rule(const struct declared_target *target)
{
    return target->rule_file && g_str_has_suffix(target->rule_file, ".dir/build.make");
}

/* Gives the targets from @first on their paths, and says of each whether it is always out of date.
 */
static void locate_targets(struct question *question, uint32_t first)
{
    struct declared_graph *graph = question->graph;
    for (uint32_t id = first; id < graph->targets->len; id++) {
        struct declared_target *target = declared_target(graph, id);
        g_autofree char *path = question_resolve(question, target->name);
        g_autofree char *rule_file =
            target->rule_file ? question_resolve(question, target->rule_file) : NULL;
        target->path = declared_graph_keep(graph, path);
        target->rule_file = rule_file ? g_string_chunk_insert_const(graph->texts, rule_file) : NULL;
        struct stat status;
        char real[PATH_MAX];
        bool exists = lstat(path, &status) == 0;
        if (exists && S_ISLNK(status.st_mode) && (exists = realpath(path, real)))
            target->real_path = declared_graph_keep(graph, real);
        bool is_phony = target->flags & TARGET_PHONY;
        bool always_runs = graph->tool == DECLARED_MAKE
                               ? is_phony || (!exists && !(target->flags & TARGET_INTERMEDIATE))
                               : !exists && !(is_phony && target->edges->len);
        if (always_runs && target->flags & TARGET_HAS_RULE)
            target->flags |= TARGET_ALWAYS_RUNS;
        if (is_cmake_rule(target)) /* its BYPRODUCTS are in no makefile */
            target->flags |= TARGET_MAKES_MORE;
        uint32_t made = string_table_find(question->jobs->paths, path);
        if (made && target->flags & TARGET_HAS_RULE && file_history_final(question->history, made))
            target->flags |= TARGET_WRITTEN;
    }
}

/* With no recipe to give it a new time, `a.h: b.h` does not pass an edit of b.h on. */
static void cut_dead_ends(struct declared_graph *graph)
{
    const uint32_t passes_on = TARGET_HAS_RECIPE | TARGET_ALWAYS_RUNS | TARGET_SIBLING;
    FOR_ROWS (const struct declared_target, target, graph->targets)
        FOR_ROWS (struct declared_edge, edge, target->edges)
            if (!(target->flags & passes_on) &&
                !(declared_target(graph, edge->target)->flags & TARGET_HAS_RULE))
                edge->kind &= ~EDGE_RERUNS;
}

/*
 * Two kinds of depfile are in no answer. Ninja's tools do not show one that a rule has without
 * `deps`, but Ninja looked for it. CMake hands its depfiles to make only as the next build starts.
 */
static void add_depfiles(struct question *question)
{
    const struct jobs *jobs = question->jobs;
    struct declared_graph *graph = question->graph;
    g_autoptr(GHashTable) opened = question_list_opened(question, true);
    FOR_ROWS (const struct declared_run, run, graph->runs) {
        const struct job *job = &jobs->jobs[jobs->job_of[run->process]];
        bool is_cmakes = is_cmake_rule(declared_target(graph, run->target));
        for (guint i = 0; job->id && i < job->outputs->len; i++) {
            const char *path = jobs_path(jobs, job_output(job, i));
            bool is_declared =
                graph->tool == DECLARED_NINJA
                    ? g_hash_table_contains(opened, GUINT_TO_POINTER(job_output(job, i))) &&
                          !g_str_has_suffix(path, ".ninja")
                    : is_cmakes && path_is_depfile(path);
            int fd = is_declared ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
            if (fd < 0)
                continue;
            g_autoptr(byte_stream) depfile = stream_new(fd, INPUT_INFLATION);
            depfile_read(depfile, graph, run->target);
            close(fd);
        }
    }
}

/* Most of what depfiles list are the system's headers, of which nothing is ever said. */
static void drop_system_headers(struct declared_graph *graph, const struct recording *recording)
{
    g_autofree bool *is_installed = g_new(bool, graph->targets->len);
    for (uint32_t id = 0; id < graph->targets->len; id++)
        is_installed[id] = id && path_is_installed(declared_target(graph, id)->path, recording);
    FOR_ROWS (const struct declared_target, target, graph->targets)
        FOR_ROWS (struct declared_edge, edge, target->edges)
            edge->kind = is_installed[edge->target] && edge->kind == EDGE_RERUNS ? 0 : edge->kind;
}

void question_finish(struct question *question)
{
    struct declared_graph *graph = question->graph;
    const struct recording *recording = question->jobs->recording;
    locate_targets(question, 1);
    if (graph->tool == DECLARED_MAKE)
        cut_dead_ends(graph);
    match_runs(question->jobs, graph, question->commands);
    uint32_t located = graph->targets->len;
    add_depfiles(question);
    locate_targets(question, located);
    drop_system_headers(graph, recording);
    /* A job may have failed for want of a file that has a rule, and that nothing asked for. */
    declared_graph_compact(graph, TARGET_WANTED | TARGET_BUILD_FILE | TARGET_WRITTEN |
                                      (recording->end.exit_code ? TARGET_HAS_RECIPE : 0));
}
