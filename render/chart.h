/* The charts that a document can hold, as data. */
#pragma once

#include "base/units.h"

#include <stdbool.h>

enum chart_colour {
    CHART_BLUE,
    CHART_ORANGE,
    CHART_VIOLET,
    CHART_TEAL,
    CHART_PINK,
    CHART_GREEN,
    CHART_RED,
    CHART_GREY,
    CHART_COLOURS,
};

/* A quantity over the time from 0 to end_ns. */
struct chart_plot {
    const char *title;
    int64_t end_ns;
    /* Fills @values, which start as 0, with the mean in each of @count equal steps of time. */
    void (*sample)(const void *data, double *values, size_t count);
    const void *data;
    double top; /* the value at the upper edge */
    struct short_text top_label;
    double limit; /* where HTML draws a dashed line; 0 for none */
    struct short_text limit_label;
    enum chart_colour colour;
};

struct chart_bar {
    const char *name;
    int64_t start_ns, end_ns;
    enum chart_colour colour;
    bool is_critical; /* also drawn in a row of its own, on top */
};

/* Jobs in lanes. Beyond a few thousand, the shortest are merged, so that its size is bounded. */
struct chart_timeline {
    const struct chart_bar *bars; /* in order of start */
    size_t count;
    int64_t end_ns;
};

struct chart_point {
    const char *name;
    double measured_ns;
    double steady_ns; /* the same at one machine's speed, if it is comparable */
    bool comparable, is_new;
    struct short_text step; /* how the time stepped just before this point, or "" */
};

/* The time that each of several builds took, oldest first. */
struct chart_trend {
    const struct chart_point *points;
    size_t count;
};

struct chart_curve_point {
    uint32_t cores;
    int64_t wall_ns;
    const char *mark; /* what sets it apart, or NULL */
};

/* A build's time by the cores that it gets, from the fewest, which is 1. */
struct chart_curve {
    const struct chart_curve_point *points;
    size_t count;
    int64_t least_ns; /* with unlimited cores */
};
