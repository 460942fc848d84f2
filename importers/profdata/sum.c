#include "importers/profdata/sum.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/order.h"
#include "base/units.h"

/* The two values above this mark a function as warm or hot, in place of counts. */
#define MAX_COUNT (UINT64_MAX - 2)

/* A value of the site with that index. They are kept apart, since a site's list grows. */
struct site_value {
    uint32_t site;
    struct profile_value value;
};

struct profdata_sum {
    struct profile *profile;
    GHashTable *functions; /* hash and name -> index in the profile + 1 */
    GArray *values;        /* struct site_value, with repeats */
    guint distinct_values; /* how many were left by the last fold_values() */
    guint parts, mismatches;
    uint32_t first_mismatch; /* string */
};

struct profdata_sum *profdata_sum_new(const char *source)
{
    struct profdata_sum *sum = g_new0(struct profdata_sum, 1);
    sum->profile = profile_new(PROFILE_PROFDATA, source);
    sum->functions = hash_pairs_new();
    sum->values = g_array_new(FALSE, FALSE, sizeof(struct site_value));
    return sum;
}

void profdata_sum_free(struct profdata_sum *sum)
{
    profile_free(sum->profile);
    g_hash_table_unref(sum->functions);
    g_array_unref(sum->values);
    g_free(sum);
}

static uint32_t copy_string(struct profdata_sum *sum, const struct profile *part, uint32_t string)
{
    return string ? profile_intern(sum->profile, profile_text(part, string)) : 0;
}

static uint64_t add_up_to(struct profdata_sum *sum, uint64_t a, uint64_t b, uint64_t max)
{
    if (a <= max && b <= max - a)
        return a + b;
    profile_note(sum->profile, "some counters overflow, and stop at their largest value");
    return max;
}

static int compare_values(const void *left, const void *right)
{
    const struct site_value *a = left, *b = right;
    if (a->site != b->site)
        return COMPARE(a->site, b->site);
    return COMPARE(a->value.value, b->value.value);
}

/* Sorts the values by site, and adds up the repeats. */
static void fold_values(struct profdata_sum *sum)
{
    g_array_sort(sum->values, compare_values);
    struct site_value *values = (struct site_value *)sum->values->data;
    guint kept = 0;
    for (guint i = 0; i < sum->values->len; i++) {
        if (kept && compare_values(&values[kept - 1], &values[i]) == 0) {
            struct profile_value *total = &values[kept - 1].value;
            total->count = add_up_to(sum, total->count, values[i].value.count, UINT64_MAX);
            total->name = total->name ? total->name : values[i].value.name;
        } else {
            values[kept++] = values[i];
        }
    }
    g_array_set_size(sum->values, kept);
    sum->distinct_values = kept;
}

static struct profile_site *site_at(const struct profile *profile, uint32_t index)
{
    return &g_array_index(profile->sites, struct profile_site, index);
}

static struct profile_range sites_of_kind(const struct profile *profile,
                                          const struct profile_function *function, uint32_t kind)
{
    struct profile_range range = {function->sites.first};
    for (uint32_t i = 0; i < function->sites.count; i++) {
        range.first += site_at(profile, function->sites.first + i)->kind < kind;
        range.count += site_at(profile, function->sites.first + i)->kind == kind;
    }
    return range;
}

/* Adds the values of the @sites of @part to as many sites of the sum, from @first on. */
static void add_values(struct profdata_sum *sum, uint32_t first, const struct profile *part,
                       struct profile_range sites)
{
    for (uint32_t i = 0; i < sites.count; i++) {
        struct profile_range values = site_at(part, sites.first + i)->values;
        for (uint32_t j = 0; j < values.count; j++) {
            struct site_value added = {
                first + i, g_array_index(part->values, struct profile_value, values.first + j)};
            added.value.name = copy_string(sum, part, added.value.name);
            g_array_append_val(sum->values, added);
        }
    }
}

static struct profile_range copy_rows(GArray *to, GArray *from, struct profile_range rows)
{
    struct profile_range copy = {to->len, rows.count};
    g_array_append_vals(to, from->data + (size_t)rows.first * g_array_get_element_size(from),
                        rows.count);
    return copy;
}

static void copy_function(struct profdata_sum *sum, const struct profile *part,
                          const struct profile_function *function, uint32_t name)
{
    struct profile *profile = sum->profile;
    struct profile_function copy = {
        .hash = function->hash,
        .name = name,
        .counts = copy_rows(profile->counts, part->counts, function->counts),
        .sites = copy_rows(profile->sites, part->sites, function->sites),
        .bitmap = copy_rows(profile->bitmaps, part->bitmaps, function->bitmap),
    };
    for (uint32_t i = 0; i < copy.sites.count; i++)
        site_at(profile, copy.sites.first + i)->values = (struct profile_range){0};
    add_values(sum, copy.sites.first, part, function->sites);
    g_array_append_val(profile->functions, copy);
}

/* Adds counters, bitmap and sites in turn, as far as their shapes agree. Returns whether all did.
 */
static bool add_function(struct profdata_sum *sum, const struct profile_function *total,
                         const struct profile *part, const struct profile_function *function)
{
    struct profile *profile = sum->profile;
    uint64_t *totals = &g_array_index(profile->counts, uint64_t, total->counts.first);
    const uint64_t *counts = profile_counts(part, function);
    if (total->counts.count != function->counts.count)
        return false;
    if (total->counts.count && MAX(totals[0], counts[0]) > MAX_COUNT) {
        if (MIN(totals[0], counts[0]) <= MAX_COUNT)
            return false;
        totals[0] = MAX(totals[0], counts[0]); /* hot beats warm */
        return true;
    }
    for (uint32_t i = 0; i < total->counts.count; i++)
        totals[i] = add_up_to(sum, totals[i], counts[i], MAX_COUNT);

    if (total->bitmap.count != function->bitmap.count)
        return false;
    for (uint32_t i = 0; i < total->bitmap.count; i++)
        g_array_index(profile->bitmaps, uint8_t, total->bitmap.first + i) |=
            g_array_index(part->bitmaps, uint8_t, function->bitmap.first + i);

    bool agree = true;
    for (uint32_t kind = 0; kind < SITE_KIND_COUNT; kind++) {
        struct profile_range to = sites_of_kind(profile, total, kind);
        struct profile_range from = sites_of_kind(part, function, kind);
        if (to.count == from.count)
            add_values(sum, to.first, part, from);
        else
            agree = false;
    }
    return agree;
}

static void add_record(struct profdata_sum *sum, const struct profile *part,
                       const struct profile_function *function)
{
    GArray *functions = sum->profile->functions;
    uint32_t name = copy_string(sum, part, function->name);
    uint32_t *number = hash_pairs_at(sum->functions, function->hash, name);
    if (!*number) {
        copy_function(sum, part, function, name);
        *number = functions->len;
    } else if (!add_function(sum, &g_array_index(functions, struct profile_function, *number - 1),
                             part, function) &&
               sum->mismatches++ == 0) {
        sum->first_mismatch = name;
    }
}

/* Returns why profiles with these flags cannot be added, or NULL. */
static const char *find_conflict(uint32_t a, uint32_t b)
{
    const uint32_t blocks = PROFILE_ENTRY_FIRST | PROFILE_LOOP_ENTRIES;
    if ((a ^ b) & PROFILE_IR)
        return "front-end profiles (-fprofile-instr-generate) and IR profiles (-fprofile-generate)";
    if (((a & PROFILE_ENTRY_ONLY) && (b & blocks)) || ((b & PROFILE_ENTRY_ONLY) && (a & blocks)))
        return "profiles of function entries and profiles of blocks";
    return NULL;
}

bool profdata_sum_add(struct profdata_sum *sum, const struct profile *part, GError **error)
{
    g_assert(part->format == PROFILE_PROFDATA);
    const char *conflict = sum->parts ? find_conflict(sum->profile->flags, part->flags) : NULL;
    if (conflict)
        return error_set(error, "%s: %s cannot be summed; import each kind by itself",
                         profile_text(part, part->source), conflict);
    sum->parts++;
    sum->profile->flags |= part->flags;
    for (guint i = 0; i < part->functions->len; i++)
        add_record(sum, part, &g_array_index(part->functions, struct profile_function, i));
    for (guint i = 0; part->functions->len && i < part->notes->len; i++)
        profile_note(sum->profile, "%s",
                     profile_text(part, g_array_index(part->notes, uint32_t, i)));
    if (sum->values->len / 2 > sum->distinct_values)
        fold_values(sum);
    return true;
}

struct profile *profdata_sum_finish(struct profdata_sum *sum)
{
    struct profile *profile = sum->profile;
    fold_values(sum);
    for (guint i = 0; i < sum->values->len; i++) {
        const struct site_value *next = &g_array_index(sum->values, struct site_value, i);
        struct profile_range *values = &site_at(profile, next->site)->values;
        if (values->count++ == 0)
            values->first = i;
        g_array_append_val(profile->values, next->value);
    }
    if (sum->mismatches)
        profile_note(profile,
                     "counter mismatch: %u records, starting with %s, differ in shape from an "
                     "earlier one of the same name and hash; where they differ the first is kept",
                     sum->mismatches, profile_text(profile, sum->first_mismatch));
    profile->variant = profile_printf(profile, "sum of %s", units_count(sum->parts, "file").text);
    return g_steal_pointer(&sum->profile);
}
