#include "cli/report/headers.h"

#include "analysis/metrics/header_costs.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"

enum {
    MAX_CHAIN_NAMES = 6,
    MAX_TIED_NAMES = 5,
};

static const char *last_two_parts(const char *path)
{
    const char *start = MAX(path_base(path), path + 1) - 1;
    while (start > path && start[-1] != '/')
        start--;
    return start;
}

/* Names the others of the headers that tie with @first. */
static char *name_ties(const struct jobs *jobs, const struct header_cost *first, guint count)
{
    GString *names = g_string_new(NULL);
    for (guint i = 1; i < MIN(count, MAX_TIED_NAMES + 1); i++)
        g_string_append_printf(names, "%s%s", i > 1 ? ", " : "",
                               path_base(jobs_path(jobs, first[i].path)));
    return g_string_free(g_string_append(names, count > MAX_TIED_NAMES + 1 ? ", …" : ""), FALSE);
}

struct table *report_rebuild_table(const struct report *report, guint rows)
{
    const GArray *headers = report->headers;
    bool has_ties = false;
    for (guint i = 0, row = 0; i < headers->len && row < rows; row++) {
        has_ties |= header_costs_count_tied(headers, i) > 1;
        i += header_costs_count_tied(headers, i);
    }
    struct table *table =
        table_new("Rebuilt if edited",
                  "What a change to a header would run again: the jobs that read it, and all that "
                  "need those.",
                  (struct table_column[]){{"Header"},
                                          {"Job time", true},
                                          {"Jobs", true, .expendable = 1},
                                          {has_ties ? "The same for" : NULL, .expendable = 2},
                                          {NULL}});
    for (guint i = 0, count; i < headers->len && table->rows->len < rows; i += count) {
        const struct header_cost *header = &g_array_index(headers, struct header_cost, i);
        count = header_costs_count_tied(headers, i);
        const char *path = jobs_short_path(report->jobs, header->path);
        g_autofree char *name =
            count > 1 ? g_strdup_printf("%s and %u more", last_two_parts(path), count - 1)
                      : g_strdup(path);
        g_autofree char *ties = name_ties(report->jobs, header, count);
        table_add(table, (struct table_row){{name, units_duration(header->rebuild_ns).text,
                                             units_printf("%u", header->rebuilt).text, ties},
                                            (double)header->rebuild_ns});
    }
    return table;
}

/* Gives the files before the header, and leaves out the middle of a long chain. */
static char *spell_chain(const struct report *report, const struct parsed_header *header)
{
    g_autoptr(GArray) chain = header_parse_chain(report->header_parse, header);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i + 1 < chain->len; i++) {
        bool is_shown = i == 0 || i + MAX_CHAIN_NAMES >= chain->len;
        if (is_shown || i == 1)
            g_string_append_printf(
                text, "%s%s", i ? " → " : "",
                is_shown ? path_base(jobs_path(report->jobs, g_array_index(chain, uint32_t, i)))
                         : "…");
    }
    return g_string_free(text, FALSE);
}

static guint count_estimated(const struct report *report, guint rows)
{
    guint count = 0;
    FOR_FIRST_ROWS (const struct parsed_header, header, report->header_parse->headers, rows)
        count += header->is_estimated;
    return count;
}

bool report_parse_is_measured(const struct report *report)
{
    return report->header_parse->headers->len && !count_estimated(report, report->top);
}

struct table *report_parse_table(const struct report *report, guint rows)
{
    bool is_estimate = count_estimated(report, rows);
    g_autofree char *caption = g_strconcat(
        "CPU time to parse each with all that it pulls in, over the build; the times overlap.",
        is_estimate ? " They are estimates, which --compiler-traces would measure." : "", NULL);
    struct table *table =
        table_new(is_estimate ? "Parsing, estimated" : "Parsing, measured", caption,
                  (struct table_column[]){{"Header"},
                                          {"Time", true},
                                          {"Jobs", true, .expendable = 1},
                                          {"Included through", .expendable = 2},
                                          {NULL}});
    table->is_wide = true;
    FOR_FIRST_ROWS (const struct parsed_header, header, report->header_parse->headers, rows) {
        g_autofree char *chain = spell_chain(report, header);
        if (header->cost_ns > 0)
            table_add(table, (struct table_row){{jobs_short_path(report->jobs, header->path),
                                                 units_duration(header->cost_ns).text,
                                                 units_printf("%u", header->jobs).text, chain},
                                                (double)header->cost_ns});
    }
    return table;
}

void report_put_headers(struct json_writer *json, const struct report *report)
{
    json_begin_array(json, "headers");
    FOR_FIRST_ROWS (const struct header_cost, header, report->headers, report->top) {
        json_begin_object(json, NULL);
        json_put_string(json, "path", jobs_path(report->jobs, header->path));
        json_put_uint(json, "readers", header->readers);
        json_put_uint(json, "rebuilt", header->rebuilt);
        json_put_int(json, "rebuild_ns", header->rebuild_ns);
        json_end_object(json);
    }
    json_end_array(json);

    json_begin_array(json, "header_parse");
    FOR_FIRST_ROWS (const struct parsed_header, header, report->header_parse->headers,
                    report->top_given ? report->top : G_MAXUINT) {
        json_begin_object(json, NULL);
        json_put_string(json, "path", jobs_path(report->jobs, header->path));
        json_put_int(json, "cost_ns", header->cost_ns);
        json_put_uint(json, "jobs", header->jobs);
        json_put_bool(json, "estimated", header->is_estimated);
        g_autoptr(GArray) chain = header_parse_chain(report->header_parse, header);
        json_begin_array(json, "chain");
        FOR_ROWS (const uint32_t, path, chain)
            json_put_string(json, NULL, jobs_path(report->jobs, *path));
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}
