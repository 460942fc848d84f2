#include "timeline/timeline.h"

#include "analysis/jobs/failures.h"
#include "analysis/metrics/wall_account.h"
#include "analysis/tools/path_class.h"
#include "base/lanes.h"
#include "base/shell_quote.h"
#include "timeline/counters.h"
#include "timeline/flows.h"
#include "timeline/profiles/profiles.h"
#include "timeline/slice_args.h"
#include "timeline/tracks.h"

#include <stdio.h>
#include <string.h>

/* As many lanes as fit on a first screen. */
#define MAX_LANES_WITHOUT_OVERVIEW 12
#define MAX_LANE_ROWS_WITHOUT_OVERVIEW (2 * MAX_LANES_WITHOUT_OVERVIEW)
#define MAX_TALL_LANES 2 /* with the compilers' phases in them, or deep scripts */
/* As many rows of drivers as leave the first screen to the jobs. */
#define MAX_TOOL_ROWS 6
#define MAX_TITLE_BYTES 60
/* A wrapper that computes for longer than this, and for much of its time, is worth a row. */
#define MIN_OWN_WORK_NS 20000000

struct drawing {
    struct tracks tracks;
    struct build *build;
    const struct recording *recording;
    const struct jobs *jobs;
    struct slice_args *args;
    struct profile_drawing *profiles;
    struct flows *flows;
    const GArray *order; /* process ids, by start */
    uint32_t *levels;    /* by process id: how many drivers deep it is, itself included */
    uint32_t top_levels; /* the drivers down to this level are drawn above the lanes */
    bool has_overview;
    struct track_row *tools, *nested_tools, *wrappers, *overview;
    struct track_row **lanes;
    struct placement *job_slices; /* by job id */
    /* By process id: the slice that its children go below, and the one that its successor does. */
    const struct placement **outer, **beside;
};

/* Whether the process adds nothing to a lane that its job and its children do not say. */
static bool is_folded(const struct drawing *drawing, const struct process *process)
{
    const struct jobs *jobs = drawing->jobs;
    if (process->id == 1 || jobs->is_driver[process->id])
        return false;
    if (!jobs->job_of[process->id])
        return true;
    const struct program *program = &jobs->programs[process->id];
    bool wraps = process->successor || !process->execed || program->role == ROLE_RECIPE ||
                 program->role == ROLE_WRAPPER || program->role == ROLE_TOOL_WRAPPER ||
                 program->role == ROLE_CC;
    int64_t own_ns = process_cpu_ns(process);
    bool works = own_ns > MIN_OWN_WORK_NS && own_ns > (process->end_ns - process->start_ns) / 4;
    return wraps && process->first_child && !works;
}

static bool is_on_tool_track(const struct drawing *drawing, const struct process *process)
{
    return !drawing->jobs->job_of[process->id] && !is_folded(drawing, process);
}

static const struct process *process_in_order(const struct drawing *drawing, guint i)
{
    return &drawing->recording->processes[g_array_index(drawing->order, uint32_t, i)];
}

static void find_levels(struct drawing *drawing)
{
    const struct process *processes = drawing->recording->processes;
    for (uint32_t id = 1; id <= drawing->recording->process_count; id++) {
        const struct process *parent = &processes[processes[id].parent];
        bool takes_over = parent->successor == id && is_on_tool_track(drawing, parent);
        drawing->levels[id] = drawing->levels[processes[id].parent] - takes_over +
                              is_on_tool_track(drawing, &processes[id]);
    }
}

/* Returns the most drivers down to @level that ran at once. */
static uint32_t count_tool_rows(const struct drawing *drawing, uint32_t level)
{
    g_autoptr(lanes) rows = lanes_new();
    uint32_t count = 0;
    for (guint i = 0; i < drawing->order->len; i++) {
        const struct process *process = process_in_order(drawing, i);
        if (drawing->levels[process->id] > level || !is_on_tool_track(drawing, process))
            continue;
        uint32_t row = lanes_take(rows, process->start_ns, process->end_ns);
        count = MAX(count, row + 1);
    }
    return count;
}

/* Returns how tall the lanes are together: each has its jobs, and its most processes at once. */
static uint32_t count_lane_rows(const struct drawing *drawing)
{
    const struct jobs *jobs = drawing->jobs;
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)lanes_free);
    g_autofree uint32_t *heights = g_new0(uint32_t, jobs->lane_count);
    while (rows->len < jobs->lane_count)
        g_ptr_array_add(rows, lanes_new());
    uint32_t count = jobs->lane_count;
    for (guint i = 0; i < drawing->order->len; i++) {
        const struct process *process = process_in_order(drawing, i);
        if (!jobs->job_of[process->id] || is_folded(drawing, process))
            continue;
        uint32_t lane = jobs->jobs[jobs->job_of[process->id]].lane;
        if (lanes_take(rows->pdata[lane], process->start_ns, process->end_ns) == heights[lane]) {
            heights[lane]++;
            count++;
        }
    }
    return count;
}

static bool needs_overview(const struct drawing *drawing)
{
    uint32_t lanes = drawing->jobs->lane_count;
    if (lanes <= MAX_TALL_LANES)
        return false;
    return lanes > MAX_LANES_WITHOUT_OVERVIEW || profile_drawing_has_phases(drawing->profiles) ||
           count_lane_rows(drawing) > MAX_LANE_ROWS_WITHOUT_OVERVIEW;
}

/* Decides what goes above the lanes, so that the first screen shows every job. */
static void plan_first_screen(struct drawing *drawing)
{
    find_levels(drawing);
    drawing->top_levels = 1;
    while (drawing->top_levels < MAX_TOOL_ROWS &&
           count_tool_rows(drawing, drawing->top_levels + 1) <= MAX_TOOL_ROWS)
        drawing->top_levels++;
    drawing->has_overview = needs_overview(drawing);
}

/* Viewers that can nest tracks show those below this one collapsed. */
static uint64_t add_wrappers_group(struct drawing *drawing)
{
    struct timeline_track group = {.parent = drawing->tracks.root, .name = "Wrappers"};
    for (uint32_t id = 1; id <= drawing->recording->process_count; id++)
        if (is_folded(drawing, &drawing->recording->processes[id]))
            return tracks_add(&drawing->tracks, group);
    return group.parent;
}

static void open_rows(struct drawing *drawing)
{
    struct tracks *tracks = &drawing->tracks;
    uint32_t count = drawing->jobs->lane_count;
    drawing->tools = track_row_new(tracks, tracks->root, "Build tools");
    drawing->nested_tools = track_row_new(tracks, tracks->root, "Nested build tools");
    drawing->overview = track_row_new(tracks, tracks->root, "Jobs");
    drawing->wrappers = track_row_new(tracks, add_wrappers_group(drawing), "Wrappers");
    drawing->lanes = g_new(struct track_row *, count);
    int digits = MAX(snprintf(NULL, 0, "%u", count), 2);
    for (uint32_t lane = 0; lane < count; lane++) {
        g_autofree char *name = g_strdup_printf("Lane %0*u", digits, lane + 1);
        drawing->lanes[lane] = track_row_new(tracks, tracks->root, name);
    }
}

static void close_rows(struct drawing *drawing)
{
    track_row_close(drawing->tools);
    track_row_close(drawing->nested_tools);
    track_row_close(drawing->overview);
    track_row_close(drawing->wrappers);
    for (uint32_t lane = 0; lane < drawing->jobs->lane_count; lane++)
        track_row_close(drawing->lanes[lane]);
    g_free(drawing->lanes);
}

/* Returns the slice of @job, whose name is for the caller to free. */
static struct timeline_slice job_slice(struct drawing *drawing, const struct job *job,
                                       const char *category, char **name)
{
    const char *mark = job_was_interrupted(drawing->jobs, job) ? " (interrupted)"
                       : job_failed(drawing->jobs, job)        ? " (failed)"
                                                               : "";
    *name = g_strconcat(job->name, mark, NULL);
    struct timeline_slice slice = {.ts_ns = job->start_ns, .category = category, .name = *name};
    slice_args_of_job(drawing->args, job->id, &slice);
    return slice;
}

static void draw_job(struct drawing *drawing, const struct job *job)
{
    g_autofree char *name = NULL;
    struct timeline_slice slice = job_slice(drawing, job, "buildprof.job", &name);
    struct timeline_slice beginning = slice, ending = {0};
    flows_of_job(drawing->flows, job->id, &beginning, &ending);
    drawing->job_slices[job->id] =
        track_row_put(drawing->lanes[job->lane], NULL, &beginning, job->end_ns, &ending);
    if (drawing->has_overview) {
        slice.category = "buildprof.overview";
        track_row_put(drawing->overview, NULL, &slice, job->end_ns, NULL);
    }
}

/* "meson setup", "make (lib)": the subcommand and the directory tell the many runs of one tool
 * apart. */
static char *driver_name(const struct drawing *drawing, const struct process *process)
{
    const struct recording *recording = drawing->recording;
    const struct program *program = &drawing->jobs->programs[process->id];
    const char *directory = program_recipe(program) ? NULL : program_option(program, "-C");
    uint32_t cwd = recording->processes[jobs_client_of(drawing->jobs, process->id)].cwd;
    if (!directory && cwd != recording->processes[1].cwd)
        directory = recording_path(recording, cwd);
    const char *makefile = program->role == ROLE_SCHEDULER ? program_option(program, "-f") : NULL;
    g_autofree char *beside =
        makefile && strchr(makefile, '/') ? g_path_get_dirname(makefile) : NULL;
    directory = beside ? beside : directory;
    for (char *const *arg = program_args(program); makefile && *arg; arg++) {
        if (g_str_has_prefix(*arg, "obj=")) /* Kbuild runs one makefile for every directory */
            directory = *arg + strlen("obj=");
    }

    GString *name = g_string_new(program->name);
    const char *word = program_args(program)[0];
    if (program->role == ROLE_BUILD_TOOL && word && *word && !word[strspn(word, G_CSET_a_2_z)])
        g_string_append_printf(name, " %s", word);
    if (directory && *directory) {
        g_autofree char *base = g_path_get_basename(directory);
        g_string_append_printf(name, " (%s)", base);
    }
    return g_string_free(name, FALSE);
}

static char *process_name(const struct drawing *drawing, const struct process *process)
{
    if (process->id == 1 && !drawing->jobs->job_of[1])
        return shell_quote_command(process_argv(process), MAX_TITLE_BYTES);
    if (drawing->jobs->is_driver[process->id])
        return driver_name(drawing, process);
    const struct program *program = &drawing->jobs->programs[process->id];
    if (!process->execed)
        return g_strdup_printf("%s (%s)", program->name, program->is_shell ? "subshell" : "fork");
    if (!program->is_launched)
        return g_strdup(program->name);
    g_auto(command_view) view = {0};
    const char *cache = process_view(process, false, &view)[0];
    return g_strdup(cache ? path_base(cache) : "");
}

static void draw_process(struct drawing *drawing, const struct process *process)
{
    uint32_t id = process->id, job = drawing->jobs->job_of[id];
    const struct placement *outer = drawing->outer[process->parent];
    if (drawing->recording->processes[process->parent].successor == id)
        outer = drawing->beside[process->parent];
    if (job && drawing->jobs->job_of[process->parent] != job)
        outer = &drawing->job_slices[job];
    if (process->successor) /* few have one, and pages that are never written take no memory */
        drawing->beside[id] = outer;

    struct placement *placements = drawing->tracks.processes;
    struct track_row *row = job ? drawing->lanes[drawing->jobs->jobs[job].lane]
                            : drawing->levels[id] <= drawing->top_levels ? drawing->tools
                                                                         : drawing->nested_tools;
    drawing->outer[id] = &placements[id];
    if (is_folded(drawing, process)) {
        drawing->outer[id] = outer;
        row = drawing->wrappers;
        outer = &placements[process->parent];
    }

    g_autofree char *base = process_name(drawing, process);
    g_autofree char *name = g_strconcat(base, process->interrupted ? " (interrupted)" : "", NULL);
    struct timeline_slice slice = {
        .ts_ns = process->start_ns, .category = "buildprof.process", .name = name};
    slice_args_of_process(drawing->args, id, &slice);
    placements[id] = track_row_put(row, outer, &slice, process->end_ns, NULL);
    profile_drawing_add_phases(drawing->profiles, id);
}

/* Draws what drivers did themselves, from job *@next on and as far as it began by @ts_ns. */
static void draw_own_work(struct drawing *drawing, uint32_t *next, int64_t ts_ns)
{
    const struct jobs *jobs = drawing->jobs;
    for (; *next <= jobs->count && jobs->jobs[*next].start_ns <= ts_ns; ++*next)
        if (jobs->jobs[*next].own)
            draw_job(drawing, &jobs->jobs[*next]);
}

/* Goes through time once, since each track row takes its slices in order of start. */
static void draw_jobs_and_processes(struct drawing *drawing)
{
    const struct jobs *jobs = drawing->jobs;
    uint32_t next = 1;
    for (guint i = 0; i < drawing->order->len; i++) {
        uint32_t id = process_in_order(drawing, i)->id, job = jobs->job_of[id];
        draw_own_work(drawing, &next, process_in_order(drawing, i)->start_ns);
        if (job && jobs->jobs[job].root == id)
            draw_job(drawing, &jobs->jobs[job]);
        draw_process(drawing, &drawing->recording->processes[id]);
    }
    draw_own_work(drawing, &next, INT64_MAX);
    for (uint32_t id = 1; id <= jobs->count; id++)
        if (!jobs->jobs[id].root)
            draw_job(drawing, &jobs->jobs[id]);
}

static void draw_critical_path(struct drawing *drawing, const struct wall_account *account)
{
    static const char *const waits[WALL_USE_COUNT] = {
        [WALL_SLOT] = "(waiting for a slot)",
        [WALL_DRIVER] = "(waiting in the driver)",
        [WALL_IDLE] = "(waiting, idle)",
    };
    struct track_row *row = track_row_new(&drawing->tracks, drawing->tracks.root, "Critical path");
    for (guint i = 0; i < account->stretches->len; i++) {
        const struct wall_stretch *stretch =
            &g_array_index(account->stretches, struct wall_stretch, i);
        const struct job *job = &drawing->jobs->jobs[stretch->job];
        struct timeline_slice slice = {.category = "buildprof.wait", .name = waits[stretch->use]};
        g_autofree char *name = NULL;
        if (stretch->use == WALL_WORKING)
            slice = job_slice(drawing, job, "buildprof.critical", &name);
        slice.ts_ns = stretch->start_ns;
        track_row_put(row, NULL, &slice, stretch->end_ns, NULL);
    }
    track_row_close(row);
}

static void draw_gaps(struct tracks *tracks, const struct recording *recording)
{
    int signal = recording->end.interrupt_signal;
    if (!recording->gaps->len && !signal)
        return;
    uint64_t track =
        tracks_add(tracks, (struct timeline_track){.parent = tracks->root, .name = "Gaps"});
    for (guint i = 0; i < recording->gaps->len; i++) {
        const struct gap *gap = &g_array_index(recording->gaps, struct gap, i);
        struct timeline_arg args[] = {
            {"detail", ARG_TEXT, .text = gap->detail},
            {"process", ARG_INT, .integer = gap->process},
        };
        tracks->sink->instant(tracks->sink,
                              &(struct timeline_slice){track, gap->ts_ns, "buildprof.gap",
                                                       gap->kind, args, gap->process ? 2 : 1});
    }
    if (signal) {
        struct timeline_arg arg = {"signal", ARG_INT, .integer = signal};
        tracks->sink->instant(
            tracks->sink, &(struct timeline_slice){track, recording->end.interrupt_ns,
                                                   "buildprof.interrupt", "interrupt", &arg, 1});
    }
}

static void draw_build(struct drawing *drawing)
{
    const struct recording *recording = drawing->recording;
    g_autofree char *title = recording->has_build
                                 ? shell_quote_command(recording->start.argv, MAX_TITLE_BYTES)
                                 : g_strdup("ninja");
    int32_t pid = drawing->build->has_processes ? recording->processes[1].pid : 0;
    drawing->tracks.root = tracks_add(
        &drawing->tracks,
        (struct timeline_track){.kind = TRACK_PROCESS, .name = title, .pid = MAX(pid, 1)});
    plan_first_screen(drawing);
    open_rows(drawing);

    /* The graph is the drawing's own, so that most of it can go before the slices take memory. */
    struct graph *graph = graph_build(drawing->jobs, build_history(drawing->build));
    counters_draw(&drawing->tracks, graph);
    draw_gaps(&drawing->tracks, recording);
    /* Without the flow of files, the path would be a guess. */
    g_autoptr(wall_account) account =
        drawing->build->has_files && drawing->jobs->count > 0 ? wall_account_build(graph) : NULL;
    graph_free_steps(graph);

    drawing->flows = flows_new(graph);
    draw_jobs_and_processes(drawing);
    g_clear_pointer(&drawing->flows, flows_free);
    graph_free(graph);
    if (account)
        draw_critical_path(drawing, account);
}

void timeline_draw(struct build *build, struct timeline_sink *sink)
{
    const struct recording *recording = build->recording;
    const struct jobs *jobs = build_jobs(build);
    uint32_t count = recording->process_count;
    g_autoptr(slice_args) args = slice_args_new(jobs);
    g_autofree struct placement *processes = g_new0(struct placement, count + 1);
    g_autofree struct placement *job_slices = g_new0(struct placement, jobs->count + 1);
    g_autofree const struct placement **outer = g_new0(const struct placement *, count + 1);
    g_autofree const struct placement **beside = g_new0(const struct placement *, count + 1);
    g_autofree uint32_t *levels = g_new0(uint32_t, count + 1);
    g_autoptr(GArray) order = processes_by_start(recording);
    struct drawing drawing = {
        .tracks = {.sink = sink, .processes = processes},
        .build = build,
        .recording = recording,
        .jobs = jobs,
        .args = args,
        .order = order,
        .levels = levels,
        .job_slices = job_slices,
        .outer = outer,
        .beside = beside,
    };
    g_autoptr(profile_drawing) profiles = profile_drawing_new(&drawing.tracks, recording);
    drawing.profiles = profiles;
    bool has_build = recording->has_build || jobs->count > 0;
    if (has_build)
        draw_build(&drawing);
    profile_drawing_add_rest(profiles);
    if (has_build)
        close_rows(&drawing);
}
