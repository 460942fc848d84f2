/* Compares imaginary builds whose true changes are known, under seeded noise. */
#include "analysis/compare/trend.h"
#include "tests/support/synthetic.h"

#include <criterion/criterion.h>
#include <math.h>

enum {
    UNITS = 16,
    EVERY_UNIT = -1,
    TRIALS = 40,
};

/* A build of u1.c to u16.c and a link. What is left 0 takes its usual value. */
struct scene {
    const char *root;
    double machine; /* multiplies every time */
    double noise;   /* the standard deviation of the log of each job's time */
    int slots, units, first_unit;
    int exit_code;
    bool reversed, generator;
    const char *backend;

    /* These apply to `unit` alone, or to EVERY_UNIT. */
    int unit;
    double cost; /* multiplies the compiler's work */
    const char *flag, *header, *compiler_id;
    bool counts_follow; /* the compiler's bytes and memory grow with its work */
    int64_t sleep_ns;
};

static struct snapshot_set *set;
static GRand *dice;
static GPtrArray *comparisons;

static void set_up(void)
{
    set = snapshot_set_new();
    dice = g_rand_new_with_seed(7);
    comparisons = g_ptr_array_new_with_free_func((GDestroyNotify)comparison_free);
}

static void tear_down(void)
{
    g_ptr_array_unref(comparisons);
    g_rand_free(dice);
    snapshot_set_free(set);
}

TestSuite(comparison, .init = set_up, .fini = tear_down);

static double or_else(double value, double usual)
{
    return value ? value : usual;
}

static double draw_pace(const struct scene *scene)
{
    double normal = sqrt(-2 * log(1 - g_rand_double(dice))) * cos(2 * G_PI * g_rand_double(dice));
    return or_else(scene->machine, 1) * exp(scene->noise * normal);
}

static int64_t compile(struct synthetic *build, uint32_t make, const struct scene *scene, int unit,
                       int64_t ts)
{
    static const struct scene plain;
    const struct scene *change = scene->unit == unit || scene->unit == EVERY_UNIT ? scene : &plain;
    double pace = draw_pace(scene), cost = or_else(change->cost, 1);
    double growth = change->counts_follow ? cost : 1;
    g_autofree char *source = g_strdup_printf("%s/u%d.c", scene->root, unit);
    g_autofree char *object = g_strdup_printf("u%d.o", unit);
    g_autofree char *temporary = g_strdup_printf("/tmp/cc%08X.s", g_rand_int(dice));
    g_autofree char *command = g_strdup_printf("gcc -I%s/include %s -c %s -o %s", scene->root,
                                               change->flag ? change->flag : "", source, object);
    uint32_t gcc = synthetic_run(build, make, ts, command);
    uint32_t cc1 = synthetic_run(build, gcc, ts, "cc1");
    synthetic_program(build, cc1)->exe_id =
        (char *)(change->compiler_id ? change->compiler_id : "aa");
    synthetic_read(build, cc1, ts, source);
    if (change->header)
        synthetic_read(build, cc1, ts, change->header);
    synthetic_write(build, cc1, ts, temporary);
    ts += (int64_t)(MS(100 + 10 * unit) * cost * pace);
    struct usage *usage = &synthetic_exit(build, cc1, ts, 0)->usage;
    usage->read_bytes = (uint64_t)(1e5 * growth);
    usage->max_rss_bytes = (uint64_t)(4e7 * growth);

    uint32_t as = synthetic_run(build, gcc, ts, "as");
    synthetic_read(build, as, ts, temporary);
    synthetic_write(build, as, ts, object);
    ts += (int64_t)(MS(5) * draw_pace(scene));
    synthetic_exit(build, as, ts, 0);
    ts += change->sleep_ns;
    synthetic_unlink(build, gcc, ts, temporary);
    synthetic_exit(build, gcc, ts, 0);
    return ts;
}

static const struct snapshot *record(struct scene scene)
{
    scene.root = scene.root ? scene.root : SYNTHETIC_CWD;
    g_autoptr(synthetic) build = synthetic_new("make");
    synthetic_start(build)->cwd = (char *)scene.root;
    synthetic_start(build)->backend = (char *)(scene.backend ? scene.backend : "ptrace");
    uint32_t make = synthetic_run(build, 0, 0, "make");
    synthetic_chdir(build, make, scene.root);

    int64_t free_ns[UNITS] = {0}, end_ns = 0;
    int last = (int)or_else(scene.units, UNITS), first = (int)or_else(scene.first_unit, 1);
    for (int n = first; n <= last; n++) {
        int64_t *slot = free_ns;
        for (int i = 1; i < or_else(scene.slots, 2); i++)
            slot = free_ns[i] < *slot ? &free_ns[i] : slot;
        *slot = compile(build, make, &scene, scene.reversed ? last + first - n : n, *slot + 1);
        end_ns = MAX(end_ns, *slot);
    }
    if (scene.generator) {
        uint32_t awk = synthetic_run(build, make, end_ns, "awk -f table.awk");
        synthetic_write(build, awk, end_ns, "table.txt");
        end_ns += (int64_t)(MS(400) * draw_pace(&scene));
        synthetic_exit(build, awk, end_ns, 0);
    }
    uint32_t ld = synthetic_run(build, make, end_ns + 1, "ld -o app");
    for (int unit = 1; unit <= last; unit++) {
        g_autofree char *object = g_strdup_printf("u%d.o", unit);
        synthetic_read(build, ld, end_ns + 1, object);
    }
    synthetic_write(build, ld, end_ns + 1, "app");
    end_ns += (int64_t)(MS(8) * draw_pace(&scene));
    synthetic_exit(build, ld, end_ns, 0);
    synthetic_exit(build, make, end_ns + 1, scene.exit_code);
    g_autoptr(recording) recorded = synthetic_finish(build);
    g_autoptr(build) analysed = build_new(recorded);
    return snapshot_set_add(set, analysed, "a.buildprof");
}

static const struct comparison *compare_runs(struct scene base, struct scene new, uint32_t runs)
{
    static const struct snapshot
        *snapshots[2][8]; /* a comparison's sides last until the next one */
    for (uint32_t i = 0; i < runs; i++) {
        snapshots[0][i] = record(base);
        snapshots[1][i] = record(new);
    }
    struct comparison *result =
        comparison_new(set, (struct side){snapshots[0], runs}, (struct side){snapshots[1], runs});
    g_ptr_array_add(comparisons, result);
    return result;
}

#define SCENE(...) ((struct scene){__VA_ARGS__})
#define PLAIN SCENE(0)

static const struct comparison *compare(struct scene base, struct scene new)
{
    return compare_runs(base, new, 1);
}

static bool trips(const struct comparison *result, enum metric_kind kind)
{
    return comparison_gate(result, kind, 0.05) == GATE_TRIPPED;
}

static void expect_first(const struct comparison *result, guint jobs, const char *cause)
{
    cr_assert_gt(result->groups->len, 0);
    const struct cause_group *group = result->groups->pdata[0];
    g_autofree char *text =
        cause_describe(&g_array_index(group->causes, struct cause, 0), jobs > 1);
    cr_expect_str_eq(text, cause);
    cr_expect_eq(group->jobs->len, jobs);
}

static void expect_warning(const struct comparison *result, const char *words)
{
    cr_assert_eq(result->warnings->len, 1);
    cr_expect(strstr(result->warnings->pdata[0], words), "%s", (char *)result->warnings->pdata[0]);
}

Test(comparison, another_checkout_order_and_machine_change_nothing)
{
    const struct comparison *result =
        compare(PLAIN, SCENE(.root = "/home/ci/work-7", .reversed = true, .machine = 1.6));
    cr_expect_eq(result->verdict, CHANGE_SAME);
    cr_expect_eq(result->job_count, UNITS + 2, "the units, the link and the drivers");
    cr_expect_float_eq(exp(result->machine.log_factor), 1.6, 0.01);
    for (uint32_t i = 0; i < result->job_count; i++)
        cr_expect_null(result->jobs[i].causes.list, "%s", result->jobs[i].name);
}

Test(comparison, noise_seldom_trips_a_gate)
{
    int alarms = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double noise = g_rand_double_range(dice, 0.01, 0.2);
        const struct comparison *result =
            compare(SCENE(.noise = noise),
                    SCENE(.noise = noise, .machine = g_rand_double_range(dice, 0.6, 1.8)));
        alarms += trips(result, METRIC_CPU) || trips(result, METRIC_WALL) ||
                  trips(result, METRIC_CRITICAL_PATH);
    }
    cr_expect_leq(alarms, 1);
}

Test(comparison, a_header_in_one_file_shows_through_noise_on_a_faster_machine)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        const struct comparison *result = compare(
            SCENE(.noise = 0.08), SCENE(.noise = 0.08, .machine = 0.7, .unit = 5, .cost = 3.5,
                                        .header = "/usr/include/regex.h", .counts_follow = true));
        cr_expect(trips(result, METRIC_CPU));
        cr_expect_str_eq(result->jobs[0].name, "u5.c");
        expect_first(result, 1, "now reads `regex.h`");
    }
}

Test(comparison, a_header_in_every_file_is_not_taken_for_the_machine)
{
    const struct comparison *result =
        compare(SCENE(.noise = 0.03), SCENE(.noise = 0.03, .unit = EVERY_UNIT, .cost = 1.12,
                                            .header = "include/big.h", .counts_follow = true));
    cr_expect(trips(result, METRIC_CPU));
    cr_expect_float_eq(result->metrics[METRIC_CPU].change.estimate, 0.115, 0.04);
    expect_first(result, UNITS, "now read `include/big.h`");
}

Test(comparison, a_flag_on_every_job_is_blamed_though_no_count_moves)
{
    const struct comparison *result =
        compare(SCENE(.unit = EVERY_UNIT, .flag = "-O0"),
                SCENE(.unit = EVERY_UNIT, .flag = "-O2", .cost = 1.2));
    cr_expect(trips(result, METRIC_CPU));
    expect_first(result, UNITS, "now have the flag `-O2` instead of `-O0`");
}

Test(comparison, another_compiler_is_named)
{
    const struct comparison *result =
        compare(PLAIN, SCENE(.unit = EVERY_UNIT, .compiler_id = "bb", .cost = 1.3));
    cr_expect(trips(result, METRIC_CPU));
    expect_first(result, UNITS, "now run a different compiler, `/usr/bin/cc1`");
}

Test(comparison, a_harmless_difference_does_not_take_the_blame_for_a_slow_machine)
{
    static const char *const flags[] = {"-DVERSION=2", "-pipe"};
    for (int trial = 0; trial < TRIALS; trial++) {
        const struct comparison *result =
            compare(SCENE(.noise = 0.05), SCENE(.noise = 0.05, .machine = 1.5, .root = "/srv/other",
                                                .unit = EVERY_UNIT, .flag = flags[trial % 2]));
        cr_expect_neq(result->verdict, CHANGE_SLOWER);
        cr_expect_not(trips(result, METRIC_CPU));
    }
}

Test(comparison, a_costly_definition_is_blamed_when_the_assembler_kept_its_speed)
{
    const struct comparison *result =
        compare(PLAIN, SCENE(.unit = EVERY_UNIT, .flag = "-DCHECKS", .cost = 1.5));
    cr_expect(trips(result, METRIC_CPU));
    expect_first(result, UNITS, "now have the flag `-DCHECKS`");
}

Test(comparison, a_costly_definition_in_one_job_is_caught)
{
    const struct comparison *result =
        compare(SCENE(.unit = 9, .flag = "-DV=1"), SCENE(.unit = 9, .flag = "-DV=2", .cost = 3));
    cr_expect(trips(result, METRIC_CPU));
    cr_expect_str_eq(result->jobs[0].name, "u9.c");
}

Test(comparison, a_job_that_is_far_slower_for_no_visible_reason_is_caught)
{
    const struct comparison *result =
        compare(SCENE(.noise = 0.05), SCENE(.noise = 0.05, .unit = 8, .cost = 3));
    cr_expect(trips(result, METRIC_CPU));
    expect_first(result, 1, "now uses more CPU with the same command");
}

Test(comparison, a_doubtful_job_is_inconclusive_until_runs_are_repeated)
{
    struct scene base = {.noise = 0.01, .units = 6},
                 new = {.noise = 0.01, .units = 6, .unit = 6, .cost = 1.4};
    const struct comparison *once = compare(base, new);
    cr_expect_eq(once->verdict, CHANGE_INCONCLUSIVE);
    cr_expect_eq(comparison_gate(once, METRIC_CPU, 0.05), GATE_UNSURE);
    cr_expect(trips(compare_runs(base, new, 4), METRIC_CPU));
}

Test(comparison, a_lone_job_is_not_its_own_yardstick)
{
    struct scene base = {.noise = 0.01, .units = 1};
    struct scene new = {.noise = 0.01, .units = 1, .unit = 1, .cost = 1.4};
    cr_expect_eq(compare(base, new)->verdict, CHANGE_INCONCLUSIVE);
    cr_expect(trips(compare_runs(base, new, 4), METRIC_CPU));
}

Test(comparison, an_added_job_is_listed_and_so_is_a_removed_one)
{
    const struct comparison *result = compare(PLAIN, SCENE(.generator = true, .machine = 1.4));
    cr_expect(trips(result, METRIC_CPU));
    cr_expect_eq(result->jobs[0].status, CHANGE_ADDED);
    cr_expect_float_eq(result->jobs[0].work_ns.estimate, MS(400), MS(2));

    result = compare(SCENE(.generator = true), PLAIN);
    cr_expect_eq(result->verdict, CHANGE_FASTER);
    cr_expect_eq(result->jobs[0].status, CHANGE_REMOVED);
}

Test(comparison, lost_parallelism_trips_the_wall_gate_alone)
{
    const struct comparison *result =
        compare(SCENE(.slots = 4, .noise = 0.05), SCENE(.slots = 2, .noise = 0.05));
    cr_expect(trips(result, METRIC_WALL));
    cr_expect_not(trips(result, METRIC_CPU));
    cr_expect_not(trips(result, METRIC_CRITICAL_PATH));
    cr_expect_eq(result->metrics[METRIC_PARALLELISM].status, CHANGE_SLOWER);
}

Test(comparison, a_job_that_sleeps_trips_the_gates_of_wall_time)
{
    const struct comparison *result = compare(PLAIN, SCENE(.unit = UNITS, .sleep_ns = MS(800)));
    cr_expect(trips(result, METRIC_WALL));
    cr_expect(trips(result, METRIC_CRITICAL_PATH));
    cr_expect_not(trips(result, METRIC_CPU));
    expect_first(result, 1, "now waits longer without using the CPU");
}

Test(comparison, memory_is_not_scaled_by_the_machine)
{
    const struct comparison *result =
        compare(PLAIN, SCENE(.machine = 2, .unit = 3, .cost = 1.5, .counts_follow = true));
    cr_expect(trips(result, METRIC_LARGEST_PROCESS));
    cr_expect_float_eq(result->metrics[METRIC_LARGEST_PROCESS].change.estimate, 0.5, 1e-3);
}

Test(comparison, unlike_builds_are_not_judged)
{
    const struct comparison *result = compare(SCENE(.first_unit = 9), PLAIN);
    expect_warning(result, "the base build looks incremental");
    cr_expect_eq(result->verdict, CHANGE_INCONCLUSIVE);
    cr_expect_not(trips(result, METRIC_CPU));

    result = compare(PLAIN, SCENE(.exit_code = 2, .unit = 1, .cost = 9));
    expect_warning(result, "failed with status 2");
    cr_expect_not(trips(result, METRIC_CPU));

    expect_warning(compare(PLAIN, SCENE(.backend = "inline")), "different back ends");
}

Test(comparison, new_sources_do_not_make_the_base_incremental)
{
    const struct comparison *result = compare(SCENE(.units = 8), PLAIN);
    cr_expect(trips(result, METRIC_CPU));
    expect_first(result, 8, "were added");
}

Test(comparison, a_trend_steps_where_the_build_changed_and_not_where_the_machine_did)
{
    const struct snapshot *snapshots[11];
    for (int i = 0; i < 11; i++)
        snapshots[i] = record(SCENE(.noise = 0.03, .machine = i % 4 == 1 ? 1.5 : 1,
                                    .generator = i >= 6, .first_unit = i == 8 ? UNITS : 1));
    g_autoptr(trend) history =
        trend_new(set, (struct side){snapshots, 10}, (struct side){snapshots + 10, 1});
    for (uint32_t i = 0; i < history->count; i++) {
        cr_expect_eq(history->points[i].step != NULL, i == 6, "at %u", i);
        cr_expect_eq(history->points[i].comparable, i != 8, "at %u", i);
    }
    cr_expect_eq(history->baseline.count, 3);
    cr_expect_eq(history->baseline.snapshots[0], snapshots[6]);
}
