/* Everything that a report says, worked out once for whichever format shows it. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/metrics/memory_peak.h"
#include "analysis/metrics/rankings.h"
#include "analysis/metrics/wall_account.h"
#include "base/units.h"
#include "render/table.h"

#include <stdio.h>

enum {
    REPORT_DEFAULT_TOP = 10,
};

/* A kind of finding that --fail-on names. */
struct finding_gate {
    const struct finding_kind *kind;
    bool tripped;
    char *obstacle; /* why it could not be judged, or NULL */
};

typedef struct report {
    const char *file;
    struct build *build;
    guint top; /* rows in each list */
    bool top_given;

    /* The parts of the build, for short. */
    const struct recording *recording;
    const struct jobs *jobs;
    const struct graph *graph;
    const struct concurrency *concurrency;

    struct wall_account *account;
    int64_t cpu_ns;       /* of all processes, drivers too */
    int64_t *weighted_ns; /* by job id: its share of the wall time */
    GArray *costliest;    /* uint32_t ids of all jobs, by that */
    struct memory_peak memory;
    GArray *headers;     /* struct header_cost */
    GArray *rankings;    /* struct ranking */
    GPtrArray *findings; /* struct finding * */
    GArray *gates;       /* struct finding_gate */
} report;

/** Analyses @build, which must outlive the result. A @top of 0 leaves the choice open. */
struct report *report_new(const char *file, struct build *build, guint top);
void report_free(struct report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(report, report_free)

void report_write_text(const struct report *report, FILE *out);
void report_write_markdown(const struct report *report, FILE *out);
void report_write_html(const struct report *report, FILE *out);
void report_write_json(const struct report *report, FILE *out);

/* The wording that the formats for people share (content.c). Results are the caller's. */

/** The recorded command, or else the file's name. */
char *report_title(const struct report *report);

/** Where and when it ran. */
char *report_subtitle(const struct report *report);

/** Returns a sentence (char *) for each reason that gates could not be judged. */
GPtrArray *report_unjudged(const struct report *report);

/** Returns those, and sentences on what the recording lacks; none if it is whole. */
GPtrArray *report_warnings(const struct report *report);

struct figure {
    const char *label;
    struct short_text value;
    char detail[64];
};

/** Returns the headline struct figure that the recording has. */
GArray *report_figures(const struct report *report);

/** What fixing @finding would save, or else a word for why it is shown. */
struct short_text report_saving(const struct finding *finding);

/** Where the wall time went, in one line. */
char *report_account(const struct report *report);

/** Returns the jobs at the top of a plot: the peak, or the cores, so that idle ones show. */
uint32_t report_plot_top(const struct report *report);

/** Returns a plot of running jobs, @width by @height cells, as lines. */
GPtrArray *report_plot(const struct report *report, guint width, guint height);

struct section {
    char *title;
    const char *caption;
    struct table *table; /* a name, then figures, the most telling first; never empty */
    GArray *shares;      /* double, 0 to 1: how each row compares with the largest */
};

/** Returns the lists of the report, each of at most @rows rows, as struct section *. */
GPtrArray *report_sections(const struct report *report, guint rows);
