#include "model/profile/profile.h"

#include "base/arrays.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/order.h"
#include "base/units.h"
#include "model/profile/demangle.h"

#include <string.h>

#define TABLE(name, type)                            \
    {                                                \
        offsetof(struct profile, name), sizeof(type) \
    }
static const struct {
    size_t offset, row_size;
} tables[] = {
    TABLE(notes, uint32_t),
    TABLE(functions, struct profile_function),
    TABLE(counts, uint64_t),
    TABLE(sites, struct profile_site),
    TABLE(values, struct profile_value),
    TABLE(bitmaps, uint8_t),
    TABLE(threads, struct profile_thread),
    TABLE(samples, struct profile_sample),
    TABLE(stacks, struct profile_range),
    TABLE(frames, uint32_t),
    TABLE(spans, struct profile_span),
    TABLE(totals, struct profile_total),
    TABLE(heap, struct profile_heap_op),
    TABLE(flows, struct profile_flow),
    TABLE(readings, struct profile_reading),
};

struct profile *profile_new(enum profile_format format, const char *source)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->format = format;
    profile->stack_index = hash_pairs_new();
    profile->strings = string_table_new();
    profile->source = profile_intern(profile, source);
    /* Each has room for a row, so that its data is never NULL, even for an empty range. */
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        G_STRUCT_MEMBER(GArray *, profile, tables[i].offset) =
            g_array_sized_new(FALSE, TRUE, tables[i].row_size, 1);
    g_array_set_size(profile->stacks, 1);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(G_STRUCT_MEMBER(GArray *, profile, tables[i].offset));
    string_table_free(profile->strings);
    g_hash_table_unref(profile->stack_index);
    g_free(profile);
}

const struct format_rules format_rules[] = {
#define FORMAT(id, ...) {__VA_ARGS__},
#include "model/profile/formats.def"
#undef FORMAT
};

uint32_t profile_intern(struct profile *profile, const char *text)
{
    return text ? string_table_intern(profile->strings, text) : 0;
}

uint32_t profile_printf(struct profile *profile, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    return profile_intern(profile, text);
}

void profile_note(struct profile *profile, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    uint32_t note = profile_intern(profile, text);
    FOR_ROWS (const uint32_t, known, profile->notes)
        if (*known == note)
            return;
    g_array_append_val(profile->notes, note);
}

uint32_t profile_intern_stack(struct profile *profile, const uint32_t *frames, uint32_t depth)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < depth; i++)
        hash = hash_mix(hash, frames[i]);
    for (uint32_t collisions = 0; depth; collisions++) {
        uint32_t *stack = hash_pairs_at(profile->stack_index, hash, collisions);
        if (!*stack) {
            struct profile_range range = {profile->frames->len, depth};
            g_array_append_vals(profile->frames, frames, depth);
            *stack = g_array_append_val(profile->stacks, range)->len - 1;
        }
        struct profile_range known = g_array_index(profile->stacks, struct profile_range, *stack);
        const uint32_t *known_frames = &g_array_index(profile->frames, uint32_t, known.first);
        if (known.count == depth && memcmp(known_frames, frames, depth * sizeof *frames) == 0)
            return *stack;
    }
    return 0;
}

struct named_stack *profile_name_stacks(const struct profile *profile)
{
    struct named_stack *stacks =
        g_malloc(profile->stacks->len * sizeof *stacks + profile->frames->len * sizeof(char *));
    const char **names = (const char **)(stacks + profile->stacks->len);
    g_autofree const char **tidied = g_new0(const char *, string_table_end(profile->strings));
    for (guint i = 0; i < profile->frames->len; i++) {
        uint32_t string = g_array_index(profile->frames, uint32_t, i);
        if (!tidied[string]) {
            g_autofree char *name = demangle_and_tidy(profile_text(profile, string));
            tidied[string] = g_intern_string(name);
        }
        names[i] = tidied[string];
    }
    struct named_stack *next = stacks;
    FOR_ROWS (const struct profile_range, range, profile->stacks)
        *next++ = (struct named_stack){names + range->first, range->count};
    return stacks;
}

const uint64_t *profile_counts(const struct profile *profile,
                               const struct profile_function *function)
{
    return &g_array_index(profile->counts, uint64_t, function->counts.first);
}

uint64_t profile_function_heat(const struct profile *profile,
                               const struct profile_function *function)
{
    const uint64_t *counts = profile_counts(profile, function);
    if (function->counts.count && counts[0] >= UINT64_MAX - 1)
        return 0;
    uint64_t heat = 0;
    for (uint32_t i = 0; i < function->counts.count; i++)
        heat = MAX(heat, counts[i]);
    return heat;
}

bool profile_function_in_context(const struct profile *profile,
                                 const struct profile_function *function)
{
    return (profile->flags & PROFILE_CONTEXT_SENSITIVE) && (function->hash >> 60 & 1);
}

bool profile_counts_calls(const struct profile *profile)
{
    if (profile->flags & PROFILE_BYTE_COVERAGE)
        return false;
    return !(profile->flags & PROFILE_IR) || (profile->flags & PROFILE_ENTRY_FIRST);
}

int profile_span_compare(const void *left, const void *right)
{
    const struct profile_span *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    return COMPARE(b->end_ns, a->end_ns);
}

static int compare_threads(const void *left, const void *right)
{
    const struct profile_span *a = left, *b = right;
    return a->thread == b->thread ? profile_span_compare(a, b) : COMPARE(a->thread, b->thread);
}

GArray *profile_spans_by_thread(const struct profile *profile)
{
    GArray *spans = g_array_copy(profile->spans);
    g_array_sort(spans, compare_threads);
    return spans;
}

bool profile_extent(const struct profile *profile, int64_t *first_ns, int64_t *last_ns)
{
    int64_t first = INT64_MAX, last = INT64_MIN;
    FOR_ROWS (const struct profile_sample, sample, profile->samples) {
        first = MIN(first, sample->ts_ns);
        last = MAX(last, sample->ts_ns);
    }
    FOR_ROWS (const struct profile_span, span, profile->spans) {
        first = MIN(first, span->start_ns);
        last = MAX(last, span->end_ns);
    }
    FOR_ROWS (const struct profile_reading, reading, profile->readings) {
        first = MIN(first, reading->ts_ns);
        last = MAX(last, reading->ts_ns);
    }
    bool timed = first <= last;
    *first_ns = timed ? first : 0;
    *last_ns = timed ? last : 0;
    return timed;
}
