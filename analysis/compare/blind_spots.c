#include "analysis/compare/blind_spots.h"

#include <string.h>

enum {
    HIDES_FILES = 1 << ASPECT_FILES | 1 << ASPECT_MISSES,
    HIDES_ALL = (1 << ASPECT_COUNT) - 1,
};

/* A kind that is not listed may hide anything. */
static const struct gap_rule {
    const char *kind;
    unsigned hides;
    const char *remedy; /* NULL where the gap's own text has it */
} gap_rules[] = {
    {"debugger", 0},
    {"setuid", 0},
    {"seccomp", HIDES_FILES, "allow seccomp, and record outside any tool that uses it"},
    {"io_uring", HIDES_FILES, "record with --backend fanotify, or turn io_uring off in that tool"},
    {"unreadable", HIDES_FILES, "record as root"},
    {"path", HIDES_FILES},
    {"filesystem", HIDES_FILES},
    {"newer-format", HIDES_FILES},
    {"lost", HIDES_FILES, "record the build again"},
    {"proc", HIDES_FILES | 1 << ASPECT_MEMORY, "mount /proc for this pid namespace"},
    {"ptrace", HIDES_ALL, "allow ptrace; 'buildprof doctor' says how"},
    {"daemon", HIDES_ALL, "record with no such server running"},
    {"container", HIDES_ALL},
    {"released", HIDES_ALL, "run that step outside the recorded command"},
};

static struct gap_rule rule_for(const struct gap *gap)
{
    /* A loss that belongs to no process may be of whole processes. */
    bool is_general_loss = !gap->process && strcmp(gap->kind, "lost") == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(gap_rules) && !is_general_loss; i++) {
        if (strcmp(gap_rules[i].kind, gap->kind) == 0)
            return gap_rules[i];
    }
    return (struct gap_rule){gap->kind, HIDES_ALL, "record the build again"};
}

char *blind_spot(const struct recording *recording, enum aspect aspect)
{
    if (!recording->has_build)
        return aspect == ASPECT_WORK
                   ? NULL
                   : g_strdup("it was imported, and has no file events or memory; record the "
                              "build with 'buildprof -- COMMAND'");
    if (!recording->complete)
        return g_strdup("it was cut short or damaged; record the build again");
    for (guint i = 0; i < recording->gaps->len; i++) {
        const struct gap *gap = &g_array_index(recording->gaps, struct gap, i);
        struct gap_rule rule = rule_for(gap);
        if (rule.hides & 1U << aspect)
            return g_strdup_printf("it has a gap of kind %s (%s)%s%s", gap->kind, gap->detail,
                                   rule.remedy ? "; " : "", rule.remedy ? rule.remedy : "");
    }
    if (HIDES_FILES & 1U << aspect && !recording->start.file_events)
        return g_strdup("it has no file events; record without --no-file-events");
    if (aspect == ASPECT_MISSES && strcmp(recording->start.backend, "fanotify") == 0)
        return g_strdup("fanotify does not see failed look-ups; record with another --backend");
    return NULL;
}
