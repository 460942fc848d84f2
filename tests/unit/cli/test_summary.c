#include "cli/record/summary.h"
#include "tests/support/synthetic.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static char *summarise(struct synthetic *build, int columns)
{
    g_autoptr(recording) recording = synthetic_finish(build);
    g_autoptr(build) analysed = build_new(recording);
    g_autofree char *width = g_strdup_printf("%d", columns);
    g_setenv("COLUMNS", width, TRUE);
    g_setenv("NO_COLOR", "1", TRUE);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    summary_print(out, analysed, "no  such.buildprof");
    fclose(out);
    return text;
}

static struct synthetic *failed_build(void)
{
    struct synthetic *build = synthetic_new("make");
    uint32_t make = synthetic_run(build, 0, 0, "make -j2");
    synthetic_exit(build, synthetic_run(build, make, 0, "cc -c a.c"), SECONDS(1), 0);
    uint32_t cc = synthetic_run(build, make, 0, "cc -c 'a_rather_long_name_with_\033[31m.c'");
    synthetic_exit(build, cc, SECONDS(2), 1);
    uint32_t client = synthetic_run(build, make, SECONDS(2), "client");
    synthetic_run(build, client, SECONDS(2), "server");
    synthetic_exit(build, client, SECONDS(2), 0);
    for (int i = 0; i < 3; i++)
        synthetic_gap(build, cc, MS(i), "io_uring", "cc used io_uring");
    synthetic_exit(build, make, SECONDS(2), 2);
    synthetic_end(build)->recorder_cpu_ns = MS(12);
    return build;
}

Test(summary, says_all_that_happened)
{
    static const char *const expected[] = {
        "failed with status 2 after 2.0 s wall time, 3.0 s CPU\n",
        "3 jobs, 5 processes; parallelism 1.5 (peak 2), 1.5 of 8 cores busy\n",
        "1.0 s  a.c ",
        "Failed: a_rather_long_name_with_\\x1b[31m.c\n",
        "Still running: server (pid ",
        "Gap (io_uring): cc used io_uring (3 times)\n",
        "Trace: no  such.buildprof\n",
        "used 12 ms CPU\n",
    };
    g_autoptr(synthetic) build = failed_build();
    g_autofree char *text = summarise(build, 100);
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        cr_expect(strstr(text, expected[i]), "no \"%s\" in\n%s", expected[i], text);
    cr_expect_null(strchr(text, '\033'));
}

Test(summary, fits_the_terminal)
{
    for (int columns = 1; columns < 120; columns++) {
        g_autoptr(synthetic) build = failed_build();
        g_autofree char *text = summarise(build, columns);
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        for (char **line = lines; *line; line++) {
            /* No word is broken, nor a label from its first word, nor a command to be pasted. */
            int longest = 36 + (g_str_has_prefix(*line, "Failed: ") ? 6 : 0);
            cr_assert(g_str_has_prefix(*line, "  cd /build && cc") ||
                          g_utf8_strlen(*line, -1) <= MAX(columns, longest),
                      "%d:\n%s", columns, text);
        }
    }
}
