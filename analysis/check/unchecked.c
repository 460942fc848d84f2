/* Counts what was checked, and says what was not. */
#include "analysis/check/checker.h"
#include "base/shell_quote.h"
#include "base/units.h"

#define MAX_FAILURES_SHOWN 10

static void list_failures(const struct jobs *jobs, GPtrArray *unchecked)
{
    guint failed = 0, withheld = 0;
    const char *first_withheld = NULL;
    FOR_ITEMS (const struct declared_graph, graph, jobs->recording->declared) {
        first_withheld = first_withheld ? first_withheld : graph->withheld;
        withheld += graph->withheld != NULL;
        if (!graph->failure || ++failed > MAX_FAILURES_SHOWN)
            continue;
        const struct process *driver = &jobs->recording->processes[graph->process];
        g_autofree char *command = shell_quote_command(process_argv(driver), 80);
        texts_add(unchecked, "'%s' in %s could not be asked for its graph: %s.", command,
                  jobs_short_path(jobs, driver->cwd), graph->failure);
    }
    if (failed > MAX_FAILURES_SHOWN)
        texts_add(unchecked, "%u more drivers could not be asked.", failed - MAX_FAILURES_SHOWN);
    if (withheld)
        texts_add(
            unchecked,
            "Merely reading the build files would have changed %s%s. That was prevented, so a "
            "rule that depends on such a change may differ from the one that the build used.",
            recording_shorten(jobs->recording, first_withheld),
            withheld > 1 ? " and other files" : "");
}

/* Returns the driver that decided whether @node runs, if that has no graph; or 0. */
static uint32_t find_silent_driver(const struct checker *checker, uint32_t node)
{
    uint32_t driver = checker->nodes[node].parent;
    for (uint32_t above = driver; above; above = checker->nodes[above].parent) {
        const struct program *program = &checker->jobs->programs[checker->nodes[above].process];
        if (checker->targets && checker->targets->graph_of[checker->nodes[above].process])
            return 0;
        if (program->role == ROLE_SCHEDULER || program->role == ROLE_BUILD_TOOL)
            return checker->nodes[above].process;
    }
    return checker->nodes[driver ? driver : node].process;
}

void unchecked_list_jobs(const struct checker *checker)
{
    list_failures(checker->jobs, checker->result->unchecked);
    struct check *result = checker->result;
    const struct jobs *jobs = checker->jobs;
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    uint32_t unplaced = 0, example = 0;
    for (uint32_t id = 1; id <= jobs->count; id++) {
        uint32_t node = checker->graph->tree->of_job[id];
        uint32_t driver = checker->nodes[node].is_setup ? 0 : find_silent_driver(checker, node);
        result->checked_jobs += jobs->jobs[id].target && !driver;
        char *name = (char *)jobs->programs[driver].name;
        guint count = driver ? GPOINTER_TO_UINT(g_hash_table_lookup(counts, name)) : 0;
        if (driver && g_hash_table_insert(counts, name, GUINT_TO_POINTER(count + 1)))
            g_ptr_array_add(names, name);
        /* A line that only prints, or only makes a folder, has nothing to be checked. */
        if (!driver && checker->recipe_of && checker->recipe_of[node] && !jobs->jobs[id].target &&
            !checker->nodes[node].is_setup && jobs->jobs[id].outputs->len && !unplaced++)
            example = id;
    }
    FOR_ITEMS (const char, name, names)
        texts_add(result->unchecked,
                  "%s started by %s: only GNU make and Ninja can be asked what they declare.",
                  units_count(GPOINTER_TO_UINT(g_hash_table_lookup(counts, name)), "job").text,
                  name);
    if (unplaced)
        texts_add(result->unchecked,
                  "%s, such as %s, fitted no recipe that the tool showed afterwards.",
                  units_count(unplaced, "job").text, jobs->jobs[example].name);
}

void unchecked_list_targets(const struct checker *checker)
{
    struct check *result = checker->result;
    const struct targets *targets = checker->targets;
    bool has_failed = checker->jobs->recording->end.exit_code;
    for (uint32_t id = 1; id <= targets->count; id++) {
        /* Several drivers may have a rule for one file. */
        bool is_idle = false, has_run = false;
        for (uint32_t alike = targets_at(targets, targets->all[id].real_path) == id ? id : 0; alike;
             alike = targets->all[alike].next_alike) {
            is_idle |= checker_is_idle(checker, alike) ||
                       (has_failed && target_has(targets, alike, TARGET_WANTED) &&
                        target_has(targets, alike, TARGET_HAS_RECIPE) &&
                        !target_has(targets, alike, TARGET_PHONY));
            has_run |= targets->all[alike].first_run != 0;
        }
        result->idle_targets +=
            is_idle && !has_run &&
            !file_history_final(checker->graph->history, targets->all[id].real_path);
    }
    if (result->idle_targets)
        texts_add(result->unchecked, "%s did not run%s.",
                  units_count(result->idle_targets, "target").text,
                  has_failed ? "" : ", being up to date");
}
