/* The JSONL rows of imported profiles. They are a contract, which may only grow. */
#include "cli/export/jsonl_profiles.h"
#include "base/arrays.h"

#include "cli/export/export.h"
#include "model/profile/demangle.h"
#include "model/profile/profile.h"

#include <inttypes.h>

static const char *const site_names[SITE_KIND_COUNT] = {
    [SITE_CALL_TARGET] = "call_targets",
    [SITE_MEMOP_SIZE] = "memop_sizes",
    [SITE_VTABLE] = "vtables",
};

const char *const export_heap_op_names[HEAP_OP_COUNT] = {
    [HEAP_ALLOC] = "alloc",
    [HEAP_DEALLOC] = "dealloc",
    [HEAP_GROW] = "grow",
    [HEAP_SHRINK] = "shrink",
};

static void begin_row(struct json_writer *json, const struct profile *profile, const char *type)
{
    json_begin_object(json, NULL);
    json_put_string(json, "type", type);
    json_put_string(json, "source", profile_text(profile, profile->source));
}

static void end_row(struct json_writer *json, const struct profile *profile)
{
    if (profile->process)
        json_put_uint(json, "process", profile->process);
    json_end_object(json);
}

static void put_string_or_null(struct json_writer *json, const char *key,
                               const struct profile *profile, uint32_t string)
{
    json_put_string(json, key, string_table_get(profile->strings, string));
}

/* One array for each site of @kind, of its values. */
static void put_sites(struct json_writer *json, const struct profile *profile,
                      const struct profile_function *function, enum site_kind kind)
{
    bool any = false;
    for (uint32_t i = 0; i < function->sites.count; i++) {
        const struct profile_site *site =
            &g_array_index(profile->sites, struct profile_site, function->sites.first + i);
        if (site->kind != kind)
            continue;
        if (!any)
            json_begin_array(json, site_names[kind]);
        any = true;
        json_begin_array(json, NULL);
        for (uint32_t k = 0; k < site->values.count; k++) {
            const struct profile_value *value =
                &g_array_index(profile->values, struct profile_value, site->values.first + k);
            json_begin_object(json, NULL);
            if (kind == SITE_MEMOP_SIZE)
                json_put_uint(json, "size", value->value);
            else
                put_string_or_null(json, "name", profile, value->name);
            json_put_uint(json, "count", value->count);
            json_end_object(json);
        }
        json_end_array(json);
    }
    if (any)
        json_end_array(json);
}

static void put_function(struct json_writer *json, const struct profile *profile,
                         const struct profile_function *function)
{
    g_autofree char *demangled = demangle(profile_text(profile, function->name));
    char hash[sizeof "0x0123456789abcdef"];
    snprintf(hash, sizeof hash, "0x%016" PRIx64, function->hash);

    begin_row(json, profile, "function");
    json_put_string(json, "name", profile_text(profile, function->name));
    json_put_string(json, "demangled", demangled);
    json_put_string(json, "hash", hash);
    json_begin_array(json, "counts");
    for (uint32_t i = 0; i < function->counts.count; i++)
        json_put_uint(json, NULL, profile_counts(profile, function)[i]);
    json_end_array(json);
    for (int kind = 0; kind < SITE_KIND_COUNT; kind++)
        put_sites(json, profile, function, kind);
    if (function->bitmap.count) {
        json_begin_array(json, "bitmap");
        for (uint32_t i = 0; i < function->bitmap.count; i++)
            json_put_uint(json, NULL,
                          g_array_index(profile->bitmaps, uint8_t, function->bitmap.first + i));
        json_end_array(json);
    }
    if (profile_function_in_context(profile, function))
        json_put_bool(json, "context_sensitive", true);
    end_row(json, profile);
}

static void put_samples(struct json_writer *json, const struct profile *profile)
{
    static const char *const units[WEIGHT_UNIT_COUNT] = {
        [WEIGHT_NS] = "ns", [WEIGHT_CYCLES] = "cycles", [WEIGHT_EVENTS] = "events"};
    g_autofree struct named_stack *stacks = profile_name_stacks(profile);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample =
            &g_array_index(profile->samples, struct profile_sample, i);
        const struct profile_thread *thread = profile_thread_at(profile, sample->thread);
        begin_row(json, profile, "sample");
        json_put_int(json, "ts_ns", sample->ts_ns + profile->offset_ns);
        json_put_uint(json, "pid", thread->pid);
        json_put_uint(json, "tid", thread->tid);
        json_put_uint(json, "weight", sample->weight);
        json_put_string(json, "weight_unit", units[profile->weight_unit]);
        json_put_strings(json, "stack", stacks[sample->stack].frames, stacks[sample->stack].depth);
        end_row(json, profile);
    }
}

static void put_span(struct json_writer *json, const struct profile *profile,
                     const struct profile_span *span)
{
    const struct profile_thread *thread = profile_thread_at(profile, span->thread);
    /* A range that never ended has no end to give, so it is not among the spans. */
    begin_row(json, profile, span->kind == SPAN_UNCLOSED ? "open_span" : "span");
    json_put_uint(json, "thread", thread->tid);
    put_string_or_null(json, "thread_name", profile, thread->name);
    json_put_string(json, "name", profile_text(profile, span->name));
    json_put_string(json, "detail", profile_text(profile, span->detail));
    if (span->location)
        json_put_string(json, "location", profile_text(profile, span->location));
    if (span->category)
        json_put_string(json, "category", profile_text(profile, span->category));
    json_put_int(json, "start_ns", span->start_ns + profile->offset_ns);
    if (span->kind != SPAN_UNCLOSED)
        json_put_int(json, "end_ns", span->end_ns + profile->offset_ns);
    if (span->kind == SPAN_INSTANT)
        json_put_bool(json, "instant", true);
    end_row(json, profile);
}

static void put_heap_op(struct json_writer *json, const struct profile *profile,
                        const struct profile_heap_op *op)
{
    begin_row(json, profile, "heap");
    json_put_string(json, "op", export_heap_op_names[op->op]);
    json_put_uint(json, "size", op->size);
    json_put_int_or_null(json, "new_size", op->op == HEAP_GROW || op->op == HEAP_SHRINK,
                         op->new_size);
    end_row(json, profile);
}

void export_profile_rows(struct json_writer *json, const struct profile *profile)
{
    for (guint i = 0; i < profile->functions->len; i++)
        put_function(json, profile, &g_array_index(profile->functions, struct profile_function, i));
    put_samples(json, profile);
    for (guint i = 0; i < profile->spans->len; i++)
        put_span(json, profile, &g_array_index(profile->spans, struct profile_span, i));
    for (guint i = 0; i < profile->heap->len; i++)
        put_heap_op(json, profile, &g_array_index(profile->heap, struct profile_heap_op, i));
    FOR_ROWS (const struct profile_flow, flow, profile->flows) {
        begin_row(json, profile, "flow");
        json_put_uint(json, "from", flow->from);
        json_put_uint(json, "to", flow->to);
        end_row(json, profile);
    }
    FOR_ROWS (const struct profile_reading, reading, profile->readings) {
        begin_row(json, profile, "counter");
        json_put_string(json, "name", profile_text(profile, reading->name));
        json_put_int(json, "ts_ns", reading->ts_ns + profile->offset_ns);
        json_put_double(json, "value", reading->value);
        end_row(json, profile);
    }
}
