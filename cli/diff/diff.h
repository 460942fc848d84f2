/* The result of `buildprof diff`, and the sentences that its document and its JSON share. */
#pragma once

#include "analysis/compare/reproducibility.h"
#include "analysis/compare/trend.h"
#include "cli/cache_miss_text.h"
#include "history/series.h"
#include "render/document.h"
#include "render/json.h"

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

    /* Of the latest recording of each side. They have no part in the verdict. */
    const struct cache_misses *misses;
    const GPtrArray *new_names; /* of the jobs that those refer to */
    const struct reproducibility *reproducibility;
};

/** Markdown always fits a comment on a pull request. */
void diff_write_document(const struct diff *diff, FILE *out, enum render_format format);
void diff_write_json(const struct diff *diff, FILE *out);

/* This section is left out of a document if it has nothing to say. */
void diff_add_reproducibility(struct document *document, const struct diff *diff, guint limit);
void diff_put_reproducibility(struct json_writer *json, const struct diff *diff);

/** Says that there is nothing to compare with, and so that none of @gates can be judged. */
void diff_write_no_base(const GArray *gates, FILE *out, enum render_format format);

/** How a history words the causes of its steps. */
extern const struct wording diff_wording;

/* The caller frees the texts below. They may hold any bytes, with names in pairs of backquotes. */

/** "slower", "same": the name in JSON. */
const char *diff_status_name(enum change_status status);

/** "Slower: CPU time +14%, wall time +12%". */
char *diff_headline(const struct diff *diff);

/** Returns what would settle an inconclusive verdict, or NULL for any other. */
char *diff_advice(const struct diff *diff);

/** Returns how and why the number of jobs running at once changed, or NULL if it did not. */
char *diff_schedule_text(const struct comparison *comparison);

char *diff_gate_text(const struct diff *diff, const struct gate *gate);

/** "412 jobs now read `regex.h`". */
char *diff_group_text(const struct cause_group *group);

/** "+18% at b.buildprof: 3 jobs now read `x.h`", for a point that has a step. */
char *diff_step_text(const struct trend_point *point);
