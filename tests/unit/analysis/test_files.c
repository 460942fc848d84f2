/* Where files end up, and what a change to one rebuilds. */
#include "analysis/graph/rebuild.h"
#include "analysis/metrics/header_costs.h"
#include "tests/support/built_graph.h"

#include <criterion/criterion.h>

static struct synthetic *fake;
static uint32_t top;
static int64_t now_ms;

static void start(const char *command)
{
    fake = synthetic_new(command);
    top = synthetic_run(fake, 0, 0, command);
    now_ms = 0;
}

/* Each job takes 9 ms, and they run one after another. */
static uint32_t job(uint32_t parent, const char *command, const char *inputs, const char *outputs)
{
    now_ms += 10;
    return synthetic_job(fake, parent, command, now_ms, now_ms + 9, inputs, outputs);
}

/* As the last thing that @process, the latest job, does. */
static void move(uint32_t process, unsigned flags, const char *path, const char *to)
{
    synthetic_file(fake, process, MS(now_ms + 9) - US(1), FILE_RENAME, flags, path, to);
}

static void exchange(uint32_t process, unsigned flags, const char *one, const char *other)
{
    move(process, flags, one, other);
    move(process, flags, other, one);
}

static struct built_graph *finish(void)
{
    synthetic_exit(fake, top, MS(now_ms + 10), 0);
    struct built_graph *built = built_graph_new(fake);
    synthetic_free(fake);
    return built;
}

/* Returns the outputs of job @id, with spaces between, until the next call. */
static const char *outputs_of(struct built_graph *built, uint32_t id)
{
    const struct job *made_by = &built->jobs->jobs[id];
    g_string_truncate(built->text, 0);
    for (guint i = 0; i < made_by->outputs->len; i++)
        g_string_append_printf(built->text, "%s%s", i ? " " : "",
                               jobs_short_path(built->jobs, job_output(made_by, i)));
    return built->text->str;
}

Test(outputs, follow_each_rename_of_a_folder_name_that_is_used_again)
{
    start("make");
    move(job(top, "one", "", "tmp/a"), FILE_DIRECTORY, "tmp", "out1");
    move(job(top, "two", "", "tmp/b"), FILE_DIRECTORY, "tmp", "out2");
    g_autoptr(built_graph) built = finish();
    cr_expect_str_eq(outputs_of(built, 1), "out1/a");
    cr_expect_str_eq(outputs_of(built, 2), "out2/b");
    cr_expect_eq(string_table_find(built->recording->paths, SYNTHETIC_CWD "/out1/a"), 0);
    cr_expect_eq(string_table_find(built->jobs->paths, SYNTHETIC_CWD "/out2/a"), 0);
}

Test(outputs, stay_right_however_often_a_folder_name_is_used)
{
    start("make");
    for (int i = 1; i <= 3000; i++) {
        g_autofree char *file = g_strdup_printf("tmp/%d", i), *to = g_strdup_printf("out%d", i);
        move(job(top, "gen", "", file), FILE_DIRECTORY, "tmp", to);
    }
    g_autoptr(built_graph) built = finish();
    cr_expect_str_eq(outputs_of(built, 3000), "out3000/3000");
}

Test(outputs, follow_the_file_that_replaced_them)
{
    start("make");
    job(top, "ar", "", "lib.a");
    move(job(top, "strip", "lib.a", "scratch"), 0, "scratch", "lib.a");
    move(job(top, "rename", "", ""), 0, "lib.a", "final.a");
    g_autoptr(built_graph) built = finish();
    for (uint32_t id = 1; id <= 3; id++)
        cr_expect_str_eq(outputs_of(built, id), "final.a");
}

Test(exchange, swaps_two_files)
{
    start("make");
    job(top, "a", "", "x");
    job(top, "b", "", "y");
    exchange(job(top, "swap", "", ""), 0, "x", "y");
    job(top, "c", "x", "");
    job(top, "d", "y", "");
    g_autoptr(built_graph) built = finish();
    cr_expect_str_eq(built_graph_needs(built), "swap<a,b c<b,swap d<a,swap");
    cr_expect_str_eq(outputs_of(built, 1), "y");
    cr_expect_str_eq(outputs_of(built, 2), "x");
}

Test(exchange, swaps_two_folders)
{
    start("make");
    job(top, "a", "", "old/x old/only");
    job(top, "b", "", "new/x");
    exchange(job(top, "swap", "", ""), FILE_DIRECTORY, "old", "new");
    job(top, "c", "old/x", "");
    job(top, "d", "new/x", "");
    g_autoptr(built_graph) built = finish();
    cr_expect_str_eq(built_graph_needs(built), "swap<a,b c<b,swap d<a,swap");
    cr_expect_str_eq(outputs_of(built, 1), "new/x new/only");
}

Test(exchange, with_a_file_from_before_the_build)
{
    for (int flip = 0; flip <= 1; flip++) {
        start("make");
        job(top, "a", "", "x");
        exchange(job(top, "swap", "", ""), 0, flip ? "x" : "old", flip ? "old" : "x");
        job(top, "c", "x", "");
        job(top, "d", "old", "");
        g_autoptr(built_graph) built = finish();
        cr_expect_str_eq(built_graph_needs(built), "swap<a c<swap d<a,swap");
    }
}

Test(exchange, is_not_two_renames_at_different_times)
{
    start("make");
    job(top, "a", "", "x");
    uint32_t mover = job(top, "move", "", "");
    synthetic_rename(fake, mover, MS(now_ms + 1), "x", "y");
    synthetic_rename(fake, mover, MS(now_ms + 2), "y", "x");
    g_autoptr(built_graph) built = finish();
    cr_expect_str_eq(outputs_of(built, 1), "x");
}

/* The oracle is a table of which job's file each of nine names holds. */
Test(outputs, agree_with_a_plain_model_of_random_changes)
{
    static const char *const folders[] = {"p", "q", "r"};
    static const char *const names[3][3] = {
        {"p/0", "p/1", "p/2"}, {"q/0", "q/1", "q/2"}, {"r/0", "r/1", "r/2"}};
    for (guint32 seed = 0; seed < 200; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        uint32_t writer[3][3] = {{0}};
        bool wrote[41] = {false};
        start("make");
        for (uint32_t id = 1; id <= 40; id++) {
            int d = g_rand_int_range(random, 0, 3), f = g_rand_int_range(random, 0, 3);
            int e = (d + g_rand_int_range(random, 1, 3)) % 3, g = g_rand_int_range(random, 0, 3);
            wrote[id] = !writer[d][f];
            uint32_t process = job(top, "step", "", wrote[id] ? names[d][f] : "");
            uint32_t held = writer[d][f];
            int choice = g_rand_int_range(random, 0, 4);
            if (wrote[id]) {
                writer[d][f] = id;
            } else if (choice == 0) {
                synthetic_unlink(fake, process, MS(now_ms + 5), names[d][f]);
                writer[d][f] = 0;
            } else if (choice == 1) {
                (writer[e][g] ? exchange : move)(process, 0, names[d][f], names[e][g]);
                writer[d][f] = writer[e][g];
                writer[e][g] = held;
            } else {
                bool is_empty = !writer[e][0] && !writer[e][1] && !writer[e][2];
                (is_empty ? move : exchange)(process, FILE_DIRECTORY, folders[d], folders[e]);
                for (int k = 0; k < 3; k++) {
                    held = writer[d][k];
                    writer[d][k] = writer[e][k];
                    writer[e][k] = held;
                }
            }
        }
        g_autoptr(built_graph) built = finish();
        for (uint32_t id = 1; id <= 40; id++) {
            const char *expected = "";
            for (int k = 0; k < 9; k++)
                expected = writer[k / 3][k % 3] == id ? names[k / 3][k % 3] : expected;
            if (wrote[id] && strcmp(outputs_of(built, id), expected) != 0)
                cr_assert_fail("seed %u: job %u has '%s'", seed, id, built->text->str);
        }
    }
}

/* Expects that the report and `simulate --touch` both find @count jobs to rebuild for x.h. */
static void expect_rebuilt(uint32_t count)
{
    g_autoptr(built_graph) built = finish();
    uint32_t header = string_table_find(built->jobs->paths, SYNTHETIC_CWD "/x.h"), touched = 0;
    g_autofree bool *is_rebuilt = rebuild_find_jobs(built->graph, &header, 1);
    for (uint32_t id = 1; id <= built->jobs->count; id++)
        touched += is_rebuilt[id];
    cr_expect_eq(touched, count);
    g_autoptr(GArray) costs = header_costs_find(built->graph, 10);
    cr_assert_eq(costs->len, 1);
    cr_expect_eq(g_array_index(costs, struct header_cost, 0).readers, 1);
    cr_expect_eq(g_array_index(costs, struct header_cost, 0).rebuilt, count);
    cr_expect_eq(g_array_index(costs, struct header_cost, 0).rebuild_ns, count * MS(9));
}

/* Runs a driver whose four probes read x.h, in @directory unless that is NULL. */
static void run_probes(uint32_t parent, const char *command, const char *directory)
{
    uint32_t driver = synthetic_run(fake, parent, MS(now_ms + 9), command);
    if (directory)
        synthetic_chdir(fake, driver, directory);
    for (int i = 0; i < 4; i++)
        job(driver, "cc -c probe.c", SYNTHETIC_CWD "/x.h", "");
    synthetic_exit(fake, driver, MS(now_ms + 9), 0);
}

static void run_compile(const char *driver_command)
{
    uint32_t driver = synthetic_run(fake, top, MS(now_ms + 9), driver_command);
    job(driver, "cc -c a.c", "x.h", "a.o");
    job(driver, "cc -c b.c", "", "b.o");
    job(driver, "cc a.o b.o", "a.o b.o", "a.out");
    synthetic_exit(fake, driver, MS(now_ms + 9), 0);
}

Test(rebuild, leaves_out_the_probes_of_a_configure_step)
{
    static const struct {
        const char *top, *probes, *directory, *compiles;
    } cases[] = {
        {"sh -c './configure && make'", "sh ./configure", NULL, "make"},
        {"make", "sh ./configure", NULL, "make"},
        {"sh ci.sh", "sh ./configure", NULL, "sh build.sh"},
        {"sh ci.sh", "ninja", "CMakeFiles/CMakeScratch/TryCompile-1", "ninja"},
        {"sh ci.sh", "ninja", "CMakeFiles/CMakeScratch/TryCompile-1", "sh build.sh"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        start(cases[i].top);
        run_probes(top, cases[i].probes, cases[i].directory);
        run_compile(cases[i].compiles);
        expect_rebuilt(2);
    }
}

Test(rebuild, leaves_out_the_job_that_wrote_the_header)
{
    start("make");
    uint32_t generator = job(top, "gen", "", "");
    synthetic_write(fake, generator, MS(now_ms + 1), "x.h");
    synthetic_read(fake, generator, MS(now_ms + 2), "x.h");
    job(top, "cc -c a.c", "x.h", "a.o");
    expect_rebuilt(1);
}

Test(bookkeeping, is_told_from_a_product_of_the_same_name_by_who_writes_and_reads_it)
{
    static const struct {
        const char *writer, *file, *reader, *needs;
    } cases[] = {
        {"gen", "gen.d", "gdc -c gen.d", "gdc<gen"},
        {"gen", "gen.d", "ldc2 -c main.d", "ldc2<gen"},
        {"cc gen.c", "gen.d", "dmd -c gen.d", "dmd<cc"},
        {"gen", "probes.d", "dtrace -s probes.d", "dtrace<gen"},
        {"resolve", "poetry.lock", "export", "export<resolve"},
        {"app", "a.gcda", "cc -fprofile-use -c a.c", "cc<app"},
        {"cc -MD -c a.c", "a.d", "sed s/a/b/ a.d", ""},
        {"cc -MD -c a.c", ".deps/a.Tpo", "fixdep", ""},
        {"protoc", "a.d", "cmake -E cmake_depends", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        start("make");
        job(top, cases[i].writer, "", cases[i].file);
        job(top, cases[i].reader, cases[i].file, "");
        g_autoptr(built_graph) built = finish();
        cr_expect_str_eq(built_graph_needs(built), cases[i].needs, "%s", cases[i].reader);
    }
}

Test(bookkeeping, includes_a_lock_that_is_opened_as_it_is)
{
    start("make");
    uint32_t first = job(top, "a", "", "");
    synthetic_file(fake, first, MS(now_ms + 1), FILE_WRITE, 0, "x.lock", NULL);
    job(top, "b", "x.lock", "");
    g_autoptr(built_graph) built = finish();
    cr_expect_str_eq(built_graph_needs(built), "");
}

Test(names, a_generated_d_source_is_no_depfile)
{
    start("make");
    job(top, "gen", "", "gen.d");
    job(top, "cc -MM a.c", "", "a.d");
    job(top, "protoc", "", "b.d b.pb");
    g_autoptr(built_graph) built = finish();
    cr_expect_str_eq(built->jobs->jobs[1].name, "generate gen.d");
    cr_expect_str_eq(built->jobs->jobs[2].name, "preprocess a.c");
    cr_expect_str_eq(built->jobs->jobs[3].name, "b.pb");
}
