#include "tests/support/built_graph.h"

#include <criterion/criterion.h>

static struct synthetic *fake;
static uint32_t driver;

static void start(const char *command)
{
    fake = synthetic_new(command);
    driver = synthetic_run(fake, 0, 0, command);
}

/* The job of turn n runs from 10n to 10n + 9 ms. */
static uint32_t turn(int n, const char *command, const char *inputs, const char *outputs)
{
    return synthetic_job(fake, driver, command, 10 * n, 10 * n + 9, inputs, outputs);
}

static void act(int n, const char *command, enum file_op op, unsigned flags, const char *path,
                const char *to)
{
    synthetic_file(fake, turn(n, command, "", ""), MS(10 * n + 5), op, flags, path, to);
}

static struct built_graph *finish(void)
{
    synthetic_exit(fake, driver, MS(200), 0)->usage.write_bytes = 1;
    struct built_graph *built = built_graph_new(fake);
    synthetic_free(fake);
    return built;
}

static void expect_needs(const char *expected)
{
    g_autoptr(built_graph) built = finish();
    const char *needs = built_graph_needs(built);
    cr_expect_str_eq(needs, expected, "got '%s', not '%s'", needs, expected);
}

Test(needs, are_direct_and_unreduced)
{
    start("make");
    turn(1, "a", "source", "x x2");
    turn(2, "b", "x x2", "y");
    turn(3, "c", "y x", "z");
    expect_needs("b<a c<a,b");
}

Test(needs, follow_the_version_that_was_read)
{
    start("make");
    turn(1, "early", "x", "");
    turn(2, "a", "", "x");
    turn(3, "b", "x", "");
    turn(4, "c", "", "x");
    turn(5, "d", "x", "");
    act(6, "e", FILE_UNLINK, 0, "x", NULL);
    turn(7, "late", "x", "");
    expect_needs("b<a d<c");
}

Test(needs, follow_renames)
{
    start("make");
    turn(1, "a", "", "x.tmp");
    act(2, "move", FILE_RENAME, 0, "x.tmp", "x");
    turn(3, "b", "x", "");
    turn(4, "c", "x.tmp", "");
    expect_needs("move<a b<a,move");
}

Test(needs, follow_directories_through_names_never_opened)
{
    start("make");
    turn(1, "a", "", "one/deep/x");
    turn(2, "other", "", "one-more/x");
    synthetic_rename(fake, driver, MS(35), "one", "two");
    act(4, "move", FILE_RENAME, FILE_DIRECTORY, "two/deep", "three");
    turn(5, "b", "three/x", "");
    turn(6, "c", "one/deep/x one-more/x", "");
    expect_needs("move<a b<a,move c<other");
}

Test(needs, follow_a_folder_however_often_it_is_renamed)
{
    start("make");
    turn(1, "a", "", "d0/x");
    turn(2, "b", "", "d0/deep/y");
    turn(3, "c", "", "d0/z");
    for (int i = 0; i < 1000; i++)
        synthetic_file(fake, driver, MS(45) + US(i), FILE_RENAME, FILE_DIRECTORY,
                       i % 2 ? "d1" : "d0", i % 2 ? "d0" : "d1");
    synthetic_file(fake, driver, MS(48), FILE_RENAME, FILE_DIRECTORY, "d0/deep", "out");
    act(5, "move", FILE_RENAME, FILE_DIRECTORY, "d0", "last");
    turn(6, "d", "last/x last/z", "");
    turn(7, "e", "out/y", "");
    turn(8, "f", "d0/x d1/z last/deep/y", "");
    g_autoptr(built_graph) built = finish();
    cr_expect(strstr(built_graph_needs(built), "d<a,c,move e<b") &&
                  !strstr(built_graph_needs(built), "f<"),
              "%s", built_graph_needs(built));
    cr_expect_str_eq(jobs_short_path(built->jobs, job_output(&built->jobs->jobs[2], 0)), "out/y");
    cr_expect_eq(built->jobs->limits->len, 0);
}

Test(needs, follow_hard_links_both_ways)
{
    start("make");
    turn(1, "a", "", "x");
    act(2, "link", FILE_LINK, 0, "x", "y");
    turn(3, "b", "y", "");
    turn(4, "c", "", "y");
    turn(5, "d", "x", "");
    act(6, "e", FILE_UNLINK, 0, "y", NULL);
    turn(7, "f", "", "y");
    turn(8, "g", "x", "");
    expect_needs("link<a b<a,link d<c g<c");
}

Test(needs, include_a_symbolic_link_only_for_those_who_name_it)
{
    start("make");
    turn(1, "a", "", "x");
    act(2, "link", FILE_SYMLINK, 0, "x", "alias");
    turn(3, "b ./alias", "x", "");
    turn(4, "c x aliased", "x", "");
    expect_needs("link<a b<a,link c<a");
}

Test(needs, include_the_links_to_a_shared_library)
{
    start("make");
    turn(1, "a", "", "libx.so.1.2");
    act(2, "soname", FILE_SYMLINK, 0, "libx.so.1.2", "libx.so.1");
    act(3, "name", FILE_SYMLINK, 0, "libx.so.1", "libx.so");
    turn(4, "b -lx", "libx.so.1.2", "");
    expect_needs("soname<a name<soname b<a,soname,name");
}

Test(needs, include_a_tool_that_the_build_made)
{
    start("make");
    turn(1, "a", "", "tool");
    act(2, "./tool", FILE_READ, FILE_EXECUTED, "tool", NULL);
    expect_needs("tool<a");
}

Test(needs, include_all_who_added_to_an_archive)
{
    start("make");
    turn(1, "a", "", "lib.a");
    act(2, "b", FILE_WRITE, FILE_ALSO_READ, "lib.a", NULL);
    turn(3, "c", "lib.a", "lib.a");
    turn(4, "d", "lib.a", "lib.a");
    turn(5, "e", "lib.a", "lib.a");
    turn(6, "f", "lib.a", "");
    expect_needs("b<a c<a,b d<c e<d f<e");
}

Test(needs, survive_a_driver_that_changes_the_file_in_place)
{
    start("go build");
    turn(1, "a", "", "x");
    synthetic_file(fake, driver, MS(25), FILE_WRITE, FILE_ALSO_READ, "x", NULL);
    turn(3, "b", "x", "");
    expect_needs("b<a");
}

Test(needs, credit_a_redirection_to_the_job_but_not_an_echo)
{
    start("sh build.sh");
    synthetic_write(fake, driver, US(9500), "by-echo");
    synthetic_write(fake, driver, US(9600), "redirected");
    synthetic_program(fake, turn(1, "a", "", ""))->stdio[1] = "/build/redirected";
    synthetic_write(fake, driver, US(19500), "by-echo-too");
    turn(2, "b", "", "its-own");
    turn(3, "c", "by-echo by-echo-too", "");
    synthetic_read(fake, driver, US(39500), "redirected");
    synthetic_program(fake, turn(4, "d", "", ""))->stdio[0] = "/build/redirected";
    expect_needs("d<a");
}

Test(needs, ignore_bookkeeping_by_name)
{
    static const char *const paths[] = {
        "/proc/1/comm",      "/dev/null",          "/home/u/.cache/go-build/ab/cd",
        "__pycache__/x.pyc", "target/.cargo-lock",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        start("make");
        turn(1, "a", "", paths[i]);
        turn(2, "b", paths[i], "");
        expect_needs("");
    }
}

Test(needs, hold_in_a_build_that_is_itself_in_a_cache_folder)
{
    start("make");
    synthetic_chdir(fake, driver, "/home/u/.cache/package");
    turn(1, "a", "", "x");
    turn(2, "b", "x", "");
    expect_needs("b<a");
}

Test(needs, ignore_a_compiler_cache_wherever_it_is_but_not_what_it_restores)
{
    start("make");
    turn(1, "ccache cc -c a.c -o a.o", "", "/store/1/stats a.o");
    turn(2, "ccache c++ -c b.cc", "/store/1/stats", "");
    turn(3, "b", "a.o", "");
    expect_needs("b<cc");
}

Test(needs, ignore_what_many_append_to_lock_or_count_in)
{
    static const unsigned flags[] = {FILE_APPENDED, FILE_ALSO_READ, FILE_TRUNCATED};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        start("make");
        for (int n = 1; n <= 3; n++) {
            uint32_t job = turn(n, "a", flags[i] == FILE_TRUNCATED ? "shared" : "", "");
            synthetic_file(fake, job, MS(10 * n + 5), FILE_WRITE, flags[i], "shared", NULL);
        }
        turn(4, "b", "shared", "");
        expect_needs("");
    }
}

Test(needs, include_both_who_made_a_file_in_two_parts)
{
    start("make");
    turn(1, "a", "", "x");
    act(2, "b", FILE_WRITE, FILE_APPENDED, "x", NULL);
    turn(3, "c", "x", "");
    expect_needs("c<a,b");
}

Test(needs, ignore_a_scratch_name_that_jobs_share)
{
    start("make -j2");
    for (int n = 0; n < 4; n++) {
        uint32_t job = synthetic_job(fake, driver, "a", 10 + 3 * n, 15 + 3 * n, "", "");
        synthetic_write(fake, job, MS(10 + 3 * n) + US(1), "/tmp/scratch");
        synthetic_read(fake, job, MS(14 + 3 * n), "/tmp/scratch");
    }
    expect_needs("");
}

Test(needs, may_be_on_a_later_job_but_form_no_cycle)
{
    for (int mutual = 0; mutual <= 1; mutual++) {
        start("make -j2");
        uint32_t a = synthetic_job(fake, driver, "a", 10, 50, "", "");
        synthetic_write(fake, a, MS(11), "x");
        synthetic_job(fake, driver, "b", 20, 30, mutual ? "x" : "", "y");
        synthetic_read(fake, a, MS(40), "y");
        expect_needs(mutual ? "b<a" : "a<b");
    }
}

Test(history, tells_who_changed_and_used_a_path)
{
    start("make");
    act(1, "early", FILE_MISS, 0, "x", NULL);
    uint32_t writer = turn(2, "a", "", "");
    synthetic_write(fake, writer, MS(21), "x.tmp");
    synthetic_rename(fake, writer, MS(25), "x.tmp", "x");
    turn(3, "b", "x", "");
    g_autoptr(built_graph) built = finish();
    struct file_history *history = built->graph->history;
    uint32_t path = string_table_find(built->recording->paths, SYNTHETIC_CWD "/x"), count;

    cr_expect_null(file_history_at(history, path, MS(24)));
    const struct file_change *change = file_history_at(history, path, MS(25));
    cr_expect_eq(change, file_history_changes(history, path, &count));
    cr_expect_eq(count, 1);
    cr_expect_eq(change->op, FILE_RENAME);
    cr_expect_eq(change->version->job, 2);
    cr_expect_eq(change->version->start_ns, MS(21));
    cr_expect_eq(change->version->end_ns, MS(25));
    const struct file_use *uses = file_history_uses(history, path, &count);
    cr_assert_eq(count, 2);
    cr_expect_eq(uses[0].process, writer - 1);
    cr_expect_eq(uses[1].process, writer + 1);
}
