#include "base/arrays.h"
#include "cli/report/report.h"

#include "cli/report/headers.h"
#include "model/profile/profile.h"

#include <inttypes.h>

enum {
    MAX_NAME_WIDTH = 300, /* a template's name can run to pages */
    MAX_FIGURES = 3,
};

/* The titles of the columns; those after the second may be NULL. */
struct titles {
    const char *name, *figures[MAX_FIGURES];
};

static struct table *add_table(GPtrArray *tables, const char *title, const char *caption,
                               struct titles titles)
{
    struct table_column columns[1 + MAX_FIGURES + 1] = {{titles.name}};
    for (int i = 0; i < MAX_FIGURES; i++)
        columns[1 + i] = (struct table_column){titles.figures[i], true, .expendable = i};
    struct table *table = table_new(title, caption, columns);
    g_ptr_array_add(tables, table);
    return table;
}

/* Figures for which @table has no column are ignored. */
static void add_row(struct table *table, const char *name, double size,
                    const struct short_text figures[MAX_FIGURES])
{
    g_autofree char *cut = terminal_cut(name, MAX_NAME_WIDTH);
    table_add(table,
              (struct table_row){{cut, figures[0].text, figures[1].text, figures[2].text}, size});
}

#define FIGURES(...) ((const struct short_text[MAX_FIGURES]){__VA_ARGS__})

static struct short_text number(uint64_t value)
{
    return units_printf("%" PRIu64, value);
}

static const struct job *job_at(const struct report *report, const GArray *ids, guint index)
{
    return &report->jobs->jobs[g_array_index(ids, uint32_t, index)];
}

#define CRITICAL_PATH_CAPTION "The longest chain of jobs that need each other"

/* A long path is often a configure script's, so it says most with like-named jobs summed. */
static void add_long_critical_path(GPtrArray *tables, const struct report *report, guint rows)
{
    const GArray *path = report->graph->critical_path;
    g_autoptr(tally) names = tally_new();
    for (guint i = 0; i < path->len; i++) {
        const struct job *job = job_at(report, path, i);
        tally_add(names, job->plain_name, report->graph->nodes[job->id].path_ns, 1);
    }
    tally_rank(names);
    struct table *table = add_table(tables, units_printf("Critical path, %u jobs", path->len).text,
                                    CRITICAL_PATH_CAPTION ": its costliest, by name.",
                                    (struct titles){"Job", {"Time", "Jobs"}});
    FOR_FIRST_ITEMS (const struct tally_row, row, names->rows, rows)
        add_row(table, row->name, (double)row->amount,
                FIGURES(units_duration((double)row->amount), number(row->count)));
}

static void add_critical_path(GPtrArray *tables, const struct report *report)
{
    const GArray *path = report->graph->critical_path;
    struct table *table =
        add_table(tables, "Critical path", CRITICAL_PATH_CAPTION "; more cores cannot shorten it.",
                  (struct titles){"Job", {"Time", "Starts at"}});
    for (guint i = 0; i < path->len; i++) {
        const struct job *job = job_at(report, path, i);
        int64_t path_ns = report->graph->nodes[job->id].path_ns;
        add_row(table, job->name, (double)path_ns,
                FIGURES(units_duration(path_ns), units_duration(job->start_ns)));
    }
}

static void add_costliest(GPtrArray *tables, const struct report *report, guint rows)
{
    struct table *table = add_table(
        tables, "Costliest jobs",
        "By their share of the wall time: a second shared by four jobs counts a quarter for each.",
        (struct titles){"Job", {"Share of build", "Time", report->build->has_cpu ? "CPU" : NULL}});
    for (guint i = 0; i < MIN(report->costliest->len, rows); i++) {
        const struct job *job = job_at(report, report->costliest, i);
        int64_t weighted_ns = report->weighted_ns[job->id];
        double percent = 100 * (double)weighted_ns / (double)MAX(report->build->wall_ns, 1);
        add_row(table, job->name, (double)weighted_ns,
                FIGURES(units_printf("%.*f%%", percent < 0.95, percent),
                        units_duration(job_duration_ns(job)), units_duration(job->cpu_ns)));
    }
}

static void add_memory(GPtrArray *tables, const struct report *report, guint rows)
{
    const struct memory_peak *peak = &report->memory;
    struct table *table =
        add_table(tables, "Jobs at the memory peak",
                  "Those that ran when the build used most, each with the most that it ever used.",
                  (struct titles){"Job", {"Memory"}});
    for (guint i = 0; i < MIN(peak->jobs->len, rows); i++) {
        const struct job *job = job_at(report, peak->jobs, i);
        add_row(table, job->name, (double)job->peak_rss_bytes,
                FIGURES(units_bytes(job->peak_rss_bytes)));
    }
}

static void add_largest(GPtrArray *tables, const struct report *report, guint rows)
{
    bool is_sampled = report->recording->start.facts & FACT_RESIDENT;
    struct table *table = add_table(
        tables, "Largest jobs",
        is_sampled
            ? "By the most that their processes held together."
            : "By their largest process; this recording does not show what they held together.",
        (struct titles){"Job", {is_sampled ? "Memory" : "One process", "Time"}});
    g_autoptr(GArray) largest = memory_largest_jobs(report->jobs);
    for (guint i = 0; i < MIN(largest->len, rows); i++) {
        const struct job *job = job_at(report, largest, i);
        add_row(table, job->name, (double)job->peak_rss_bytes,
                FIGURES(units_bytes(job->peak_rss_bytes), units_duration(job_duration_ns(job))));
    }
}

static void add_ranking(GPtrArray *tables, const struct report *report,
                        const struct ranking *ranking, guint rows)
{
    const struct ranking_kind *kind = ranking->kind;
    if (strcmp(kind->key, "includes") == 0 && report_parse_is_measured(report))
        return;
    bool has_cpu = kind->has_cpu && report->build->has_cpu;
    struct table *table =
        add_table(tables, kind->title, kind->caption,
                  (struct titles){kind->name_title,
                                  {kind->amount_title, kind->count_title, has_cpu ? "CPU" : NULL}});
    FOR_FIRST_ITEMS (const struct tally_row, row, ranking->tally->rows, rows) {
        struct short_text amount = kind->unit == UNIT_NS      ? units_duration((double)row->amount)
                                   : kind->unit == UNIT_BYTES ? units_bytes(row->amount)
                                                              : number(row->amount);
        add_row(table, recording_shorten(report->recording, row->name), (double)row->amount,
                FIGURES(amount, number(row->count), units_duration(row->cpu_ns)));
    }
}

static void add_profiles(GPtrArray *tables, const struct report *report, guint rows)
{
    const GPtrArray *profiles = report->recording->profiles;
    struct short_text some = units_printf("Profiles, %u of %u", rows, profiles->len);
    struct table *table =
        add_table(tables, profiles->len > rows ? some.text : "Profiles", "The imported files.",
                  (struct titles){"File", {"Format", "Records"}});
    FOR_FIRST_ITEMS (const struct profile, profile, profiles, rows) {
        guint records = profile->functions->len + profile->samples->len + profile->spans->len +
                        profile->heap->len;
        add_row(table, recording_shorten(report->recording, profile_text(profile, profile->source)),
                0,
                FIGURES(units_printf("%s", format_rules[profile->format].name), number(records)));
    }
}

GPtrArray *report_tables(const struct report *report, guint rows)
{
    GPtrArray *tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
    if (report->build->has_processes && report->graph->critical_path->len > rows)
        add_long_critical_path(tables, report, rows);
    else if (report->build->has_processes)
        add_critical_path(tables, report);
    add_costliest(tables, report, rows);
    add_memory(tables, report, rows);
    g_ptr_array_add(tables, report_rebuild_table(report, rows));
    g_ptr_array_add(tables, report_parse_table(report, rows));
    for (guint i = 0; i < report->rankings->len; i++)
        add_ranking(tables, report, &g_array_index(report->rankings, struct ranking, i), rows);
    add_profiles(tables, report, rows);
    add_largest(tables, report, rows);

    for (guint i = tables->len; i-- > 0;) {
        if (!((const struct table *)tables->pdata[i])->rows->len)
            g_ptr_array_remove_index(tables, i);
    }
    return tables;
}
