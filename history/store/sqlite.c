/* The store that is one file. It keeps SQLite's plain journal, so that the file can be copied into
 * a CI cache by itself, and can be shared between containers. */
#include "base/error.h"
#include "history/store/database.h"

#include <errno.h>
#include <sqlite3.h>
#include <sqlite_schema.h>
#include <unistd.h>

#define APPLICATION_ID 1651536498 /* "bppr" */
#define SCHEMA_VERSION 1
#define LOCK_WAIT_MS (10 * 60 * 1000)

struct sqlite {
    struct database base;
    sqlite3 *db;
    bool has_tables;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

#define SERIES "(SELECT number FROM series WHERE project = ?1 AND ci_job = ?2 AND branch = ?3)"
#define JOB "(SELECT number FROM jobs WHERE series = " SERIES " AND name = ?4 AND output = ?5)"

static const char *const questions[QUESTION_COUNT] = {
    [ASK_SERIES] = "SELECT project, ci_job, branch, count(*), max(start_unix_ns) FROM recordings "
                   "JOIN series ON series.number = series GROUP BY series",
    [ASK_RECORDINGS] =
        "SELECT ?1, ?2, ?3, id, start_unix_ns, labels, command, machine, succeeded, is_clean, "
        "has_cpu, wall_ns, own_wall_ns, cpu_ns, job_count, cache, cache_hits, cache_misses FROM "
        "recordings "
        "WHERE series = " SERIES,
    [ASK_SUMMARY] = "SELECT packed FROM summaries JOIN recordings ON number = recording "
                    "WHERE id = ?5",
    [ASK_CHANGES] =
        "SELECT ?1, ?2, ?3, build, previous, base, is_by_job, base_cpu_ns, cpu_change, cpu_low, "
        "cpu_high, wall_change, wall_low, wall_high, time_factor, causes FROM changes "
        "WHERE series = " SERIES,
    [ASK_JOB_TOTALS] =
        "SELECT name, output, recordings, failures, cache_hits, cache_misses, cpu_ns, full_runs, "
        "full_cpu_ns, full_cpu_squares FROM jobs WHERE series = " SERIES,
    [ASK_JOB_RUNS] = "SELECT id, 1, runs.cache_hits + failed = 0, runs.cpu_ns, runs.wall_ns "
                     "FROM runs JOIN recordings ON number = recording WHERE job = " JOB,
    [ASK_LAST_RUNS] = "SELECT id FROM runs JOIN recordings ON number = recording WHERE job = " JOB
                      " AND (runs.cache_hits > 0) = ?6 AND runs.start_unix_ns >= ?7 AND "
                      "runs.start_unix_ns < ?8 AND succeeded ORDER BY runs.start_unix_ns DESC "
                      "LIMIT 1",
};

static bool fail(const struct sqlite *self, GError **error)
{
    int cause = sqlite3_system_errno(self->db);
    return error_set(error, "%s",
                     sqlite3_errcode(self->db) == SQLITE_CANTOPEN && cause
                         ? g_strerror(cause)
                         : sqlite3_errmsg(self->db));
}

static bool execute(const struct sqlite *self, const char *sql, GError **error)
{
    return sqlite3_exec(self->db, sql, NULL, NULL, NULL) == SQLITE_OK || fail(self, error);
}

/* Ends the transaction, and keeps what it did if @is_good. */
static bool finish(const struct sqlite *self, bool is_good, GError **error)
{
    if (is_good && execute(self, "COMMIT", error))
        return true;
    execute(self, "ROLLBACK", NULL);
    return false;
}

static void bind_row(sqlite3_stmt *statement, const struct rows *rows, guint index)
{
    const struct value *row = rows_at(rows, index);
    for (int i = 0; i < MIN((int)rows->width, sqlite3_bind_parameter_count(statement)); i++) {
        if (rows->types[i] == TYPE_NUMBER)
            sqlite3_bind_int64(statement, i + 1, row[i].number);
        else if (rows->types[i] == TYPE_REAL)
            sqlite3_bind_double(statement, i + 1, row[i].real);
        else if (rows->types[i] == TYPE_TEXT)
            sqlite3_bind_text(statement, i + 1, row[i].text, -1, SQLITE_STATIC);
        else
            sqlite3_bind_blob64(statement, i + 1, row[i].text, row[i].size, SQLITE_STATIC);
    }
}

static void take_row(sqlite3_stmt *statement, struct rows *answer)
{
    for (int i = 0; i < (int)answer->width; i++) {
        if (answer->types[i] == TYPE_NUMBER) {
            rows_put_number(answer, sqlite3_column_int64(statement, i));
        } else if (answer->types[i] == TYPE_REAL) {
            rows_put_real(answer, sqlite3_column_double(statement, i));
        } else {
            const void *bytes = sqlite3_column_blob(statement, i);
            rows_put_bytes(answer, bytes, (size_t)sqlite3_column_bytes(statement, i));
        }
    }
}

/* Runs @sql once for each of @rows, or just once without. @recording is its parameter ?99. */
static bool run(const struct sqlite *self, const char *sql, const struct rows *rows,
                int64_t recording, struct rows *answer, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (sqlite3_prepare_v2(self->db, sql, -1, &statement, NULL) != SQLITE_OK)
        return fail(self, error);
    if (recording)
        sqlite3_bind_int64(statement, 99, recording);
    for (guint i = 0; i < (rows ? rows_count(rows) : 1); i++) {
        if (rows)
            bind_row(statement, rows, i);
        int status;
        while ((status = sqlite3_step(statement)) == SQLITE_ROW && answer)
            take_row(statement, answer);
        if (status != SQLITE_DONE)
            return fail(self, error);
        sqlite3_reset(statement);
    }
    return true;
}

static bool ask(struct database *base, enum question question, const struct rows *wanted,
                struct rows *answer, GError **error)
{
    const struct sqlite *self = (struct sqlite *)base;
    return !self->has_tables ||
           (execute(self, "BEGIN", error) &&
            finish(self, run(self, questions[question], wanted, 0, answer, error), error));
}

static bool add_parts(const struct sqlite *self, const struct rows *jobs, GBytes *summary,
                      GError **error)
{
    int64_t recording = sqlite3_last_insert_rowid(self->db);
    g_autoptr(rows) packed = rows_new("b");
    rows_put_bytes(packed, g_bytes_get_data(summary, NULL), g_bytes_get_size(summary));
    return run(self, "INSERT INTO summaries VALUES (?99, ?1)", packed, recording, NULL, error) &&
           run(self,
               "INSERT OR IGNORE INTO jobs (series, name, output) "
               "SELECT series, ?1, ?2 FROM recordings WHERE number = ?99",
               jobs, recording, NULL, error) &&
           run(self,
               "INSERT INTO runs SELECT jobs.number, start_unix_ns, ?99, ?3, ?4, ?5, ?6, ?7 "
               "FROM recordings JOIN jobs USING (series) "
               "WHERE recordings.number = ?99 AND name = ?1 AND output = ?2",
               jobs, recording, NULL, error);
}

static bool add_recording(struct database *base, const struct rows *recording,
                          const struct rows *jobs, GBytes *summary, bool *is_new, GError **error)
{
    const struct sqlite *self = (struct sqlite *)base;
    if (!execute(self, "BEGIN IMMEDIATE", error))
        return false;
    bool is_good =
        run(self,
            "INSERT OR IGNORE INTO series (project, ci_job, branch) SELECT ?1, ?2, ?3 "
            "WHERE NOT EXISTS (SELECT * FROM recordings WHERE id = ?4)",
            recording, 0, NULL, error) &&
        run(self,
            "INSERT INTO recordings SELECT NULL, " SERIES ", ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, "
            "?12, ?13, ?14, ?15, ?16, ?17, ?18 WHERE NOT EXISTS (SELECT * FROM recordings WHERE id "
            "= "
            "?4)",
            recording, 0, NULL, error);
    *is_new = is_good && sqlite3_changes(self->db) > 0;
    return finish(self, is_good && (!*is_new || add_parts(self, jobs, summary, error)), error);
}

static bool add_changes(struct database *base, const struct rows *changes, GError **error)
{
    const struct sqlite *self = (struct sqlite *)base;
    return execute(self, "BEGIN IMMEDIATE", error) &&
           finish(self,
                  run(self,
                      "INSERT OR IGNORE INTO changes VALUES (" SERIES ", ?4, ?5, ?6, ?7, ?8, ?9, "
                      "?10, ?11, ?12, ?13, ?14, ?15, ?16)",
                      changes, 0, NULL, error),
                  error);
}

static void close_file(struct database *base)
{
    struct sqlite *self = (struct sqlite *)base;
    sqlite3_close(self->db);
    g_free(self);
}

static bool check_tables(struct sqlite *self, GError **error)
{
    g_autoptr(rows) found = rows_new("iii");
    if (!run(self,
             "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
             "FROM pragma_application_id, pragma_user_version",
             NULL, 0, found, error))
        return false;
    const struct value *row = rows_at(found, 0);
    self->has_tables = row[2].number > 0;
    if (self->has_tables && row[0].number != APPLICATION_ID)
        return error_set(error, "it is another program's database; name a new file");
    if (self->has_tables && row[1].number != SCHEMA_VERSION)
        return error_set(error,
                         "it has version %" G_GINT64_FORMAT " of the schema, and this buildprof "
                         "knows only version %d; upgrade buildprof",
                         row[1].number, SCHEMA_VERSION);
    return true;
}

/* Another process may have made them since they were looked for. */
static bool make_tables(struct sqlite *self, GError **error)
{
    static const char stamp[] = "PRAGMA application_id = " G_STRINGIFY(
        APPLICATION_ID) "; PRAGMA user_version = " G_STRINGIFY(SCHEMA_VERSION);
    if (!execute(self, "BEGIN IMMEDIATE", error))
        return false;
    bool is_good =
        check_tables(self, error) &&
        (self->has_tables || (execute(self, sqlite_schema, error) && execute(self, stamp, error)));
    return self->has_tables = finish(self, is_good, error);
}

static bool open_file(struct sqlite *self, const char *path, bool will_add, GError **error)
{
    if (!will_add && access(path, F_OK) != 0 && errno == ENOENT)
        return true;
    /* Some names, such as ":memory:", mean something else to SQLite. */
    g_autofree char *file = g_strconcat(*path == '/' ? "" : "./", path, NULL);
    /* Even a reader has to roll back what a killed writer began. */
    int flags = SQLITE_OPEN_READWRITE | (will_add ? SQLITE_OPEN_CREATE : 0);
    if (sqlite3_open_v2(file, &self->db, flags, NULL) != SQLITE_OK)
        return fail(self, error);
    sqlite3_busy_timeout(self->db, LOCK_WAIT_MS);
    /* A build touches a page for each job. If they spilled, readers would be locked out early. */
    return check_tables(self, error) && execute(self, "PRAGMA cache_size = -65536", error) &&
           (self->has_tables || !will_add || make_tables(self, error));
}

struct database *sqlite_open(const char *path, bool will_add, GError **error)
{
    struct sqlite *self = g_new0(struct sqlite, 1);
    self->base = (struct database){ask, add_recording, add_changes, close_file};
    if (open_file(self, path, will_add, error))
        return &self->base;
    close_file(&self->base);
    return NULL;
}
