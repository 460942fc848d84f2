/* Findings and figures that depend on the machine, on imaginary builds with exact answers. */
#include "analysis/metrics/header_costs.h"
#include "cli/report/report.h"
#include "tests/support/synthetic.h"

#include <criterion/criterion.h>

#define GB UINT64_C(1000000000)

struct make {
    struct synthetic *build;
    uint32_t id;
    int64_t end_ns;
    struct recording *recording;
    struct build *analysed;
    struct report *report;
};

static struct make make_start(const char *command)
{
    struct synthetic *build = synthetic_new(command);
    synthetic_start(build)->memory_bytes = 16 * GB;
    return (struct make){build, synthetic_run(build, 0, 0, command)};
}

/* Runs a job that reads @input, unless that is NULL, and makes @output. */
static struct usage *make_job(struct make *make, const char *input, const char *output, int start_s,
                              int end_s)
{
    g_autofree char *command = g_strdup_printf("tool -o %s", output);
    uint32_t id = synthetic_run(make->build, make->id, SECONDS(start_s), command);
    if (input)
        synthetic_read(make->build, id, SECONDS(start_s) + MS(1), input);
    synthetic_write(make->build, id, SECONDS(end_s) - MS(1), output);
    make->end_ns = MAX(make->end_ns, SECONDS(end_s));
    return &synthetic_exit(make->build, id, SECONDS(end_s), 0)->usage;
}

static const struct report *make_finish(struct make *make)
{
    synthetic_exit(make->build, make->id, make->end_ns, 0);
    make->recording = synthetic_finish(make->build);
    make->analysed = build_new(make->recording);
    return make->report = report_new("t", make->analysed, 0, 0);
}

static void make_clear(struct make *make)
{
    report_free(make->report);
    build_free(make->analysed);
    recording_free(make->recording);
    synthetic_free(make->build);
}

typedef struct make make;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(make, make_clear)

static const struct finding *finding_of(const struct report *report, const char *kind)
{
    for (guint i = 0; i < report->findings->len; i++) {
        const struct finding *finding = report->findings->pdata[i];
        if (strcmp(finding->kind->name, kind) == 0)
            return finding;
    }
    return NULL;
}

/* @count independent jobs of ten seconds, @slots at a time, on 8 cores. */
static struct make batches(int count, int slots, struct usage usage)
{
    g_autofree char *command = g_strdup_printf("make -j%d", slots);
    struct make make = make_start(command);
    for (int i = 0; i < count; i++) {
        g_autofree char *output = g_strdup_printf("out%d", i);
        *make_job(&make, NULL, output, i / slots * 10, i / slots * 10 + 10) = usage;
    }
    make_finish(&make);
    return make;
}

Test(findings, a_small_j_is_priced_by_the_cores)
{
    g_auto(make) slow = batches(16, 2, (struct usage){SECONDS(10)});
    const struct finding *finding = finding_of(slow.report, "low-parallelism");
    cr_assert(finding);
    cr_expect_str_eq(finding->message, "The build ran with -j2 on 8 cores");
    cr_expect_eq(finding->cost_ns, SECONDS(60));
    g_auto(make) fast = batches(16, 8, (struct usage){SECONDS(10)});
    cr_expect_eq(fast.report->findings->len, 0);
}

Test(findings, only_busy_jobs_oversubscribe)
{
    g_auto(make) busy = batches(32, 32, (struct usage){MS(2500)});
    const struct finding *finding = finding_of(busy.report, "oversubscribed");
    cr_assert(finding);
    cr_expect_str_eq(finding->message, "The build ran more jobs than cores: up to 32 on 8");
    g_auto(make) waiting = batches(32, 32, (struct usage){MS(100)});
    cr_expect_null(finding_of(waiting.report, "oversubscribed"));
    g_auto(make) usual = batches(30, 10, (struct usage){SECONDS(8)});
    cr_expect_null(finding_of(usual.report, "oversubscribed"));
}

Test(findings, memory_limits_j)
{
    g_auto(make) large = batches(8, 4, (struct usage){SECONDS(10), .max_rss_bytes = 3 * GB});
    const struct finding *finding = finding_of(large.report, "memory-limit");
    cr_assert(finding);
    cr_expect_str_eq(finding->message, "Memory limits the safe -j to 4");
    cr_expect_eq(finding->cost_ns, SECONDS(10));
    g_auto(make) small = batches(8, 4, (struct usage){SECONDS(10), .max_rss_bytes = GB});
    cr_expect_null(finding_of(small.report, "memory-limit"));
}

Test(findings, large_jobs_in_a_chain_never_meet)
{
    g_auto(make) make = make_start("make -j8");
    make_job(&make, NULL, "a", 0, 1)->max_rss_bytes = 9 * GB;
    make_job(&make, "a", "b", 1, 2)->max_rss_bytes = 10 * GB;
    const struct report *report = make_finish(&make);
    cr_expect_null(finding_of(report, "memory-limit"));
    cr_expect_eq(report->memory.bytes, 10 * GB);
    cr_assert_eq(report->memory.jobs->len, 1);
    cr_expect_eq(g_array_index(report->memory.jobs, uint32_t, 0), 2);
}

Test(figures, time_is_weighted_by_what_else_ran)
{
    g_auto(make) make = make_start("make -j4");
    make_job(&make, NULL, "a", 0, 6);
    make_job(&make, NULL, "b", 0, 6);
    make_job(&make, NULL, "c", 0, 8);
    make_job(&make, "c", "d", 8, 11);
    const struct report *report = make_finish(&make);
    const int64_t expected_ns[] = {0, SECONDS(2), SECONDS(2), SECONDS(4), SECONDS(3)};
    cr_expect_arr_eq(report->weighted_ns, expected_ns, sizeof expected_ns);
    cr_expect_eq(g_array_index(report->costliest, uint32_t, 0), 3);
}

Test(figures, a_header_costs_all_that_follows_from_it)
{
    g_auto(make) make = make_start("make -j4");
    make_job(&make, "wide.h", "a", 0, 3);
    make_job(&make, "wide.h", "b", 0, 3);
    make_job(&make, "/usr/include/stdio.h", "c", 0, 20);
    make_job(&make, "deep.h", "generator", 0, 1);
    make_job(&make, "generator", "table", 1, 2);
    make_job(&make, "table", "d", 3, 10);
    const struct report *report = make_finish(&make);
    cr_assert_eq(report->headers->len, 2);
    const struct header_cost *headers = &g_array_index(report->headers, struct header_cost, 0);
    cr_expect_str_eq(recording_path(make.recording, headers[0].path), "/build/deep.h");
    cr_expect(headers[0].readers == 1 && headers[0].rebuilt == 3);
    cr_expect_eq(headers[0].rebuild_ns, SECONDS(9));
    cr_expect(headers[1].readers == 2 && headers[1].rebuilt == 2);
    cr_expect_eq(headers[1].rebuild_ns, SECONDS(6));
}

Test(formats, people_are_told_what_the_recording_lacks)
{
    const enum render_format formats[] = {RENDER_TEXT, RENDER_MARKDOWN, RENDER_HTML};
    g_auto(make) make = make_start("make");
    make_job(&make, NULL, "a", 0, 1);
    synthetic_gap(make.build, 0, MS(5), "uring", "a ring was used");
    synthetic_cut(make.build);
    make_finish(&make);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        char *text;
        size_t size;
        FILE *out = open_memstream(&text, &size);
        if (formats[i] == RENDER_TEXT)
            report_write_screen(make.report, out);
        else
            report_write_document(make.report, out, formats[i]);
        fclose(out);
        cr_expect(strstr(text, "cut short") && strstr(text, "a ring was used"), "%s", text);
        free(text);
    }
}
