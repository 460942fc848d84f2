#include "model/blind_spots.h"

#include <string.h>

static struct gap_rule rule_for(const struct gap *gap)
{
    enum gap_kind kind = gap_kind_named(gap->kind);
    struct gap_rule rule = gap_rules[kind];
    if (kind == GAP_LOST && !gap->process) /* then whole processes may have been lost */
        rule.hides = HIDES_ALL;
    return rule;
}

char *blind_spot(const struct recording *recording, enum aspect aspect)
{
    if (!recording->has_build)
        return aspect == ASPECT_WORK
                   ? NULL
                   : g_strdup("it was imported, and has no file events or memory; record the "
                              "build with 'buildprof -- COMMAND'");
    if (recording->is_live)
        return g_strdup("the build is still running; wait until it has ended");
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
