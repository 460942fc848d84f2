#include "base/arrays.h"
#include "cli/diff/diff.h"

#include <math.h>
#include <stdlib.h>

enum {
    NAME_COLUMNS = 100,
    EXAMPLES = 3,
    MAX_MARKDOWN_BYTES = 60000, /* a comment on a pull request holds 65,536 characters */
};

/* How long the lists may be. Notes are warnings and gates. */
static const struct limits {
    guint groups, jobs, steps, notes;
} format_limits[] = {
    [RENDER_TEXT] = {10, 0, 5, G_MAXUINT},
    [RENDER_MARKDOWN] = {10, 25, 10, 10},
    [RENDER_HTML] = {20, 100, G_MAXUINT, G_MAXUINT},
};

static const struct {
    const char *name;
    enum style style;
    enum chart_colour colour;
} statuses[] = {
    [CHANGE_SAME] = {"same", STYLE_PLAIN, CHART_GREY},
    [CHANGE_SLOWER] = {"slower", STYLE_BAD, CHART_RED},
    [CHANGE_FASTER] = {"faster", STYLE_GOOD, CHART_GREEN},
    [CHANGE_INCONCLUSIVE] = {"inconclusive", STYLE_WARN, CHART_GREY},
    [CHANGE_ADDED] = {"added", STYLE_BAD, CHART_ORANGE},
    [CHANGE_REMOVED] = {"removed", STYLE_GOOD, CHART_VIOLET},
};

static const char *const metric_titles[METRIC_COUNT] = {
    [METRIC_CPU] = "CPU time",
    [METRIC_WALL] = "Wall time",
    [METRIC_CRITICAL_PATH] = "Critical path",
    [METRIC_PARALLELISM] = "Jobs at once",
    [METRIC_PEAK_MEMORY] = "Peak memory",
    [METRIC_LARGEST_PROCESS] = "Largest process",
};

const char *diff_status_name(enum change_status status)
{
    return statuses[status].name;
}

static bool is_memory(enum metric_kind kind)
{
    return kind == METRIC_PEAK_MEMORY || kind == METRIC_LARGEST_PROCESS;
}

static struct short_text metric_value(enum metric_kind kind, double value)
{
    if (is_memory(kind))
        return units_bytes((uint64_t)MIN(value, 1e19));
    return kind == METRIC_PARALLELISM ? units_printf("%.1f", value) : units_duration(value);
}

/* Returns @name in a bounded length, and without backquotes. */
static char *shorten(const char *name)
{
    return g_strdelimit(g_strchomp(terminal_cut(name, NAME_COLUMNS)), "`", '\'');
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
    FOR_ROWS (const struct gate, gate, diff->gates)
        if (gate->result == GATE_UNJUDGED)
            return comparison_obstacle(comparison, gate->metric);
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
                                   units_change(metric->change.estimate).text);
            separator = ", ";
        }
    }
    if (diff->verdict == CHANGE_INCONCLUSIVE)
        g_string_append(out, obstacle_of(diff) ? ": the recordings do not show enough"
                                               : ": the difference could be the machine's");
    return g_string_free(out, FALSE);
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
        g_string_append_printf(out, " (%s)", units_signed_duration(job->work_ns.estimate).text);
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
    const GArray *causes = comparison->schedule_causes;
    for (guint i = 0; i < causes->len; i++)
        g_string_append_printf(out, "%s %s", i ? ";" : ":",
                               g_array_index(causes, struct schedule_cause, i).text);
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
    return g_strdup_printf("Gate %s=%g %s: %s %s (95%% range %s to %s)", gate->name, gate->percent,
                           results[gate->result], metric_titles[gate->metric],
                           units_change(metric->change.estimate).text,
                           units_change(metric->change.low).text,
                           units_change(metric->change.high).text);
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

/* Returns the label "commit" of a recording, else the name of its file. */
static char *point_name(const struct trend_point *point)
{
    const char *commit = g_environ_getenv(point->snapshot->labels, "commit");
    return commit ? g_strdup_printf("%.12s", commit) : g_path_get_basename(point->snapshot->file);
}

char *diff_step_text(const struct trend_point *point)
{
    g_autofree char *name = point_name(point);
    GString *out = g_string_new(units_change(trend_change(point->step)->estimate).text);
    append_name(g_string_append(out, " at "), name);
    if (point->step->groups->len > 0) {
        g_autofree char *cause = diff_group_text(point->step->groups->pdata[0]);
        g_string_append_printf(out, ": %s", cause);
    }
    return g_string_free(out, FALSE);
}

/* Adds the sentence @text, if there is one, and frees it. */
static void add_sentence(struct document *document, enum block_kind kind, enum style style,
                         char *text)
{
    if (text)
        document_add(document, (struct block){kind, style, text, .quotes_names = true});
    g_free(text);
}

static char *side_name(struct side side)
{
    return side.count > 1 ? g_strdup_printf("%u recordings", side.count)
                          : shorten(side.snapshots[0]->file);
}

static void add_verdict(struct document *document, const struct diff *diff, guint limit)
{
    static const enum style gate_styles[] = {
        [GATE_PASSED] = STYLE_GOOD,
        [GATE_UNSURE] = STYLE_WARN,
        [GATE_UNJUDGED] = STYLE_BAD,
        [GATE_TRIPPED] = STYLE_BAD,
    };
    g_autofree char *headline = diff_headline(diff);
    g_autofree char *base = side_name(diff->comparison->base);
    g_autofree char *new = side_name(diff->comparison->new);
    g_autofree char *sides = g_strdup_printf("Verdict: %s. Base: %s. New: %s.",
                                             diff_status_name(diff->verdict), base, new);
    document_add(document, (struct block){BLOCK_TITLE, statuses[diff->verdict].style, headline,
                                          .caption = sides});
    for (guint i = 0; i < MIN(diff->warnings->len, limit); i++)
        document_add(document,
                     (struct block){BLOCK_NOTE, STYLE_WARN, diff->warnings->pdata[i], "Warning:"});
    FOR_FIRST_ROWS (const struct gate, gate, diff->gates, limit) {
        g_autofree char *text = diff_gate_text(diff, gate);
        document_add(document, (struct block){BLOCK_NOTE, gate_styles[gate->result], text});
    }
    add_sentence(document, BLOCK_NOTE, STYLE_WARN, diff_advice(diff));
}

static void add_figures(struct document *document, const struct comparison *comparison)
{
    for (enum metric_kind kind = 0; kind < METRIC_COUNT; kind++) {
        const struct metric *metric = &comparison->metrics[kind];
        enum style style =
            metric->status == CHANGE_SAME ? STYLE_MUTED : statuses[metric->status].style;
        if (metric->known)
            document_addf(document,
                          (struct block){BLOCK_FIGURE, style, .label = metric_titles[kind],
                                         .value = units_change(metric->change.estimate).text},
                          "%s → %s", metric_value(kind, metric->base.median).text,
                          metric_value(kind, metric->new.median).text);
    }
}

/* Returns the names of a group's largest jobs. */
static char *group_examples(const struct cause_group *group)
{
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

static void add_group(struct document *document, const struct comparison *comparison,
                      const struct cause_group *group)
{
    const struct cause_group *largest = comparison->groups->pdata[0];
    double change_ns = group->work_ns + group->wait_ns;
    bool waits = !comparison->has_cpu || fabs(group->wait_ns) > fabs(group->work_ns);
    struct short_text cost = units_signed_duration(waits ? change_ns : group->work_ns);
    g_autofree char *text = diff_group_text(group);
    document_add(document,
                 (struct block){BLOCK_ITEM, change_ns > 0 ? STYLE_BAD : STYLE_GOOD, text,
                                waits ? "wall" : "CPU", cost.text, .quotes_names = true,
                                .share = fabs(change_ns) /
                                         MAX(fabs(largest->work_ns + largest->wait_ns), 1)});
    if (group->jobs->len > 1)
        add_sentence(document, BLOCK_DETAIL, STYLE_MUTED, group_examples(group));
}

static void add_groups(struct document *document, const struct comparison *comparison, guint limit)
{
    const GPtrArray *groups = comparison->groups;
    const char *caption = groups->len ? "Jobs that changed for one reason are one line." : NULL;
    document_add(document,
                 (struct block){BLOCK_HEADING, .text = "What changed", .caption = caption});
    enum change_status work = comparison->metrics[METRIC_CPU].status;
    bool schedule_leads = work != CHANGE_SLOWER && work != CHANGE_FASTER;
    if (schedule_leads)
        add_sentence(document, BLOCK_PARAGRAPH, STYLE_PLAIN, diff_schedule_text(comparison));
    if (!groups->len)
        document_add(document, (struct block){BLOCK_PARAGRAPH,
                                              .text = "No job changed by more than the noise."});
    for (guint i = 0; i < MIN(groups->len, limit); i++)
        add_group(document, comparison, groups->pdata[i]);
    if (groups->len > limit)
        document_addf(document, (struct block){BLOCK_ITEM, STYLE_MUTED},
                      "and %s; --format json lists all",
                      units_count(groups->len - limit, "smaller change").text);
    if (!schedule_leads)
        add_sentence(document, BLOCK_PARAGRAPH, STYLE_PLAIN, diff_schedule_text(comparison));
}

/* Returns how the machines' speeds were allowed for. */
static char *machine_text(const struct comparison *comparison)
{
    const struct machine_speed *machine = &comparison->machine;
    if (machine->weight < 0.5 && machine->tool_count == 0 && !machine->is_timed)
        return g_strdup("Too little is unchanged to measure the machines by, so they are taken to "
                        "be equally fast.");
    double factor = exp(machine->log_factor);
    GString *out = g_string_new("The new side's machine ");
    if (fabs(factor - 1) < 0.015)
        g_string_append(out, "was as fast as the base's");
    else
        g_string_append_printf(out, "took %.0f%% %s for the same work", 100 * fabs(factor - 1),
                               factor > 1 ? "longer" : "less time");
    if (machine->is_timed && machine->weight < SUFFICIENT_WEIGHT)
        g_string_append(out,
                        ", judging by a fixed piece of work that was timed during each build.");
    else if (machine->tool_count > 0)
        g_string_append(out, ", judging roughly by the few programs that did not change.");
    else
        g_string_append_printf(out, ", judging by %s%s, which varied by %.0f%%.",
                               machine->is_timed ? "timed work and by " : "",
                               units_count(machine->job_count, "unchanged job").text,
                               100 * machine->noise);
    if (fabs(log(comparison->wall_factor / factor)) > 0.1)
        g_string_append_printf(out, " By the clock, %s the same build took %.1f times as long.",
                               comparison->wall_factor > factor ? "on a busier machine,"
                                                                : "on a less busy machine,",
                               comparison->wall_factor);
    return g_string_free(out, FALSE);
}

static struct short_text measured_value(enum metric_kind kind, const struct measured *measured,
                                        uint32_t count)
{
    struct short_text median = metric_value(kind, measured->median);
    double spread = 50 * (measured->max - measured->min) / measured->median;
    return count == 1 ? median : units_printf("%s ±%.0f%%", median.text, spread);
}

static const char *metric_status(enum metric_kind kind, enum change_status status)
{
    if (kind < METRIC_PARALLELISM || (status != CHANGE_SLOWER && status != CHANGE_FASTER))
        return diff_status_name(status);
    return (status == CHANGE_SLOWER) == is_memory(kind) ? "higher" : "lower";
}

static void add_metrics(struct document *document, const struct comparison *comparison)
{
    static const struct table_column columns[] = {
        {"Measure"},
        {"Base", true, .expendable = 2},
        {"New", true, .expendable = 1},
        {"Measured", true, .expendable = 3},
        {"Due to the build", true},
        {"95% range", true, .expendable = 4},
        {"Verdict"},
        {0},
    };
    g_autoptr(table) table = table_new(
        "The whole build", "A change is sure if its range is all on one side of zero.", columns);
    for (enum metric_kind kind = 0; kind < METRIC_COUNT; kind++) {
        const struct metric *metric = &comparison->metrics[kind];
        if (!metric->known)
            continue;
        g_autofree char *interval =
            g_strdup_printf("%s to %s", units_change(metric->change.low).text,
                            units_change(metric->change.high).text);
        table_add(table, (struct table_row){
                             {metric_titles[kind],
                              measured_value(kind, &metric->base, comparison->base.count).text,
                              measured_value(kind, &metric->new, comparison->new.count).text,
                              units_change(metric->new.median / metric->base.median - 1).text,
                              units_change(metric->change.estimate).text, interval,
                              metric_status(kind, metric->status)},
                             .style = statuses[metric->status].style});
    }
    document_add_table(document, table, 0);
    document_add(
        document,
        (struct block){
            BLOCK_PARAGRAPH, STYLE_MUTED,
            "\"Due to the build\" leaves out the machine's speed, other work on it, and noise. The "
            "critical path is the longest chain of jobs that need each other."});
    add_sentence(document, BLOCK_PARAGRAPH, STYLE_MUTED, machine_text(comparison));
}

/* Returns the change over all comparable points, or NULL if there are not two. */
static char *growth_text(const struct chart_point *points, uint32_t count)
{
    const struct chart_point *first = NULL, *last = NULL;
    for (const struct chart_point *point = points; point < points + count; point++) {
        first = first || !point->comparable ? first : point;
        last = point->comparable ? point : last;
    }
    if (first == last)
        return NULL;
    GString *out = g_string_new("At one machine's speed, it went from ");
    g_string_append_printf(out, "%s at ", units_duration(first->steady_ns).text);
    append_name(out, first->name);
    g_string_append_printf(out, " to %s at ", units_duration(last->steady_ns).text);
    append_name(out, last->name);
    g_string_append_printf(out, ": %s.",
                           units_change(last->steady_ns / MAX(first->steady_ns, 1) - 1).text);
    return g_string_free(out, FALSE);
}

static void add_trend(struct document *document, const struct trend *trend, guint limit)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct chart_point *points = g_new(struct chart_point, trend->count);
    for (uint32_t i = 0; i < trend->count; i++) {
        const struct trend_point *point = &trend->points[i];
        g_ptr_array_add(names, point_name(point));
        points[i] = (struct chart_point){names->pdata[i], point->measured_ns, point->steady_ns,
                                         point->comparable, point->is_new};
        if (point->step)
            points[i].step = units_change(trend_change(point->step)->estimate);
    }
    document_addf(
        document,
        (struct block){BLOCK_HEADING, .caption = "The base is the recordings since the last step."},
        "Trend of %s time, oldest first", trend->has_cpu ? "CPU" : "wall");
    document_add(document,
                 (struct block){BLOCK_TREND, .trend = &(struct chart_trend){points, trend->count}});
    add_sentence(document, BLOCK_PARAGRAPH, STYLE_PLAIN, growth_text(points, trend->count));
    for (guint i = 0, left = trend->steps->len; i < trend->count; i++) {
        if (!trend->points[i].step || left-- > limit)
            continue;
        g_autofree char *text = diff_step_text(&trend->points[i]);
        document_addf(document, (struct block){BLOCK_BULLET, .quotes_names = true}, "Stepped %s",
                      text);
    }
}

/* Jobs take the colour of their change. */
static void add_timeline(struct document *document, const struct comparison *comparison,
                         bool is_new)
{
    const struct snapshot *base = side_latest(comparison->base),
                          *new = side_latest(comparison->new);
    const struct snapshot *snapshot = is_new ? new : base;
    g_autoptr(GHashTable) changes = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < comparison->job_count; i++) {
        const struct job_change *job = &comparison->jobs[i];
        g_hash_table_insert(changes, (void *)(is_new ? job->new : job->base),
                            GINT_TO_POINTER(job->status));
    }
    g_autofree struct chart_bar *bars = g_new(struct chart_bar, snapshot->job_count);
    struct chart_timeline timeline = {bars, .end_ns = MAX(base->wall_ns, new->wall_ns)};
    for (const struct snapshot_job *job = snapshot->jobs; !job->is_drivers; job++) {
        enum change_status status = GPOINTER_TO_INT(g_hash_table_lookup(changes, job));
        bars[timeline.count++] =
            (struct chart_bar){snapshot_set_text(comparison->set, job->name), job->start_ns,
                               job->end_ns, statuses[status].colour, job->is_critical};
    }
    g_autofree char *command = terminal_cut(snapshot->command, 2 * NAME_COLUMNS);
    document_addf(
        document,
        (struct block){BLOCK_TIMELINE, .label = is_new ? "New" : "Base", .timeline = &timeline},
        "%s · %s · %s", units_duration(snapshot->wall_ns).text, snapshot->file, command);
}

static void add_timelines(struct document *document, const struct comparison *comparison)
{
    static const char *const legend[CHART_COLOURS] = {
        [CHART_ORANGE] = "added", [CHART_VIOLET] = "removed", [CHART_GREEN] = "faster",
        [CHART_RED] = "slower",   [CHART_GREY] = "same",
    };
    document_add(document, (struct block){BLOCK_HEADING, .text = "Timelines",
                                          .caption = "As measured, on one scale."});
    add_timeline(document, comparison, false);
    add_timeline(document, comparison, true);
    document_add(document, (struct block){BLOCK_LEGEND, .legend = legend});
}

static void add_jobs(struct document *document, const struct comparison *comparison, guint limit)
{
    const struct table_column columns[] = {
        {"Job"},
        {comparison->has_cpu ? "Base CPU" : "Base", true},
        {comparison->has_cpu ? "New CPU" : "New", true},
        {"Change", true},
        {"Cause"},
        {0},
    };
    uint32_t changed = 0;
    while (changed < comparison->job_count && comparison->jobs[changed].status != CHANGE_SAME)
        changed++;
    g_autofree char *caption = g_strdup_printf("The largest %u of %u.", limit, changed);
    g_autoptr(table) table = table_new("Changed jobs", changed > limit ? caption : NULL, columns);
    for (uint32_t i = 0; i < MIN(changed, limit); i++) {
        const struct job_change *job = &comparison->jobs[i];
        g_autofree char *name = shorten(job->name);
        g_autoptr(GString) causes = g_string_new(NULL);
        append_causes(causes, job->causes.list, false);
        g_string_replace(causes, "`", "", 0);
        struct short_text change =
            fabs(job->wait_ns) > fabs(job->work_ns.estimate)
                ? units_printf("%s wall", units_signed_duration(job->wait_ns).text)
                : units_signed_duration(job->work_ns.estimate);
        struct short_text base = units_duration(job->base_cost.work_ns),
                          new = units_duration(job->new_cost.work_ns);
        table_add(table, (struct table_row){{name, job->base ? base.text : "",
                                             job->new ? new.text : "", change.text, causes->str}});
    }
    if (table->rows->len)
        document_add_table(document, table, SECTION_FOLDED);
}

static void write_within(const struct diff *diff, FILE *out, enum render_format format,
                         struct limits limits)
{
    g_autoptr(document) document = document_new(out, format);
    add_verdict(document, diff, limits.notes);
    if (format == RENDER_HTML) /* elsewhere, the table of metrics is in sight at once */
        add_figures(document, diff->comparison);
    add_groups(document, diff->comparison, limits.groups);
    add_metrics(document, diff->comparison);
    if (diff->trend)
        add_trend(document, diff->trend, limits.steps);
    cache_miss_text_add(document, diff->misses, diff->new_names, limits.groups);
    diff_add_reproducibility(document, diff, limits.groups / 2);
    if (format == RENDER_HTML && !side_latest(diff->comparison->base)->is_gathered)
        add_timelines(document, diff->comparison);
    add_jobs(document, diff->comparison, limits.jobs);
}

static size_t markdown_size(const struct diff *diff, struct limits limits)
{
    char *text = NULL;
    size_t size = 0;
    FILE *trial = open_memstream(&text, &size);
    g_assert(trial);
    write_within(diff, trial, RENDER_MARKDOWN, limits);
    fclose(trial);
    free(text);
    return size;
}

void diff_write_document(const struct diff *diff, FILE *out, enum render_format format)
{
    struct limits limits = format_limits[format];
    /* Only names that are nearly all escapes need shorter lists. */
    while (format == RENDER_MARKDOWN && limits.jobs &&
           markdown_size(diff, limits) > MAX_MARKDOWN_BYTES)
        limits =
            (struct limits){limits.groups / 2, limits.jobs / 2, limits.steps / 2, limits.notes / 2};
    write_within(diff, out, format, limits);
}
