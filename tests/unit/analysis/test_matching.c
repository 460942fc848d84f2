/* Which jobs of two recordings are taken for one. */
#include "analysis/compare/matching.h"
#include "tests/support/synthetic.h"

#include <criterion/criterion.h>

/* Each line of @jobs is "COMMAND>OUTPUT". */
static const struct snapshot *snapshot_of(struct snapshot_set *set, const char *cwd,
                                          const char *jobs)
{
    g_autoptr(synthetic) build = synthetic_new("make");
    synthetic_start(build)->cwd = (char *)cwd;
    uint32_t make = synthetic_run(build, 0, 0, "make");
    synthetic_chdir(build, make, cwd);
    g_auto(GStrv) lines = g_strsplit(jobs, "\n", -1);
    int64_t ts = 0;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ">", 2);
        uint32_t job = synthetic_run(build, make, ts += MS(1), parts[0]);
        g_auto(GStrv) words = g_strsplit(parts[0], " ", -1);
        for (char **word = words; *word; word++) {
            if (g_str_has_suffix(*word, ".c"))
                synthetic_read(build, job, ts, *word);
        }
        if (parts[1])
            synthetic_write(build, job, ts, parts[1]);
        synthetic_exit(build, job, ts += MS(1), 0);
    }
    synthetic_exit(build, make, ts, 0);
    g_autoptr(recording) recorded = synthetic_finish(build);
    g_autoptr(build) analysed = build_new(recorded);
    return snapshot_set_add(set, analysed, "a.buildprof");
}

/* Returns, for each base job, the number of its partner, then "=" if their arguments are alike. */
static char *pair_off(const char *base_cwd, const char *base, const char *new_cwd, const char *new)
{
    g_autoptr(snapshot_set) set = snapshot_set_new();
    const struct snapshot *snapshots[2];
    snapshots[1] = snapshot_of(set, new_cwd, new);
    snapshots[0] = snapshot_of(set, base_cwd, base);
    g_autoptr(GArray) table = matching_build(snapshots, 2);
    GString *out = g_string_new(NULL);
    for (uint32_t row = 0; row + 1 < snapshots[0]->job_count; row++) {
        const struct snapshot_job **runs = matching_row(table, row);
        if (runs[1])
            g_string_append_printf(out, "%td%s", runs[1] - snapshots[1]->jobs + 1,
                                   runs[0]->arguments == runs[1]->arguments ? "=" : "");
        else
            g_string_append_c(out, '-');
    }
    return g_string_free(out, FALSE);
}

Test(matching, jobs_are_known_by_what_they_make)
{
    static const struct {
        const char *what, *base_cwd, *base, *new_cwd, *new, *pairs;
    } cases[] = {
        {"one name in two folders", "/w", "cc -c a/u.c>a/u.o\ncc -c b/u.c>b/u.o", "/w",
         "cc -c b/u.c>b/u.o\ncc -c a/u.c>a/u.o", "2=1="},
        {"one source, compiled twice", "/w", "cc -c u.c>u.o\ncc -fPIC -c u.c>u.lo", "/w",
         "cc -g -fPIC -c u.c>u.lo\ncc -g -c u.c>u.o", "21"},
        {"one source for another", "/w", "cc -c a.c>a.o\ncc -c b.c>b.o", "/w",
         "cc -c a.c>a.o\ncc -c c.c>c.o", "1=-"},
        {"a namesake in another folder", "/w",
         "cc -c a/u.c>a/u.o\ncc -c a/v.c>a/v.o\ncc -c b/w.c>b/w.o", "/w",
         "cc -c b/u.c>b/u.o\ncc -c a/v.c>a/v.o\ncc -c b/w.c>b/w.o", "-2=3="},
        {"sources and objects moved apart", "/b/debug", "cc -I/s/one/inc -c /s/one/a.c>a.o", "/out",
         "cc -I/home/x/inc -c /home/x/a.c>a.o", "1="},
        {"a checkout within the other", "/w", "cc -I/w -c /w/a.c>a.o", "/w/copy",
         "cc -I/w/copy -c /w/copy/a.c>a.o", "1="},
        {"run from outside the checkouts", "/", "cc -c /tmp/one/a.c>/tmp/one/a.o", "/",
         "cc -c /tmp/two/a.c>/tmp/two/a.o", "1="},
        {"temporary folders", "/w", "gen /tmp/tmp.aaaa/in>x", "/w", "gen /tmp/tmp.bbbb/in>x", "1="},
        {"random outputs", "/w", "gen>out.x7Qp2b", "/w", "gen>out.Zk31aa", "1="},
        {"hashes", "/w", "gen>lib-0123456789abcdef.a", "/w", "gen>lib-fedcba9876543210.a", "1="},
        {"no outputs", "/w", "check one\ncheck two", "/w", "check two\ncheck one", "2=1="},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *pairs =
            pair_off(cases[i].base_cwd, cases[i].base, cases[i].new_cwd, cases[i].new);
        cr_expect_str_eq(pairs, cases[i].pairs, "%s: %s", cases[i].what, pairs);
    }
}
