/* The result of `buildprof diff`, and the words and tables that its formats share. */
#pragma once

#include "analysis/compare/trend.h"
#include "base/units.h"
#include "render/table.h"

#include <stdio.h>

struct gate {
    const char *name; /* as in --fail-on */
    double percent;
    enum metric_kind metric; /* the one that decided */
    enum gate_result result;
};

struct diff {
    const struct comparison *comparison;
    const struct trend *trend;  /* NULL unless the base is a directory of several recordings */
    GArray *gates;              /* struct gate */
    GPtrArray *warnings;        /* char * */
    enum change_status verdict; /* the comparison's, sharpened by the gates */
};

void diff_write_text(const struct diff *diff, FILE *out);
void diff_write_markdown(const struct diff *diff, FILE *out);
void diff_write_json(const struct diff *diff, FILE *out);
void diff_write_html(const struct diff *diff, FILE *out);

/* The caller frees the texts below. They may hold any bytes, with names in pairs of backquotes. */

/** "slower", "same": the name in JSON. */
const char *diff_status_name(enum change_status status);

/** "Slower: CPU time +14%, wall time +12%". */
char *diff_headline(const struct diff *diff);

/** "base.buildprof" or "5 recordings". */
char *diff_side_name(struct side side);

/** Returns what would settle an inconclusive verdict, or NULL for any other. */
char *diff_advice(const struct diff *diff);

/** Returns how and why the number of jobs running at once changed, or NULL if it did not. */
char *diff_schedule_text(const struct comparison *comparison);

/** Returns how the machines' speeds were allowed for. */
char *diff_machine_text(const struct comparison *comparison);

char *diff_gate_text(const struct diff *diff, const struct gate *gate);

/** "412 jobs now read `regex.h`". */
char *diff_group_text(const struct cause_group *group);

/** "+38 s CPU", or "+2.0 s wall" for jobs that mostly wait. */
char *diff_group_cost(const struct comparison *comparison, const struct cause_group *group);

/** Returns the names of a group's largest jobs, or NULL if it has only one. */
char *diff_group_examples(const struct cause_group *group);

/** "+18% at b.buildprof: 3 jobs now read `x.h`", for a point that has a step. */
char *diff_step_text(const struct trend_point *point);

/** Returns the label "commit" of a recording, else the name of its file. */
char *diff_point_name(const struct trend_point *point);

/** Returns a line of bars, one for each of the last @limit points. */
char *diff_sparkline(const struct trend *trend, uint32_t limit);

/** "+14%", "-0.4%", from 0.14 and -0.004. */
struct short_text diff_percent(double share);
struct short_text diff_metric_value(enum metric_kind kind, double value);
const char *diff_metric_title(enum metric_kind kind);

/** Has a row for each metric that is known, in their order. */
struct table *diff_metric_table(const struct comparison *comparison);

/** Has a row for each of the first @limit changed jobs. */
struct table *diff_job_table(const struct comparison *comparison, uint32_t limit);
uint32_t diff_changed_count(const struct comparison *comparison);
