/* The rules of profile.h as code: what lets every later step index a profile without checking. */
#include "base/error.h"
#include "model/profile/profile.h"

static bool is_string(const struct profile *profile, uint32_t string)
{
    return string < string_table_end(profile->strings);
}

static bool is_range(struct profile_range range, const GArray *table)
{
    return (uint64_t)range.first + range.count <= table->len;
}

static bool is_time(int64_t ns)
{
    return ns >= -PROFILE_MAX_NS && ns <= PROFILE_MAX_NS;
}

static bool name_is_valid(const struct profile *profile, const void *row)
{
    const uint32_t *string = row;
    return *string && is_string(profile, *string);
}

static bool function_is_valid(const struct profile *profile, const void *row)
{
    const struct profile_function *function = row;
    return is_string(profile, function->name) && is_range(function->counts, profile->counts) &&
           is_range(function->sites, profile->sites) &&
           is_range(function->bitmap, profile->bitmaps);
}

static bool site_is_valid(const struct profile *profile, const void *row)
{
    const struct profile_site *site = row;
    return site->kind < SITE_KIND_COUNT && is_range(site->values, profile->values);
}

static bool value_is_valid(const struct profile *profile, const void *row)
{
    const struct profile_value *value = row;
    return is_string(profile, value->name);
}

static bool thread_is_valid(const struct profile *profile, const void *row)
{
    const struct profile_thread *thread = row;
    return is_string(profile, thread->name) && is_string(profile, thread->process_name);
}

static bool sample_is_valid(const struct profile *profile, const void *row)
{
    const struct profile_sample *sample = row;
    return is_time(sample->ts_ns) && sample->thread < profile->threads->len &&
           sample->stack < profile->stacks->len;
}

static bool stack_is_valid(const struct profile *profile, const void *row)
{
    const struct profile_range *stack = row;
    bool first = row == profile->stacks->data;
    return is_range(*stack, profile->frames) && stack->count <= PROFILE_MAX_STACK_DEPTH &&
           first == (stack->count == 0);
}

static bool span_is_valid(const struct profile *profile, const void *row)
{
    const struct profile_span *span = row;
    return is_time(span->start_ns) && is_time(span->end_ns) && span->start_ns <= span->end_ns &&
           span->thread < profile->threads->len && span->kind < SPAN_KIND_COUNT &&
           (span->kind != SPAN_INSTANT || span->start_ns == span->end_ns) &&
           is_string(profile, span->name) && is_string(profile, span->detail) &&
           is_string(profile, span->location);
}

static bool total_is_valid(const struct profile *profile, const void *row)
{
    const struct profile_total *total = row;
    return is_string(profile, total->name) && total->duration_ns >= 0 &&
           is_time(total->duration_ns);
}

static bool heap_op_is_valid(G_GNUC_UNUSED const struct profile *profile, const void *row)
{
    const struct profile_heap_op *op = row;
    return op->op < HEAP_OP_COUNT;
}

static const struct {
    const char *row_name;
    size_t offset;
    bool (*is_valid)(const struct profile *profile, const void *row);
} checks[] = {
    {"note", offsetof(struct profile, notes), name_is_valid},
    {"function", offsetof(struct profile, functions), function_is_valid},
    {"value site", offsetof(struct profile, sites), site_is_valid},
    {"value", offsetof(struct profile, values), value_is_valid},
    {"thread", offsetof(struct profile, threads), thread_is_valid},
    {"sample", offsetof(struct profile, samples), sample_is_valid},
    {"stack", offsetof(struct profile, stacks), stack_is_valid},
    {"frame", offsetof(struct profile, frames), name_is_valid},
    {"span", offsetof(struct profile, spans), span_is_valid},
    {"total", offsetof(struct profile, totals), total_is_valid},
    {"heap operation", offsetof(struct profile, heap), heap_op_is_valid},
};

/* Ranges that all covered the same rows would let a small file cost quadratic time. */
static bool ranges_fit(const GArray *table, size_t range_offset, const GArray *target)
{
    size_t row_size = g_array_get_element_size((GArray *)table);
    uint64_t total = 0;
    for (guint row = 0; row < table->len; row++)
        total +=
            G_STRUCT_MEMBER(struct profile_range, table->data + row * row_size, range_offset).count;
    return total <= target->len;
}

static bool all_ranges_fit(const struct profile *profile)
{
    const GArray *functions = profile->functions;
    return ranges_fit(functions, offsetof(struct profile_function, counts), profile->counts) &&
           ranges_fit(functions, offsetof(struct profile_function, sites), profile->sites) &&
           ranges_fit(functions, offsetof(struct profile_function, bitmap), profile->bitmaps) &&
           ranges_fit(profile->sites, offsetof(struct profile_site, values), profile->values) &&
           ranges_fit(profile->stacks, 0, profile->frames);
}

bool profile_validate(const struct profile *profile, GError **error)
{
    if (profile->format >= PROFILE_FORMAT_COUNT || profile->weight_unit >= WEIGHT_UNIT_COUNT ||
        profile->placement >= PLACED_COUNT || !is_time(profile->offset_ns) ||
        profile->origin_unix_ns < 0 || !is_string(profile, profile->source) ||
        !is_string(profile, profile->variant))
        return error_set(error, "the profile's description is out of range");

    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        GArray *table = G_STRUCT_MEMBER(GArray *, profile, checks[i].offset);
        size_t row_size = g_array_get_element_size(table);
        for (guint row = 0; row < table->len; row++)
            if (!checks[i].is_valid(profile, table->data + row * row_size))
                return error_set(error, "%s %u is out of range", checks[i].row_name, row);
    }
    return all_ranges_fit(profile) || error_set(error, "records share their counters or frames");
}
