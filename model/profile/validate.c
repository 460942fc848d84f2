/* The rules of profile.h as code: what lets every later step index a profile without checking. */
#include "base/arrays.h"
#include "base/error.h"
#include "model/profile/profile.h"

#include <math.h>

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

/* Returns from the function if some `row` of the profile's @table does not meet the @rule. */
#define CHECK_ROWS(noun, table, type, rule)    \
    FOR_ROWS (const type, row, profile->table) \
        if (!(rule))                           \
    return error_set(error, noun " %td is out of range", row - (type *)profile->table->data)

static bool check_rows(const struct profile *profile, GError **error)
{
    CHECK_ROWS("note", notes, uint32_t, *row && is_string(profile, *row));
    CHECK_ROWS("function", functions, struct profile_function,
               is_string(profile, row->name) && is_range(row->counts, profile->counts) &&
                   is_range(row->sites, profile->sites) && is_range(row->bitmap, profile->bitmaps));
    CHECK_ROWS("value site", sites, struct profile_site,
               row->kind < SITE_KIND_COUNT && is_range(row->values, profile->values));
    CHECK_ROWS("value", values, struct profile_value, is_string(profile, row->name));
    CHECK_ROWS("thread", threads, struct profile_thread,
               is_string(profile, row->name) && is_string(profile, row->process_name));
    CHECK_ROWS("sample", samples, struct profile_sample,
               is_time(row->ts_ns) && row->thread < profile->threads->len &&
                   row->stack < profile->stacks->len);
    CHECK_ROWS("stack", stacks, struct profile_range,
               is_range(*row, profile->frames) && row->count <= PROFILE_MAX_STACK_DEPTH &&
                   ((const char *)row == profile->stacks->data) == (row->count == 0));
    CHECK_ROWS("frame", frames, uint32_t, *row && is_string(profile, *row));
    CHECK_ROWS("span", spans, struct profile_span,
               is_time(row->start_ns) && is_time(row->end_ns) && row->start_ns <= row->end_ns &&
                   row->thread < profile->threads->len && row->kind < SPAN_KIND_COUNT &&
                   (row->kind != SPAN_INSTANT || row->start_ns == row->end_ns) &&
                   is_string(profile, row->name) && is_string(profile, row->detail) &&
                   is_string(profile, row->location) && is_string(profile, row->category));
    CHECK_ROWS("flow", flows, struct profile_flow,
               row->from < profile->spans->len && row->to < profile->spans->len &&
                   row->from != row->to);
    CHECK_ROWS("reading", readings, struct profile_reading,
               is_time(row->ts_ns) && isfinite(row->value) && is_string(profile, row->name));
    CHECK_ROWS("total", totals, struct profile_total,
               is_string(profile, row->name) && row->duration_ns >= 0 && is_time(row->duration_ns));
    CHECK_ROWS("heap operation", heap, struct profile_heap_op, row->op < HEAP_OP_COUNT);
    return true;
}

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

    return check_rows(profile, error) &&
           (all_ranges_fit(profile) || error_set(error, "records share their counters or frames"));
}
