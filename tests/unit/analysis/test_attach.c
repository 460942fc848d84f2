#include "analysis/profiles/attach.h"
#include "tests/support/synthetic.h"

#include <criterion/criterion.h>

#define START_UNIX_NS INT64_C(1700000000000000000)

/* A make from 0 to 1 s. Its first job, process 2, runs from 100 to 600 ms. */
static struct synthetic *start_build(void)
{
    struct synthetic *build = synthetic_new("make");
    synthetic_start(build)->start_unix_ns = START_UNIX_NS;
    synthetic_run(build, 0, 0, "make");
    synthetic_run(build, 1, MS(100), "clang -c a.c");
    synthetic_exit(build, 2, MS(600), 0);
    synthetic_exit(build, 1, MS(1000), 0);
    return build;
}

static uint32_t run_later(struct synthetic *build, const char *command)
{
    uint32_t id = synthetic_run(build, 1, MS(700), command);
    synthetic_exit(build, id, MS(800), 0);
    return id;
}

/* One span of 300 ms. @origin_ns is from the build's start; 0 means no wall clock. */
static struct profile *timed(enum profile_format format, int64_t origin_ns)
{
    struct profile *profile = profile_new(format, "a.json");
    g_array_set_size(profile->threads, 1);
    g_array_append_vals(profile->spans, &(struct profile_span){0, MS(300)}, 1);
    profile->origin_unix_ns = origin_ns ? START_UNIX_NS + origin_ns : 0;
    return profile;
}

static void attach(struct recording *recording, struct profile *profile, uint32_t process,
                   const char *path)
{
    g_autoptr(attacher) attaching = attacher_new(recording);
    attacher_attach(attaching, profile, process, path);
}

Test(attach, the_writer_is_found_through_renames)
{
    g_autoptr(synthetic) build = start_build();
    synthetic_write(build, 2, MS(500), "tmp/a.part");
    uint32_t mv = run_later(build, "mv");
    synthetic_rename(build, mv, MS(710), "tmp/a.part", "tmp/a.profraw");
    synthetic_file(build, mv, MS(720), FILE_RENAME, FILE_DIRECTORY, "tmp", "out");
    g_autoptr(recording) recorded = synthetic_finish(build);
    g_autoptr(profile) counts = profile_new(PROFILE_PROFDATA, "a.profraw");

    attach(recorded, counts, 0, "/build/out/a.profraw");
    cr_assert_eq(counts->process, 2);
    cr_assert_eq(counts->placement, PLACED_NOWHERE);
    attach(recorded, counts, 0, "/build/tmp/a.part");
    cr_assert_eq(counts->process, 0);
}

Test(attach, the_last_writer_counts_and_a_reader_does_not)
{
    g_autoptr(synthetic) build = start_build();
    uint32_t second = run_later(build, "app");
    synthetic_write(build, 2, MS(500), "p");
    synthetic_write(build, second, MS(750), "p");
    synthetic_read(build, 1, MS(900), "p");
    g_autoptr(recording) recorded = synthetic_finish(build);
    g_autoptr(profile) counts = profile_new(PROFILE_PROFDATA, "p");
    attach(recorded, counts, 0, "/build/p");
    cr_assert_eq(counts->process, second);
}

Test(attach, a_timed_profile_is_lined_up)
{
    static const struct {
        enum profile_format format;
        enum profile_placement placement;
        int64_t origin_ns;
        const char *path;
        int64_t offset_ns;
    } cases[] = {
        {PROFILE_TIME_TRACE, PLACED_BY_CLOCK, MS(150), "/build/a", MS(150)},
        {PROFILE_TIME_TRACE, PLACED_BY_CLOCK, MS(90), "/build/a", MS(100)}, /* clocks differ */
        {PROFILE_TIME_TRACE, PLACED_BY_CLOCK, MS(310), "/build/a", MS(300)},
        {PROFILE_TIME_TRACE, PLACED_BY_PROCESS, 0, "/build/a", MS(250)}, /* ends at the write */
        {PROFILE_TIME_TRACE, PLACED_BY_PROCESS, SECONDS(-99), "/build/a", MS(250)},
        {PROFILE_TIME_TRACE, PLACED_BY_CLOCK, MS(650), "/elsewhere", MS(650)},
        {PROFILE_TIME_TRACE, PLACED_NOWHERE, SECONDS(99), "/elsewhere", 0},
        {PROFILE_SPARKLES, PLACED_BY_PROCESS, 0, "/build/a", MS(100)},
        {PROFILE_XCTRACE, PLACED_NOWHERE, 0, "/build/a", 0},
    };
    g_autoptr(synthetic) build = start_build();
    synthetic_write(build, 2, MS(550), "a");
    g_autoptr(recording) recorded = synthetic_finish(build);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(profile) trace = timed(cases[i].format, cases[i].origin_ns);
        attach(recorded, trace, 0, cases[i].path);
        cr_expect_eq(trace->placement, cases[i].placement, "case %zu", i);
        cr_expect_eq(trace->offset_ns, cases[i].offset_ns, "case %zu", i);
    }
}

Test(attach, pid_and_clock_find_the_compiler_of_a_copied_trace)
{
    g_autoptr(synthetic) build = start_build();
    synthetic_write(build, run_later(build, "cp"), MS(750), "copy");
    g_autoptr(recording) recorded = synthetic_finish(build);
    g_autoptr(profile) trace = timed(PROFILE_TIME_TRACE, MS(150));
    g_array_index(trace->threads, struct profile_thread, 0).pid = recorded->processes[2].pid;
    attach(recorded, trace, 0, "/build/copy");
    cr_assert_eq(trace->process, 2);

    trace->origin_unix_ns -= SECONDS(60); /* an earlier process with the same pid */
    attach(recorded, trace, 0, NULL);
    cr_assert_eq(trace->process, 0);
}

Test(attach, what_the_caller_knows_is_kept)
{
    g_autoptr(synthetic) build = start_build();
    g_autoptr(recording) recorded = synthetic_finish(build);
    g_autoptr(profile) trace = timed(PROFILE_TIME_TRACE, MS(150));
    trace->placement = PLACED_BY_USER;
    trace->offset_ns = SECONDS(5);
    attach(recorded, trace, 2, NULL);
    cr_assert_eq(trace->process, 2);
    cr_assert_eq(trace->offset_ns, SECONDS(5));
}
