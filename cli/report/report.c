#include "cli/report/report.h"

#include "analysis/metrics/driver_time.h"
#include "analysis/metrics/header_costs.h"
#include "base/arrays.h"
#include "base/background.h"
#include "base/order.h"
#include "cli/result.h"

static int weightiest_first(gconstpointer a, gconstpointer b, gpointer weighted_ns)
{
    int64_t left = ((const int64_t *)weighted_ns)[*(const uint32_t *)a];
    int64_t right = ((const int64_t *)weighted_ns)[*(const uint32_t *)b];
    return COMPARE(right, left);
}

static void weigh_jobs(struct report *report)
{
    report->weighted_ns = g_new0(int64_t, report->jobs->count + 1);
    report->costliest = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id <= report->jobs->count; id++) {
        const struct job *job = &report->jobs->jobs[id];
        report->weighted_ns[id] =
            concurrency_weighted_ns(report->concurrency, job->start_ns, job->end_ns);
        g_array_append_val(report->costliest, id);
    }
    g_array_sort_with_data(report->costliest, weightiest_first, report->weighted_ns);
}

static void price_aside(void *data)
{
    struct report *report = data;
    if (report->build->has_files && report->jobs->count > 1 && !report->recording->end.exit_code)
        report->scaling =
            scaling_find(report->graph, report->pricing.cores ? report->pricing.cores
                                                              : recording_cores(report->recording));
    report->headers = header_costs_find(report->graph, report->top);
}

struct report *report_new(const char *file, struct build *build, guint top, uint32_t cores)
{
    const struct recording *recording = build->recording;
    struct report *report = g_new(struct report, 1);
    *report = (struct report){file, build, top ? top : REPORT_DEFAULT_TOP, top != 0, recording};
    report->jobs = build_jobs(build);
    report->graph = build_graph(build);
    report->pricing.cores = cores;
    struct background pricing = {0};
    background_start(&pricing, price_aside, report);
    report->concurrency = build_concurrency(build);
    report->header_parse = build_header_parse(build);
    report->account = wall_account_build(report->graph);
    report->cpu_ns = recording_cpu_ns(recording);
    weigh_jobs(report);
    report->memory = memory_peak_find(report->jobs);
    report->rankings = rankings_new();
    rankings_add_jobs(report->rankings, report->jobs);
    rankings_add_profiles(report->rankings, recording);
    report->causes = root_causes_find(build, NULL);
    report->driver_time = driver_time_find(report->graph);
    report->findings = findings_find(build, report->causes, &report->pricing);
    report->failures = failures_find(report->jobs);
    report->gates = g_array_new(FALSE, FALSE, sizeof(struct finding_gate));
    background_wait(&pricing);
    return report;
}

void report_free(struct report *report)
{
    FOR_ROWS (const struct finding_gate, gate, report->gates)
        g_free(gate->obstacle);
    g_array_unref(report->gates);
    g_array_unref(report->failures);
    g_array_unref(report->driver_time);
    g_clear_pointer(&report->scaling, scaling_free);
    root_causes_free(report->causes);
    g_ptr_array_unref(report->findings);
    g_array_unref(report->rankings);
    g_array_unref(report->headers);
    g_array_unref(report->memory.jobs);
    g_array_unref(report->costliest);
    g_free(report->weighted_ns);
    wall_account_free(report->account);
    g_free(report);
}

static const char any_kind[] = "any";

/* Complains of the first of @names that is no kind of finding. */
static bool check_gates(const struct command *self, char **names)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (size_t i = 0; finding_kinds[i]; i++)
        g_ptr_array_add(known, (gpointer)finding_kinds[i]->name);
    g_ptr_array_add(known, (gpointer)any_kind);
    g_ptr_array_add(known, NULL);

    while (*names && g_strv_contains((const char *const *)known->pdata, *names))
        names++;
    g_autofree char *list = g_strjoinv(", ", (char **)known->pdata);
    if (*names)
        command_misused(self, "'%s' is not a kind of finding; the kinds are %s", *names, list);
    return !*names;
}

static bool is_gated(const char *const *names, const struct finding_kind *kind)
{
    return (g_strv_contains(names, any_kind) && !kind->is_about_machine && !kind->obstacle) ||
           g_strv_contains(names, kind->name);
}

static void judge_gates(struct report *report, const char *const *names)
{
    for (const struct finding_kind *const *kind = finding_kinds; *kind; kind++) {
        /* A recording from before a kind existed still passes the gate `any`. */
        bool is_too_old = ~report->recording->start.facts & (*kind)->facts;
        if (is_too_old ? !g_strv_contains(names, (*kind)->name) : !is_gated(names, *kind))
            continue;
        struct finding_gate gate = {*kind};
        for (guint i = 0; i < report->findings->len; i++)
            gate.tripped |= ((const struct finding *)report->findings->pdata[i])->kind == *kind;
        gate.obstacle =
            gate.tripped ? NULL : finding_kind_obstacle(*kind, report->build, report->causes);
        g_array_append_val(report->gates, gate);
    }
}

/* A log shows why the step failed even when the report went elsewhere. */
static int tell_gates(const struct report *report, const char *const *names)
{
    g_autoptr(GPtrArray) unjudged = report_unjudged(report);
    for (guint i = 0; i < unjudged->len; i++)
        message("%s", (char *)unjudged->pdata[i]);
    int status = unjudged->len ? STATUS_UNJUDGED : STATUS_OK;
    FOR_ITEMS (const struct finding, finding, report->findings) {
        if (is_gated(names, finding->kind)) {
            message("--fail-on %s: %s", finding->kind->name, finding->message);
            status = STATUS_GATE;
        }
    }
    return status;
}

static int run(const struct command *self, char **argv)
{
    g_auto(result) result = {RESULT_ALL_FORMATS, .takes_path = true};
    g_autofree char *top_text = NULL, *cores_text = NULL;
    g_auto(GStrv) gate_lists = NULL;
    const GOptionEntry entries[] = {
        {"top", 0, 0, G_OPTION_ARG_FILENAME, &top_text,
         "show N rows of each list, and all findings in full", "N"},
        {"cores", 0, 0, G_OPTION_ARG_FILENAME, &cores_text,
         "give the findings for a machine with N CPUs", "N"},
        {"fail-on", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &gate_lists,
         "exit 1 on a finding of this kind, or 'any'; repeatable", "FINDING"},
        {0},
    };
    g_auto(GStrv) words = result_parse(&result, self, entries, argv);
    if (g_strv_length(words) != 1)
        return command_misused(self, "name one recording");
    guint64 top = 0;
    if (top_text && !g_ascii_string_to_unsigned(top_text, 10, 1, G_MAXINT32, &top, NULL))
        return command_misused(self, "--top takes a whole number from 1 up, not '%s'", top_text);
    guint64 cores = 0;
    if (cores_text &&
        !g_ascii_string_to_unsigned(cores_text, 10, 1, SIMULATE_MAX_COUNT, &cores, NULL))
        return command_misused(self, "--cores takes a number from 1 to %d, not '%s'",
                               SIMULATE_MAX_COUNT, cores_text);
    g_auto(GStrv) gates = command_split_lists(gate_lists);
    if (!check_gates(self, gates))
        return STATUS_BAD;

    g_autoptr(GError) error = NULL;
    g_autoptr(recording) recording = result_load(&result, words[0], &error);
    if (!recording)
        return command_failed(error);
    g_autoptr(build) build = build_new(recording);
    g_autoptr(report) report = report_new(words[0], build, (guint)top, (uint32_t)cores);
    judge_gates(report, (const char *const *)gates);
    FILE *out = output_stream(result.output);
    if (result.format == RENDER_TEXT)
        report_write_screen(report, out);
    else if (result.format == RENDER_JSON)
        report_write_json(report, out);
    else
        report_write_document(report, out, result.format);
    if (!output_commit(result.output, &error))
        return command_failed(error);
    return tell_gates(report, (const char *const *)gates);
}

const struct command report_command = {
    "report",
    "FILE [--format FORMAT] [--top N] [--cores N] [--fail-on FINDING]... [-o OUT]",
    "Show where the time went, and what would make the build faster",
    run,
};
