/* What `buildprof history` says, in text, Markdown and HTML. */
#include "analysis/compare/causes.h"
#include "base/arrays.h"
#include "base/order.h"
#include "cli/history/history.h"

#include <inttypes.h>
#include <math.h>

/* How long the lists may be. */
static const guint format_limits[] = {
    [RENDER_TEXT] = 5, [RENDER_MARKDOWN] = 10, [RENDER_HTML] = 25};

static struct short_text number(int64_t value)
{
    return units_printf("%" PRId64, value);
}

static struct short_text rate(int64_t part, int64_t whole)
{
    return units_printf("%.0f%%", 100 * (double)part / (double)MAX(whole, 1));
}

static struct short_text date_of(int64_t unix_ns)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(unix_ns / NS_PER_S);
    g_autofree char *text = g_date_time_format(time, "%F %R");
    return units_printf("%s", text);
}

static void append_build(GString *out, const struct history_build *build)
{
    g_autofree char *name = history_build_name(build);
    cause_append_name(out, name);
}

/* The builds of an imported .ninja_log have only the lengths of their jobs. */
static const char *measure_name(const struct history *history)
{
    const GPtrArray *builds = history->series->builds;
    return builds->len && !series_at(history->series, builds->len - 1)->sum.has_cpu ? "Job time"
                                                                                    : "CPU time";
}

GPtrArray *history_warnings(const struct history *history)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    const struct history_trend *trend = history->trend;
    if (trend && trend->placing->strangers)
        texts_add(warnings,
                  "the trend leaves out %s with few jobs in common with the rest; record other "
                  "kinds of build with --label job=NAME",
                  units_count(trend->placing->strangers, "build").text);
    if (trend && trend->placing->cpu.builds->len > 1 && !trend->is_of_whole_builds)
        texts_add(warnings, "no build ran every job without a cache, so percentages are of the "
                            "dearest build; add a clean one now and then");
    return warnings;
}

static char *series_name(struct series_key key)
{
    GString *out = g_string_new(key.project);
    if (*key.ci_job)
        g_string_append_printf(out, "%sjob %s", out->len ? ", " : "", key.ci_job);
    if (*key.branch)
        g_string_append_printf(out, "%sbranch %s", out->len ? ", " : "", key.branch);
    return g_string_free(out, FALSE);
}

static void add_title(struct document *document, const struct history *history)
{
    const struct interval *growth = &history->trend->growth;
    guint count = history->trend->placing->cpu.builds->len;
    g_autofree char *series = series_name(history->series->key);
    g_autoptr(GString) caption = g_string_new(NULL);
    if (history->pattern)
        g_string_printf(caption, "Of %s matching %s. ", units_count(history->job_count, "job").text,
                        history->pattern);
    g_string_append_printf(caption, "%s%sStore: %s", series, *series ? ". " : "", history->store);
    bool is_sure = (growth->low > 0 || growth->high < 0) && fabs(growth->estimate) >= 0.01;
    enum style style = !is_sure ? STYLE_PLAIN : growth->estimate > 0 ? STYLE_BAD : STYLE_GOOD;
    struct block title = {BLOCK_TITLE, style, .caption = caption->str};
    if (count < 2)
        document_addf(document, title, "No trend yet: it takes two builds that succeeded");
    else
        document_addf(document, title, "%s %s over %u builds%s", measure_name(history),
                      units_change(growth->estimate).text, count,
                      is_sure || fabs(growth->estimate) < 0.01 ? "" : ", which may be noise");
    g_autoptr(GPtrArray) warnings = history_warnings(history);
    FOR_ITEMS (const char, warning, warnings)
        document_add(document, (struct block){BLOCK_NOTE, STYLE_WARN, warning, "Warning:"});
}

static void add_chart(struct document *document, const struct history *history,
                      const struct placed_builds *placed, enum metric_kind metric)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct chart_point *points = g_new(struct chart_point, placed->builds->len);
    g_autoptr(GHashTable) steps = g_hash_table_new(NULL, NULL);
    FOR_ROWS (struct history_step, step, history->trend->steps) {
        if (step->metric == metric)
            g_hash_table_insert(steps, (void *)step->build, step);
    }
    for (guint i = 0; i < placed->builds->len; i++) {
        const struct history_build *build = placed->builds->pdata[i];
        const struct history_step *step = g_hash_table_lookup(steps, build);
        struct job_sum measured = history_measured(history, build);
        g_ptr_array_add(names, history_build_name(build));
        points[i] = (struct chart_point){
            names->pdata[i], (double)(metric == METRIC_CPU ? measured.cpu_ns : measured.wall_ns),
            exp(placed_point(placed, i)->level), true};
        if (step)
            points[i].step = units_change(step->change);
    }
    struct chart_trend chart = {points, placed->builds->len};
    document_add(document, (struct block){BLOCK_TREND, .trend = &chart});
}

static void add_trend(struct document *document, const struct history *history,
                      enum metric_kind metric)
{
    const struct history_trend *trend = history->trend;
    const struct placed_builds *placed =
        metric == METRIC_CPU ? &trend->placing->cpu : &trend->placing->wall;
    const struct interval *growth = metric == METRIC_CPU ? &trend->growth : &trend->wall_growth;
    guint count = placed->builds->len;
    if (count < 2)
        return;
    const char *caption = metric == METRIC_CPU && !history->pattern
                              ? "An incremental build is drawn at what a whole one would have cost."
                              : NULL;
    document_addf(document, (struct block){BLOCK_HEADING, .caption = caption}, "%s, oldest first",
                  metric == METRIC_CPU ? measure_name(history) : "Wall time");
    add_chart(document, history, placed, metric);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "At one machine's speed, it went from %s at ",
                    units_duration(exp(placed_point(placed, 0)->level)).text);
    append_build(text, placed->builds->pdata[0]);
    g_string_append_printf(text, " to %s at ",
                           units_duration(exp(placed_point(placed, count - 1)->level)).text);
    append_build(text, placed->builds->pdata[count - 1]);
    g_string_append_printf(text, ": %s (95%% range %s to %s).", units_change(growth->estimate).text,
                           units_change(growth->low).text, units_change(growth->high).text);
    if (metric == METRIC_CPU && trend->stepped != 0)
        g_string_append_printf(
            text, " Steps made %s, and the builds between them %s.",
            units_change(trend->stepped).text,
            units_change((1 + growth->estimate) / (1 + trend->stepped) - 1).text);
    document_add(document,
                 (struct block){BLOCK_PARAGRAPH, .text = text->str, .quotes_names = true});
}

static void add_causes(struct document *document, char **causes)
{
    for (char **cause = causes; *cause; cause++)
        document_add(document, (struct block){BLOCK_DETAIL, .text = *cause, .quotes_names = true});
}

static int largest_first(const void *a, const void *b)
{
    const struct history_step *x = a, *y = b;
    return COMPARE(fabs(log1p(y->change)), fabs(log1p(x->change)));
}

DEFINE_ORDER(oldest_first, struct history_step, build->sum.start_unix_ns, ASCENDING)

static void add_steps(struct document *document, const struct history_trend *trend, guint limit)
{
    if (!trend->steps->len)
        return;
    g_autoptr(GArray) steps = g_array_copy(trend->steps);
    g_array_sort(steps, largest_first);
    double largest = fabs(g_array_index(steps, struct history_step, 0).change);
    g_array_sort(g_array_set_size(steps, MIN(steps->len, limit)), oldest_first);
    document_add(document, (struct block){BLOCK_HEADING, .text = "Steps"});
    FOR_ROWS (const struct history_step, step, steps) {
        g_autoptr(GString) text = g_string_new("at ");
        append_build(text, step->build);
        append_build(g_string_append(text, ", after "), step->before);
        if (!*step->causes)
            g_string_append(text, "; the cause is not known");
        document_add(document,
                     (struct block){BLOCK_ITEM, step->change > 0 ? STYLE_BAD : STYLE_GOOD,
                                    text->str, step->metric == METRIC_CPU ? "CPU" : "wall",
                                    units_change(step->change).text, .quotes_names = true,
                                    .share = MIN(fabs(step->change) / largest, 1)});
        add_causes(document, step->causes);
    }
    if (trend->steps->len > steps->len)
        document_addf(document, (struct block){BLOCK_ITEM, STYLE_MUTED},
                      "and %s; --format json lists all",
                      units_count(trend->steps->len - steps->len, "smaller step").text);
}

static void add_creep(struct document *document, const struct creep *creep, guint limit)
{
    static const struct table_column columns[] = {
        {"Job"}, {"Before", true}, {"Change", true}, {"Share", true}, {0}};
    if (!creep->from)
        return;
    document_add(document, (struct block){BLOCK_HEADING, .text = "Creep",
                                          .caption = "The largest change that no step made."});
    g_autoptr(GString) text = g_string_new("from ");
    append_build(text, creep->from);
    append_build(g_string_append(text, " to "), creep->to);
    document_add(document,
                 (struct block){BLOCK_ITEM, creep->change > 0 ? STYLE_BAD : STYLE_GOOD, text->str,
                                "CPU", units_change(creep->change).text, .quotes_names = true});
    add_causes(document, creep->causes);
    g_autoptr(table) table = table_new("Jobs behind the creep", NULL, columns);
    FOR_FIRST_ROWS (const struct creeping_job, job, creep->jobs, limit) {
        struct short_text share = job->before_ns > 0 ? units_change(job->change_ns / job->before_ns)
                                                     : units_printf("added");
        table_add(table,
                  (struct table_row){{job->name, units_duration(job->before_ns).text,
                                      units_signed_duration(job->change_ns).text, share.text},
                                     fabs(job->change_ns)});
    }
    if (table->rows->len)
        document_add_table(document, table, 0);
}

static const struct {
    const char *title, *caption;
    struct table_column columns[6];
} ranking_tables[RANKING_COUNT] = {
    [RANKING_COSTLIEST] = {"Jobs that cost most",
                           "Summed over all builds, on every branch that is listed.",
                           {{"Job"}, {"Runs", true}, {"Each", true}, {"In all", true}}},
    [RANKING_FAILING] = {"Jobs that fail most",
                         NULL,
                         {{"Job"}, {"Runs", true}, {"Failed", true}, {"Share", true}}},
    [RANKING_VARYING] = {"Jobs that vary most",
                         "The standard deviation of CPU time, without cache hits and failures. A "
                         "lasting change counts too.",
                         {{"Job"}, {"Mean", true}, {"Spread", true}, {"Share", true}}},
    [RANKING_MISSING] = {"Jobs that miss the cache most",
                         NULL,
                         {{"Job"}, {"Hits", true}, {"Misses", true}, {"Hit rate", true}}},
};

static void add_ranked(struct table *table, enum ranking ranking, const struct job_total *job,
                       const char *name)
{
    double mean_ns = job->full_cpu_ns / (double)MAX(job->full_runs, 1);
    double spread_ns = history_spread_ns(job);
    const struct {
        struct short_text cells[3];
        double size;
    } rows[RANKING_COUNT] = {
        [RANKING_COSTLIEST] = {{number(job->recordings),
                                units_duration(job->cpu_ns / (double)MAX(job->recordings, 1)),
                                units_duration(job->cpu_ns)},
                               job->cpu_ns},
        [RANKING_FAILING] = {{number(job->recordings), number(job->failures),
                              rate(job->failures, job->recordings)},
                             (double)job->failures},
        [RANKING_VARYING] = {{units_duration(mean_ns), units_duration(spread_ns),
                              units_printf("%.0f%%", 100 * spread_ns / MAX(mean_ns, 1))},
                             spread_ns},
        [RANKING_MISSING] = {{number(job->cache_hits), number(job->cache_misses),
                              rate(job->cache_hits, job->cache_hits + job->cache_misses)},
                             (double)job->cache_misses},
    };
    const struct short_text *cells = rows[ranking].cells;
    table_add(table, (struct table_row){{name, cells[0].text, cells[1].text, cells[2].text},
                                        rows[ranking].size});
}

static void add_rankings(struct document *document, const struct history *history, guint limit)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_ITEMS (const struct job_total, job, history->rankings[RANKING_COSTLIEST]) {
        if (!g_hash_table_add(seen, (char *)job->key.name))
            g_hash_table_add(shared, (char *)job->key.name);
    }
    for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++) {
        g_autoptr(table) table =
            table_new(ranking_tables[ranking].title, ranking_tables[ranking].caption,
                      ranking_tables[ranking].columns);
        FOR_FIRST_ITEMS (const struct job_total, job, history->rankings[ranking], limit) {
            g_autofree char *name = *job->key.output && g_hash_table_contains(shared, job->key.name)
                                        ? g_strconcat(job->key.name, " for ", job->key.output, NULL)
                                        : g_strdup(job->key.name);
            add_ranked(table, ranking, job, name);
        }
        if (table->rows->len)
            document_add_table(document, table, SECTION_NARROW | SECTION_FOLDED);
    }
}

static void add_caches(struct document *document, const GArray *caches)
{
    static const struct table_column columns[] = {{"Cache"},
                                                  {"Builds", true, 1},
                                                  {"Hits", true, 2},
                                                  {"Misses", true, 2},
                                                  {"Hit rate", true},
                                                  {"In the last 10 builds", true},
                                                  {0}};
    g_autoptr(table) table = table_new("Compiler caches", NULL, columns);
    FOR_ROWS (const struct cache_total, cache, caches)
        table_add(table,
                  (struct table_row){{
                      cache->name,
                      number(cache->builds).text,
                      number(cache->hits).text,
                      number(cache->misses).text,
                      rate(cache->hits, cache->hits + cache->misses).text,
                      rate(cache->latest_hits, cache->latest_hits + cache->latest_misses).text,
                  }});
    if (table->rows->len)
        document_add_table(document, table, 0);
}

static const char *note_on(const struct history_build *build)
{
    return !build->sum.succeeded   ? "failed"
           : build->sum.cache_hits ? "cached"
           : build->sum.is_clean   ? ""
                                   : "incremental";
}

static void add_builds(struct document *document, const struct history *history, guint limit)
{
    static const struct table_column columns[] = {{"Build"},
                                                  {"Branch", false, 1},
                                                  {"Started (UTC)", false, 3},
                                                  {"Jobs", true, 2},
                                                  {"CPU", true},
                                                  {"Wall", true},
                                                  {"Note"},
                                                  {0}};
    g_autoptr(table) table = table_new("Latest builds", "As measured.", columns);
    for (guint i = history->builds->len; i-- > 0 && table->rows->len < limit;) {
        const struct history_build *build = history->builds->pdata[i];
        struct job_sum measured = history_measured(history, build);
        g_autofree char *name = history_build_name(build);
        if (!history->pattern || measured.jobs)
            table_add(table,
                      (struct table_row){
                          {name, build->sum.series.branch, date_of(build->sum.start_unix_ns).text,
                           number(measured.jobs).text, units_duration((double)measured.cpu_ns).text,
                           units_duration((double)measured.wall_ns).text, note_on(build)},
                          .style = build->sum.succeeded ? STYLE_PLAIN : STYLE_BAD});
    }
    document_add_table(document, table, SECTION_FOLDED);
}

DEFINE_ORDER(latest_first, struct stored_series, latest_unix_ns, DESCENDING)

static void add_series(struct document *document, const struct history *history, guint limit)
{
    static const struct table_column columns[] = {
        {"Project"}, {"CI job"}, {"Branch"}, {"Recordings", true}, {"Latest (UTC)", false, 1}, {0}};
    g_autoptr(GArray) listed = g_array_copy((GArray *)history->listed);
    g_array_sort(listed, latest_first);
    g_autoptr(table) table = table_new("Also in the store", NULL, columns);
    guint others = 0;
    FOR_ROWS (const struct stored_series, series, listed) {
        if ((!history->series || !series_key_equal(series->key, history->series->key)) &&
            others++ < limit)
            table_add(table,
                      (struct table_row){{series->key.project, series->key.ci_job,
                                          series->key.branch, number(series->recordings).text,
                                          date_of(series->latest_unix_ns).text}});
    }
    if (!others)
        return;
    document_add_table(document, table, 0);
    document_addf(document, (struct block){BLOCK_PARAGRAPH, STYLE_MUTED},
                  "%sTo follow one, give its --branch, --ci-job or --project.",
                  others > limit ? units_printf("There are %u more. ", others - limit).text : "");
}

void history_write_document(const struct history *history, FILE *out, enum render_format format)
{
    g_autoptr(document) document = document_new(out, format);
    guint limit = format_limits[format];
    if (!history->trend) {
        document_addf(
            document,
            (struct block){BLOCK_TITLE, .caption = "Store one with 'buildprof history add FILE'."},
            "%s has no %sbuilds", history->store, history->listed->len ? "such " : "");
        add_series(document, history, limit);
        return;
    }
    add_title(document, history);
    add_trend(document, history, METRIC_CPU);
    add_trend(document, history, METRIC_WALL);
    add_steps(document, history->trend, 2 * limit);
    add_creep(document, &history->trend->creep, limit);
    add_rankings(document, history, limit);
    add_caches(document, history->caches);
    add_builds(document, history, limit);
    add_series(document, history, limit);
}
