#include "cli/diff/diff.h"

#include "base/arrays.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/diff/store.h"
#include "cli/result.h"

#include <math.h>

const struct wording diff_wording = {diff_group_text, diff_schedule_text};

static const struct gate gate_kinds[] = {
    {"cpu", .metric = METRIC_CPU},
    {"wall", .metric = METRIC_WALL},
    {"critical-path", .metric = METRIC_CRITICAL_PATH},
    {"memory", .metric = METRIC_PEAK_MEMORY},
};

static bool parse_gate(const char *text, GArray *gates)
{
    for (size_t i = 0; i < G_N_ELEMENTS(gate_kinds); i++) {
        struct gate gate = gate_kinds[i];
        size_t length = strlen(gate.name);
        if (strncmp(text, gate.name, length) != 0 || text[length] != '=')
            continue;
        const char *number = text + length + 1;
        char *end;
        gate.percent = g_ascii_strtod(number, &end);
        g_array_append_val(gates, gate);
        return end > number && isfinite(gate.percent) && gate.percent >= 0 &&
               (!*end || strcmp(end, "%") == 0);
    }
    return false;
}

/* Spells "--base a b" as "--base a --base b", so that the shell's wildcards work. */
static char **repeat_side_flags(char **argv)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    const char *side = NULL;
    for (char **word = argv; *word; word++) {
        bool is_option = (*word)[0] == '-' && (*word)[1];
        if (is_option)
            side = g_str_has_prefix(*word, "--base")  ? "--base"
                   : g_str_has_prefix(*word, "--new") ? "--new"
                                                      : NULL;
        else if (side && strcmp(word[-1], side) != 0)
            g_strv_builder_add(words, side);
        g_strv_builder_add(words, *word);
    }
    return g_strv_builder_end(words);
}

static bool judge_gate(struct diff *diff, struct gate *gate, GError **error)
{
    const struct comparison *comparison = diff->comparison;
    bool is_memory = gate->metric == METRIC_PEAK_MEMORY;
    if (!comparison->has_cpu && comparison->comparable && (is_memory || gate->metric == METRIC_CPU))
        return error_set(error,
                         "--fail-on %s cannot be checked, as a side has wall times only; use wall",
                         gate->name);
    gate->result = comparison_gate(comparison, gate->metric, gate->percent / 100);
    if (is_memory) {
        enum gate_result largest =
            comparison_gate(comparison, METRIC_LARGEST_PROCESS, gate->percent / 100);
        gate->metric = largest > gate->result ? METRIC_LARGEST_PROCESS : gate->metric;
        gate->result = MAX(gate->result, largest);
    } else if (gate->result == GATE_TRIPPED) {
        diff->verdict = CHANGE_SLOWER;
    }
    bool is_open = gate->result == GATE_UNJUDGED || (gate->result == GATE_UNSURE && !is_memory);
    if (is_open && diff->verdict == CHANGE_SAME)
        diff->verdict = CHANGE_INCONCLUSIVE;
    return true;
}

static int conclude(const struct result *result, struct diff *diff)
{
    g_autoptr(GError) error = NULL;
    for (guint i = 0; i < diff->gates->len; i++) {
        if (!judge_gate(diff, &g_array_index(diff->gates, struct gate, i), &error))
            return command_failed(error);
    }
    g_autoptr(output) out = output_open(result->path, &error);
    if (!out)
        return command_failed(error);
    if (result->format == RENDER_JSON)
        diff_write_json(diff, output_stream(out));
    else
        diff_write_document(diff, output_stream(out), result->format);
    if (!output_commit(out, &error))
        return command_failed(error);

    /* A log shows why the step failed even when the result went elsewhere. */
    bool is_told = result->format == RENDER_TEXT && !result->path;
    for (guint i = 0; i < diff->warnings->len && !is_told; i++)
        message("warning: %s", (char *)diff->warnings->pdata[i]);
    enum gate_result worst = GATE_PASSED;
    FOR_ROWS (const struct gate, gate, diff->gates) {
        g_autofree char *text = diff_gate_text(diff, gate);
        if (gate->result >= GATE_UNJUDGED && !is_told)
            message("%s", text);
        worst = MAX(worst, gate->result);
    }
    return worst == GATE_TRIPPED    ? STATUS_GATE
           : worst == GATE_UNJUDGED ? STATUS_UNJUDGED
                                    : STATUS_OK;
}

static struct side side_of(const GPtrArray *snapshots)
{
    return (struct side){(const struct snapshot *const *)snapshots->pdata, snapshots->len};
}

static bool names_directory(char **paths)
{
    while (*paths && !g_file_test(*paths, G_FILE_TEST_IS_DIR))
        paths++;
    return *paths != NULL;
}

static int judge(const struct diff_inputs *inputs, const GPtrArray *base, const GPtrArray *new,
                 bool has_trend, GArray *gates, const struct result *result)
{
    const struct snapshot_set *set = inputs->set;
    GPtrArray *warnings = inputs->warnings;
    g_autoptr(trend) history = NULL;
    if (base->len > 1 && has_trend)
        history = trend_new(set, side_of(base), side_of(new));
    if (history && history->doubted)
        texts_add(warnings,
                  "left out %s, which is unlike the rest of the base; if it is the new "
                  "normal, add a second recording like it, or name it alone as the base",
                  history->doubted->file);
    else if (history && history->steps->len && history->baseline.count == 1)
        texts_add(warnings, "the base is %s alone, as the build changed there",
                  side_latest(history->baseline)->file);
    g_autoptr(comparison) comparison =
        comparison_new(set, history ? history->baseline : side_of(base), side_of(new));
    for (guint i = comparison->warnings->len; i-- > 0;)
        g_ptr_array_insert(warnings, 0, g_strdup(comparison->warnings->pdata[i]));
    const struct snapshot *was = side_latest(comparison->base), *is = side_latest(comparison->new);
    g_autoptr(cache_misses) misses = cache_misses_find(set, was, is);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (uint32_t i = 0; i < is->job_count; i++)
        g_ptr_array_add(names, (char *)snapshot_set_text(set, is->jobs[i].name));
    g_autoptr(reproducibility) outputs = reproducibility_find(set, was, is);
    struct diff diff = {comparison,          history, gates, warnings,
                        comparison->verdict, misses,  names, outputs};
    return conclude(result, &diff);
}

static int compare(char **base_paths, char **new_paths, GArray *gates, const struct result *result)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(snapshot_set) set = snapshot_set_new();
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_auto(diff_inputs) inputs = {set, result->path, warnings};
    diff_inputs_start(&inputs, base_paths[0]);
    /* The new side goes first, so that paths are spelled as it has them. */
    g_autoptr(GPtrArray) all_new = diff_inputs_load_builds(&inputs, new_paths, NULL, &error);
    g_autoptr(GPtrArray) all_base =
        all_new ? diff_inputs_load_builds(&inputs, base_paths, all_new, &error) : NULL;
    if (!all_base)
        return command_failed(error);
    g_autoptr(GPtrArray) base = diff_inputs_successful(&inputs, all_base);
    g_autoptr(GPtrArray) new = diff_inputs_successful(&inputs, all_new);
    if (!diff_inputs_divide_alike(&inputs, base, new, &error))
        return command_failed(error);
    return judge(&inputs, base, new, names_directory(base_paths), gates, result);
}

static int compare_with_store(const struct store_options *store, char **new_paths, GArray *gates,
                              const struct result *result)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(snapshot_set) set = snapshot_set_new();
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_auto(diff_inputs) inputs = {set, result->path, warnings};
    g_autoptr(baseline) found = diff_store_load(&inputs, store, new_paths, &error);
    if (!found)
        return command_failed(error);
    FOR_ITEMS (const char, warning, found->warnings)
        g_ptr_array_add(warnings, g_strdup(warning));
    if (found->base->len)
        return judge(&inputs, found->base, found->new, true, gates, result);

    g_autoptr(output) out = output_open(result->path, &error);
    if (out)
        diff_write_no_base(gates, output_stream(out), result->format);
    if (!out || !output_commit(out, &error))
        return command_failed(error);
    if (gates->len && (result->format != RENDER_TEXT || result->path))
        message("no gate could be judged, as the store has no build to compare with");
    return gates->len ? STATUS_UNJUDGED : STATUS_OK;
}

static int run(const struct command *self, char **argv)
{
    g_auto(GStrv) base = NULL, new = NULL, gate_lists = NULL;
    g_autofree char *address = NULL, *branch = NULL, *since = NULL;
    g_auto(result) result = {RESULT_ALL_FORMATS, .takes_path = true};
    const GOptionEntry entries[] = {
        {"base", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &base,
         "recordings from before the change, or a directory of them; repeatable", "FILE..."},
        {"new", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &new,
         "recordings from after the change, or a directory of them; repeatable", "FILE..."},
        {"store", 0, 0, G_OPTION_ARG_FILENAME, &address,
         "take the base from this history: a file, or ClickHouse's URL", "STORE"},
        {"branch", 0, 0, G_OPTION_ARG_FILENAME, &branch,
         "take the latest stored builds of this branch, not those at the merge base", "NAME"},
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since,
         "take the stored builds of this commit, to catch creep", "COMMIT"},
        {"fail-on", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &gate_lists,
         "exit 1 on a sure rise in cpu, wall, critical-path or memory; repeatable",
         "METRIC=PERCENT"},
        {0},
    };
    g_auto(GStrv) spelled_out = repeat_side_flags(argv);
    g_auto(GStrv) words = result_parse(&result, self, entries, spelled_out);
    bool has_store = address || branch || since ||
                     (g_getenv("BUILDPROF_STORE") && !base && g_strv_length(words) == 1);
    bool by_position = !base && !new &&g_strv_length(words) == 2;
    if (has_store && (base || !new == !words[0]))
        return command_misused(self, "with a store as the base, name only the new recordings");
    if (!has_store && !by_position && (!base || !new || words[0]))
        return command_misused(self, "name two recordings, BASE and NEW, or use both --base and "
                                     "--new, or take the base from --store");

    g_autoptr(GArray) gates = g_array_new(FALSE, FALSE, sizeof(struct gate));
    g_auto(GStrv) gate_texts = command_split_lists(gate_lists);
    for (char **text = gate_texts; *text; text++) {
        if (!parse_gate(*text, gates))
            return command_misused(
                self,
                "--fail-on takes METRIC=PERCENT, such as cpu=5, not '%s'; the metrics "
                "are cpu, wall, critical-path and memory",
                *text);
    }
    if (has_store)
        return compare_with_store(&(struct store_options){address, branch, since, diff_wording},
                                  new ? new : words, gates, &result);
    return by_position ? compare((char *[]){words[0], NULL}, words + 1, gates, &result)
                       : compare(base, new, gates, &result);
}

const struct command diff_command = {
    "diff",
    "BASE NEW | --base FILE... --new FILE... | --store STORE NEW... [--format FORMAT] "
    "[--fail-on METRIC=PERCENT]...",
    "Tell whether a change made the build slower, and why",
    run,
};
