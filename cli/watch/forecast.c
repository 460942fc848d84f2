#include "cli/watch/forecast.h"

#include "analysis/simulate/simulate.h"
#include "base/arrays.h"

#include <math.h>

/* The pace starts as the earlier build's, which weighs as much as this part of the build. */
#define PRIOR_WEIGHT 0.1
/* Of a job that is overdue, this part is taken to be left. */
#define LEAST_PART_LEFT 0.05
/* Less new work than this part of the earlier build's says nothing of how alike they are. */
#define LEAST_NEW_WORK 0.05

/* What a job is known by, the surest first. */
enum key_kind {
    KEY_COMMAND,
    KEY_SUBJECT, /* its tool, source and output, which outlast a change of flags */
    KEY_KINDS
};

struct earlier_job {
    uint32_t next[KEY_KINDS]; /* with the same key */
    bool is_taken, has_ended;
    int64_t ran_ns;
};

struct forecast {
    struct recording *recording;
    struct build *build;
    const struct graph *graph;
    struct earlier_job *jobs;            /* by id */
    GHashTable *firsts[KEY_KINDS];       /* key -> id */
    double earlier_ns, known_ns, new_ns; /* lengths of jobs, summed */
};

static size_t mix(size_t key, const char *text)
{
    return key * 1000003 + g_str_hash(text ? text : "");
}

static void *key_of(const struct jobs *jobs, const struct job *job, enum key_kind kind)
{
    const struct recording *recording = jobs->recording;
    const struct process *root = &recording->processes[job->root];
    size_t key = mix(0, recording_shorten(recording, recording_path(recording, root->cwd)));
    if (kind == KEY_SUBJECT || !root->execed) {
        const struct program *program = &jobs->programs[job->main];
        return GSIZE_TO_POINTER(mix(mix(mix(key, job->tool), program->source), program->output));
    }
    g_auto(command_view) view = {0};
    for (char **word = process_view(root, false, &view); *word; word++)
        key = mix(key, *word);
    return GSIZE_TO_POINTER(key);
}

void forecast_reset(struct forecast *forecast)
{
    const struct jobs *jobs = forecast->graph->jobs;
    forecast->earlier_ns = forecast->known_ns = forecast->new_ns = 0;
    for (uint32_t id = jobs->count; id > 0; id--) {
        forecast->jobs[id] = (struct earlier_job){0};
        forecast->earlier_ns += (double)job_duration_ns(&jobs->jobs[id]);
    }
    for (enum key_kind kind = 0; kind < KEY_KINDS; kind++) {
        g_hash_table_remove_all(forecast->firsts[kind]);
        for (uint32_t id = jobs->count; id > 0; id--) {
            void *key = key_of(jobs, &jobs->jobs[id], kind);
            forecast->jobs[id].next[kind] =
                GPOINTER_TO_UINT(g_hash_table_lookup(forecast->firsts[kind], key));
            g_hash_table_insert(forecast->firsts[kind], key, GUINT_TO_POINTER(id));
        }
    }
}

struct forecast *forecast_new(struct recording *earlier)
{
    struct forecast *forecast = g_new0(struct forecast, 1);
    recording_forget_states(earlier);
    forecast->recording = earlier;
    forecast->build = build_new(earlier);
    forecast->build->own_scope = OWN_SCOPE_NONE; /* it is not seen until the build has ended */
    forecast->graph = build_graph(forecast->build);
    forecast->jobs = g_new0(struct earlier_job, forecast->graph->jobs->count + 1);
    for (enum key_kind kind = 0; kind < KEY_KINDS; kind++)
        forecast->firsts[kind] = g_hash_table_new(NULL, NULL);
    forecast_reset(forecast);
    return forecast;
}

void forecast_free(struct forecast *forecast)
{
    for (enum key_kind kind = 0; kind < KEY_KINDS; kind++)
        g_hash_table_unref(forecast->firsts[kind]);
    g_free(forecast->jobs);
    build_free(forecast->build);
    recording_free(forecast->recording);
    g_free(forecast);
}

static uint32_t take(struct forecast *forecast, enum key_kind kind, void *key)
{
    uint32_t first = GPOINTER_TO_UINT(g_hash_table_lookup(forecast->firsts[kind], key)), id = first;
    while (id && forecast->jobs[id].is_taken)
        id = forecast->jobs[id].next[kind];
    if (first)
        g_hash_table_insert(forecast->firsts[kind], key, GUINT_TO_POINTER(id));
    forecast->jobs[id].is_taken = id != 0;
    return id;
}

uint32_t forecast_match(struct forecast *forecast, const struct jobs *jobs, const struct job *job,
                        bool has_ended)
{
    bool shows_subject = has_ended || job->kind != JOB_OTHER;
    uint32_t id = 0;
    if (shows_subject || jobs->recording->processes[job->root].execed)
        id = take(forecast, KEY_COMMAND, key_of(jobs, job, KEY_COMMAND));
    return id || !shows_subject ? id : take(forecast, KEY_SUBJECT, key_of(jobs, job, KEY_SUBJECT));
}

void forecast_note(struct forecast *forecast, uint32_t id, int64_t ran_ns, bool has_ended)
{
    if (has_ended)
        *(id ? &forecast->known_ns : &forecast->new_ns) += (double)ran_ns;
    if (id) {
        forecast->jobs[id].ran_ns = ran_ns;
        forecast->jobs[id].has_ended = has_ended;
    }
}

int64_t forecast_earlier_ns(const struct forecast *forecast, uint32_t id)
{
    return job_duration_ns(&forecast->graph->jobs->jobs[id]);
}

/* Returns which jobs run this time: all but those that a job which has started would have needed.
 */
static bool *find_wanted(const struct forecast *forecast, bool *skips_compiles)
{
    const struct graph *graph = forecast->graph;
    bool *wanted = g_new0(bool, graph->jobs->count + 1);
    g_autofree bool *is_past = g_new0(bool, graph->jobs->count + 1);
    for (uint32_t id = graph->jobs->count; id > 0; id--) {
        bool is_taken = forecast->jobs[id].is_taken;
        wanted[id] = is_taken || !is_past[id];
        *skips_compiles |= !wanted[id] && graph->jobs->jobs[id].kind == JOB_COMPILE;
        if (!is_taken && !is_past[id])
            continue;
        FOR_ROWS (const struct need, need, graph->nodes[id].needs)
            is_past[need->job] |= need->is_awaited;
        FOR_ROWS (const uint32_t, before, graph->nodes[id].after)
            is_past[*before] = true;
    }
    return wanted;
}

struct outlook forecast_outlook(struct forecast *forecast, const struct build_start *start,
                                uint32_t slots, int64_t now_ns)
{
    if (forecast->new_ns > MAX(forecast->known_ns, LEAST_NEW_WORK * forecast->earlier_ns))
        return (struct outlook){OUTLOOK_UNLIKE};
    const struct graph *graph = forecast->graph;
    const struct build_start *earlier = &forecast->recording->start;
    bool skips = false;
    g_autofree bool *wanted = find_wanted(forecast, &skips);
    bool is_same_command =
        g_strv_equal((const char *const *)start->argv, (const char *const *)earlier->argv);
    struct scenario scenario = {
        .slots = is_same_command ? 0 : slots,
        .cores = start->cpu_millicores == earlier->cpu_millicores
                     ? 0
                     : (uint32_t)ceil(start->cpu_millicores / 1000.0),
        .only = wanted,
    };
    double whole_ns = (double)simulate_wall_ns(graph, &scenario);

    struct outlook outlook = {skips ? OUTLOOK_AT_MOST : OUTLOOK_ABOUT};
    g_autofree double *speedup = g_new0(double, graph->jobs->count + 1);
    g_autofree bool *is_running = g_new0(bool, graph->jobs->count + 1);
    for (uint32_t id = 1; id <= graph->jobs->count; id++) {
        const struct earlier_job *job = &forecast->jobs[id];
        double part = (double)job->ran_ns / (double)MAX(forecast_earlier_ns(forecast, id), 1);
        speedup[id] = 1 / MAX(1 - part, LEAST_PART_LEFT);
        is_running[id] = job->is_taken && !job->has_ended;
        wanted[id] &= !job->has_ended;
        outlook.jobs_left += wanted[id] && !job->is_taken;
    }
    scenario.speedup = speedup;
    scenario.urgent = is_running;
    double rest_ns = (double)simulate_wall_ns(graph, &scenario);
    double prior_ns = PRIOR_WEIGHT * whole_ns + 1;
    double pace = ((double)now_ns + prior_ns) / (MAX(whole_ns - rest_ns, 0) + prior_ns);
    outlook.left_ns = (int64_t)MIN(rest_ns * pace, 0x1p61);
    return outlook;
}
