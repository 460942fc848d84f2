#include "analysis/profiles/fit.h"

#include "base/arrays.h"
#include "base/order.h"
#include "base/units.h"

#define MAX_SHIFT_NS (5 * NS_PER_S)
/* How much longer than a command its span may be. */
#define MAX_MARGIN_NS (100 * NS_PER_MS)

enum {
    MAX_CHILDREN = 32,
    /* Fewer may lie in spans of their length by chance. */
    MIN_CHILDREN = 3
};

struct child {
    int64_t start_ns, duration_ns;
    int spans; /* that hold it at the offset which the sweep has come to */
};

/* An offset from which on a span holds a child, or no longer does. */
struct bound {
    int64_t offset_ns;
    uint32_t child;
    int change;
};

DEFINE_ORDER(longest_first, struct child, duration_ns, DESCENDING)
DEFINE_ORDER(by_offset, struct bound, offset_ns, ASCENDING)

static GArray *longest_children(const struct recording *recording, uint32_t parent)
{
    GArray *children = g_array_new(FALSE, FALSE, sizeof(struct child));
    for (uint32_t id = recording->processes[parent].first_child; id;
         id = recording->processes[id].next_sibling) {
        int64_t start_ns = MIN(recording->processes[id].start_ns, PROFILE_MAX_NS),
                end_ns = MIN(recording_last_exec(recording, id)->end_ns, PROFILE_MAX_NS);
        g_array_append_vals(children, (&(struct child){start_ns, end_ns - start_ns}), 1);
    }
    g_array_sort(children, longest_first);
    return g_array_set_size(children, MIN(children->len, MAX_CHILDREN));
}

static GArray *find_bounds(const struct profile *profile, const GArray *children)
{
    GArray *bounds = g_array_new(FALSE, FALSE, sizeof(struct bound));
    FOR_ROWS (const struct profile_span, span, profile->spans) {
        for (uint32_t i = 0; i < children->len; i++) {
            const struct child *child = &g_array_index(children, struct child, i);
            int64_t margin_ns = span->end_ns - span->start_ns - child->duration_ns,
                    latest_ns = child->start_ns - span->start_ns;
            if (margin_ns >= 0 && margin_ns <= MIN(MAX_MARGIN_NS, child->duration_ns) &&
                ABS(latest_ns - profile->offset_ns) <= MAX_SHIFT_NS)
                g_array_append_vals(
                    bounds,
                    ((struct bound[]){{latest_ns - margin_ns, i, 1}, {latest_ns + 1, i, -1}}), 2);
        }
    }
    g_array_sort(bounds, by_offset);
    return bounds;
}

int64_t fit_to_children(const struct recording *recording, const struct profile *profile)
{
    g_autoptr(GArray) children = longest_children(recording, profile->process);
    g_autoptr(GArray) bounds = find_bounds(profile, children);
    double held_ns = 0, best_ns = 0, present_ns = 0;
    int64_t offset_ns = profile->offset_ns;
    int held = 0;
    for (guint i = 0; i + 1 < bounds->len; i++) {
        const struct bound *bound = &g_array_index(bounds, struct bound, i);
        struct child *child = &g_array_index(children, struct child, bound->child);
        int change = (child->spans + bound->change > 0) - (child->spans > 0);
        child->spans += bound->change;
        held += change;
        held_ns += change * (double)child->duration_ns;
        int64_t width_ns = bound[1].offset_ns - bound->offset_ns;
        if (bound->offset_ns <= profile->offset_ns && profile->offset_ns < bound[1].offset_ns)
            present_ns = held_ns;
        if (width_ns && held >= MIN_CHILDREN && held_ns > best_ns) {
            best_ns = held_ns;
            offset_ns = bound->offset_ns + width_ns / 2;
        }
    }
    return best_ns > present_ns ? offset_ns : profile->offset_ns;
}
