#include "analysis/graph/rebuild.h"
#include "analysis/simulate/drop_order.h"
#include "base/arrays.h"
#include "base/error.h"
#include "cli/path_argument.h"
#include "cli/result.h"
#include "cli/simulate/content.h"
#include "cli/simulate/memory.h"
#include "cli/simulate/pools.h"

#include <string.h>

#define MIN_FACTOR 0.001

struct request {
    char **speedups, **touched;
    struct result *result;
    bool drops_order;
    uint64_t memory_bytes; /* 0 for no limit */
};

static uint32_t parse_count(const char *option, const char *text, GError **error)
{
    guint64 value = SLOTS_UNLIMITED;
    if (strcmp(text, "unlimited") != 0 &&
        !g_ascii_string_to_unsigned(text, 10, 1, SIMULATE_MAX_COUNT, &value, NULL))
        error_set(error, "%s takes a number from 1 to %d or 'unlimited', not '%s'", option,
                  SIMULATE_MAX_COUNT, text);
    return value;
}

/* What a pattern is tried on, in this order, until it matches some job. */
enum job_text {
    BY_NAME,
    BY_TOOL,
    BY_OUTPUT,
    BY_COMMAND,
    JOB_TEXT_COUNT
};

static bool job_matches(const struct jobs *jobs, const struct job *job, const GRegex *regex,
                        enum job_text text)
{
    if (text == BY_NAME)
        return g_regex_match(regex, job->name, 0, NULL) ||
               g_regex_match(regex, job->plain_name, 0, NULL);
    if (text == BY_TOOL)
        return g_regex_match(regex, job->tool, 0, NULL);
    for (guint i = 0; text == BY_OUTPUT && i < job->outputs->len; i++) {
        if (g_regex_match(regex, jobs_short_path(jobs, job_output(job, i)), 0, NULL))
            return true;
    }
    for (guint i = 0; text == BY_COMMAND && i < job->processes->len; i++) {
        g_autofree char *command = g_strjoinv(" ", process_argv(job_process(jobs, job, i)));
        if (g_regex_match(regex, command, 0, NULL))
            return true;
    }
    return false;
}

static bool apply_speedup(const struct jobs *jobs, const char *rule, double *speedup,
                          GError **error)
{
    const char *equals = strrchr(rule, '=');
    char *end = NULL;
    double factor = equals ? g_ascii_strtod(equals + 1, &end) : 0;
    if (!equals || !(factor >= MIN_FACTOR) || *end)
        return error_set(error,
                         "--speedup takes REGEX=FACTOR with a factor of at least %g, such as "
                         "'parser=2', not '%s'",
                         MIN_FACTOR, rule);
    g_autofree char *pattern = g_strndup(rule, equals - rule);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, error);
    if (!regex) {
        g_prefix_error(error, "correct the pattern of --speedup: ");
        return false;
    }
    bool matched = false;
    for (enum job_text text = 0; text < JOB_TEXT_COUNT && !matched; text++) {
        for (uint32_t id = 1; id <= jobs->count; id++) {
            if (job_matches(jobs, &jobs->jobs[id], regex, text)) {
                speedup[id] = factor;
                matched = true;
            }
        }
    }
    return matched || error_set(error,
                                "--speedup '%s' matches no job's name, tool, output or command; "
                                "'buildprof report' shows the names",
                                pattern);
}

static bool *find_rebuilt(struct build *build, char **words, GError **error)
{
    if (!build->has_files) {
        error_set(error, "--touch needs file events, and this recording has none; record the "
                         "build again with them");
        return NULL;
    }
    g_autoptr(GArray) touched = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (; *words; words++) {
        g_autoptr(GArray) paths = path_argument_find(build_jobs(build), *words);
        g_array_append_vals(touched, paths->data, paths->len);
        if (paths->len)
            continue;
        if (!g_file_test(*words, G_FILE_TEST_EXISTS)) {
            error_set(error, "there is no file '%s', here or in the recording; check its path",
                      *words);
            return NULL;
        }
        message("the build never opened '%s'", *words);
    }
    return rebuild_find_jobs(build_graph(build), (const uint32_t *)touched->data, touched->len);
}

static struct step_graph *without_order(const struct graph *graph, GError **error)
{
    g_autofree char *obstacle = ties_obstacle(graph->jobs->recording);
    g_autoptr(ties) ties = obstacle ? NULL : ties_find(graph);
    if (!ties || !ties->is_complete) {
        error_set(error, "--drop-order cannot tell where data flows in this recording, as %s",
                  obstacle ? obstacle
                           : "its jobs share too many files; record a part of the build");
        return NULL;
    }
    g_autoptr(order_choice) choice = order_choice_needless(graph, ties);
    return drop_order(graph, ties, choice);
}

static void add_slots(GArray *predictions, uint32_t slots)
{
    g_array_append_vals(predictions, &(struct prediction){slots}, 1);
}

/* With no question at all, show how the build scales. */
static void choose_slots(const struct what_if *what_if)
{
    uint32_t recorded = what_if->graph->tree->slots;
    bool scales = !what_if->scenario.speedup && !what_if->scenario.only;
    uint32_t slots = 1;
    for (; scales && slots < recorded && slots <= 16; slots *= 2)
        add_slots(what_if->predictions, slots);
    add_slots(what_if->predictions, recorded);
    for (; scales && slots <= 16; slots *= 2)
        if (slots > recorded)
            add_slots(what_if->predictions, slots);
}

static void predict(struct what_if *what_if, const struct memory_use *use)
{
    what_if->replayed_ns = simulate_wall_ns(what_if->graph, &(struct scenario){0});
    FOR_ROWS (struct prediction, row, what_if->predictions) {
        struct scenario scenario = what_if->scenario;
        scenario.slots = row->slots;
        struct memory_replay replay = memory_replay(what_if->graph, use, &scenario);
        row->wall_ns = row->unchanged_ns = replay.wall_ns;
        row->peak_bytes = replay.peak_bytes;
        row->worst_bytes = replay.worst_bytes;
        scenario.steps = NULL;
        /* What is kept in place of the order also has some that held only by luck. */
        if (what_if->scenario.steps) {
            row->unchanged_ns = simulate_wall_ns(what_if->graph, &scenario);
            row->wall_ns = MIN(row->wall_ns, row->unchanged_ns);
        }
        scenario.speedup = NULL;
        if (what_if->scenario.speedup)
            row->unchanged_ns = simulate_wall_ns(what_if->graph, &scenario);
    }
}

static bool answer(const char *path, const struct request *request, struct what_if what_if,
                   GError **error)
{
    g_autoptr(recording) recording = result_load(request->result, path, error);
    if (!recording)
        return false;
    g_autoptr(build) build = build_new(recording);
    const struct jobs *jobs = build_jobs(build);
    if (!jobs->count && !recording->has_build)
        return error_set(error, "%s has no jobs to replay; record a build or import a .ninja_log",
                         path);
    g_autofree double *speedup = request->speedups ? g_new0(double, jobs->count + 1) : NULL;
    for (char **rule = request->speedups; rule && *rule; rule++)
        if (!apply_speedup(jobs, *rule, speedup, error))
            return false;
    g_autofree bool *rebuilt = NULL;
    if (request->touched && !(rebuilt = find_rebuilt(build, request->touched, error)))
        return false;
    g_autoptr(step_graph) steps = NULL;
    if (request->drops_order && !(steps = without_order(build_graph(build), error)))
        return false;

    what_if.build = build;
    what_if.scenario.steps = steps;
    what_if.graph = build_graph(build);
    what_if.scenario.speedup = speedup;
    what_if.scenario.only = rebuilt;
    if (!what_if.predictions->len)
        choose_slots(&what_if);
    g_autoptr(memory_use) use = memory_use_measure(jobs);
    for (uint32_t id = 1; id <= recording->process_count; id++)
        what_if.has_memory |= recording->processes[id].usage.max_rss_bytes > 0;
    if (request->memory_bytes && !what_if.has_memory)
        return error_set(
            error, "--memory needs the jobs' memory, and %s has none; record the build", path);
    predict(&what_if, use);
    g_autofree uint32_t *groups = request->memory_bytes ? pools_group_jobs(what_if.graph) : NULL;
    g_autoptr(memory_plan) plan = groups ? memory_plan_find(what_if.graph, use, &what_if.scenario,
                                                            groups, request->memory_bytes)
                                         : NULL;
    what_if.plan = plan;
    what_if.pool_groups = groups;
    const struct result *result = request->result;
    if (result->format == RENDER_JSON)
        what_if_write_json(&what_if, output_stream(result->output));
    else
        what_if_write_document(&what_if, output_stream(result->output), result->format);
    result_tell_limits(jobs->limits);
    return output_commit(result->output, error);
}

/* GOption has no values joined to a short option, but everyone types -j8. */
static char **spell_out_jobs(char **argv)
{
    char **copy = g_strdupv(argv);
    for (char **word = copy; *word && strcmp(*word, "--") != 0; word++) {
        if (g_str_has_prefix(*word, "-j") && g_ascii_isdigit((*word)[2])) {
            g_autofree char *joined = *word;
            *word = g_strconcat("--jobs=", joined + 2, NULL);
        }
    }
    return copy;
}

static int run(const struct command *self, char **argv)
{
    g_auto(result) result = {0};
    g_auto(GStrv) jobs = NULL, speedups = NULL, touched = NULL;
    g_autofree char *cores = NULL, *memory = NULL;
    gboolean unrecorded = FALSE, drops_order = FALSE;
    const GOptionEntry options[] = {
        {"jobs", 'j', 0, G_OPTION_ARG_FILENAME_ARRAY, &jobs,
         "predict the time with N jobs at once; repeatable", "N"},
        {"unrecorded", 0, 0, G_OPTION_ARG_NONE, &unrecorded, "predict a run without buildprof"},
        {"cores", 0, 0, G_OPTION_ARG_FILENAME, &cores,
         "on a machine with N CPUs; default: as recorded", "N"},
        {"memory", 0, 0, G_OPTION_ARG_FILENAME, &memory,
         "find the best -j, and pool, that fit in SIZE", "SIZE"},
        {"speedup", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &speedups,
         "make matching jobs FACTOR times as fast; repeatable", "REGEX=FACTOR"},
        {"touch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &touched,
         "run only what a change to PATH rebuilds; repeatable", "PATH"},
        {"drop-order", 0, 0, G_OPTION_ARG_NONE, &drops_order,
         "without the order along which no data flows"},
        {0},
    };
    g_auto(GStrv) words = spell_out_jobs(argv);
    g_auto(GStrv) files = result_parse(&result, self, options, words);
    if (g_strv_length(files) != 1)
        return command_misused(self, "name one recording");

    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) predictions = g_array_new(FALSE, FALSE, sizeof(struct prediction));
    struct what_if what_if = {.scenario.unrecorded = unrecorded, .predictions = predictions};
    for (char **text = jobs; text && *text && !error; text++)
        add_slots(predictions, parse_count("--jobs", *text, &error));
    if (cores && !error)
        what_if.scenario.cores = parse_count("--cores", cores, &error);
    struct request request = {speedups, touched, &result, drops_order};
    if (memory && !error)
        memory_parse_size(memory, &request.memory_bytes, &error);
    if (error)
        return command_misused(self, "%s", error->message);
    return answer(files[0], &request, what_if, &error) ? STATUS_OK : command_failed(error);
}

const struct command simulate_command = {
    .name = "simulate",
    .usage = "FILE [--jobs N]... [--memory SIZE] [--speedup REGEX=FACTOR]... [--touch PATH]... "
             "[--drop-order]",
    .summary = "Predict the build's time with another -j, faster jobs, or after a change",
    .run = run,
};
