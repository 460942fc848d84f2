/* Everything that a report says, worked out once for whichever format shows it. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/jobs/failures.h"
#include "analysis/metrics/memory_peak.h"
#include "analysis/metrics/rankings.h"
#include "analysis/metrics/scaling.h"
#include "analysis/metrics/wall_account.h"
#include "render/document.h"
#include "render/json.h"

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
    const struct header_parse *header_parse;

    struct wall_account *account;
    int64_t cpu_ns;       /* of all processes, drivers too */
    int64_t *weighted_ns; /* by job id: its share of the wall time */
    GArray *costliest;    /* uint32_t ids of all jobs, by that */
    struct memory_peak memory;
    GArray *headers;         /* struct header_cost */
    GArray *rankings;        /* struct ranking */
    GPtrArray *findings;     /* struct finding * */
    struct pricing pricing;  /* of those */
    struct scaling *scaling; /* NULL unless the needs of the jobs are known */
    struct root_causes *causes;
    GArray *driver_time; /* struct driver_item */
    GArray *failures;    /* struct failure */
    GArray *gates;       /* struct finding_gate */
} report;

/** Analyses @build, which must outlive the result. A @top of 0 leaves the choice open. The findings
 * are for a machine with @cores, or with 0 for that of the recording. */
struct report *report_new(const char *file, struct build *build, guint top, uint32_t cores);
void report_free(struct report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(report, report_free)

/** Writes as much as fits one screen, unless --top was given. */
void report_write_screen(const struct report *report, FILE *out);
void report_write_document(const struct report *report, FILE *out, enum render_format format);
void report_write_json(const struct report *report, FILE *out);

/* The parts that the screen and the document share. Results are the caller's. */

/** Adds why an incremental build ran, and where its drivers' time went if that is much. */
void report_add_causes(struct document *document, const struct report *report, guint limit,
                       bool in_full);

/** The recorded command, or else the file's name. */
char *report_title(const struct report *report);

/** Where and when it ran. */
char *report_subtitle(const struct report *report);

/** Returns a sentence (char *) for each reason that gates could not be judged. */
GPtrArray *report_unjudged(const struct report *report);

/** Adds what failed, at most @limit warnings of what the recording lacks, and the main figures. */
void report_add_overview(struct document *document, const struct report *report, guint limit);

/** Adds the charts of the build over time, and where its wall time went. */
void report_add_timeline(struct document *document, const struct report *report);

/** Adds how far the build scales, and what stops it there. */
void report_add_scaling(struct document *document, const struct report *report);
void report_put_scaling(struct json_writer *json, const struct report *report);

/** Returns which machine the findings are for, and what they save together; or NULL. */
char *report_describe_savings(const struct report *report);

void report_add_finding(struct document *document, const struct finding *finding,
                        bool with_evidence, bool with_advice);

/**
 * Returns the lists of the report as struct table *, each with a title and from 1 to @rows rows. A
 * row is a name and then figures, the most telling first.
 */
GPtrArray *report_tables(const struct report *report, guint rows);
