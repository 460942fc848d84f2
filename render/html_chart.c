#include "render/html.h"

#include "base/order.h"
#include "render/terminal.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_LANES = 64,   /* the last one takes whatever runs beyond the others */
    ROOMY_LANES = 24, /* more than these are drawn thin, without names */
    MAX_NAMED_BARS = 3000,
    MAX_NAME_CHARACTERS = 120,
    RUN_STEPS = 1000, /* the resolution of merged bars */
};

static double percent(int64_t ns, int64_t end_ns)
{
    return CLAMP(100.0 * (double)ns / (double)MAX(end_ns, 1), 0, 100);
}

static int64_t bar_ns(const struct html_bar *bar)
{
    return bar->end_ns - bar->start_ns;
}

static int longest_first(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return COMPARE(right, left);
}

/* Returns the length that a bar must exceed to be drawn on its own. */
static int64_t naming_threshold(const struct html_bar *bars, size_t count)
{
    if (count <= MAX_NAMED_BARS)
        return -1;
    g_autofree int64_t *lengths = g_new(int64_t, count);
    for (size_t i = 0; i < count; i++)
        lengths[i] = bar_ns(&bars[i]);
    qsort(lengths, count, sizeof *lengths, longest_first);
    return lengths[MAX_NAMED_BARS];
}

static void draw_bar(FILE *out, const struct html_bar *bar, int64_t end_ns)
{
    g_autofree char *name = terminal_fit(bar->name, MAX_NAME_CHARACTERS);
    g_strchomp(name);
    fprintf(out, "<i class=\"c%u\" style=\"left:%.3f%%;width:%.3f%%\" title=\"", bar->colour,
            percent(bar->start_ns, end_ns), percent(bar_ns(bar), end_ns));
    html_text(out, name);
    fprintf(out, "&#10;%s, from %s\">", units_duration(bar_ns(bar)).text,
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
    for (guint i = 0; i < lane->len; i++) {
        const struct html_bar *bar = lane->pdata[i];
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

/* Returns an array of lanes, each an array of bars. A bar takes the lowest free lane. */
static GPtrArray *pack_lanes(const struct html_bar *bars, size_t count)
{
    GPtrArray *lanes = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    int64_t free_ns[MAX_LANES] = {0};
    for (const struct html_bar *bar = bars; bar < bars + count; bar++) {
        guint lane = 0;
        while (lane < MIN(lanes->len, MAX_LANES - 1) && free_ns[lane] > bar->start_ns)
            lane++;
        if (lane == lanes->len)
            g_ptr_array_add(lanes, g_ptr_array_new());
        g_ptr_array_add(lanes->pdata[lane], (gpointer)bar);
        free_ns[lane] = bar->end_ns;
    }
    return lanes;
}

void html_timeline(FILE *out, const struct html_bar *bars, size_t count, int64_t end_ns,
                   const char *marked_title)
{
    int64_t threshold_ns = naming_threshold(bars, count);
    if (marked_title) {
        g_autoptr(GPtrArray) marked = g_ptr_array_new();
        for (size_t i = 0; i < count; i++) {
            if (bars[i].marked)
                g_ptr_array_add(marked, (gpointer)&bars[i]);
        }
        html_wrap(out, "<h3>", marked_title, "</h3>\n<div class=\"lanes\">");
        draw_lane(out, marked, threshold_ns, end_ns);
        fputs("</div>\n<h3>All jobs</h3>\n", out);
    }
    g_autoptr(GPtrArray) lanes = pack_lanes(bars, count);
    fprintf(out, "<div class=\"lanes%s\">\n", lanes->len > ROOMY_LANES ? " thin" : "");
    for (guint lane = 0; lane < lanes->len; lane++)
        draw_lane(out, lanes->pdata[lane], threshold_ns, end_ns);
    fputs("</div>\n", out);
    html_time_axis(out, end_ns);
    if (threshold_ns >= 0)
        fprintf(out, "<h3>Jobs of %s or less are merged, in grey.</h3>\n",
                units_duration(threshold_ns).text);
    if (lanes->len == MAX_LANES)
        fprintf(out, "<h3>The last lane holds all jobs beyond %d at once.</h3>\n", MAX_LANES - 1);
}

void html_legend(FILE *out, const char *const *names)
{
    fputs("<p class=\"legend\">", out);
    for (unsigned colour = 0; colour < HTML_COLOURS; colour++) {
        if (!names[colour])
            continue;
        fprintf(out, "<span><i class=\"c%u\"></i>", colour);
        html_wrap(out, "", names[colour], "</span> ");
    }
    fputs("</p>\n", out);
}

void html_plot(FILE *out, const struct html_plot *plot)
{
    double top = plot->top > 0 ? plot->top : 1;
    html_wrap(out, "<h3>", plot->title, "</h3>\n");
    fprintf(out,
            "<div class=\"plot c%u\"><svg viewBox=\"0 0 %zu 200\" preserveAspectRatio=\"none\">"
            "<path d=\"M0 200",
            plot->colour, plot->count);
    long previous = 200;
    for (size_t i = 0; i < plot->count; i++) {
        long y = lround(200 - 200 * CLAMP(plot->values[i] / top, 0, 1));
        if (y != previous)
            fprintf(out, "H%zuV%ld", i, y);
        previous = y;
    }
    fprintf(out, "H%zuV200\"/></svg>", plot->count);
    html_wrap(out, "<span>", plot->top_label, "</span>");
    if (plot->limit > 0 && plot->limit <= top) {
        fprintf(out, "<div style=\"top:%.1f%%\">", 100 - 100 * plot->limit / top);
        html_wrap(out, "<span>", plot->limit_label, "</span></div>");
    }
    fputs("</div>\n", out);
}

/* Returns a round interval that divides @end_ns into at most ten. */
static int64_t tick_interval(int64_t end_ns)
{
    static const int64_t clock_seconds[] = {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800};
    const int64_t second = 1000000000;
    int64_t least = end_ns / 10 + 1;
    for (size_t i = 0; least > second / 2 && i < G_N_ELEMENTS(clock_seconds); i++) {
        if (clock_seconds[i] * second >= least)
            return clock_seconds[i] * second;
    }
    for (int64_t unit = least > second ? 3600 * second : 1000;; unit *= 10) {
        if (5 * unit >= least)
            return unit >= least ? unit : 2 * unit >= least ? 2 * unit : 5 * unit;
    }
}

void html_time_axis(FILE *out, int64_t end_ns)
{
    int64_t interval = tick_interval(end_ns);
    fputs("<div class=\"axis\">", out);
    for (int64_t tick = 0; tick <= end_ns / 100 * 95 / interval; tick++)
        fprintf(out, "<span style=\"left:%.3f%%\">%s</span>", percent(tick * interval, end_ns),
                units_duration(tick * interval).text);
    fputs("</div>\n", out);
}

void html_zoom_begin(FILE *out)
{
    fputs("<form class=\"zoom\"><span class=\"muted\">Zoom</span>", out);
    for (int factor = 1; factor <= 16; factor *= 4)
        fprintf(out, "<input type=\"radio\" name=\"zoom\" value=\"%d\" aria-label=\"%d times\"%s>",
                factor, factor, factor == 1 ? " checked" : "");
    fputs("\n<div class=\"scroll\"><div>\n", out);
}

void html_zoom_end(FILE *out)
{
    fputs("</div></div></form>\n", out);
}
