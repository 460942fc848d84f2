/* Order, the critical path, the account of the wall time and the replay. */
#include "analysis/graph/rebuild.h"
#include "analysis/metrics/wall_account.h"
#include "analysis/simulate/simulate.h"
#include "tests/support/built_graph.h"

#include <criterion/criterion.h>
#include <math.h>

static struct synthetic *fake;
static uint32_t top;

static void start(const char *command)
{
    fake = synthetic_new(command);
    top = synthetic_run(fake, 0, 0, command);
}

static uint32_t driver(uint32_t parent, const char *command, int64_t start_ms, int64_t end_ms)
{
    uint32_t process = synthetic_run(fake, parent, MS(start_ms), command);
    synthetic_exit(fake, process, MS(end_ms), 0)->usage.user_ns = 0;
    return process;
}

static uint32_t job(uint32_t parent, const char *command, int64_t start_ms, int64_t end_ms)
{
    return synthetic_job(fake, parent, command, start_ms, end_ms, "", "");
}

static struct built_graph *finish(int64_t end_ms)
{
    synthetic_exit(fake, top, MS(end_ms), 0);
    struct built_graph *built = built_graph_new(fake);
    synthetic_free(fake);
    return built;
}

static void expect_text(const char *text, const char *expected)
{
    cr_expect_str_eq(text, expected, "got '%s', not '%s'", text, expected);
}

static void expect_afters(int64_t end_ms, const char *expected)
{
    g_autoptr(built_graph) built = finish(end_ms);
    expect_text(built_graph_afters(built), expected);
}

static void expect_replay(const struct built_graph *built, struct scenario scenario, double ms)
{
    double replayed_ms = (double)simulate_wall_ns(built->graph, &scenario) / 1e6;
    cr_expect_float_eq(replayed_ms, ms, 0.01, "got %g ms, not %g", replayed_ms, ms);
}

Test(order, is_kept_between_the_steps_of_a_script)
{
    start("sh build.sh");
    job(top, "a", 0, 100);
    job(top, "b", 100, 300);
    job(top, "c", 101, 200);
    job(top, "d", 300, 400);
    job(top, "e", 400, 500);
    expect_afters(500, "b<a c<a d<b,c e<d");
}

Test(order, is_not_waiting_for_a_slot)
{
    static const char *const serial[] = {"make", "make -j1", "ninja -j 1", "cargo build --jobs=1"};
    for (size_t i = 0; i < G_N_ELEMENTS(serial); i++) {
        start(serial[i]);
        job(top, "a", 0, 100);
        job(top, "b", 100, 200);
        expect_afters(200, "");
    }
    static const char *const parallel[] = {"make -sj2", "python3 pool.py"};
    for (size_t i = 0; i < G_N_ELEMENTS(parallel); i++) {
        start(parallel[i]);
        job(top, "a", 0, 100);
        job(top, "b", 0, 300);
        job(top, "c", 101, 200);
        job(top, "d", 201, 400);
        expect_afters(400, "");
    }
}

Test(order, shows_in_a_slot_left_empty)
{
    start("make -j2");
    job(top, "a", 0, 100);
    job(top, "b", 100, 300);
    job(top, "c", 100, 200);
    job(top, "d", 200, 400);
    job(top, "e", 400, 500);
    expect_afters(500, "b<a c<a d<a e<d");
}

Test(order, ties_a_stamp_to_the_work_before_it)
{
    start("make");
    synthetic_job(fake, top, "a", 0, 100, "", "x");
    job(top, "work", 100, 200);
    synthetic_job(fake, top, "stamp", 200, 201, "x", "y");
    job(top, "phony", 201, 300);
    synthetic_job(fake, top, "b", 300, 400, "x", "z");
    expect_afters(400, "work<a stamp<work");
}

Test(order, puts_a_package_after_its_build_script)
{
    static char *one[] = {"CARGO_PKG_NAME=one", NULL}, *two[] = {"CARGO_PKG_NAME=two", NULL};
    start("cargo build -j1");
    synthetic_program(fake, job(top, "build-script-build", 0, 100))->env = one;
    synthetic_program(fake, job(top, "a", 100, 200))->env = two;
    synthetic_program(fake, job(top, "b", 200, 300))->env = one;
    expect_afters(300, "b<build-script-build");
}

Test(order, is_not_read_into_a_slow_driver)
{
    start("ninja -j4");
    job(top, "a", 0, 170);
    job(top, "b", 90, 400);
    job(top, "c", 180, 400);
    expect_afters(400, "");
}

Test(order, is_not_read_into_a_load_limit)
{
    start("make -j4 -l2");
    job(top, "a", 0, 100);
    job(top, "b", 100, 200);
    expect_afters(200, "");
}

Test(order, is_not_read_into_make_leaving_a_target_for_its_next_pass)
{
    start("make -j4");
    synthetic_job(fake, top, "a", 0, 100, "", "x");
    synthetic_job(fake, top, "b", 0, 101, "", "y");
    synthetic_job(fake, top, "c", 102, 300, "x", "");
    synthetic_job(fake, top, "d", 300, 400, "y", "");
    expect_afters(400, "");
}

Test(order, is_kept_between_sub_makes)
{
    static const char *const tops[] = {"make", "make -j2", "sh build.sh"};
    for (size_t i = 0; i < G_N_ELEMENTS(tops); i++) {
        start(tops[i]);
        uint32_t first = driver(top, "make -j1 -C one", 0, 200);
        job(first, "a", 0, 100);
        job(first, "b", 100, 200);
        job(driver(top, "make -C two", 200, 300), "c", 200, 300);
        expect_afters(300, "c<a,b");
    }
}

Test(order, between_generated_makefiles_follows_the_files)
{
    start("make");
    uint32_t first = driver(top, "make -f one/build.make", 0, 200);
    synthetic_job(fake, first, "a", 0, 100, "", "x");
    job(first, "b", 100, 200);
    job(driver(top, "make -f two/build.make", 200, 300), "c", 200, 300);
    uint32_t third = driver(top, "make -f three/build.make", 300, 500);
    job(third, "d", 300, 400);
    synthetic_job(fake, third, "e", 400, 500, "x", "");
    expect_afters(500, "d<a,b e<a,b");
}

Test(order, follows_a_makefile_that_a_job_wrote)
{
    start("make");
    synthetic_job(fake, top, "a", 0, 100, "", "sub/Makefile");
    uint32_t sub = driver(top, "make -C sub", 100, 200);
    synthetic_read(fake, sub, MS(101), "sub/Makefile");
    job(sub, "b", 110, 200);
    expect_afters(200, "b<a");
}

Test(order, puts_shell_functions_before_the_recipes)
{
    start("make");
    synthetic_program(fake, job(top, "a", 0, 100))->stdio[1] = "pipe:1";
    synthetic_program(fake, job(top, "b", 100, 200))->stdio[1] = "pipe:2";
    job(top, "c", 200, 300);
    job(top, "d", 300, 400);
    expect_afters(400, "b<a c<b d<b");
}

Test(order, between_large_groups_takes_few_edges)
{
    enum {
        GROUP = 5000
    };
    start("sh build.sh");
    for (int64_t from = 0; from <= GROUP; from += GROUP) {
        uint32_t make = driver(top, "make", from, from + GROUP);
        for (int i = 0; i < GROUP; i++)
            job(make, "a", from + i, from + i + 1);
    }
    g_autoptr(built_graph) built = finish(2 * GROUP);
    const struct step_graph *steps = built->graph->steps;
    cr_expect_lt(steps->in.start[steps->count], 5 * GROUP);
    cr_expect_lt(built->graph->nodes[2 * GROUP].after->len, 200);
    cr_expect_eq(built->graph->critical_path_ns, MS(2));
    expect_replay(built, (struct scenario){.slots = 8}, 2 * GROUP / 8.0);
}

Test(order, survives_very_deep_trees)
{
    start("make");
    uint32_t parent = top;
    for (int i = 0; i < 100000; i++)
        parent = driver(parent, "make", 0, 100);
    job(parent, "a", 0, 100);
    g_autoptr(built_graph) built = finish(100);
    expect_replay(built, (struct scenario){0}, 100);
}

/* One slot; the driver takes 10 ms to start, 100 ms to finish, and nothing in between. */
static struct built_graph *diamond(void)
{
    start("make");
    synthetic_job(fake, top, "a", 10, 110, "source", "x");
    synthetic_job(fake, top, "b", 110, 160, "x header", "y");
    synthetic_job(fake, top, "c", 160, 360, "x", "z");
    synthetic_job(fake, top, "d", 360, 400, "y z", "out");
    return finish(500);
}

Test(critical_path, is_the_longest_chain)
{
    g_autoptr(built_graph) built = diamond();
    expect_text(built_graph_path(built), "a c d");
    cr_expect_eq(built->graph->critical_path_ns, MS(340));
    const struct graph_node *nodes = built->graph->nodes;
    cr_expect_eq(nodes[2].slack_ns, MS(150));
    cr_expect_eq(nodes[3].slack_ns, 0);
    cr_expect_eq(nodes[3].ready_ns, MS(110));
    cr_expect_eq(nodes[4].last_awaited, 3);
}

Test(critical_path, counts_a_pipelined_producer_only_until_its_metadata)
{
    for (int64_t start_ms = 50; start_ms <= 200; start_ms += 150) {
        start(start_ms == 50 ? "cargo build -j2" : "cargo build -j1");
        uint32_t producer = job(top, "a", 0, 200);
        synthetic_write(fake, producer, MS(40), "tmp/lib.rmeta");
        synthetic_rename(fake, producer, MS(50), "tmp/lib.rmeta", "liba.rmeta");
        synthetic_job(fake, top, "b", start_ms, start_ms + 300, "liba.rmeta", "");
        g_autoptr(built_graph) built = finish(start_ms + 300);
        expect_text(built_graph_path(built), "a b");
        cr_expect_eq(built->graph->critical_path_ns, MS(350));
        if (start_ms == 50)
            expect_replay(built, (struct scenario){.slots = 1}, 500);
        expect_replay(built, (struct scenario){.slots = 2}, 350);
    }
}

Test(wall_account, tells_slots_from_the_driver_and_from_idling)
{
    g_autoptr(built_graph) built = diamond();
    g_autoptr(wall_account) account = wall_account_build(built->graph);
    cr_expect_eq(account->total_ns[WALL_WORKING], MS(340));
    cr_expect_eq(account->total_ns[WALL_SLOT], MS(50));
    cr_expect_eq(account->total_ns[WALL_DRIVER], MS(30));
    cr_expect_eq(account->total_ns[WALL_IDLE], MS(80));
}

Test(replay, with_other_slots_and_speeds)
{
    g_autoptr(built_graph) built = diamond();
    expect_replay(built, (struct scenario){0}, 500);
    expect_replay(built, (struct scenario){.slots = 2}, 450);
    expect_replay(built, (struct scenario){.slots = 2, .cores = 1}, 500);
    expect_replay(built, (struct scenario){.slots = 2, .speedup = (double[5]){[2] = 2}}, 450);
    expect_replay(built, (struct scenario){.slots = 2, .speedup = (double[5]){[3] = INFINITY}},
                  300);
}

Test(replay, picks_jobs_as_the_scheduler_would)
{
    /* When a ends, make has already picked d, while Ninja turns back to b. */
    for (int is_make = 0; is_make <= 1; is_make++) {
        start(is_make ? "make" : "ninja -j1");
        synthetic_job(fake, top, "a", 0, 100, "", "x");
        synthetic_job(fake, top, "b", 100, 600, "x", "y");
        synthetic_job(fake, top, "c", 600, 900, "", "z");
        synthetic_job(fake, top, "d", 900, 1000, "", "w");
        g_autoptr(built_graph) built = finish(1000);
        expect_replay(built, (struct scenario){.slots = 2}, is_make ? 700 : 600);
    }
}

Test(replay, after_a_touch)
{
    g_autoptr(built_graph) built = diamond();
    uint32_t header = string_table_find(built->recording->paths, SYNTHETIC_CWD "/header");
    g_autofree bool *rebuilt = rebuild_find_jobs(built->graph, &header, 1);
    cr_expect_arr_eq(rebuilt, ((bool[5]){[2] = true, [4] = true}), sizeof(bool[5]));
    expect_replay(built, (struct scenario){.only = rebuilt}, 200);
}

Test(replay, with_a_long_job_first)
{
    start("make -j2");
    job(top, "a", 0, 100);
    job(top, "b", 0, 100);
    job(top, "c", 100, 400);
    g_autoptr(built_graph) built = finish(400);
    expect_replay(built, (struct scenario){.urgent = (bool[4]){[3] = true}}, 300);
}

Test(replay, keeps_a_lost_jobserver_lost_unless_asked)
{
    start("make -j2");
    uint32_t sub = driver(top, "make -j1", 0, 200);
    job(sub, "a", 0, 100);
    job(sub, "b", 100, 200);
    g_autoptr(built_graph) built = finish(200);
    expect_text(built_graph_afters(built), "");
    expect_replay(built, (struct scenario){0}, 200);
    expect_replay(built, (struct scenario){.share_slots = true}, 100);
}

Test(replay, takes_out_the_queueing_of_an_overloaded_machine)
{
    start("make -j4");
    synthetic_start(fake)->cpu_millicores = 2000;
    for (int i = 0; i < 4; i++)
        synthetic_exit(fake, synthetic_run(fake, top, 0, "a"), MS(200), 0)->usage =
            (struct usage){.user_ns = MS(100), .queued_ns = MS(100)};
    g_autoptr(built_graph) built = finish(200);
    expect_replay(built, (struct scenario){0}, 200);
    expect_replay(built, (struct scenario){.slots = 1}, 400);
    expect_replay(built, (struct scenario){.cores = 4}, 100);
}

Test(replay, lets_a_slow_driver_limit_the_build)
{
    start("make");
    for (int i = 0; i < 10; i++)
        job(top, "a", 20 * i + 10, 20 * i + 20);
    g_autoptr(built_graph) built = finish(200);
    expect_replay(built, (struct scenario){.slots = 8}, 110);
}

static void add_random_process(GRand *random, GArray *starts)
{
    static const char *const commands[] = {"make -j3", "ninja", "sh x.sh", "a", "a", "b", "tee"};
    static const char *const paths[] = {"x", "y", "z.rmeta", "d/x", "d", "e", "e/x"};
    uint32_t parent = g_rand_int_range(random, 1, (int)starts->len);
    int64_t start_ms = g_array_index(starts, int64_t, parent) + 30 * g_rand_int_range(random, 0, 4);
    int64_t end_ms = start_ms + 30 * g_rand_int_range(random, 0, 4);
    uint32_t process = job(parent, commands[g_rand_int_range(random, 0, 7)], start_ms, end_ms);
    g_array_append_val(starts, start_ms);
    for (int i = 0; i < 4; i++) {
        enum file_op op = g_rand_int_range(random, 0, FILE_OP_COUNT);
        bool has_two = op == FILE_RENAME || op == FILE_LINK || op == FILE_SYMLINK;
        const char *path = paths[g_rand_int_range(random, 0, 7)];
        const char *to = paths[g_rand_int_range(random, 0, 7)];
        synthetic_file(fake, process, MS(start_ms + (end_ms - start_ms) * i / 3), op,
                       g_rand_int_range(random, 0, 8), path, has_two ? to : NULL);
    }
}

Test(graph, adds_up_for_any_tangle_of_processes)
{
    for (guint32 seed = 0; seed < 2000; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GArray) starts = g_array_new(FALSE, TRUE, sizeof(int64_t));
        g_array_set_size(starts, 2);
        start(seed % 2 ? "make -j2" : "sh build.sh");
        for (guint32 i = 0; i < seed % 20; i++)
            add_random_process(random, starts);
        g_autoptr(built_graph) built = finish(200);
        g_autoptr(wall_account) account = wall_account_build(built->graph);

        int64_t total_ns = 0, covered_ns = 0;
        for (enum wall_use use = 0; use < WALL_USE_COUNT; use++) {
            cr_assert_geq(account->total_ns[use], 0, "seed %u", seed);
            total_ns += account->total_ns[use];
        }
        for (guint i = 0; i < account->stretches->len; i++) {
            struct wall_stretch stretch = g_array_index(account->stretches, struct wall_stretch, i);
            cr_assert_eq(stretch.start_ns, covered_ns, "seed %u", seed);
            covered_ns = stretch.end_ns;
        }
        cr_assert(total_ns == MS(200) && covered_ns == MS(200), "seed %u", seed);
        cr_assert_leq(built->graph->critical_path_ns, MS(200), "seed %u", seed);
        for (uint32_t slots = 1; slots <= 3; slots++) {
            int64_t wall_ns = simulate_wall_ns(built->graph, &(struct scenario){slots});
            cr_assert_geq(wall_ns + US(1), built->graph->critical_path_ns, "seed %u", seed);
        }
    }
}
