#include "recorder/tracer/compiler_traces/gcc_progress.h"

#include "base/arrays.h"
#include "base/order.h"
#include "base/units.h"

#include <inttypes.h>

enum {
    SHORTEST_SPAN_NS = 200 * NS_PER_US,
    MAX_POINTS = 100000,
    FIRST_PLACE = 2, /* those below stand for none, and for what is built in */
};

struct point {
    int64_t place, cpu_ns;
};

struct gcc_progress {
    bool lexes_ahead;
    GArray *passes[2]; /* struct point: when it was first and last seen at each furthest place */
    guint pass;
    int64_t last_cpu_ns;
    int64_t end_cpu_ns; /* when all was parsed; 0 until then */
};

struct gcc_progress *gcc_progress_new(bool lexes_ahead)
{
    struct gcc_progress progress = {lexes_ahead};
    for (size_t i = 0; i < G_N_ELEMENTS(progress.passes); i++)
        progress.passes[i] = g_array_new(FALSE, FALSE, sizeof(struct point));
    return g_memdup2(&progress, sizeof progress);
}

void gcc_progress_free(struct gcc_progress *progress)
{
    for (size_t i = 0; i < G_N_ELEMENTS(progress->passes); i++)
        g_array_unref(progress->passes[i]);
    g_free(progress);
}

static int64_t furthest(const GArray *pass)
{
    return pass->len ? g_array_index(pass, struct point, pass->len - 1).place : 0;
}

/* The parser goes back to a template to instantiate it, and that time belongs to where it was. */
bool gcc_progress_add(struct gcc_progress *progress, uint64_t place, int64_t cpu_ns)
{
    if (progress->end_cpu_ns)
        return false;
    int64_t last_ns = progress->last_cpu_ns, between_ns = (last_ns + cpu_ns) / 2;
    progress->last_cpu_ns = cpu_ns;
    progress->end_cpu_ns = place == GCC_PLACE_END ? MAX(between_ns, 1) : 0;
    struct point point = {(int64_t)MIN(place, INT64_MAX), cpu_ns};
    GArray *pass = progress->passes[progress->pass];
    bool starts_over = progress->lexes_ahead && !progress->pass && place >= FIRST_PLACE &&
                       point.place < furthest(pass);
    if (place < FIRST_PLACE || (point.place <= furthest(pass) && !starts_over) ||
        pass->len >= MAX_POINTS)
        return true;
    if (pass->len && g_array_index(pass, struct point, pass->len - 1).cpu_ns < last_ns)
        g_array_append_val(pass, ((struct point){furthest(pass), last_ns}));
    if (starts_over) {
        pass = progress->passes[++progress->pass];
        g_array_append_val(pass, ((struct point){0, between_ns}));
    }
    if (!progress->end_cpu_ns)
        g_array_append_val(pass, point);
    return !progress->end_cpu_ns;
}

/* Returns the CPU time at which @pass, which has a point, came to @place. */
static double reached_ns(const GArray *pass, int64_t place)
{
    const struct point *points = (const struct point *)pass->data;
    size_t next = order_count_until(&points->place, sizeof *points, pass->len, place - 1);
    if (!next || next == pass->len)
        return (double)points[next ? next - 1 : 0].cpu_ns;
    struct point a = points[next - 1], b = points[next];
    return (double)a.cpu_ns +
           (double)(b.cpu_ns - a.cpu_ns) * (double)(place - a.place) / (double)(b.place - a.place);
}

/* The two passes are shown as one, so that a header has one span with both its times. */
static double time_at_ns(const struct gcc_progress *progress, int64_t place)
{
    const GArray *second = progress->passes[1];
    return reached_ns(progress->passes[0], place) +
           (second->len ? reached_ns(second, place) - reached_ns(second, 0) : 0);
}

/* A pass ends between two samples, by when it has gone through the rest of the input. */
static void close_passes(const struct gcc_progress *progress, int64_t last_place)
{
    for (guint i = 0; i <= progress->pass; i++) {
        GArray *pass = progress->passes[i];
        struct point end = {MAX(furthest(pass), last_place) + 1,
                            i < progress->pass ? (int64_t)reached_ns(progress->passes[1], 0)
                                               : progress->end_cpu_ns};
        g_array_append_val(pass, end);
    }
}

int64_t gcc_progress_finish(struct gcc_progress *progress, const GArray *file_changes,
                            int64_t cpu_ns)
{
    int64_t last_place =
        (int64_t)g_array_index(file_changes, struct gcc_file_change, file_changes->len - 1).place;
    gcc_progress_add(progress, GCC_PLACE_END, cpu_ns);
    bool was_seen = progress->passes[0]->len;
    close_passes(progress, last_place);
    return was_seen ? (int64_t)time_at_ns(progress, last_place) : 0;
}

struct writing {
    GString *json;
    double us_per_ns;
};

static void put_span(struct writing out, const char *name, const char *path, double start_ns,
                     double end_ns)
{
    int64_t start_us = (int64_t)(start_ns * out.us_per_ns);
    g_string_append_printf(out.json,
                           "{\"ph\":\"X\",\"name\":\"%s\",\"ts\":%" PRId64 ",\"dur\":%" PRId64
                           ",\"args\":{\"detail\":\"",
                           name, start_us, MAX((int64_t)(end_ns * out.us_per_ns) - start_us, 0));
    for (const char *at = path; *at; at++) {
        if ((uint8_t)*at < ' ' || *at == '"' || *at == '\\')
            g_string_append_printf(out.json, "\\u%04x", *at);
        else
            g_string_append_c(out.json, *at);
    }
    g_string_append(out.json, "\"}},");
}

static void put_headers(struct writing out, const struct gcc_progress *progress,
                        const GArray *file_changes)
{
    g_autoptr(GPtrArray) entered = g_ptr_array_new();
    FOR_ROWS (struct gcc_file_change, change, file_changes) {
        if (change->enters) {
            g_ptr_array_add(entered, change);
        } else if (entered->len > 1) {
            const struct gcc_file_change *start =
                g_ptr_array_steal_index(entered, entered->len - 1);
            double start_ns = time_at_ns(progress, (int64_t)start->place);
            double end_ns = time_at_ns(progress, (int64_t)change->place);
            if (end_ns - start_ns >= SHORTEST_SPAN_NS && *start->path != '<')
                put_span(out, "Source", start->path, start_ns, end_ns);
        }
    }
}

char *gcc_progress_trace(const struct gcc_progress *progress, const GArray *file_changes,
                         int64_t cpu_ns, int64_t wall_ns)
{
    struct writing out = {g_string_new("{\"traceEvents\":["),
                          (double)wall_ns / (double)MAX(cpu_ns, 1) / NS_PER_US};
    put_headers(out, progress, file_changes);
    put_span(out, "Parsing", "", 0, (double)progress->end_cpu_ns);
    put_span(out, "After parsing", "", (double)progress->end_cpu_ns, (double)cpu_ns);
    put_span(out, "ExecuteCompiler", "", 0, (double)cpu_ns);
    g_string_truncate(out.json, out.json->len - 1);
    return g_string_free(g_string_append(out.json, "]}"), FALSE);
}
