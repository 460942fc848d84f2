/* A pull-request comment holds 65,536 characters, so every list here has a limit. */
#include "cli/diff/diff.h"

#include "render/markdown.h"
#include "render/terminal.h"

#include <stdlib.h>

enum {
    MAX_BYTES = 60000,
    GROUPS_SHOWN = 10,
    JOBS_SHOWN = 25,
    NOTES_SHOWN = 10,
    TREND_POINTS = 60,
};

/* Within a code span nothing is markup, and a name has no backquote that could end it. */
static void write_sentence(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    g_auto(GStrv) parts = g_strsplit(text, "`", -1);
    for (size_t i = 0; parts[i]; i++) {
        g_autofree char *safe = terminal_printable(parts[i]);
        bool is_name = i % 2 && parts[i + 1] && *safe;
        if (is_name && !strpbrk(safe, "<>&|@[")) {
            fprintf(out, "`%s`", safe);
            continue;
        }
        /* What surrounds a name keeps its spaces as they are, for a readable source. */
        fputs(g_str_has_prefix(safe, " ") ? " " : "", out);
        const char *tail = strlen(safe) > 1 && g_str_has_suffix(safe, " ") ? " " : "";
        markdown_wrap(out, "", g_strstrip(safe), tail);
    }
    fputs(after, out);
}

static void write_groups(FILE *out, const struct comparison *comparison, guint limit)
{
    for (guint i = 0; i < MIN(comparison->groups->len, limit); i++) {
        const struct cause_group *group = comparison->groups->pdata[i];
        g_autofree char *cost = diff_group_cost(comparison, group);
        g_autofree char *text = diff_group_text(group);
        g_autofree char *examples = diff_group_examples(group);
        write_sentence(out, "- ", text, "");
        fprintf(out, ": **%s**", cost);
        if (examples)
            write_sentence(out, " (", examples, ")");
        fputc('\n', out);
    }
    if (comparison->groups->len > limit)
        fprintf(out, "- and %u smaller changes\n", comparison->groups->len - limit);
    fputs(comparison->groups->len ? "\n" : "", out);
}

static void write_jobs(FILE *out, const struct comparison *comparison, guint limit)
{
    uint32_t changed = diff_changed_count(comparison);
    if (changed <= comparison->groups->len && changed <= GROUPS_SHOWN)
        return;
    g_autoptr(table) largest = diff_job_table(comparison, limit);
    fprintf(out, "<details><summary>The largest %u of %u changed jobs</summary>\n\n",
            table_row_count(largest), changed);
    markdown_table(out, largest);
    fputs("</details>\n\n", out);
}

static void write_trend(FILE *out, const struct trend *trend, guint limit)
{
    g_autofree char *line = diff_sparkline(trend, TREND_POINTS);
    fprintf(out, "Trend of %s time, oldest first: `%s`\n\n", trend->has_cpu ? "CPU" : "wall", line);
    guint left = trend->steps->len;
    for (const struct trend_point *point = trend->points; point < trend->points + trend->count;
         point++) {
        if (!point->step || left-- > limit)
            continue;
        g_autofree char *text = diff_step_text(point);
        g_autofree char *sentence = g_strconcat("Stepped ", text, NULL);
        write_sentence(out, "- ", sentence, left ? "\n" : "\n\n");
    }
}

/* Each list has its usual length divided by @brevity. */
static void write_comment(const struct diff *diff, FILE *out, guint brevity)
{
    const struct comparison *comparison = diff->comparison;
    guint notes = NOTES_SHOWN / brevity;
    g_autofree char *headline = diff_headline(diff);
    markdown_wrap(out, "### ", headline, "\n\n");
    for (guint i = 0; i < MIN(diff->warnings->len, notes); i++)
        markdown_wrap(out, "> **Warning:** ", diff->warnings->pdata[i], "\n\n");
    for (guint i = 0; i < MIN(diff->gates->len, notes); i++) {
        const struct gate *gate = &g_array_index(diff->gates, struct gate, i);
        g_autofree char *text = diff_gate_text(diff, gate);
        bool is_bold = gate->result >= GATE_UNJUDGED;
        markdown_wrap(out, is_bold ? "**" : "", text, is_bold ? "**\n\n" : "\n\n");
    }
    write_groups(out, comparison, GROUPS_SHOWN / brevity);
    g_autofree char *schedule = diff_schedule_text(comparison);
    if (schedule)
        write_sentence(out, "", schedule, "\n\n");
    g_autoptr(table) metrics = diff_metric_table(comparison);
    markdown_table(out, metrics);
    g_autofree char *advice = diff_advice(diff);
    if (advice)
        write_sentence(out, "", advice, "\n\n");
    if (diff->trend)
        write_trend(out, diff->trend, notes);
    write_jobs(out, comparison, JOBS_SHOWN / brevity);

    g_autofree char *base = diff_side_name(comparison->base);
    g_autofree char *new = diff_side_name(comparison->new);
    g_autofree char *machine = diff_machine_text(comparison);
    fprintf(out, "Verdict: **%s**. ", diff_status_name(diff->verdict));
    markdown_wrap(out, "Base: ", base, ". ");
    markdown_wrap(out, "New: ", new, ". ");
    markdown_wrap(out, "", machine, "\n");
}

void diff_write_markdown(const struct diff *diff, FILE *out)
{
    /* Only names that are nearly all escapes need a second round. */
    for (guint brevity = 1;; brevity *= 2) {
        char *text = NULL;
        size_t size = 0;
        FILE *builder = open_memstream(&text, &size);
        g_assert(builder);
        write_comment(diff, builder, brevity);
        fclose(builder);
        if (size <= MAX_BYTES)
            fputs(text, out);
        free(text);
        if (size <= MAX_BYTES)
            return;
    }
}
