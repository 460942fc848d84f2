/* What is known of programs, flags and paths from their spelling alone. */
#include "analysis/tools/path_class.h"
#include "tests/support/built_graph.h"

#include <criterion/criterion.h>

Test(catalog, finds_a_tool_under_its_versioned_and_prefixed_names)
{
    static const char *const cases[][2] = {
        {"make-4.3", "make"},
        {"gmake4", "make"},
        {"make-4.3.real", "make"},
        {"ninja-1.11", "ninja"},
        {"cmake3", "cmake"},
        {"python3.11", "python"},
        {"ccache-4.8", "ccache"},
        {"ld.lld-16", "ld"},
        {"x86_64-linux-gnu-gcc-12", "cc"},
        {"x86_64-w64-mingw32-g++-12-posix", "cc"},
        {"x86_64-linux-gnu-gcc-ar-12", "ar"},
        {"cc1", "cc1"},
        {"cargo-make", NULL},
        {"makeinfo", NULL},
        {"4.3", NULL},
        {"", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct tool *tool = catalog_find_binary(cases[i][0]);
        cr_expect(cases[i][1] ? tool_is(tool, cases[i][1]) : !tool, "%s", cases[i][0]);
    }
}

/* Returns the graph of @driver, which is the program @exe unless that is NULL, running @command. */
static struct built_graph *run(const char *driver, const char *exe, const char *command)
{
    g_autoptr(synthetic) fake = synthetic_new(driver);
    uint32_t top = synthetic_run(fake, 0, 0, exe ? exe : driver);
    synthetic_program(fake, top)->argv = synthetic_start(fake)->argv;
    synthetic_job(fake, top, command, 1, 9, "", "");
    synthetic_job(fake, top, command, 10, 19, "", "");
    synthetic_exit(fake, top, MS(20), 0);
    return built_graph_new(fake);
}

Test(catalog, gives_the_j_of_a_scheduler_under_any_name)
{
    static const struct {
        const char *command, *exe;
        uint32_t slots;
    } cases[] = {
        {"make-4.3 -j8", NULL, 8},        {"/opt/bin/gmake-4.4.1 --jobs=5", NULL, 5},
        {"make.real -j8", NULL, 8},       {"mk -j3", "make", 3},
        {"ninja-1.11", NULL, 10},         {"go1.21.0 build -p 6", NULL, 6},
        {"xargs --max-procs=4", NULL, 4}, {"ctest --parallel 7", NULL, 7},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(built_graph) built = run(cases[i].command, cases[i].exe, "work");
        cr_expect_eq(built->graph->tree->slots, cases[i].slots, "%s", cases[i].command);
    }
}

Test(compiler_args, a_value_is_neither_a_source_nor_a_flag)
{
    static const char *const cases[][2] = {
        {"gcc -iquote inc.c -c a.c", "a.c"},
        {"gcc -idirafter inc.c -isysroot root.c -L lib.c -B bin.c -c a.c", "a.c"},
        {"gcc --include pre.c -Xpreprocessor x.c -aux-info b.c -c a.c", "a.c"},
        {"ccache clang-16 -MJ entry.c -ivfsoverlay map.c -c a.c", "a.c"},
        {"gcc a.o -Xlinker -E -o app", "link app"},
        {"gcc a.c -o /dev/shm/app", "a.c, link app"},
        {"gcc a.c -o /dev/null", "a.c"},
        {"gcc -C a.c -c", "a.c"},
        {"as -L a.s", "a.s"},
        {"rustc -C b.rs a.rs", "a.rs"},
        {"dmd -c gen.d main.d", "gen.d +1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(built_graph) built = run("make", NULL, cases[i][0]);
        const char *name = built->jobs->jobs[1].plain_name;
        cr_expect_str_eq(name, cases[i][1], "%s is named %s", cases[i][0], name);
    }
}

Test(path_class, the_folder_of_the_build_is_no_cache_and_no_part_of_the_machine)
{
    cr_expect(path_is_tool_state("/home/u/.cache/pip/x", "/home/u/project"));
    cr_expect_not(path_is_tool_state("/home/u/.cache/project/x", "/home/u/.cache/project"));
    cr_expect(path_is_environment("/usr/lib/locale/C.utf8/LC_CTYPE", "/usr/src/project"));
    cr_expect(path_is_environment("/run/systemd/x", "/project"));
    cr_expect_not(path_is_environment("/run/project/a.c", "/run/project"));
    cr_expect_not(path_is_environment("/project/src/locale/a.c", "/project"));
}
