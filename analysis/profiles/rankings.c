#include "analysis/metrics/rankings.h"
#include "analysis/profiles/header_names.h"
#include "base/arrays.h"
#include "base/units.h"
#include "model/profile/demangle.h"
#include "model/profile/heap_replay.h"

/* How far the spans of one name have been counted, so that one nested in another adds no time. */
struct coverage {
    int64_t until_ns;
    uint32_t thread;
};

/* Returns the name to count @span under, for the caller to free, or NULL to leave it out. */
typedef char *span_namer(struct header_names *headers, const struct profile *profile,
                         const struct profile_span *span);

static void add_spans(struct tally *tally, const struct profile *profile, span_namer *name_of,
                      struct header_names *headers)
{
    g_autoptr(GArray) spans = profile_spans_by_thread(profile);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    FOR_ROWS (const struct profile_span, span, spans) {
        g_autofree char *name = name_of(headers, profile, span);
        if (!name)
            continue;
        struct coverage *seen = g_hash_table_lookup(by_name, name);
        struct coverage fresh = {span->start_ns, span->thread};
        if (!seen) {
            seen = g_memdup2(&fresh, sizeof fresh);
            g_hash_table_insert(by_name, g_strdup(name), seen);
        } else if (seen->thread != span->thread || seen->until_ns < span->start_ns) {
            *seen = fresh;
        }
        tally_add(tally, name, MAX(span->end_ns - seen->until_ns, 0), 1);
        seen->until_ns = MAX(seen->until_ns, span->end_ns);
    }
}

static char *include_name(struct header_names *headers, const struct profile *profile,
                          const struct profile_span *span)
{
    return g_strdup(header_names_get(headers, profile, span));
}

static char *template_name(G_GNUC_UNUSED struct header_names *headers,
                           const struct profile *profile, const struct profile_span *span)
{
    bool instantiates = g_str_has_prefix(profile_text(profile, span->name), "Instantiate");
    return instantiates && span->detail ? g_strdup(profile_text(profile, span->detail)) : NULL;
}

/* "std::vector<int>::push_back" is of the family "std::vector<…>". */
static char *template_family(struct header_names *headers, const struct profile *profile,
                             const struct profile_span *span)
{
    g_autofree char *name = template_name(headers, profile, span);
    char *arguments = name ? strchr(name, '<') : NULL;
    if (!arguments)
        return g_steal_pointer(&name);
    *arguments = '\0';
    return g_strconcat(name, g_str_has_suffix(name, "operator") ? "<" : "<…>", NULL);
}

static char *span_name(G_GNUC_UNUSED struct header_names *headers, const struct profile *profile,
                       const struct profile_span *span)
{
    return g_strdup(profile_text(profile, span->name));
}

static void add_totals(struct tally *tally, const struct profile *profile)
{
    FOR_ROWS (const struct profile_total, total, profile->totals)
        tally_add(tally, profile_text(profile, total->name), MAX(total->duration_ns, 0),
                  total->count);
    if (!profile->totals->len)
        add_spans(tally, profile, span_name, NULL);
}

static void add_functions(struct tally *tally, const struct profile *profile)
{
    FOR_ROWS (const struct profile_function, function, profile->functions) {
        if (profile_function_in_context(profile, function))
            continue;
        g_autofree char *name = demangle(profile_text(profile, function->name));
        tally_add(tally, name, profile_function_heat(profile, function), 1);
    }
}

/* Counts each sample for the function that it was taken in. */
static void add_samples(struct tally *tally, const struct profile *profile)
{
    g_autofree struct named_stack *stacks = profile_name_stacks(profile);
    g_autofree struct tally_row *sums = g_new0(struct tally_row, profile->stacks->len);
    FOR_ROWS (const struct profile_sample, sample, profile->samples) {
        sums[sample->stack].amount += MIN(sample->weight, UINT64_MAX - sums[sample->stack].amount);
        sums[sample->stack].count++;
    }
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        uint32_t depth = stacks[stack].depth;
        if (sums[stack].count)
            tally_add(tally, depth ? stacks[stack].frames[depth - 1] : "(no stack)",
                      sums[stack].amount, sums[stack].count);
    }
}

static void add_heap_peak(struct tally *tally, const struct profile *profile)
{
    g_auto(heap_replay) heap = heap_replay_start(profile);
    FOR_ROWS (const struct profile_heap_op, op, profile->heap)
        heap_replay_apply(&heap, op);
    tally_add(tally, profile_text(profile, profile->source), heap.peak_bytes, profile->heap->len);
}

static void add_allocations(struct tally *tally, const struct profile *profile)
{
    g_auto(heap_replay) heap = heap_replay_start(profile);
    FOR_ROWS (const struct profile_heap_op, op, profile->heap)
        heap_replay_apply(&heap, op);
    FOR_ROWS (const struct heap_size, row, heap.sizes)
        tally_add(tally, units_printf("%u B", row->size).text,
                  (uint64_t)row->size * row->allocations, row->allocations);
}

static const struct {
    struct ranking_kind kind;
    enum profile_shape shape;
    enum weight_unit weight; /* of samples */
    span_namer *name_span;   /* either this or the next */
    void (*add)(struct tally *tally, const struct profile *profile);
} profile_rankings[] = {
    {{"includes", "Costliest includes",
      "Time to parse each, with what it includes, in all compiles.", UNIT_NS, "Header", "Time",
      "Parses"},
     SHAPE_PHASES,
     .name_span = include_name},
    {{"templates", "Costliest templates", "Time to instantiate each, in all compiles.", UNIT_NS,
      "Template", "Time", "Times"},
     SHAPE_PHASES,
     .name_span = template_name},
    {{"template_families", "Costliest template families", "The same, whatever the arguments.",
      UNIT_NS, "Template", "Time", "Times"},
     SHAPE_PHASES,
     .name_span = template_family},
    {{"phases", "Compiler and linker phases", "Phases nest, so their times overlap.", UNIT_NS,
      "Phase", "Time", "Times"},
     SHAPE_PHASES,
     .add = add_totals},
    {{"commands", "Longest Ninja commands", "From the imported log.", UNIT_NS, "Output", "Time",
      "Runs"},
     SHAPE_COMMANDS,
     .name_span = span_name},
    {{"functions", "Hottest functions", "By the largest counter of each.", UNIT_COUNT, "Function",
      "Count", "Records"},
     SHAPE_COUNTERS,
     .add = add_functions},
    {{"sampled_time", "Sampled time", "By the function that each sample was taken in.", UNIT_NS,
      "Function", "Time", "Samples"},
     SHAPE_SAMPLES,
     .add = add_samples,
     .weight = WEIGHT_NS},
    {{"sampled_cycles", "Sampled cycles", "By the function that each sample was taken in.",
      UNIT_COUNT, "Function", "Cycles", "Samples"},
     SHAPE_SAMPLES,
     .add = add_samples,
     .weight = WEIGHT_CYCLES},
    {{"sampled_events", "Sampled events", "By the function that each sample was taken in.",
      UNIT_COUNT, "Function", "Events", "Samples"},
     SHAPE_SAMPLES,
     .add = add_samples,
     .weight = WEIGHT_EVENTS},
    {{"spans", "Longest spans", "Summed by name, over all threads.", UNIT_NS, "Name", "Time",
      "Times"},
     SHAPE_SPANS,
     .name_span = span_name},
    {{"heap_peaks", "Heap peak", "The most bytes that were live at once.", UNIT_BYTES, "File",
      "Peak", "Operations"},
     SHAPE_HEAP,
     .add = add_heap_peak},
    {{"allocations", "Heap allocations", "By the size asked for; a resize counts at its new size.",
      UNIT_BYTES, "Size", "Total", "Times"},
     SHAPE_HEAP,
     .add = add_allocations},
};

void rankings_add_profiles(GArray *rankings, const struct recording *recording)
{
    g_autoptr(header_names) headers = header_names_new(recording);
    for (size_t row = 0; row < G_N_ELEMENTS(profile_rankings); row++) {
        enum profile_shape shape = profile_rankings[row].shape;
        if (shape == SHAPE_COMMANDS && recording_job_log(recording))
            continue; /* its commands are the jobs */
        struct tally *tally = tally_new();
        FOR_ITEMS (const struct profile, profile, recording->profiles) {
            if (profile_shape(profile) != shape ||
                (profile->samples->len && profile->weight_unit != profile_rankings[row].weight))
                continue;
            if (profile_rankings[row].name_span)
                add_spans(tally, profile, profile_rankings[row].name_span, headers);
            else
                profile_rankings[row].add(tally, profile);
        }
        rankings_add(rankings, &profile_rankings[row].kind, tally);
    }
}
