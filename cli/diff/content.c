#include "cli/diff/diff.h"

#include "render/terminal.h"

#include <math.h>

enum {
    NAME_COLUMNS = 100,
    EXAMPLES = 3,
};

const char *diff_status_name(enum change_status status)
{
    static const char *const names[] = {
        [CHANGE_SAME] = "same",     [CHANGE_SLOWER] = "slower",
        [CHANGE_FASTER] = "faster", [CHANGE_INCONCLUSIVE] = "inconclusive",
        [CHANGE_ADDED] = "added",   [CHANGE_REMOVED] = "removed",
    };
    return names[status];
}

const char *diff_metric_title(enum metric_kind kind)
{
    static const char *const titles[METRIC_COUNT] = {
        [METRIC_CPU] = "CPU time",
        [METRIC_WALL] = "Wall time",
        [METRIC_CRITICAL_PATH] = "Critical path",
        [METRIC_PARALLELISM] = "Parallelism",
        [METRIC_PEAK_MEMORY] = "Peak memory",
        [METRIC_LARGEST_PROCESS] = "Largest process",
    };
    return titles[kind];
}

static bool is_memory(enum metric_kind kind)
{
    return kind == METRIC_PEAK_MEMORY || kind == METRIC_LARGEST_PROCESS;
}

struct short_text diff_percent(double share)
{
    struct short_text out = {"0%"};
    double percent = MIN(100 * share, 1e9);
    if (fabs(percent) >= 0.05)
        snprintf(out.text, sizeof out.text, "%+.*f%%", fabs(percent) < 9.95, percent);
    return out;
}

static struct short_text duration(double ns)
{
    return units_duration((int64_t)CLAMP(ns, -9e18, 9e18));
}

static struct short_text signed_duration(double ns)
{
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%c%.30s", ns < 0 ? '-' : '+', duration(fabs(ns)).text);
    return out;
}

struct short_text diff_metric_value(enum metric_kind kind, double value)
{
    if (is_memory(kind))
        return units_bytes((uint64_t)MIN(value, 1e19));
    if (kind != METRIC_PARALLELISM)
        return duration(value);
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.1f jobs", value);
    return out;
}

/* Returns @name in a bounded length, and without backquotes. */
static char *shorten(const char *name)
{
    return g_strdelimit(g_strchomp(terminal_fit(name, NAME_COLUMNS)), "`", '\'');
}

static void append_name(GString *out, const char *name)
{
    g_autofree char *shown = shorten(name);
    g_string_append_printf(out, "`%s`", shown);
}

/* Returns what keeps the verdict or a gate from being judged, or NULL if only noise does. */
static const char *obstacle_of(const struct diff *diff)
{
    const struct comparison *comparison = diff->comparison;
    const struct metric *work = &comparison->metrics[METRIC_CPU];
    if (work->base_blind_spot || work->new_blind_spot)
        return comparison_obstacle(comparison, METRIC_CPU);
    for (guint i = 0; i < diff->gates->len; i++) {
        const struct gate *gate = &g_array_index(diff->gates, struct gate, i);
        if (gate->result == GATE_UNJUDGED)
            return comparison_obstacle(comparison, gate->metric);
    }
    return NULL;
}

char *diff_headline(const struct diff *diff)
{
    static const char *const openings[] = {
        [CHANGE_SAME] = "No change stands out from the noise",
        [CHANGE_SLOWER] = "Slower",
        [CHANGE_FASTER] = "Faster",
        [CHANGE_INCONCLUSIVE] = "Inconclusive",
    };
    const struct comparison *comparison = diff->comparison;
    if (!comparison->comparable)
        return g_strdup("Inconclusive: the builds are not comparable");
    if (diff->verdict == CHANGE_SAME)
        return g_strdup(comparison->groups->len ? "About the same overall" : openings[CHANGE_SAME]);

    GString *out = g_string_new(openings[diff->verdict]);
    const char *separator = ": ";
    for (enum metric_kind kind = METRIC_CPU; kind <= METRIC_WALL; kind++) {
        const struct metric *metric = &comparison->metrics[kind];
        bool is_sure = metric->status == CHANGE_SLOWER || metric->status == CHANGE_FASTER;
        if (metric->known && is_sure) {
            g_string_append_printf(out, "%s%s time %s", separator,
                                   kind == METRIC_CPU ? "CPU" : "wall",
                                   diff_percent(metric->change.estimate).text);
            separator = ", ";
        }
    }
    if (diff->verdict == CHANGE_INCONCLUSIVE)
        g_string_append(out, obstacle_of(diff) ? ": the recordings do not show enough"
                                               : ": the difference could be the machine's");
    return g_string_free(out, FALSE);
}

char *diff_side_name(struct side side)
{
    if (side.count > 1)
        return g_strdup_printf("%u recordings", side.count);
    return shorten(side.snapshots[0]->file);
}

char *diff_advice(const struct diff *diff)
{
    const struct comparison *comparison = diff->comparison;
    if (diff->verdict != CHANGE_INCONCLUSIVE)
        return NULL;
    if (!comparison->comparable)
        return g_strdup("To settle it, record both sides as successful builds of the same targets, "
                        "from the same state.");
    if (obstacle_of(diff))
        return g_strdup_printf("More recordings will not settle it: %s.", obstacle_of(diff));
    /* Noise falls with the square root of the count, so this halves it. */
    uint32_t wanted = MAX(3, 4 * MIN(comparison->base.count, comparison->new.count));
    GString *out = g_string_new(NULL);
    g_string_printf(out,
                    "To settle it, make %u recordings of each side, in turn on one machine, "
                    "and pass them all to --base and --new.",
                    wanted);
    for (uint32_t i = 0, shown = 0; i < comparison->job_count && shown < EXAMPLES; i++) {
        const struct job_change *job = &comparison->jobs[i];
        if (!job->is_suspect || job->status != CHANGE_SAME)
            continue;
        append_name(g_string_append(out, shown++ ? ", " : " Watch "), job->name);
        g_string_append_printf(out, " (%s)", signed_duration(job->work_ns.estimate).text);
    }
    if (out->str[out->len - 1] != '.')
        g_string_append_c(out, '.');
    return g_string_free(out, FALSE);
}

static uint32_t critical_job_count(const struct snapshot *snapshot)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        count += snapshot->jobs[i].is_critical;
    return count;
}

char *diff_schedule_text(const struct comparison *comparison)
{
    const struct metric *metric = &comparison->metrics[METRIC_PARALLELISM];
    if (metric->status != CHANGE_SLOWER && metric->status != CHANGE_FASTER)
        return NULL;
    GString *out = g_string_new(NULL);
    g_string_printf(out, "Parallelism %s from %.1f to %.1f jobs at once",
                    metric->status == CHANGE_SLOWER ? "fell" : "rose", metric->base.median,
                    metric->new.median);
    const struct snapshot *base = side_latest(comparison->base),
                          *new = side_latest(comparison->new);
    if (strcmp(base->command, new->command) != 0) {
        append_name(g_string_append(out, "; the command is now "), new->command);
        append_name(g_string_append(out, " instead of "), base->command);
    }
    bool path_moved = comparison->metrics[METRIC_CRITICAL_PATH].status == metric->status;
    if (path_moved && critical_job_count(base) != critical_job_count(new))
        g_string_append_printf(out, "; the jobs on the critical path went from %u to %u",
                               critical_job_count(base), critical_job_count(new));
    return g_string_free(g_string_append_c(out, '.'), FALSE);
}

char *diff_machine_text(const struct comparison *comparison)
{
    const struct machine_speed *machine = &comparison->machine;
    if (machine->weight < 0.5 && machine->tool_count == 0)
        return g_strdup("Too little is unchanged to measure the machines by, so they are taken to "
                        "be equally fast.");
    double factor = exp(machine->log_factor);
    GString *out = g_string_new("The new side's machine ");
    if (fabs(factor - 1) < 0.015)
        g_string_append(out, "was as fast as the base's");
    else
        g_string_append_printf(out, "took %.0f%% %s for the same work", 100 * fabs(factor - 1),
                               factor > 1 ? "longer" : "less time");
    if (machine->tool_count > 0)
        g_string_append(out, ", judging roughly by the few programs that did not change.");
    else
        g_string_append_printf(out, ", judging by %u unchanged job%s, which varied by %.0f%%.",
                               machine->job_count, machine->job_count == 1 ? "" : "s",
                               100 * machine->noise);
    if (fabs(log(comparison->wall_factor / factor)) > 0.1)
        g_string_append_printf(out, " By the clock, %s jobs took %.1f times as long.",
                               comparison->wall_factor > factor ? "on a busier machine,"
                                                                : "on a less busy machine,",
                               comparison->wall_factor);
    return g_string_free(
        g_string_append(out, " Base and New are as measured; changes allow for the machine."),
        FALSE);
}

char *diff_gate_text(const struct diff *diff, const struct gate *gate)
{
    static const char *const results[] = {
        [GATE_PASSED] = "passed",
        [GATE_UNSURE] = "not tripped, as the change is within the noise",
        [GATE_TRIPPED] = "failed",
    };
    const struct metric *metric = &diff->comparison->metrics[gate->metric];
    if (gate->result == GATE_UNJUDGED)
        return g_strdup_printf("Gate %s=%g could not be judged: %s", gate->name, gate->percent,
                               comparison_obstacle(diff->comparison, gate->metric));
    return g_strdup_printf(
        "Gate %s=%g %s: %s %s (%s to %s)", gate->name, gate->percent, results[gate->result],
        diff_metric_title(gate->metric), diff_percent(metric->change.estimate).text,
        diff_percent(metric->change.low).text, diff_percent(metric->change.high).text);
}

static void append_causes(GString *out, const GArray *causes, bool several)
{
    for (guint i = 0; i < MIN(causes->len, 3); i++) {
        g_autofree char *text = cause_describe(&g_array_index(causes, struct cause, i), several);
        g_string_append(g_string_append(out, i ? "; " : ""), text);
    }
}

char *diff_group_text(const struct cause_group *group)
{
    GString *out = g_string_new(NULL);
    const struct job_change *first = group->jobs->pdata[0];
    if (group->jobs->len == 1) {
        append_name(out, first->name);
    } else if (*first->tool && (!first->base || !first->new)) { /* these are grouped by tool */
        g_string_printf(out, "%u ", group->jobs->len);
        append_name(out, first->tool);
        g_string_append(out, " jobs");
    } else {
        g_string_printf(out, "%u jobs", group->jobs->len);
    }
    append_causes(g_string_append_c(out, ' '), group->causes, group->jobs->len > 1);
    return g_string_free(out, FALSE);
}

char *diff_group_cost(const struct comparison *comparison, const struct cause_group *group)
{
    if (!comparison->has_cpu || fabs(group->wait_ns) > fabs(group->work_ns))
        return g_strconcat(signed_duration(group->work_ns + group->wait_ns).text, " wall", NULL);
    return g_strconcat(signed_duration(group->work_ns).text, " CPU", NULL);
}

char *diff_group_examples(const struct cause_group *group)
{
    if (group->jobs->len == 1)
        return NULL;
    GString *out = g_string_new(NULL);
    const char *shown[EXAMPLES + 1] = {0};
    guint count = 0;
    for (guint i = 0; i < group->jobs->len && count < EXAMPLES; i++) {
        const char *name = ((const struct job_change *)group->jobs->pdata[i])->name;
        if (g_strv_contains(shown, name))
            continue;
        append_name(g_string_append(out, count ? ", " : ""), name);
        shown[count++] = name;
    }
    if (group->jobs->len > count)
        g_string_append_printf(out, " and %u more", group->jobs->len - count);
    return g_string_free(out, FALSE);
}

char *diff_point_name(const struct trend_point *point)
{
    const char *commit = g_environ_getenv(point->snapshot->labels, "commit");
    return commit ? g_strdup_printf("%.12s", commit) : g_path_get_basename(point->snapshot->file);
}

char *diff_step_text(const struct trend_point *point)
{
    g_autofree char *name = diff_point_name(point);
    GString *out = g_string_new(diff_percent(trend_change(point->step)->estimate).text);
    append_name(g_string_append(out, " at "), name);
    if (point->step->groups->len > 0) {
        g_autofree char *cause = diff_group_text(point->step->groups->pdata[0]);
        g_string_append_printf(out, ": %s", cause);
    }
    return g_string_free(out, FALSE);
}

char *diff_sparkline(const struct trend *trend, uint32_t limit)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const struct trend_point *end = trend->points + trend->count;
    const struct trend_point *first = end - MIN(trend->count, limit);
    double low = INFINITY, high = 0;
    for (const struct trend_point *point = first; point < end; point++) {
        low = point->comparable ? MIN(low, point->steady_ns) : low;
        high = point->comparable ? MAX(high, point->steady_ns) : high;
    }
    GString *out = g_string_new(NULL);
    for (const struct trend_point *point = first; point < end; point++) {
        if (point->step || (point->is_new && (point == first || !point[-1].is_new)))
            g_string_append(out, point->step ? "│" : " ");
        /* A range of at least a fifth keeps a flat history flat. */
        double height = (point->steady_ns - low) / MAX(high - low, high / 5 + 1);
        g_string_append(out, point->comparable ? bars[lround(7 * height)] : "·");
    }
    return g_string_free(out, FALSE);
}

static void add_measured(struct table *table, enum metric_kind kind,
                         const struct measured *measured, uint32_t count)
{
    if (count == 1)
        table_add(table, "%s", diff_metric_value(kind, measured->median).text);
    else
        table_add(table, "%s ±%.0f%%", diff_metric_value(kind, measured->median).text,
                  50 * (measured->max - measured->min) / measured->median);
}

static const char *metric_status(enum metric_kind kind, enum change_status status)
{
    if (kind < METRIC_PARALLELISM || (status != CHANGE_SLOWER && status != CHANGE_FASTER))
        return diff_status_name(status);
    return (status == CHANGE_SLOWER) == is_memory(kind) ? "higher" : "lower";
}

struct table *diff_metric_table(const struct comparison *comparison)
{
    static const struct table_column columns[] = {
        {"Measure"},
        {"Base", true},
        {"New", true},
        {"Change", true},
        {"95% interval", true},
        {"Verdict"},
        {0},
    };
    struct table *table = table_new(columns);
    for (enum metric_kind kind = 0; kind < METRIC_COUNT; kind++) {
        const struct metric *metric = &comparison->metrics[kind];
        if (!metric->known)
            continue;
        table_add(table, "%s", diff_metric_title(kind));
        add_measured(table, kind, &metric->base, comparison->base.count);
        add_measured(table, kind, &metric->new, comparison->new.count);
        table_add(table, "%s", diff_percent(metric->change.estimate).text);
        table_add(table, "%s to %s", diff_percent(metric->change.low).text,
                  diff_percent(metric->change.high).text);
        table_add(table, "%s", metric_status(kind, metric->status));
    }
    return table;
}

uint32_t diff_changed_count(const struct comparison *comparison)
{
    uint32_t count = 0;
    while (count < comparison->job_count && comparison->jobs[count].status != CHANGE_SAME)
        count++;
    return count;
}

struct table *diff_job_table(const struct comparison *comparison, uint32_t limit)
{
    const struct table_column columns[] = {
        {"Job"},
        {comparison->has_cpu ? "Base CPU" : "Base", true},
        {comparison->has_cpu ? "New CPU" : "New", true},
        {"Change", true},
        {"Cause"},
        {0},
    };
    struct table *table = table_new(columns);
    uint32_t count = MIN(limit, diff_changed_count(comparison));
    for (const struct job_change *job = comparison->jobs; job < comparison->jobs + count; job++) {
        g_autofree char *name = shorten(job->name);
        g_autoptr(GString) causes = g_string_new(NULL);
        append_causes(causes, job->causes.list, false);
        g_string_replace(causes, "`", "", 0);
        bool waits = fabs(job->wait_ns) > fabs(job->work_ns.estimate);
        table_add(table, "%s", name);
        table_add(table, "%s", job->base ? duration(job->base_cost.work_ns).text : "");
        table_add(table, "%s", job->new ? duration(job->new_cost.work_ns).text : "");
        table_add(table, "%s%s", signed_duration(waits ? job->wait_ns : job->work_ns.estimate).text,
                  waits ? " wall" : "");
        table_add(table, "%s", causes->str);
    }
    return table;
}
