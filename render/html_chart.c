#include "base/arrays.h"
#include "base/lanes.h"
#include "base/order.h"
#include "render/document.h"
#include "render/terminal.h"
#include "render/writers.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_LANES = 64,   /* the last one takes whatever runs beyond the others */
    ROOMY_LANES = 24, /* more than these are drawn thin, without names */
    MAX_NAMED_BARS = 3000,
    MAX_NAME_CHARACTERS = 120,
    RUN_STEPS = 1000, /* the resolution of merged bars */
    PLOT_STEPS = 600,
};

static double percent(int64_t ns, int64_t end_ns)
{
    return CLAMP(100.0 * (double)ns / (double)MAX(end_ns, 1), 0, 100);
}

static int64_t bar_ns(const struct chart_bar *bar)
{
    return bar->end_ns - bar->start_ns;
}

static int longest_first(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return COMPARE(right, left);
}

/* Returns the length that a bar must exceed to be drawn on its own. */
static int64_t naming_threshold(const struct chart_bar *bars, size_t count)
{
    if (count <= MAX_NAMED_BARS)
        return -1;
    g_autofree int64_t *lengths = g_new(int64_t, count);
    for (size_t i = 0; i < count; i++)
        lengths[i] = bar_ns(&bars[i]);
    qsort(lengths, count, sizeof *lengths, longest_first);
    return lengths[MAX_NAMED_BARS];
}

static void draw_bar(FILE *out, const struct chart_bar *bar, int64_t end_ns)
{
    g_autofree char *name = terminal_cut(bar->name, MAX_NAME_CHARACTERS);
    fprintf(out, "<i class=\"c%u\" style=\"left:%.3f%%;width:%.3f%%\" title=\"", bar->colour,
            percent(bar->start_ns, end_ns), percent(bar_ns(bar), end_ns));
    html_wrap(out, "", name, "&#10;");
    fprintf(out, "%s, from %s\">", units_duration(bar_ns(bar)).text,
            units_duration(bar->start_ns).text);
    html_wrap(out, "", name, "</i>\n");
}

/* Draws the steps of time in which some merged bar ran, as one path. */
static void draw_runs(FILE *out, const bool *busy)
{
    fprintf(out, "<svg viewBox=\"0 0 %d 1\" preserveAspectRatio=\"none\"><path d=\"", RUN_STEPS);
    for (int step = 0; step < RUN_STEPS; step++) {
        int first = step;
        while (step < RUN_STEPS && busy[step])
            step++;
        if (step > first)
            fprintf(out, "M%d 0H%dV1H%dZ", first, step, first);
    }
    fputs("\"/></svg>", out);
}

static void draw_lane(FILE *out, const GPtrArray *lane, int64_t threshold_ns, int64_t end_ns)
{
    bool busy[RUN_STEPS + 1] = {0};
    bool merged = false;
    fputs("<div class=\"lane\">", out);
    FOR_ITEMS (const struct chart_bar, bar, lane) {
        if (bar_ns(bar) > threshold_ns) {
            draw_bar(out, bar, end_ns);
            continue;
        }
        int first = (int)(percent(bar->start_ns, end_ns) * RUN_STEPS / 100);
        int last = (int)(percent(bar->end_ns, end_ns) * RUN_STEPS / 100);
        for (int step = first; step <= last; step++)
            busy[step] = merged = true;
    }
    if (merged)
        draw_runs(out, busy);
    fputs("</div>\n", out);
}

/* Returns a round interval that divides @end_ns into at most ten. */
static int64_t tick_interval(int64_t end_ns)
{
    static const int64_t clock_seconds[] = {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800};
    int64_t least = end_ns / 10 + 1;
    for (size_t i = 0; least > NS_PER_S / 2 && i < G_N_ELEMENTS(clock_seconds); i++) {
        if (clock_seconds[i] * NS_PER_S >= least)
            return clock_seconds[i] * NS_PER_S;
    }
    for (int64_t unit = least > NS_PER_S ? 3600 * NS_PER_S : 1000;; unit *= 10) {
        if (5 * unit >= least)
            return unit >= least ? unit : 2 * unit >= least ? 2 * unit : 5 * unit;
    }
}

static void draw_time_axis(FILE *out, int64_t end_ns)
{
    int64_t interval = tick_interval(end_ns);
    fputs("<div class=\"axis\">", out);
    for (int64_t tick = 0; tick <= end_ns / 100 * 95 / interval; tick++)
        fprintf(out, "<span style=\"left:%.3f%%\">%s</span>", percent(tick * interval, end_ns),
                units_duration(tick * interval).text);
    fputs("</div>\n", out);
}

void html_timeline(FILE *out, const struct chart_timeline *timeline)
{
    g_autoptr(lanes) packing = lanes_new();
    g_autoptr(GPtrArray) critical = g_ptr_array_new();
    g_autoptr(GPtrArray) lanes = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < timeline->count; i++) {
        const struct chart_bar *bar = &timeline->bars[i];
        uint32_t lane = lanes_take(packing, bar->start_ns, bar->end_ns);
        lane = MIN(lane, MAX_LANES - 1);
        if (lane == lanes->len)
            g_ptr_array_add(lanes, g_ptr_array_new());
        g_ptr_array_add(lanes->pdata[lane], (gpointer)bar);
        if (bar->is_critical)
            g_ptr_array_add(critical, (gpointer)bar);
    }

    int64_t threshold_ns = naming_threshold(timeline->bars, timeline->count);
    if (critical->len) {
        fputs("<h3>Critical path</h3>\n<div class=\"lanes\">", out);
        draw_lane(out, critical, threshold_ns, timeline->end_ns);
        fputs("</div>\n", out);
    }
    fprintf(out, "<h3>All jobs</h3>\n<div class=\"lanes%s\">\n",
            lanes->len > ROOMY_LANES ? " thin" : "");
    for (guint lane = 0; lane < lanes->len; lane++)
        draw_lane(out, lanes->pdata[lane], threshold_ns, timeline->end_ns);
    fputs("</div>\n", out);
    draw_time_axis(out, timeline->end_ns);
    if (threshold_ns >= 0)
        fprintf(out, "<h3>Jobs of %s or less are merged, in grey.</h3>\n",
                units_duration(threshold_ns).text);
    if (lanes->len == MAX_LANES)
        fprintf(out, "<h3>The last lane holds all jobs beyond %d at once.</h3>\n", MAX_LANES - 1);
}

void html_legend(FILE *out, const char *const *names)
{
    fputs("<p class=\"legend\">", out);
    for (unsigned colour = 0; colour < CHART_COLOURS; colour++) {
        if (!names[colour])
            continue;
        fprintf(out, "<span><i class=\"c%u\"></i>", colour);
        html_wrap(out, "", names[colour], "</span> ");
    }
    fputs("</p>\n", out);
}

void html_plot(FILE *out, const struct chart_plot *plot)
{
    double values[PLOT_STEPS] = {0}, top = plot->top > 0 ? plot->top : 1;
    plot->sample(plot->data, values, PLOT_STEPS);
    html_wrap(out, "<h3>", plot->title, "</h3>\n");
    fprintf(out,
            "<div class=\"plot c%u\"><svg viewBox=\"0 0 %d 200\" preserveAspectRatio=\"none\">"
            "<path d=\"M0 200",
            plot->colour, PLOT_STEPS);
    long previous = 200;
    for (int i = 0; i < PLOT_STEPS; i++) {
        long y = lround(200 - 200 * CLAMP(values[i] / top, 0, 1));
        if (y != previous)
            fprintf(out, "H%dV%ld", i, y);
        previous = y;
    }
    fprintf(out, "H%dV200\"/></svg>", PLOT_STEPS);
    html_wrap(out, "<span>", plot->top_label.text, "</span>");
    if (plot->limit > 0 && plot->limit <= top) {
        fprintf(out, "<div style=\"top:%.1f%%\">", 100 - 100 * plot->limit / top);
        html_wrap(out, "<span>", plot->limit_label.text, "</span></div>");
    }
    fputs("</div>\n", out);
}

/* The edges of a trend, in the units of its SVG. */
enum {
    TREND_LEFT = 60,
    TREND_RIGHT = 1180,
    TREND_TOP = 24,
    TREND_BOTTOM = 200,
    TREND_LABEL_WIDTH = 40,
    TREND_DOTS = 500, /* of more points, only some get dots */
};

static double trend_x(const struct chart_trend *trend, double index)
{
    return TREND_LEFT + (TREND_RIGHT - TREND_LEFT) * (index + 0.5) / (double)trend->count;
}

static double trend_y(double ns, double top_ns)
{
    return TREND_BOTTOM - (TREND_BOTTOM - TREND_TOP) * ns / top_ns;
}

static void draw_dot(FILE *out, const struct chart_trend *trend, size_t index, double ns,
                     double top_ns, unsigned colour)
{
    fprintf(out, "<circle class=\"c%u\" cx=\"%.1f\" cy=\"%.1f\" r=\"%d\">", colour,
            trend_x(trend, index), trend_y(ns, top_ns),
            colour == CHART_GREY || trend->count > 100 ? 3 : 5);
    html_wrap(out, "<title>", trend->points[index].name, ": ");
    fprintf(out, "%s</title></circle>\n", units_duration(ns).text);
}

/* Marks the steps, and labels as many as there is room for. */
static void draw_steps(FILE *out, const struct chart_trend *trend)
{
    double labelled_x = 0;
    for (size_t i = 0; i < trend->count; i++) {
        double x = trend_x(trend, (double)i - 0.5);
        if (!*trend->points[i].step.text)
            continue;
        fprintf(out, "<line class=\"step\" x1=\"%.1f\" x2=\"%.1f\" y1=\"16\" y2=\"%d\"/>", x, x,
                TREND_BOTTOM);
        if (x - labelled_x < TREND_LABEL_WIDTH)
            continue;
        labelled_x = x;
        fprintf(out, "<text class=\"label\" x=\"%.1f\" y=\"12\" text-anchor=\"middle\">", x);
        html_wrap(out, "", trend->points[i].step.text, "</text>\n");
    }
}

static void draw_point(FILE *out, const struct chart_trend *trend, size_t index, double top_ns)
{
    const struct chart_point *point = &trend->points[index];
    if ((trend->count - 1 - index) % (trend->count / TREND_DOTS + 1) == 0) {
        draw_dot(out, trend, index, point->measured_ns, top_ns, CHART_GREY);
        if (point->comparable)
            draw_dot(out, trend, index, point->steady_ns, top_ns,
                     point->is_new ? CHART_ORANGE : CHART_BLUE);
    }
    if ((trend->count - 1 - index) % (trend->count / 9 + 1) == 0) {
        g_autofree char *brief = g_strndup(point->name, MIN(strcspn(point->name, "."), 18));
        fprintf(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">",
                MIN(trend_x(trend, index), TREND_RIGHT - TREND_LABEL_WIDTH), TREND_BOTTOM + 16);
        html_wrap(out, "", brief, "</text>\n");
    }
}

/* Returns a round step that gives two to five lines. */
static double grid_step(double top_ns)
{
    double unit_ns = top_ns > 120e9 ? 60e9 : 1;
    double step_ns = unit_ns * pow(10, floor(log10(top_ns / unit_ns)));
    return step_ns * (top_ns > 5 * step_ns ? 2 : top_ns > 2 * step_ns ? 1 : 0.5);
}

/* Opens the SVG of a graph of times from 0 to @top_ns, and draws its grid. */
static void begin_graph(FILE *out, const char *label, double top_ns)
{
    fprintf(out, "<svg class=\"trend\" viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n",
            TREND_RIGHT + 20, TREND_BOTTOM + 22, label);
    double step_ns = grid_step(top_ns);
    for (int line = 0; line * step_ns <= top_ns; line++) {
        double ns = line * step_ns, y = trend_y(ns, top_ns);
        fprintf(out,
                "<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/>"
                "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
                TREND_LEFT, TREND_RIGHT, y, y, TREND_LEFT - 8, y + 4, units_duration(ns).text);
    }
}

void html_trend(FILE *out, const struct chart_trend *trend)
{
    const struct chart_point *points = trend->points;
    const char *const legend[CHART_COLOURS] = {[CHART_BLUE] = "at one machine's speed",
                                               [CHART_ORANGE] =
                                                   points[trend->count - 1].is_new ? "new" : NULL,
                                               [CHART_GREY] = "as measured"};
    double top_ns = 1;
    for (size_t i = 0; i < trend->count; i++)
        top_ns = MAX(top_ns, 1.05 * MAX(points[i].measured_ns, points[i].steady_ns));
    begin_graph(out, "Trend", top_ns);
    fputs("<polyline points=\"", out);
    for (size_t i = 0; i < trend->count; i++) {
        if (points[i].comparable)
            fprintf(out, "%.1f,%.1f ", trend_x(trend, i), trend_y(points[i].steady_ns, top_ns));
    }
    fputs("\"/>\n", out);
    draw_steps(out, trend);
    for (size_t i = 0; i < trend->count; i++)
        draw_point(out, trend, i, top_ns);
    fputs("</svg>\n", out);
    html_legend(out, legend);
}

/* Each doubling of the cores is one step. */
static double curve_x(const struct chart_curve *curve, size_t index)
{
    double span = MAX(log2(curve->points[curve->count - 1].cores), 1);
    return TREND_LEFT + 50 +
           (TREND_RIGHT - TREND_LEFT - 100) * log2(curve->points[index].cores) / span;
}

static void draw_curve_point(FILE *out, const struct chart_curve *curve, size_t index,
                             double top_ns)
{
    const struct chart_curve_point *point = &curve->points[index];
    double x = curve_x(curve, index), y = trend_y((double)point->wall_ns, top_ns);
    struct short_text cores = units_count(point->cores, "core"),
                      time = units_duration(point->wall_ns);
    fprintf(
        out,
        "<circle class=\"c%u\" cx=\"%.1f\" cy=\"%.1f\" r=\"5\"><title>%s: %s</title></circle>\n",
        point->mark ? CHART_ORANGE : CHART_BLUE, x, y, cores.text, time.text);
    for (size_t other = 0; !point->mark && other < curve->count; other++)
        if ((other < index || curve->points[other].mark) && fabs(curve_x(curve, other) - x) < 50)
            return; /* the labels would collide */
    fprintf(out,
            "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">%s</text>"
            "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
            x, y - 10, time.text, x, TREND_BOTTOM + 16, cores.text);
}

void html_curve(FILE *out, const struct chart_curve *curve)
{
    const char *legend[CHART_COLOURS] = {[CHART_BLUE] = "predicted wall time"};
    double top_ns = 1;
    for (size_t i = 0; i < curve->count; i++) {
        top_ns = MAX(top_ns, 1.05 * (double)curve->points[i].wall_ns);
        legend[CHART_ORANGE] = curve->points[i].mark ? curve->points[i].mark : legend[CHART_ORANGE];
    }
    begin_graph(out, "Wall time by cores", top_ns);
    double floor_y = trend_y((double)curve->least_ns, top_ns);
    fprintf(
        out,
        "<line class=\"step\" x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/>"
        "<text class=\"label\" x=\"%d\" y=\"%.1f\">unlimited cores: %s</text>\n<polyline points=\"",
        TREND_LEFT, TREND_RIGHT, floor_y, floor_y, TREND_LEFT + 4,
        floor_y + (floor_y > TREND_BOTTOM - 40 ? -5 : 18), units_duration(curve->least_ns).text);
    for (size_t i = 0; i < curve->count; i++)
        fprintf(out, "%.1f,%.1f ", curve_x(curve, i),
                trend_y((double)curve->points[i].wall_ns, top_ns));
    fputs("\"/>\n", out);
    for (size_t i = 0; i < curve->count; i++)
        draw_curve_point(out, curve, i, top_ns);
    fputs("</svg>\n", out);
    html_legend(out, legend);
}
