#include "model/profile/profile.h"

#include "base/arrays.h"
#include "base/order.h"
#include "base/units.h"

#include <string.h>

/* An open-addressed set of stack indexes; 0 marks a free slot. A GHashTable would need a key of its
 * own for each stack, since the frames move as their array grows. */
struct stack_index {
    uint32_t mask;
    uint32_t slots[];
};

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
};

struct profile *profile_new(enum profile_format format, const char *source)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->format = format;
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
    g_free(profile->stack_index);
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

void profile_note(struct profile *profile, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    uint32_t note = profile_intern(profile, text);
    for (guint i = 0; i < profile->notes->len; i++)
        if (g_array_index(profile->notes, uint32_t, i) == note)
            return;
    g_array_append_val(profile->notes, note);
}

const uint32_t *profile_stack(const struct profile *profile, uint32_t stack, uint32_t *depth)
{
    struct profile_range range = g_array_index(profile->stacks, struct profile_range, stack);
    *depth = range.count;
    return &g_array_index(profile->frames, uint32_t, range.first);
}

/* Returns the slot that holds the stack of @frames, or the free one where it belongs. */
static uint32_t *find_stack_slot(struct profile *profile, const uint32_t *frames, uint32_t depth)
{
    uint64_t hash = depth;
    for (uint32_t i = 0; i < depth; i++)
        hash = (hash ^ hash >> 29 ^ frames[i]) * UINT64_C(0x9e3779b97f4a7c15);

    struct stack_index *index = profile->stack_index;
    for (uint32_t at = hash >> 32;; at++) {
        uint32_t *slot = &index->slots[at & index->mask];
        if (!*slot)
            return slot;
        uint32_t other_depth;
        const uint32_t *other = profile_stack(profile, *slot, &other_depth);
        if (other_depth == depth && memcmp(other, frames, depth * sizeof *frames) == 0)
            return slot;
    }
}

static void rebuild_stack_index(struct profile *profile)
{
    size_t size = (size_t)4 << g_bit_storage(profile->stacks->len);
    g_free(profile->stack_index);
    profile->stack_index = g_malloc0(sizeof(struct stack_index) + size * sizeof(uint32_t));
    profile->stack_index->mask = size - 1;
    for (uint32_t stack = 1; stack < profile->stacks->len; stack++) {
        uint32_t depth;
        const uint32_t *frames = profile_stack(profile, stack, &depth);
        *find_stack_slot(profile, frames, depth) = stack;
    }
}

uint32_t profile_intern_stack(struct profile *profile, const uint32_t *frames, uint32_t depth)
{
    if (depth == 0)
        return 0;
    if (!profile->stack_index || profile->stacks->len > profile->stack_index->mask / 2)
        rebuild_stack_index(profile);
    uint32_t *slot = find_stack_slot(profile, frames, depth);
    if (!*slot) {
        struct profile_range range = {profile->frames->len, depth};
        *slot = profile->stacks->len;
        g_array_append_vals(profile->frames, frames, depth);
        g_array_append_val(profile->stacks, range);
    }
    return *slot;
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

bool profile_extent(const struct profile *profile, int64_t *first_ns, int64_t *last_ns)
{
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (guint i = 0; i < profile->samples->len; i++) {
        int64_t ts_ns = g_array_index(profile->samples, struct profile_sample, i).ts_ns;
        first = MIN(first, ts_ns);
        last = MAX(last, ts_ns);
    }
    FOR_ROWS (const struct profile_span, span, profile->spans) {
        first = MIN(first, span->start_ns);
        last = MAX(last, span->end_ns);
    }
    bool timed = first <= last;
    *first_ns = timed ? first : 0;
    *last_ns = timed ? last : 0;
    return timed;
}
