/*
 * What a finding's advice would change, in a form that can be replayed. Fixes are priced together
 * by one replay, since their savings overlap.
 */
#pragma once

#include "analysis/findings/context.h"
#include "analysis/simulate/drop_order.h"

/* Owns its arrays, which may be NULL. The fields mean what they do in a struct scenario. */
typedef struct fix {
    uint32_t slots;
    bool share_slots;
    double *speedup;
    bool *urgent, *only;
    bool is_overrated;          /* its finding knows that it saves less than a replay says */
    struct order_choice *order; /* to drop; needs context->ties */
} fix;

/** Returns a fix that takes @cut_ns, which is by job id, out of each job's recorded length. */
struct fix *fix_from_cuts(const struct finding_context *context, const int64_t *cut_ns);

/** Returns a fix that takes over the arrays of @fields. */
struct fix *fix_new(struct fix fields);
void fix_free(struct fix *fix);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(fix, fix_free)

/** Returns how much sooner the build would end with @fix; 0 if no sooner. */
int64_t fix_saving_ns(struct finding_context *context, const struct fix *fix);

/** The same, and fills in @times as simulate_schedule() does. */
int64_t fix_replay(struct finding_context *context, const struct fix *fix,
                   struct step_times *times);

/* What a saving must come to, as for context_matters(). */
struct threshold {
    int percent;
    int64_t least_ns;
};

/**
 * Prices @cut_ns, as for fix_from_cuts(). If that matters, it reports a finding that has this fix
 * and names those jobs. Otherwise it returns NULL.
 */
struct finding *fix_report_cuts(struct finding_context *context, const int64_t *cut_ns,
                                struct threshold threshold, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/** Returns the fixes of the findings so far as one, but for more slots. */
struct fix *fixes_so_far(const struct finding_context *context);

/**
 * Returns what the fixes of the findings, which are ranked, save together. A finding that saves
 * much less after those above it gets evidence of that.
 */
int64_t fixes_price_together(struct finding_context *context);
