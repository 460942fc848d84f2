/*
 * Draws the counts of an LLVM profile, which have no time: the hottest function first, as wide as
 * its largest counter, and below each the targets of its indirect calls.
 */
#include "base/arrays.h"
#include "base/order.h"
#include "model/profile/demangle.h"
#include "timeline/profiles/profile_tracks.h"

#include <inttypes.h>

enum {
    MAX_LISTED = 32, /* counters or values in one arg */
};

struct ranked {
    uint64_t heat;
    const struct profile_function *function;
};

DEFINE_ORDER(compare_heat, struct ranked, heat, DESCENDING)

DEFINE_ORDER(compare_counts, struct profile_value, count, DESCENDING)

/* Returns the values (struct profile_value) of all sites of one kind, the most frequent first. */
static GArray *gather_values(const struct profile *profile, const struct profile_function *function,
                             enum site_kind kind)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(struct profile_value));
    for (uint32_t i = 0; i < function->sites.count; i++) {
        const struct profile_site *site =
            &g_array_index(profile->sites, struct profile_site, function->sites.first + i);
        if (site->kind == kind)
            g_array_append_vals(
                values, &g_array_index(profile->values, struct profile_value, site->values.first),
                site->values.count);
    }
    g_array_sort(values, compare_counts);
    return values;
}

static char *value_name(const struct profile *profile, const struct profile_value *value,
                        enum site_kind kind)
{
    if (kind == SITE_MEMOP_SIZE)
        return g_strdup_printf("%" PRIu64, value->value);
    return value->name ? demangle(profile_text(profile, value->name)) : g_strdup("(unknown)");
}

/* "add: 666, mul: 334", or NULL if there are no values. */
static char *list_values(const struct profile *profile, const struct profile_function *function,
                         enum site_kind kind)
{
    g_autoptr(GArray) values = gather_values(profile, function, kind);
    if (values->len == 0)
        return NULL;
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(values->len, MAX_LISTED); i++) {
        const struct profile_value *value = &g_array_index(values, struct profile_value, i);
        g_autofree char *name = value_name(profile, value, kind);
        g_string_append_printf(list, "%s%s: %" PRIu64, i ? ", " : "", name, value->count);
    }
    return g_string_free(g_string_append(list, values->len > MAX_LISTED ? ", ..." : ""), FALSE);
}

static char *list_counts(const struct profile *profile, const struct profile_function *function)
{
    const uint64_t *counts = profile_counts(profile, function);
    GString *list = g_string_new(NULL);
    for (uint32_t i = 0; i < MIN(function->counts.count, MAX_LISTED); i++)
        g_string_append_printf(list, "%s%" PRIu64, i ? ", " : "", counts[i]);
    g_string_append(list, function->counts.count > MAX_LISTED ? ", ..." : "");
    return g_string_free(list, FALSE);
}

/* The targets share the width of their caller, or as much of it as they have calls for. */
static void draw_targets(const struct profile *profile, const struct ranked *caller,
                         const struct placement *outer, int64_t start_ns, int64_t end_ns)
{
    g_autoptr(GArray) targets = gather_values(profile, caller->function, SITE_CALL_TARGET);
    double total = 0, before = 0;
    for (guint i = 0; i < targets->len; i++)
        total += (double)g_array_index(targets, struct profile_value, i).count;
    double ns_per_call = (double)(end_ns - start_ns) / MAX(MAX(total, (double)caller->heat), 1);

    FOR_FIRST_ROWS (const struct profile_value, target, targets, MAX_LISTED) {
        g_autofree char *name = value_name(profile, target, SITE_CALL_TARGET);
        struct timeline_arg arg = {"indirect_calls", ARG_UINT, .natural = target->count};
        struct timeline_slice slice = {
            .ts_ns = MIN(start_ns + (int64_t)(before * ns_per_call), end_ns),
            .category = "buildprof.call_target",
            .name = name,
            .args = &arg,
            .arg_count = 1,
        };
        before += (double)target->count;
        track_row_put(outer->track_row, outer, &slice,
                      MIN(start_ns + (int64_t)(before * ns_per_call), end_ns), NULL);
    }
}

static void draw_function(const struct profile *profile, const struct ranked *ranked,
                          const struct placement *heading, int64_t start_ns, int64_t end_ns)
{
    static const char *const site_names[SITE_KIND_COUNT] = {
        [SITE_CALL_TARGET] = "call_targets",
        [SITE_MEMOP_SIZE] = "memop_sizes",
        [SITE_VTABLE] = "vtables",
    };
    const struct profile_function *function = ranked->function;
    const char *symbol = profile_text(profile, function->name);
    g_autofree char *name = demangle(symbol);
    g_autofree char *counts = list_counts(profile, function);
    struct timeline_arg args[4 + SITE_KIND_COUNT] = {
        {"count", ARG_UINT, .natural = ranked->heat},
        {"counters", ARG_TEXT, .text = counts},
        {"symbol", ARG_TEXT, .text = symbol},
    };
    size_t count = 3;
    if (ranked->heat && profile_counts_calls(profile))
        args[count++] = (struct timeline_arg){"calls", ARG_UINT,
                                              .natural = profile_counts(profile, function)[0]};
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func(g_free);
    for (int kind = 0; kind < SITE_KIND_COUNT; kind++) {
        char *list = list_values(profile, function, kind);
        g_ptr_array_add(lists, list);
        if (list)
            args[count++] = (struct timeline_arg){site_names[kind], ARG_TEXT, .text = list};
    }
    struct timeline_slice slice = {0, start_ns, "buildprof.function", name, args, count};
    struct placement placement = track_row_put(heading->track_row, heading, &slice, end_ns, NULL);
    draw_targets(profile, ranked, &placement, start_ns, end_ns);
}

static void draw_set(const struct profile_tracks *profile_tracks, bool in_context)
{
    const struct profile *profile = profile_tracks->profile;
    g_autoptr(GArray) ranking = g_array_new(FALSE, FALSE, sizeof(struct ranked));
    double total = 0, before = 0;
    FOR_ROWS (const struct profile_function, function, profile->functions) {
        struct ranked ranked = {profile_function_heat(profile, function), function};
        if (profile_function_in_context(profile, function) == in_context) {
            g_array_append_val(ranking, ranked);
            total += (double)ranked.heat;
        }
    }
    if (in_context && ranking->len == 0)
        return;
    g_array_sort(ranking, compare_heat);

    struct placement heading = profile_tracks_start_row(
        profile_tracks,
        in_context ? "Functions in context (counts, not time)" : "Functions (counts, not time)",
        "%s: %u functions by their largest counter. Counts, not time: the whole width is %.0f",
        profile_text(profile, profile->source), ranking->len, total);
    FOR_FIRST_ROWS (const struct ranked, ranked, ranking, profile_tracks->detail) {
        int64_t start_ns = profile_tracks_position(profile_tracks, before, total);
        before += (double)ranked->heat;
        draw_function(profile, ranked, &heading, start_ns,
                      profile_tracks_position(profile_tracks, before, total));
    }
    if (ranking->len > profile_tracks->detail) {
        g_autofree char *name =
            g_strdup_printf("(%u colder functions)", ranking->len - profile_tracks->detail);
        struct timeline_slice rest = {0, profile_tracks_position(profile_tracks, before, total),
                                      "buildprof.profile", name};
        track_row_put(heading.track_row, &heading, &rest,
                      profile_tracks_position(profile_tracks, total, total), NULL);
    }
    track_row_close(heading.track_row);
}

void draw_functions(const struct profile_tracks *profile_tracks)
{
    draw_set(profile_tracks, false);
    draw_set(profile_tracks, true);
}
