/* The store that is a ClickHouse server. Its SQL is the same for 18.16 and for current releases.
 * The former has no parameters, so what is wanted goes along as a table of external data. */
#include "history/store/clickhouse_http.h"
#include "history/store/database.h"

#include <clickhouse_schema.h>

struct clickhouse {
    struct database base;
    char *url;
    bool has_tables;
};

#define SERIES_COLUMNS "project String, ci_job String, branch String"
#define JOB_COLUMNS SERIES_COLUMNS ", name String, output String"
#define IN_SERIES "(project, ci_job, branch) IN (SELECT project, ci_job, branch FROM wanted)"
#define RECORDINGS " FROM buildprof_v1_recordings FINAL "
#define IS_FULL "(jobs.cache_hits + jobs.failed = 0)"

static const struct {
    const char *wanted, *sql;
} questions[QUESTION_COUNT] = {
    [ASK_SERIES] = {NULL, "SELECT project, ci_job, branch, toInt64(uniqExact(id)), "
                          "max(start_unix_ns) FROM buildprof_v1_recordings "
                          "GROUP BY project, ci_job, branch"},
    [ASK_RECORDINGS] =
        {SERIES_COLUMNS,
         "SELECT project, ci_job, branch, id, start_unix_ns, labels, command, "
         "machine, succeeded, is_clean, has_cpu, wall_ns, own_wall_ns, cpu_ns, job_count, cache, "
         "cache_hits, cache_misses FROM buildprof_v1_recordings WHERE " IN_SERIES},
    [ASK_SUMMARY] = {SERIES_COLUMNS ", start_unix_ns Int64, id String",
                     "SELECT packed FROM buildprof_v1_recordings WHERE "
                     "(project, ci_job, branch, start_unix_ns, id) IN wanted"},
    [ASK_CHANGES] = {SERIES_COLUMNS, "SELECT * FROM buildprof_v1_changes WHERE " IN_SERIES},
    [ASK_JOB_TOTALS] =
        {SERIES_COLUMNS,
         "SELECT any(jobs.name), any(jobs.output), toInt64(count()), sum(jobs.failed), "
         "sum(jobs.cache_hits), sum(jobs.cache_misses), sum(toFloat64(jobs.cpu_ns)), "
         "toInt64(countIf" IS_FULL "), sumIf(toFloat64(jobs.cpu_ns), " IS_FULL "), "
         "sumIf(toFloat64(jobs.cpu_ns) * jobs.cpu_ns, " IS_FULL ")" RECORDINGS
         "ARRAY JOIN jobs WHERE " IN_SERIES " GROUP BY cityHash64(jobs.name, jobs.output)"},
    [ASK_JOB_RUNS] = {JOB_COLUMNS,
                      "SELECT id, toInt64(count()), toInt64(countIf" IS_FULL "), sum(jobs.cpu_ns), "
                      "sum(jobs.wall_ns)" RECORDINGS "ARRAY JOIN jobs WHERE " IN_SERIES
                      " AND (jobs.name, jobs.output) IN (SELECT name, output FROM wanted) "
                      "GROUP BY id"},
    [ASK_LAST_RUNS] = {JOB_COLUMNS ", is_hit Int64, from_ns Int64, before_ns Int64",
                       "SELECT argMax(id, start_unix_ns) FROM buildprof_v1_recordings "
                       "ARRAY JOIN jobs WHERE " IN_SERIES " AND succeeded != 0 AND "
                       "start_unix_ns >= (SELECT min(from_ns) FROM wanted) AND "
                       "start_unix_ns < (SELECT max(before_ns) FROM wanted) AND "
                       "(jobs.name, jobs.output, toInt64(jobs.cache_hits > 0)) IN "
                       "(SELECT name, output, is_hit FROM wanted) GROUP BY jobs.name, jobs.output"},
};

static GByteArray *encode_rows(const struct rows *rows)
{
    GByteArray *data = g_byte_array_new();
    for (guint i = 0; rows && i < rows->values->len; i++)
        clickhouse_encode(data, rows->types[i % rows->width], rows_at(rows, 0) + i);
    return data;
}

/* FINAL doubles the time, and is needed only until the server has merged away a row that two jobs
 * added at one moment. */
static bool drop_needless_final(const struct clickhouse *self, GString *sql,
                                struct clickhouse_request request, GError **error)
{
    if (!strstr(sql->str, " FINAL "))
        return true;
    g_autoptr(rows) copies = rows_new("i");
    request.sql =
        "SELECT toInt64(count() - uniqExact(id)) FROM buildprof_v1_recordings WHERE " IN_SERIES;
    request.answer = copies;
    if (!clickhouse_send(self->url, request, error))
        return false;
    if (rows_count(copies) && !rows_at(copies, 0)->number)
        g_string_replace(sql, " FINAL ", " ", 0);
    return true;
}

static bool ask(struct database *base, enum question question, const struct rows *wanted,
                struct rows *answer, GError **error)
{
    const struct clickhouse *self = (struct clickhouse *)base;
    if (!self->has_tables || (wanted && !rows_count(wanted)))
        return true;
    g_autoptr(GByteArray) data = encode_rows(wanted);
    g_autoptr(GString) sql = g_string_new(questions[question].sql);
    struct clickhouse_request request = {NULL, data, questions[question].wanted, answer};
    if (!drop_needless_final(self, sql, request, error))
        return false;
    request.sql = sql->str;
    return clickhouse_send(self->url, request, error);
}

static bool insert(const struct clickhouse *self, const char *sql, const GByteArray *data,
                   GError **error)
{
    return clickhouse_send(self->url, (struct clickhouse_request){sql, data}, error);
}

static bool add_recording(struct database *base, const struct rows *recording,
                          const struct rows *jobs, GBytes *summary, bool *is_new, GError **error)
{
    const struct clickhouse *self = (struct clickhouse *)base;
    g_autoptr(GByteArray) id = g_byte_array_new();
    clickhouse_encode(id, TYPE_TEXT, &rows_at(recording, 0)[RECORDING_ID]);
    g_autoptr(rows) found = rows_new("s");
    const char *sql = "SELECT id FROM buildprof_v1_recordings WHERE id IN wanted";
    if (!clickhouse_send(self->url, (struct clickhouse_request){sql, id, "id String", found},
                         error))
        return false;
    *is_new = !rows_count(found);
    if (!*is_new)
        return true;

    g_autoptr(GByteArray) data = encode_rows(recording);
    struct value packed;
    packed.text = g_bytes_get_data(summary, &packed.size);
    clickhouse_encode(data, TYPE_BYTES, &packed);
    for (guint column = 0; column < jobs->width; column++) {
        clickhouse_encode_length(data, rows_count(jobs));
        for (guint i = 0; i < rows_count(jobs); i++)
            clickhouse_encode(data, jobs->types[column], &rows_at(jobs, i)[column]);
    }
    return insert(self, "INSERT INTO buildprof_v1_recordings FORMAT RowBinary", data, error);
}

static bool add_changes(struct database *base, const struct rows *changes, GError **error)
{
    g_autoptr(GByteArray) data = encode_rows(changes);
    return insert((struct clickhouse *)base, "INSERT INTO buildprof_v1_changes FORMAT RowBinary",
                  data, error);
}

static void close_client(struct database *base)
{
    g_free(((struct clickhouse *)base)->url);
    g_free(base);
}

static bool find_tables(struct clickhouse *self, GError **error)
{
    g_autoptr(rows) names = rows_new("s");
    const char *sql = "SELECT name FROM system.tables WHERE database = currentDatabase() AND "
                      "name IN ('buildprof_v1_recordings', 'buildprof_v1_changes')";
    bool is_good =
        clickhouse_send(self->url, (struct clickhouse_request){sql, .answer = names}, error);
    self->has_tables = rows_count(names) == 2;
    return is_good;
}

/* A request holds one statement. */
static bool make_tables(struct clickhouse *self, GError **error)
{
    g_auto(GStrv) statements = g_strsplit(clickhouse_schema, ";\n", -1);
    for (char **sql = statements; *sql && **sql; sql++) {
        if (!insert(self, *sql, NULL, error))
            return false;
    }
    return self->has_tables = true;
}

struct database *clickhouse_open(const char *url, bool will_add, GError **error)
{
    struct clickhouse *self = g_new0(struct clickhouse, 1);
    *self = (struct clickhouse){{ask, add_recording, add_changes, close_client}, g_strdup(url)};
    if (find_tables(self, error) && (self->has_tables || !will_add || make_tables(self, error)))
        return &self->base;
    close_client(&self->base);
    return NULL;
}
