#include "analysis/graph/rebuild.h"

#include "analysis/graph/staleness.h"
#include "analysis/jobs/redirection.h"
#include "base/arrays.h"

#include <string.h>

bool *rebuild_find_candidates(const struct graph *graph)
{
    const struct jobs *jobs = graph->jobs;
    const struct driver_tree *tree = graph->tree;
    bool has_scheduler = false;
    for (const struct tree_node *node = tree->nodes; node < tree->nodes + tree->count; node++)
        has_scheduler |= node->job && node->is_scheduled && !node->is_setup;
    bool *is_candidate = g_new0(bool, jobs->count + 1);
    for (uint32_t job = 1; job <= jobs->count; job++) {
        const struct tree_node *node = &tree->nodes[tree->of_job[job]];
        is_candidate[job] = !node->is_setup && (node->is_scheduled || !has_scheduler) &&
                            !job_is_own(&jobs->jobs[job], OWN_PAUSE);
    }
    return is_candidate;
}

bool rebuild_is_housekeeping(const struct jobs *jobs, const struct job *job)
{
    if (job->own)
        return job->own->kind == OWN_PAUSE;
    const struct program *main = &jobs->programs[job->main];
    /* CMake's helpers keep its own books: progress marks and lists of dependencies. */
    const char *verb = main->role == ROLE_UTILITY ? program_option(main, "-E") : NULL;
    bool is_cmakes = (verb && g_str_has_prefix(verb, "cmake_") && !strstr(verb, "link") &&
                      !strstr(verb, "auto")) ||
                     program_option(main, "--check-build-system");
    /* Cargo asks rustc about itself, and is the only job when it has nothing to do. */
    bool is_question =
        tool_has(jobs->programs[job->driver].tool, TOOL_HIDES_WORK | TOOL_MAKES_FILES) &&
        !job->outputs->len && job->kind == JOB_OTHER && program_is_toolchain(main);
    return is_cmakes || is_question || tool_has(main->tool, TOOL_HIDES_WORK);
}

uint64_t *rebuild_mark_readers(const struct graph *graph, const bool *is_candidate,
                               const uint64_t *changes)
{
    const struct jobs *jobs = graph->jobs;
    uint64_t *marks = g_new0(uint64_t, jobs->count + 1);
    for (uint32_t id = 1; id <= jobs->recording->process_count; id++) {
        const struct process *process = &jobs->recording->processes[id];
        FOR_ACCESSES (access, process) {
            if (access->op != FILE_READ || !changes[access->path])
                continue;
            uint32_t job = redirection_find_job(jobs, process, access);
            if (is_candidate[job] && !file_history_is_by(graph->history, access, job))
                marks[job] |= changes[access->path];
        }
    }
    return marks;
}

static const char *package_of(const struct jobs *jobs, uint32_t job)
{
    return g_environ_getenv(jobs->recording->processes[jobs->jobs[job].root].context->env,
                            "CARGO_PKG_NAME");
}

uint32_t rebuild_find_build_script(const struct graph *graph, uint32_t job)
{
    const struct jobs *jobs = graph->jobs;
    if (jobs->programs[jobs->jobs[job].main].role != ROLE_RUSTC)
        return 0;
    const char *package = package_of(jobs, job);
    FOR_ROWS (const uint32_t, id, graph->nodes[job].after)
        if (package && jobs->programs[jobs->jobs[*id].root].role == ROLE_BUILD_SCRIPT &&
            g_strcmp0(package, package_of(jobs, *id)) == 0)
            return *id;
    return 0;
}

void rebuild_spread_marks(const struct graph *graph, const bool *is_candidate, uint64_t *marks)
{
    for (uint32_t i = 0; i < graph->jobs->count; i++) {
        uint32_t job = graph->need_order[i];
        marks[job] |= is_candidate[job] ? marks[rebuild_find_build_script(graph, job)] : 0;
        const GArray *users = graph->nodes[job].needed_by;
        for (guint k = 0; marks[job] && k < users->len; k++) {
            uint32_t user = g_array_index(users, uint32_t, k);
            enum rebuild_reach reach = graph->nodes[job].passes_on;
            bool is_spared = reach == REACH_NONE ||
                             (reach == REACH_NO_LINKS && graph->jobs->jobs[user].kind == JOB_LINK);
            marks[user] |= is_candidate[user] && !is_spared ? marks[job] : 0;
        }
    }
}

bool *rebuild_find_jobs(const struct graph *graph, const uint32_t *paths, size_t count)
{
    g_autofree uint64_t *changes = g_new0(uint64_t, string_table_end(graph->jobs->paths));
    for (size_t i = 0; i < count; i++)
        changes[paths[i]] = 1;
    bool *is_rebuilt = rebuild_find_candidates(graph);
    g_autofree uint64_t *marks = rebuild_mark_readers(graph, is_rebuilt, changes);
    rebuild_spread_marks(graph, is_rebuilt, marks);
    for (uint32_t job = 1; job <= graph->jobs->count; job++)
        is_rebuilt[job] = marks[job] != 0;
    if (graph->jobs->targets)
        staleness_correct(graph, paths, count, is_rebuilt);
    return is_rebuilt;
}
