#include "analysis/build.h"

#include "analysis/files/outputs.h"
#include "analysis/jobs/division.h"
#include "analysis/jobs/targets.h"
#include "analysis/metrics/memory_use.h"
#include "analysis/names/job_names.h"

struct build *build_new(const struct recording *recording)
{
    struct build *build = g_new(struct build, 1);
    bool has_files = recording->start.file_events;
    *build = (struct build){
        .recording = recording,
        .has_processes = recording->process_count > 0,
        .has_cpu = recording->process_count > 0 && !recording_is_converted(recording),
        .has_files = has_files,
        .has_open_flags = has_files && g_strcmp0(recording->start.backend, "fanotify") != 0,
        .wall_ns = recording->wall_ns,
    };
    return build;
}

void build_free(struct build *build)
{
    g_clear_pointer(&build->header_parse, header_parse_free);
    g_clear_pointer(&build->concurrency, concurrency_free);
    g_clear_pointer(&build->graph, graph_free);
    g_clear_pointer(&build->history, file_history_free);
    if (build->jobs)
        g_clear_pointer(&build->jobs->targets, targets_free);
    g_clear_pointer(&build->jobs, jobs_free);
    g_free(build);
}

const struct jobs *build_jobs(struct build *build)
{
    if (!build->jobs) {
        build->jobs = division_find_jobs(build->recording, build->own_scope);
        build->jobs->targets = targets_find(build->jobs);
        build->history = file_history_build(build->jobs, build->has_open_flags);
        outputs_assign(build->jobs, build->history);
        job_names_assign(build->jobs);
        memory_use_assign(build->jobs);
    }
    return build->jobs;
}

struct file_history *build_history(struct build *build)
{
    build_jobs(build);
    return build->history;
}

const struct graph *build_graph(struct build *build)
{
    if (!build->graph)
        build->graph = graph_build(build_jobs(build), build_history(build));
    return build->graph;
}

const struct concurrency *build_concurrency(struct build *build)
{
    if (!build->concurrency)
        build->concurrency = concurrency_measure(build_graph(build));
    return build->concurrency;
}

const struct header_parse *build_header_parse(struct build *build)
{
    if (!build->header_parse)
        build->header_parse = header_parse_find(build_jobs(build));
    return build->header_parse;
}
