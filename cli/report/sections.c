#include "cli/report/report.h"

#include "analysis/metrics/header_costs.h"
#include "model/profile/profile.h"
#include "render/terminal.h"

static void section_free(gpointer data)
{
    struct section *section = data;
    g_free(section->title);
    table_free(section->table);
    g_array_unref(section->shares);
    g_free(section);
}

/* Takes @title. */
static struct section *add_section(GPtrArray *sections, char *title, const char *caption,
                                   const struct table_column *columns)
{
    struct section *section = g_new(struct section, 1);
    *section = (struct section){title, caption, table_new(columns),
                                g_array_new(FALSE, FALSE, sizeof(double))};
    g_ptr_array_add(sections, section);
    return section;
}

/* Starts a row. @size becomes its share once the largest is known. */
static void add_row(struct section *section, const char *name, double size)
{
    enum {
        MAX_CELLS = 300
    }; /* a template's name can run to pages */
    g_autofree char *cut =
        strlen(name) > MAX_CELLS ? g_strchomp(terminal_fit(name, MAX_CELLS)) : NULL;
    table_add(section->table, "%s", cut ? cut : name);
    g_array_append_val(section->shares, size);
}

static void add_duration(struct section *section, int64_t ns)
{
    table_add(section->table, "%s", units_duration(ns).text);
}

static const struct job *job_at(const struct report *report, const GArray *ids, guint index)
{
    return &report->jobs->jobs[g_array_index(ids, uint32_t, index)];
}

#define CRITICAL_PATH_CAPTION "The longest chain of jobs that need each other"

/* A long path is often a configure script's, so it says most with like-named jobs summed. */
static void add_long_critical_path(GPtrArray *sections, const struct report *report, guint rows)
{
    static const struct table_column columns[] = {{"Job"}, {"Time", true}, {"Jobs", true}, {0}};
    const GArray *path = report->graph->critical_path;
    g_autoptr(tally) names = tally_new();
    for (guint i = 0; i < path->len; i++) {
        const struct job *job = job_at(report, path, i);
        tally_add(names, job->name, job_duration_ns(job), 1);
    }
    tally_rank(names);
    struct section *section =
        add_section(sections, g_strdup_printf("Critical path, %u jobs", path->len),
                    CRITICAL_PATH_CAPTION ": its costliest, by name.", columns);
    for (guint i = 0; i < MIN(names->rows->len, rows); i++) {
        const struct tally_row *row = tally_row(names, i);
        add_row(section, row->name, (double)row->amount);
        add_duration(section, (int64_t)row->amount);
        table_add(section->table, "%" G_GUINT64_FORMAT, row->count);
    }
}

static void add_critical_path(GPtrArray *sections, const struct report *report, guint rows)
{
    static const struct table_column columns[] = {{"Job"}, {"Time", true}, {"Start", true}, {0}};
    const GArray *path = report->graph->critical_path;
    if (!report->build->has_processes)
        return;
    if (path->len > rows) {
        add_long_critical_path(sections, report, rows);
        return;
    }
    struct section *section =
        add_section(sections, g_strdup("Critical path"),
                    CRITICAL_PATH_CAPTION "; more cores cannot shorten it.", columns);
    for (guint i = 0; i < path->len; i++) {
        const struct job *job = job_at(report, path, i);
        add_row(section, job->name, (double)job_duration_ns(job));
        add_duration(section, job_duration_ns(job));
        add_duration(section, job->start_ns);
    }
}

static void add_costliest(GPtrArray *sections, const struct report *report, guint rows)
{
    bool has_cpu = report->build->has_processes;
    const struct table_column columns[] = {
        {"Job"}, {"Weighted", true}, {"Time", true}, {has_cpu ? "CPU" : NULL, true}, {0}};
    struct section *section = add_section(
        sections, g_strdup("Costliest jobs"),
        "Weighted by how little else ran: a second shared by four jobs counts a quarter.", columns);
    for (guint i = 0; i < MIN(report->costliest->len, rows); i++) {
        const struct job *job = job_at(report, report->costliest, i);
        add_row(section, job->name, (double)report->weighted_ns[job->id]);
        add_duration(section, report->weighted_ns[job->id]);
        add_duration(section, job_duration_ns(job));
        if (has_cpu)
            add_duration(section, job->cpu_ns);
    }
}

static void add_memory(GPtrArray *sections, const struct report *report, guint rows)
{
    static const struct table_column columns[] = {{"Job"}, {"Own peak", true}, {0}};
    const struct memory_peak *peak = &report->memory;
    struct section *section =
        add_section(sections, g_strdup_printf("Memory peak, %s", units_bytes(peak->bytes).text),
                    "The jobs that were running when the build used most.", columns);
    for (guint i = 0; i < MIN(peak->jobs->len, rows); i++) {
        const struct job *job = job_at(report, peak->jobs, i);
        add_row(section, job->name, (double)job->max_rss_bytes);
        table_add(section->table, "%s", units_bytes(job->max_rss_bytes).text);
    }
}

static void add_headers(GPtrArray *sections, const struct report *report, guint rows)
{
    static const struct table_column columns[] = {
        {"Header"}, {"Rebuild", true}, {"Jobs", true}, {0}};
    const struct recording *recording = report->recording;
    struct section *section = add_section(
        sections, g_strdup("Costliest headers"),
        "What a change would run again: the jobs that read it, and all that need those.", columns);
    for (guint i = 0; i < MIN(report->headers->len, rows); i++) {
        const struct header_cost *header = &g_array_index(report->headers, struct header_cost, i);
        add_row(section, recording_short_path(recording, header->path), (double)header->rebuild_ns);
        add_duration(section, header->rebuild_ns);
        table_add(section->table, "%u", header->rebuilt);
    }
}

static void add_ranking(GPtrArray *sections, const struct report *report,
                        const struct ranking *ranking, guint rows)
{
    const struct ranking_kind *kind = ranking->kind;
    bool has_cpu = kind->has_cpu && report->build->has_processes;
    const struct table_column columns[] = {{kind->name_title},
                                           {kind->amount_title, true},
                                           {kind->count_title, true},
                                           {has_cpu ? "CPU" : NULL, true},
                                           {0}};
    struct section *section = add_section(sections, g_strdup(kind->title), kind->caption, columns);
    for (guint i = 0; i < MIN(ranking->tally->rows->len, rows); i++) {
        const struct tally_row *row = tally_row(ranking->tally, i);
        add_row(section, recording_shorten(report->recording, row->name), (double)row->amount);
        if (kind->unit == UNIT_NS)
            add_duration(section, (int64_t)MIN(row->amount, INT64_MAX));
        else if (kind->unit == UNIT_BYTES)
            table_add(section->table, "%s", units_bytes(row->amount).text);
        else
            table_add(section->table, "%" G_GUINT64_FORMAT, row->amount);
        table_add(section->table, "%" G_GUINT64_FORMAT, row->count);
        if (has_cpu)
            add_duration(section, row->cpu_ns);
    }
}

static void add_profiles(GPtrArray *sections, const struct report *report, guint rows)
{
    static const struct table_column columns[] = {
        {"File"}, {"Format", true}, {"Records", true}, {0}};
    const GPtrArray *profiles = report->recording->profiles;
    char *title = profiles->len > rows ? g_strdup_printf("Profiles, %u of %u", rows, profiles->len)
                                       : g_strdup("Profiles");
    struct section *section = add_section(sections, title, "The imported files.", columns);
    for (guint i = 0; i < MIN(profiles->len, rows); i++) {
        const struct profile *profile = profiles->pdata[i];
        add_row(section,
                recording_shorten(report->recording, profile_text(profile, profile->source)), 0);
        table_add(section->table, "%s", profile_format_name(profile->format));
        table_add(section->table, "%u",
                  profile->functions->len + profile->samples->len + profile->spans->len +
                      profile->heap->len);
    }
}

static void scale_shares(GArray *shares)
{
    double largest = 1;
    for (guint i = 0; i < shares->len; i++)
        largest = MAX(largest, g_array_index(shares, double, i));
    for (guint i = 0; i < shares->len; i++)
        g_array_index(shares, double, i) /= largest;
}

GPtrArray *report_sections(const struct report *report, guint rows)
{
    GPtrArray *sections = g_ptr_array_new_with_free_func(section_free);
    add_critical_path(sections, report, rows);
    add_costliest(sections, report, rows);
    add_memory(sections, report, rows);
    add_headers(sections, report, rows);
    for (guint i = 0; i < report->rankings->len; i++)
        add_ranking(sections, report, &g_array_index(report->rankings, struct ranking, i), rows);
    add_profiles(sections, report, rows);

    for (guint i = sections->len; i-- > 0;) {
        struct section *section = sections->pdata[i];
        scale_shares(section->shares);
        if (!section->shares->len)
            g_ptr_array_remove_index(sections, i);
    }
    return sections;
}
