/* What a report says of other machines: how the build scales, and what --cores assumes. */
#include "base/arrays.h"
#include "cli/report/report.h"

static char *describe_scaling(const struct scaling *scaling)
{
    GString *text = g_string_new(NULL);
    if (scaling->needs_more)
        g_string_printf(text, "Scales past %u cores (%s)", scaling->enough.cores,
                        units_duration(scaling->enough.wall_ns).text);
    else if (scaling->enough.cores == 1)
        g_string_printf(text, "More than one core gains under 10%%");
    else
        g_string_printf(text, "Scales to %u cores (%s); more would gain under 10%%",
                        scaling->enough.cores, units_duration(scaling->enough.wall_ns).text);
    const char *joint = ". Held up by ";
    FOR_ROWS (const struct scaling_limit, limit, scaling->limits) {
        g_string_append_printf(text, "%s%s (%.0f%%)", joint, limit->name,
                               100 * (double)limit->ns / (double)MAX(scaling->least_ns, 1));
        joint = ", ";
    }
    if (!scaling->limits->len)
        g_string_append(text, ". Held up by a long chain of short jobs");
    return g_string_free(text, FALSE);
}

void report_add_scaling(struct document *document, const struct report *report)
{
    const struct scaling *scaling = report->scaling;
    if (!scaling)
        return;
    if (document->format != RENDER_TEXT)
        document_add(document,
                     (struct block){BLOCK_HEADING, .text = "Scaling",
                                    .caption = "Replayed with one job slot for each core."});
    g_autofree char *sentence = describe_scaling(scaling);
    document_add(document, (struct block){BLOCK_PARAGRAPH, .text = sentence});

    uint32_t cores =
        report->pricing.cores ? report->pricing.cores : recording_cores(report->recording);
    g_autofree struct chart_curve_point *points =
        g_new(struct chart_curve_point, scaling->points->len);
    struct chart_curve curve = {points, 0, scaling->least_ns};
    FOR_ROWS (const struct scaling_point, point, scaling->points) {
        const char *mark = point->cores != cores   ? NULL
                           : report->pricing.cores ? "asked for"
                                                   : "this machine";
        points[curve.count++] = (struct chart_curve_point){point->cores, point->wall_ns, mark};
    }
    document_add(document, (struct block){BLOCK_CURVE, .curve = &curve});
}

char *report_describe_savings(const struct report *report)
{
    const struct pricing *pricing = &report->pricing;
    GString *text = g_string_new(NULL);
    if (pricing->cores) {
        g_string_printf(text, "On %s with -j%u it would take %s.",
                        units_count(pricing->cores, "core").text, pricing->slots,
                        units_duration(pricing->wall_ns).text);
    }
    if (pricing->fix_count > 1)
        g_string_append_printf(text, "%sMade together, the %u fixes with a firm price save %s.",
                               text->len ? " " : "", pricing->fix_count,
                               units_duration(pricing->together_ns).text);
    return g_string_free(text, !text->len);
}

void report_put_scaling(struct json_writer *json, const struct report *report)
{
    const struct pricing *pricing = &report->pricing;
    const struct scaling *scaling = report->scaling;
    json_begin_object(json, "priced_for");
    json_put_uint(json, "cores",
                  pricing->cores ? pricing->cores : recording_cores(report->recording));
    json_put_int_or_null(json, "jobs", pricing->slots != SLOTS_UNLIMITED, pricing->slots);
    json_put_int(json, "wall_ns", pricing->wall_ns);
    json_put_int(json, "saved_together_ns", pricing->together_ns);
    json_end_object(json);
    if (!scaling)
        return;
    json_begin_object(json, "scaling");
    json_put_int_or_null(json, "enough_cores", !scaling->needs_more, scaling->enough.cores);
    json_put_int(json, "least_wall_ns", scaling->least_ns);
    json_begin_array(json, "points");
    FOR_ROWS (const struct scaling_point, point, scaling->points) {
        json_begin_object(json, NULL);
        json_put_uint(json, "cores", point->cores);
        json_put_int(json, "wall_ns", point->wall_ns);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "limited_by");
    FOR_ROWS (const struct scaling_limit, limit, scaling->limits) {
        json_begin_object(json, NULL);
        json_put_string(json, "name", limit->name);
        json_put_int_or_null(json, "job", limit->job, limit->job);
        json_put_int(json, "wall_ns", limit->ns);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}
