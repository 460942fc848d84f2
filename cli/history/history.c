#include "cli/history/history.h"

#include "base/arrays.h"
#include "base/error.h"
#include "cli/diff/diff.h"
#include "cli/labels.h"
#include "cli/result.h"
#include "history/job_trend.h"
#include "model/labels.h"

/* What the options ask for. NULL lets all through. */
typedef struct question {
    char *store, *project, *ci_job, *branch, *pattern;
} question;

static void question_clear(struct question *question)
{
    g_free(question->store);
    g_free(question->project);
    g_free(question->ci_job);
    g_free(question->branch);
    g_free(question->pattern);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(question, question_clear)

struct job_sum history_measured(const struct history *history, const struct history_build *build)
{
    if (history->sums)
        return job_trend_sum(build, history->sums);
    return (struct job_sum){build->sum.job_count, 0, build->sum.cpu_ns, build->sum.wall_ns};
}

static bool lets_through(const char *wanted, const char *value)
{
    return !wanted || g_str_equal(wanted, value);
}

static GArray *select_series(const GArray *all, const struct question *question)
{
    GArray *listed = g_array_new(FALSE, FALSE, sizeof(struct stored_series));
    FOR_ROWS (const struct stored_series, series, all) {
        if (lets_through(question->project, series->key.project) &&
            lets_through(question->ci_job, series->key.ci_job) &&
            lets_through(question->branch, series->key.branch))
            g_array_append_vals(listed, series, 1);
    }
    return listed;
}

/* Returns the keys of @listed; with @like, only those of its project and CI job. */
static GArray *keys_of(const GArray *listed, const struct series_key *like)
{
    GArray *keys = g_array_new(FALSE, FALSE, sizeof(struct series_key));
    FOR_ROWS (const struct stored_series, series, listed) {
        if (!like || (g_str_equal(series->key.project, like->project) &&
                      g_str_equal(series->key.ci_job, like->ci_job)))
            g_array_append_val(keys, series->key);
    }
    return keys;
}

/* Leaves in @totals only the jobs that match, and returns their keys. */
static GArray *keep_matching(GArray *totals, const GRegex *pattern)
{
    GArray *keys = g_array_new(FALSE, FALSE, sizeof(struct job_key));
    FOR_ROWS (const struct job_total, job, totals) {
        if (g_regex_match(pattern, job->key.name, 0, NULL) ||
            (*job->key.output && g_regex_match(pattern, job->key.output, 0, NULL))) {
            g_array_index(totals, struct job_total, keys->len) = *job;
            g_array_append_val(keys, job->key);
        }
    }
    g_array_set_size(totals, keys->len);
    return keys;
}

static bool write_answer(const struct history *history, const struct result *result, GError **error)
{
    g_autoptr(output) out = output_open(result->path, error);
    if (!out)
        return false;
    if (result->format == RENDER_JSON)
        history_write_json(history, output_stream(out));
    else
        history_write_document(history, output_stream(out), result->format);
    return output_commit(out, error);
}

static bool follow(struct history *history, struct store *store, struct series_key key,
                   const GRegex *pattern, const struct result *result, GError **error)
{
    g_autoptr(GArray) branches = keys_of(history->listed, &key);
    GArray *totals = store_list_job_totals(store, branches, error);
    g_autoptr(GArray) jobs = totals && pattern ? keep_matching(totals, pattern) : NULL;
    if (jobs && !jobs->len)
        return error_set(error,
                         "no job's name or output matches '%s'; 'buildprof history' lists "
                         "the costliest",
                         history->pattern);
    g_autoptr(GHashTable) sums = jobs ? store_sum_jobs(store, branches, jobs, error) : NULL;
    if (!totals || (jobs && !sums))
        return false;
    g_autoptr(series) series = series_new(store, key, history->builds, diff_wording, error);
    g_autoptr(history_trend) trend = series ? history_trend_new(series, jobs, sums, error) : NULL;
    if (!trend)
        return false;
    history->sums = sums;
    history->series = series;
    history->trend = trend;
    history_rank(history, totals);
    bool is_written = write_answer(history, result, error);
    for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++)
        g_ptr_array_unref(history->rankings[ranking]);
    g_array_unref(history->caches);
    return is_written;
}

static bool answer(const struct question *question, const GRegex *pattern,
                   const struct result *result, GError **error)
{
    g_autoptr(store) store = store_open(question->store, false, error);
    const GArray *all = store && output_spares(result->path, store_name(store), error)
                            ? store_list_series(store, error)
                            : NULL;
    if (!all)
        return false;
    g_autoptr(GArray) listed = select_series(all, question);
    g_autoptr(GArray) keys = keys_of(listed, NULL);
    g_autoptr(GPtrArray) builds = history_builds_list(store, keys, error);
    if (!builds)
        return false;
    struct history history = {store_name(store), question->pattern, listed->len ? listed : all,
                              builds};
    g_auto(GStrv) here = listed->len > 1 ? labels_find(NULL) : NULL;
    g_autofree char *default_branch = here ? labels_default_branch() : g_strdup("");
    const struct stored_series *main =
        series_choose_main(listed, label_get(here, LABEL_PROJECT), default_branch);
    return main ? follow(&history, store, main->key, pattern, result, error)
                : write_answer(&history, result, error);
}

static int run(const struct command *self, char **argv)
{
    g_auto(question) question = {0};
    g_auto(GStrv) labels = NULL;
    g_auto(result) result = {RESULT_ALL_FORMATS, .takes_path = true};
    const GOptionEntry entries[] = {
        {"store", 0, 0, G_OPTION_ARG_FILENAME, &question.store,
         "a file, or ClickHouse's URL, instead of the default store", "STORE"},
        {"job", 0, 0, G_OPTION_ARG_FILENAME, &question.pattern,
         "follow only the jobs whose name or output matches", "REGEX"},
        {"branch", 0, 0, G_OPTION_ARG_FILENAME, &question.branch, "only builds of this branch",
         "NAME"},
        {"project", 0, 0, G_OPTION_ARG_FILENAME, &question.project, "only builds of this project",
         "NAME"},
        {"ci-job", 0, 0, G_OPTION_ARG_FILENAME, &question.ci_job, "only builds of this job of CI",
         "NAME"},
        {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &labels,
         "with add, set or replace a label; repeatable", "KEY=VALUE"},
        {0},
    };
    g_auto(GStrv) words = result_parse(&result, self, entries, argv);
    if (g_strcmp0(words[0], "add") == 0) {
        if (question.pattern || question.branch || question.project || question.ci_job ||
            result.path || result.format != RENDER_TEXT)
            return command_misused(self, "add takes only --store and --label, as in --label "
                                         "branch=main");
        if (!words[1])
            return command_misused(self, "name the recordings to add");
        int status = labels_check(self, labels);
        return status == STATUS_OK ? history_add(question.store, words + 1, labels) : status;
    }
    if (words[0])
        return command_misused(self, "to store a recording, run 'buildprof history add %s'",
                               words[0]);
    if (labels)
        return command_misused(self, "--label is for add; choose builds with --branch, --project "
                                     "and --ci-job");
    g_autoptr(GError) error = NULL;
    g_autoptr(GRegex) pattern =
        question.pattern ? g_regex_new(question.pattern, G_REGEX_RAW, 0, &error) : NULL;
    return !error && answer(&question, pattern, &result, &error) ? STATUS_OK
                                                                 : command_failed(error);
}

const struct command history_command = {
    "history",
    "[add FILE...] [--store STORE] [--job REGEX] [--branch NAME] [--format FORMAT]",
    "Keep every build, and show the trend and what made it",
    run,
};
