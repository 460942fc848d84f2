#include "analysis/build.h"
#include "analysis/jobs/failures.h"
#include "tests/support/synthetic.h"

#include <criterion/criterion.h>
#include <stdlib.h>

/*
 * Makes a recording from an outline, a process a line: "START END COMMAND", in milliseconds, and
 * indented by one space a level. The command "(fork)" runs no program, and one that starts with "="
 * replaces its parent. After " # " come its standard input and output.
 */
static struct recording *from_outline(const char *outline)
{
    g_autoptr(synthetic) build = synthetic_new("build");
    g_auto(GStrv) lines = g_strsplit(outline, "\n", -1);
    uint32_t above[16] = {0};
    for (char **line = lines; *line; line++) {
        size_t depth = strspn(*line, " ");
        char *rest;
        int64_t start_ns = MS(strtol(*line, &rest, 10)), end_ns = MS(strtol(rest, &rest, 10));
        const char *command = rest + 1;
        char *streams = strstr(rest, " # ");
        if (streams)
            *streams = '\0';
        uint32_t id = *command == '='   ? synthetic_exec(build, above[depth], start_ns, command + 1)
                      : *command == '(' ? synthetic_fork(build, above[depth], start_ns)
                                        : synthetic_run(build, above[depth], start_ns, command);
        above[depth + 1] = id;
        for (int fd = 0; streams && fd < 2; fd++) {
            streams += fd ? 0 : strlen(" # ");
            synthetic_program(build, id)->stdio[fd] = strsep(&streams, " ");
        }
        if (end_ns > 0) /* 0 for one that is replaced or never ends */
            synthetic_exit(build, id, end_ns, 0);
    }
    return synthetic_finish(build);
}

/* @expected is "drivers: jobs", each a list with "; " between the names. */
static void expect_division(const char *outline, const char *expected)
{
    g_autoptr(recording) recording = from_outline(outline);
    g_autoptr(build) analysed = build_new(recording);
    const struct jobs *jobs = build_jobs(analysed);
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t id = 1; id <= recording->process_count; id++)
        if (jobs->is_driver[id])
            g_string_append_printf(found, "%s%s", found->len ? "; " : "", jobs->programs[id].name);
    for (uint32_t id = 1; id <= jobs->count; id++) {
        g_string_append_printf(found, "%s %s", id == 1 ? ":" : ";", jobs->jobs[id].name);
        cr_expect(!jobs->jobs[id].driver || jobs->is_driver[jobs->jobs[id].driver]);
    }
    cr_expect_str_eq(found->str, expected, "found \"%s\", not \"%s\", in\n%s", found->str, expected,
                     outline);
}

Test(drivers, a_lone_compiler_is_one_job)
{
    expect_division("0 9 gcc -c x.c\n 1 5 cc1 x.c\n 6 8 as -o x.o /tmp/ccAb12Cd.s", ": x.c");
    expect_division("0 9 timeout 5 env gcc -c x.c\n 1 0 env gcc -c x.c\n  2 8 =gcc -c x.c",
                    ": x.c");
}

Test(drivers, make_drives_even_one_job_or_none)
{
    expect_division("0 9 make\n 1 8 gcc -c x.c", "make: x.c");
    expect_division("0 9 make", "make");
}

Test(drivers, wrappers_lead_to_a_driver)
{
    expect_division("0 20 make\n 1 19 sh -c 'cd sub && make'\n  2 18 make\n   3 9 gcc -c a.c",
                    "make; make: a.c");
    expect_division("0 0 env cmake\n 1 20 =cmake --build .\n  2 19 ninja\n   3 9 gcc -c a.c",
                    "ninja: a.c");
    expect_division("0 20 python3 ci.py\n 1 2 git describe\n 3 19 make\n  4 9 gcc -c a.c",
                    "ci.py; make: git describe; a.c");
}

Test(drivers, a_recipe_is_one_job)
{
    expect_division("0 20 make\n 1 19 sh -c 'gcc -c a.c; gcc -c b.c'\n  2 9 gcc -c a.c\n"
                    "  10 18 gcc -c b.c",
                    "make: a.c +1");
    expect_division("0 20 make\n 1 19 sh -c 'x & x & wait'\n  2 9 x\n  3 18 x", "make: x");
    expect_division("0 20 make\n 1 19 sh gen.sh\n  2 9 m4 a # /dev/null pipe:1\n"
                    "  3 10 myfilter # pipe:1 pipe:2\n  4 11 other # pipe:2 /dev/null\n"
                    "  12 18 sed x",
                    "make: gen.sh");
}

Test(drivers, the_command_itself_may_be_a_script_of_steps)
{
    expect_division("0 20 sh -c 'gcc -c a.c && gcc a.o -o app'\n 1 9 gcc -c a.c\n"
                    " 10 19 gcc a.o -o app",
                    "sh: a.c; link app");
    expect_division("0 0 bash -c 'gcc -c a.c; gcc a.o'\n 1 9 gcc -c a.c\n 10 19 =gcc a.o",
                    "bash: a.c; link a.out");
    expect_division("0 20 nice ./tool\n 1 19 ./tool\n  2 9 sleep 1\n  3 18 sleep 2",
                    "tool: sleep 1; sleep 2");
    expect_division("0 20 tool -o x\n 1 9 (fork)\n 2 9 (fork)",
                    "tool: tool (fork) #1; tool (fork) #2");
}

Test(drivers, unknown_tools_are_known_by_behaviour)
{
    expect_division("0 20 make\n 1 19 python3 b.py\n  2 9 gcc -c a.c\n  10 18 gcc -c b.c",
                    "make; b.py: a.c; b.c");
    expect_division("0 20 make\n 1 19 ./runner\n  2 9 ./case\n  3 18 ./case",
                    "make; runner: case #1; case #2");
    expect_division("0 20 make\n 1 19 sh mycc a.c\n  2 9 gcc -fPIC -c a.c\n  10 18 gcc -c a.c",
                    "make: a.c");
}

Test(drivers, a_pipeline_is_one_job)
{
    expect_division("0 9 sh -c 'gen | pack >x.bin'\n 1 2 gen # /dev/null pipe:1\n"
                    " 3 8 pack # pipe:1 /build/x.bin",
                    ": x.bin");
    expect_division("0 20 sh run.sh\n 1 8 gen # /dev/null pipe:1\n 2 9 pack # pipe:1 /dev/null\n"
                    " 10 19 gcc -c a.c",
                    "run.sh: gen; a.c");
    expect_division("0 20 sh run.sh\n 1 8 gen\n 2 9 sed s/a/b/\n 10 19 gcc -c a.c",
                    "run.sh: gen; sed; a.c");
}

Test(drivers, what_waits_on_a_pipe_of_a_driver_is_no_job)
{
    expect_division("0 20 sh run.sh\n 1 18 make # /dev/null pipe:1\n  3 9 gcc -c a.c\n"
                    " 2 19 colour # pipe:1 /dev/null",
                    "make: a.c");
    expect_division("0 20 sh run.sh\n 1 19 yes # /dev/null pipe:1\n 2 18 make # pipe:1 /dev/null\n"
                    "  3 9 gcc -c a.c",
                    "make: a.c");
    expect_division("0 20 sh run.sh\n 1 18 make # /dev/null pipe:1\n  3 9 gcc -c a.c\n 2 19 (fork)",
                    "make: a.c");
    expect_division("0 20 bash run.sh\n 1 20 tee log # pipe:1 /dev/null\n"
                    " 2 9 gcc -c a.c # /dev/null pipe:1\n 10 19 gcc -c b.c # /dev/null pipe:1",
                    "run.sh: a.c; b.c");
}

Test(names, namesakes_are_told_apart)
{
    expect_division("0 20 make\n 1 2 gcc -c lib/a.c\n 3 4 gcc -c app/a.c\n 5 6 gcc -c b.c\n"
                    " 7 8 mkdir -p arch/x86\n 9 10 mkdir -p /build/fs\n 11 12 mkdir -p /build/fs",
                    "make: a.c (lib); a.c (app); b.c; mkdir arch/x86; mkdir fs #1; mkdir fs #2");
}

Test(drivers, a_subshell_that_became_a_utility_is_no_driver)
{
    expect_division("0 20 make\n 1 19 sh -c '(nm a | grep U; nm b | grep U; cmp x y)'\n"
                    "  2 18 cmp x y\n   3 6 nm a\n   4 7 grep U\n   8 11 nm b\n   9 12 grep U",
                    "make: nm");
}

Test(drivers, the_toolchain_keeps_what_it_starts)
{
    expect_division("0 30 make\n 1 29 gcc -flto=2 a.o -o app\n  2 28 collect2\n   3 27 make\n"
                    "    4 20 gcc -c a.s\n    5 21 gcc -c b.s",
                    "make: link app");
    expect_division("0 20 ninja\n 1 19 ccache g++ -c a.cc\n  2 5 g++ -E a.cc\n  6 18 g++ -c a.cc\n"
                    " 2 3 ccache g++ -c b.cc",
                    "ninja: a.cc; b.cc");
    expect_division("0 20 cargo build\n 1 19 rustc --crate-name app main.rs\n  9 18 cc a.o -o x",
                    "cargo: app");
}

Test(jobs, an_unwaited_fork_belongs_to_its_job_and_a_server_does_not_prolong_it)
{
    g_autoptr(recording) recording = from_outline(
        "0 50 make\n 1 9 mold a.o -o app\n  2 12 (fork)\n 10 20 client\n  11 0 server");
    g_autoptr(build) analysed = build_new(recording);
    const struct jobs *jobs = build_jobs(analysed);
    cr_assert_eq(jobs->count, 2);
    cr_expect_eq(jobs->job_of[3], 1);
    cr_expect_eq(jobs->jobs[1].cpu_ns, process_cpu_ns(&recording->processes[2]) + MS(10));
    cr_expect_eq(jobs->job_of[5], 2);
    cr_expect_eq(jobs->jobs[2].end_ns, MS(20));
}

Test(jobs, a_probe_that_fails_is_no_failure)
{
    g_autoptr(synthetic) build = synthetic_new("cmake .");
    uint32_t cmake = synthetic_run(build, 0, 0, "cmake .");
    synthetic_exit(build, synthetic_run(build, cmake, MS(1), "cc -c probe.c"), MS(2), 1);
    synthetic_exit(build, synthetic_run(build, cmake, MS(3), "cc -c needed.c"), MS(6), 1);
    synthetic_exit(build, synthetic_run(build, cmake, MS(4), "cc -c fine.c"), MS(7), 0);
    synthetic_exit(build, cmake, MS(8), 1);
    g_autoptr(recording) recording = synthetic_finish(build);
    g_autoptr(build) analysed = build_new(recording);
    const struct jobs *jobs = build_jobs(analysed);
    for (uint32_t id = 1; id <= 3; id++)
        cr_expect_eq(job_failed(jobs, &jobs->jobs[id]), id == 2);
}

Test(jobs, each_takes_the_lowest_free_lane)
{
    g_autoptr(recording) recording =
        from_outline("0 50 make\n 1 20 a\n 2 10 b\n 3 5 c\n 10 30 d\n 20 30 e");
    g_autoptr(build) analysed = build_new(recording);
    const struct jobs *jobs = build_jobs(analysed);
    const uint32_t lanes[] = {0, 1, 2, 1, 0};
    for (uint32_t i = 0; i < G_N_ELEMENTS(lanes); i++)
        cr_expect_eq(jobs->jobs[i + 1].lane, lanes[i]);
    cr_expect_eq(jobs->lane_count, 3);
}

Test(names, come_from_the_command_line)
{
    static const char *const cases[][2] = {
        {"aarch64-linux-gnu-g++-12 -MT x.c -include y.c -c src/a.cpp -o a.o", "a.cpp"},
        {"cc -c a.c b.c", "a.c +1"},
        {"cc -x c++-header pch.hpp -o pch.gch", "pch.hpp"},
        {"cc gen.c -o gen", "gen.c, link gen"},
        {"cc -shared -olibx.so.1 a.o", "link libx.so.1"},
        {"cc a.o -o cmTC_3fa9c", "link cmTC"},
        {"cc -E a.c", "preprocess a.c"},
        {"cc --version", "cc --version"},
        {"cc --print-file-name x.so", "cc --print-file-name"},
        {"cc -c /tmp/tmp.Xq81LmZp0a.c", "tmp.c"},
        {"cc -c template2.c", "template2.c"},
        {"cc -c tmpfile_posix.c", "tmpfile_posix.c"},
        {"cc -c tmpFileName.c", "tmpFileName.c"},
        {"cc -c ccParser.c", "ccParser.c"},
        {"llvm-ar --plugin p.so rcs libx.a a.o", "archive libx.a"},
        {"/bin/bash ../libtool --mode=clean", "libtool"},
        {"rustc --crate-name serde src/lib.rs --test", "serde (test)"},
        {"rustc --crate-name build_script_build build.rs --out-dir t/build/a-b-0123456789abcdef",
         "a-b (compile build script)"},
        {"t/build/a-b-0123456789abcdef/build-script-build", "a-b (run build script)"},
        {"/go/pkg/tool/linux_amd64/compile -o /tmp/go-build1/_pkg_.a -p net/http a.go", "net/http"},
        {"bison -o parser.c parser.y", "generate parser.c"},
        {"sh -c 'gen 2>err >\"out/table.h\"'", "table.h"},
        {"cp a.txt out/b.txt", "b.txt"},
        {"cmake -E copy in.h out.h", "out.h"},
        {"python3 -u tools/check.py", "check.py"},
        {"cc -c /tmp/tmpab_cdefg.c", "tmp.c"},
        {"cc -c /tmp/ccAbcdef.s", "cc.s"},
        {"gcc -Wall -c -x c /dev/null -o .tmp_27038/tmp", "gcc (probe)"},
        {"gcc -mllvm tsan=1 -c -x c /dev/null -o t", "gcc (probe)"},
        {"gcc -dM -E -", "gcc (probe)"},
        {"cc -shared a.o -o /dev/null", "cc (probe)"},
        {"cc a.c -o /dev/null", "a.c"},
        {"cc /dev/null a.o -o app", "link app"},
        {"as --32 /dev/null -o /dev/null", "as (probe)"},
        {"ld -m elf_i386 -z noexecstack -v", "ld (probe)"},
        {"ld -v", "ld -v"},
        {"ld -m elf_i386 -v a.o -o app", "link app"},
        {"sh -c '[ 2 -ge 1 ] && echo y'", "sh (built-ins)"},
        {"grep pattern", "grep"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *outline = g_strconcat("0 9 make\n 1 8 ", cases[i][0], NULL);
        g_autofree char *expected = g_strconcat("make: ", cases[i][1], NULL);
        expect_division(outline, expected);
    }
    expect_division("0 9 make\n 1 8 sh -c 'gen >v.h.tmp && mv v.h.tmp v.h'\n  2 3 gen\n"
                    "  4 5 mv v.h.tmp v.h",
                    "make: v.h");
}

Test(names, a_program_is_not_named_for_its_trial_builds)
{
    expect_division("0 20 make\n 1 19 conf Kconfig\n  2 3 gcc -c -x c /dev/null -o t\n"
                    "  4 5 gcc -x c - -o t\n  6 7 ld /tmp/tmp.ye3c16NefG.o -o /tmp/tmp.ye3c16NefG",
                    "make: conf");
    expect_division("0 20 make\n 1 19 mycc a.c\n  2 3 gcc -E /dev/null\n  4 9 gcc -c a.c",
                    "make: a.c");
}

/* Expects the name of a job that runs @command and leaves the files out0 and on, @count of them. */
static void expect_name_with_outputs(const char *command, int count, const char *expected)
{
    g_autoptr(synthetic) build = synthetic_new(command);
    uint32_t id = synthetic_run(build, 0, 0, command);
    for (int i = 0; i < count; i++) {
        g_autofree char *path = g_strdup_printf("out%d", i);
        synthetic_write(build, id, MS(1), path);
    }
    synthetic_exit(build, id, MS(2), 0);
    g_autoptr(recording) recording = synthetic_finish(build);
    g_autoptr(build) analysed = build_new(recording);
    const struct jobs *jobs = build_jobs(analysed);
    cr_expect_str_eq(jobs->jobs[1].name, expected, "%s is \"%s\"", command, jobs->jobs[1].name);
}

Test(names, a_compile_that_leaves_a_file_is_no_probe)
{
    expect_name_with_outputs("cc -x c - -c -o out0", 0, "cc (probe)");
    expect_name_with_outputs("cc -x c - -c -o out0", 1, "out0");
    expect_name_with_outputs("cc -x c /dev/null -c -o out0", 1, "out0");
}

Test(names, none_of_many_outputs_stands_for_the_rest)
{
    expect_name_with_outputs("gen", 8, "out0");
    expect_name_with_outputs("gen", 9, "gen");
    expect_name_with_outputs("gen -o out19", 20, "out19");
}

static void expect_outputs(const struct jobs *jobs, uint32_t id, const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);
    const GArray *outputs = jobs->jobs[id].outputs;
    for (guint i = 0; i < outputs->len; i++)
        g_string_append_printf(found, "%s%s", i ? " " : "",
                               jobs_path(jobs, g_array_index(outputs, uint32_t, i)));
    cr_expect_str_eq(found->str, expected, "job %u has \"%s\"", id, found->str);
}

Test(outputs, are_final_paths)
{
    g_autoptr(synthetic) build = synthetic_new("make");
    uint32_t make = synthetic_run(build, 0, 0, "make");
    uint32_t gen = synthetic_run(build, make, MS(1), "gen");
    synthetic_write(build, gen, MS(2), "/dev/null");
    synthetic_write(build, gen, MS(2), "scratch");
    synthetic_write(build, gen, MS(3), "table.h.1234");
    synthetic_rename(build, gen, MS(4), "table.h.1234", "table.h");
    synthetic_write(build, gen, MS(5), "table.h");
    synthetic_write(build, gen, MS(5), "gen.d");
    synthetic_unlink(build, gen, MS(6), "scratch");
    synthetic_exit(build, gen, MS(9), 0);
    uint32_t docs = synthetic_run(build, make, MS(10), "docs");
    synthetic_write(build, docs, MS(11), "new/a/index.html");
    synthetic_file(build, docs, MS(12), FILE_RENAME, FILE_DIRECTORY, "new", "html");
    synthetic_write(build, docs, MS(13), "staged");
    synthetic_exit(build, docs, MS(19), 0);
    uint32_t move = synthetic_run(build, make, MS(20), "mv staged final");
    synthetic_rename(build, move, MS(21), "staged", "final");
    synthetic_exit(build, move, MS(22), 0);
    synthetic_exit(build, make, MS(30), 0);

    g_autoptr(recording) recording = synthetic_finish(build);
    g_autoptr(build) analysed = build_new(recording);
    const struct jobs *jobs = build_jobs(analysed);
    cr_expect_str_eq(jobs->jobs[1].name, "table.h");
    expect_outputs(jobs, 1, "/build/table.h /build/gen.d");
    expect_outputs(jobs, 2, "/build/html/a/index.html /build/final");
    expect_outputs(jobs, 3, "/build/final");
}
