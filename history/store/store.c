/* Turns the store's structs into the rows of database.h, and back. */
#include "history/store/store.h"

#include "base/arrays.h"
#include "base/error.h"
#include "history/store/clickhouse_http.h"
#include "history/store/database.h"

#include <math.h>
#include <string.h>
#include <zstd.h>

enum {
    PACKED_LEVEL = 9,
    MOST_PACKED_BYTES = 1 << 30,
};

#define MOST_NS 1e17 /* three years; sums of a few such still fit */

struct store {
    struct database *database;
    char *name;
    GPtrArray *answers, *arrays, *vectors; /* what it has lent: rows, GArray and char ** */
};

static bool is_url(const char *address)
{
    return strstr(address, "://") != NULL;
}

static struct database *open_address(const char *address, bool will_add, GError **error)
{
    if (!is_url(address)) {
        g_autofree char *folder = g_path_get_dirname(address);
        if (will_add)
            g_mkdir_with_parents(folder, 0777); /* if it fails, so does the next step */
        return sqlite_open(address, will_add, error);
    }
    return clickhouse_open(address, will_add, error);
}

static bool check_address(const char *address, GError **error)
{
    if (!*address)
        return error_set(error, "the store's name is empty; give a file or a URL");
    /* As a file, it would take the builds and be gone with the CI job. It may hold a login. */
    if (g_regex_match_simple("^[^/]+:\\d+(/?$|/?\\?)|[/?&]database=", address, G_REGEX_RAW, 0) &&
        !is_url(address) && !g_file_test(address, G_FILE_TEST_EXISTS))
        return error_set(error, "the store looks like a server; start it with http:// or https://");
    if (!is_url(address))
        return true;
    if (!g_str_has_prefix(address, "http://") && !g_str_has_prefix(address, "https://"))
        return error_set(error, "a store is a file, or ClickHouse's http:// or https:// address");
    return clickhouse_check_url(address, error);
}

struct store *store_open(const char *address, bool will_add, GError **error)
{
    const char *chosen = g_getenv("BUILDPROF_STORE");
    g_autofree char *name = address             ? g_strdup(address)
                            : chosen && *chosen ? g_strdup(chosen)
                                                : g_build_filename(g_get_user_data_dir(),
                                                                   "buildprof", "history.db", NULL);
    if (!check_address(name, error))
        return NULL;
    struct database *database = open_address(name, will_add, error);
    if (!database) {
        g_prefix_error(error, "cannot use the store %s: ", name);
        return NULL;
    }
    struct store store = {database, g_steal_pointer(&name),
                          g_ptr_array_new_with_free_func((GDestroyNotify)rows_free),
                          g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                          g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev)};
    return g_memdup2(&store, sizeof store);
}

void store_close(struct store *self)
{
    self->database->close(self->database);
    g_ptr_array_unref(self->answers);
    g_ptr_array_unref(self->arrays);
    g_ptr_array_unref(self->vectors);
    g_free(self->name);
    g_free(self);
}

const char *store_name(const struct store *self)
{
    return self->name;
}

static bool name_in_error(const struct store *self, bool is_good, GError **error)
{
    if (!is_good)
        g_prefix_error(error, "cannot use the store %s: ", self->name);
    return is_good;
}

/* A list is one text, with a line for each item. */
static void put_lines(struct rows *rows, char *const *lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (char *const *line = lines; *line; line++) {
        g_autoptr(GString) escaped = g_string_new(*line);
        g_string_replace(escaped, "\\", "\\\\", 0);
        g_string_replace(escaped, "\n", "\\n", 0);
        g_string_append_c(g_string_append(text, escaped->str), '\n');
    }
    rows_put_text(rows, text->str);
}

static char **take_lines(struct store *self, const struct value *value)
{
    GPtrArray *lines = g_ptr_array_new();
    for (const char *at = value->text, *end; (end = strchr(at, '\n')); at = end + 1) {
        g_autofree char *line = g_strndup(at, (size_t)(end - at));
        g_ptr_array_add(lines, g_strcompress(line));
    }
    g_ptr_array_add(lines, NULL);
    char **vector = (char **)g_ptr_array_free(lines, FALSE);
    g_ptr_array_add(self->vectors, vector);
    return vector;
}

static void put_series(struct rows *rows, struct series_key series)
{
    rows_put_text(rows, series.project);
    rows_put_text(rows, series.ci_job);
    rows_put_text(rows, series.branch);
}

static struct series_key take_series(const struct value *row)
{
    return (struct series_key){row[0].text, row[1].text, row[2].text};
}

static void put_job(struct rows *rows, struct job_key job)
{
    rows_put_text(rows, job.name);
    rows_put_text(rows, job.output);
}

static void put_interval(struct rows *rows, struct interval interval)
{
    rows_put_real(rows, interval.estimate);
    rows_put_real(rows, interval.low);
    rows_put_real(rows, interval.high);
}

/* Anyone may have written to the tables, so figures are kept to where arithmetic is safe. */
static int64_t take_amount(const struct value *value)
{
    return CLAMP(value->number, 0, (int64_t)MOST_NS);
}

static double take_real(const struct value *value)
{
    return isfinite(value->real) ? value->real : 0;
}

static struct interval take_interval(const struct value *row)
{
    return (struct interval){take_real(row), take_real(row + 1), take_real(row + 2)};
}

static GBytes *compress(GBytes *packed)
{
    size_t size, room = ZSTD_compressBound(g_bytes_get_size(packed));
    const void *data = g_bytes_get_data(packed, &size);
    void *out = g_malloc(room);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, PACKED_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size = ZSTD_compress2(context, out, room, data, size);
    ZSTD_freeCCtx(context);
    g_assert(!ZSTD_isError(size));
    return g_bytes_new_take(out, size);
}

static struct rows *recording_row(const struct stored_recording *recording)
{
    struct rows *row = rows_new(RECORDING_TYPES);
    put_series(row, recording->series);
    rows_put_text(row, recording->id);
    rows_put_number(row, recording->start_unix_ns);
    put_lines(row, recording->labels);
    rows_put_text(row, recording->command);
    rows_put_text(row, recording->machine);
    rows_put_number(row, recording->succeeded);
    rows_put_number(row, recording->is_clean);
    rows_put_number(row, recording->has_cpu);
    rows_put_number(row, recording->wall_ns);
    rows_put_number(row, recording->own_wall_ns);
    rows_put_number(row, recording->cpu_ns);
    rows_put_number(row, recording->job_count);
    rows_put_text(row, recording->cache);
    rows_put_number(row, recording->cache_hits);
    rows_put_number(row, recording->cache_misses);
    return row;
}

bool store_add(struct store *self, const struct stored_recording *recording, const GArray *runs,
               GBytes *packed, bool *is_new, GError **error)
{
    if (g_bytes_get_size(packed) > MOST_PACKED_BYTES)
        return error_set(error, "its summary would be over 1 GB; record the build in parts");
    g_autoptr(rows) row = recording_row(recording);
    g_autoptr(rows) jobs = rows_new(JOB_TYPES);
    FOR_ROWS (const struct stored_run, run, runs) {
        put_job(jobs, run->key);
        rows_put_number(jobs, run->cpu_ns);
        rows_put_number(jobs, run->wall_ns);
        rows_put_number(jobs, run->failed);
        rows_put_number(jobs, run->cache_hits);
        rows_put_number(jobs, run->cache_misses);
    }
    g_autoptr(GBytes) summary = compress(packed);
    return name_in_error(
        self, self->database->add_recording(self->database, row, jobs, summary, is_new, error),
        error);
}

bool store_add_changes(struct store *self, const GPtrArray *changes, GError **error)
{
    g_autoptr(rows) rows = rows_new(CHANGE_TYPES);
    FOR_ITEMS (const struct stored_change, change, changes) {
        put_series(rows, change->series);
        rows_put_text(rows, change->build);
        rows_put_text(rows, change->previous);
        rows_put_text(rows, change->base);
        rows_put_number(rows, change->is_by_job);
        rows_put_real(rows, change->base_cpu_ns);
        put_interval(rows, change->cpu);
        put_interval(rows, change->wall);
        rows_put_real(rows, change->time_factor);
        put_lines(rows, change->causes);
    }
    return !changes->len ||
           name_in_error(self, self->database->add_changes(self->database, rows, error), error);
}

static struct rows *ask(struct store *self, enum question question, const struct rows *wanted,
                        const char *types, GError **error)
{
    g_autoptr(rows) answer = rows_new(types);
    bool is_good = self->database->ask(self->database, question, wanted, answer, error);
    return name_in_error(self, is_good, error) ? g_steal_pointer(&answer) : NULL;
}

/* Asks about each of @series, and keeps the answer. */
static const struct rows *ask_series(struct store *self, enum question question,
                                     const struct series_key *series, guint count,
                                     const char *types, GError **error)
{
    g_autoptr(rows) wanted = rows_new("sss");
    for (guint i = 0; i < count; i++)
        put_series(wanted, series[i]);
    struct rows *answer = ask(self, question, question == ASK_SERIES ? NULL : wanted, types, error);
    if (answer)
        g_ptr_array_add(self->answers, answer);
    return answer;
}

static GArray *lend_array(struct store *self, size_t element_size)
{
    GArray *array = g_array_new(FALSE, TRUE, (guint)element_size);
    g_ptr_array_add(self->arrays, array);
    return array;
}

GArray *store_list_series(struct store *self, GError **error)
{
    const struct rows *answer = ask_series(self, ASK_SERIES, NULL, 0, "sssii", error);
    GArray *all = answer ? lend_array(self, sizeof(struct stored_series)) : NULL;
    for (guint i = 0; answer && i < rows_count(answer); i++) {
        const struct value *row = rows_at(answer, i);
        struct stored_series series = {take_series(row), take_amount(row + 3), row[4].number};
        g_array_append_val(all, series);
    }
    return all;
}

GArray *store_list_recordings(struct store *self, const GArray *series, GError **error)
{
    const struct rows *answer = ask_series(self, ASK_RECORDINGS, (struct series_key *)series->data,
                                           series->len, RECORDING_TYPES, error);
    GArray *all = answer ? lend_array(self, sizeof(struct stored_recording)) : NULL;
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; answer && i < rows_count(answer); i++) {
        const struct value *row = rows_at(answer, i);
        if (!g_hash_table_add(ids, (char *)row[RECORDING_ID].text))
            continue;
        struct stored_recording recording = {
            .series = take_series(row),
            .id = row[RECORDING_ID].text,
            .start_unix_ns = row[RECORDING_START].number,
            .labels = take_lines(self, row + 5),
            .command = row[6].text,
            .machine = row[7].text,
            .succeeded = row[8].number,
            .is_clean = row[9].number,
            .has_cpu = row[10].number,
            .wall_ns = take_amount(row + 11),
            .own_wall_ns = take_amount(row + 12),
            .cpu_ns = take_amount(row + 13),
            .job_count = take_amount(row + 14),
            .cache = row[15].text,
            .cache_hits = take_amount(row + 16),
            .cache_misses = take_amount(row + 17),
        };
        g_array_append_val(all, recording);
    }
    return all;
}

GArray *store_list_changes(struct store *self, struct series_key series, GError **error)
{
    const struct rows *answer = ask_series(self, ASK_CHANGES, &series, 1, CHANGE_TYPES, error);
    GArray *all = answer ? lend_array(self, sizeof(struct stored_change)) : NULL;
    for (guint i = 0; answer && i < rows_count(answer); i++) {
        const struct value *row = rows_at(answer, i);
        struct stored_change change = {
            .series = take_series(row),
            .build = row[3].text,
            .previous = row[4].text,
            .base = row[5].text,
            .is_by_job = row[6].number,
            .base_cpu_ns = take_real(row + 7),
            .cpu = take_interval(row + 8),
            .wall = take_interval(row + 11),
            .time_factor = take_real(row + 14),
            .causes = take_lines(self, row + 15),
        };
        g_array_append_val(all, change);
    }
    return all;
}

static guint job_key_hash(const void *data)
{
    const struct job_key *key = data;
    return g_str_hash(key->name) * 31 + g_str_hash(key->output);
}

static gboolean job_key_equal(const void *a, const void *b)
{
    const struct job_key *x = a, *y = b;
    return strcmp(x->name, y->name) == 0 && strcmp(x->output, y->output) == 0;
}

GArray *store_list_job_totals(struct store *self, const GArray *series, GError **error)
{
    const struct rows *answer = ask_series(self, ASK_JOB_TOTALS, (struct series_key *)series->data,
                                           series->len, "ssiiiididd", error);
    GArray *all = answer ? lend_array(self, sizeof(struct job_total)) : NULL;
    g_autoptr(GHashTable) positions =
        g_hash_table_new_full(job_key_hash, job_key_equal, g_free, NULL);
    for (guint i = 0; answer && i < rows_count(answer); i++) {
        const struct value *row = rows_at(answer, i);
        struct job_key key = {row[0].text, row[1].text};
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, &key));
        if (!position) {
            position = g_array_append_vals(all, &(struct job_total){key}, 1)->len;
            g_hash_table_insert(positions, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(position));
        }
        struct job_total *total = &g_array_index(all, struct job_total, position - 1);
        total->recordings += take_amount(row + 2);
        total->failures += take_amount(row + 3);
        total->cache_hits += take_amount(row + 4);
        total->cache_misses += take_amount(row + 5);
        total->cpu_ns += take_real(row + 6);
        total->full_runs += take_amount(row + 7);
        total->full_cpu_ns += take_real(row + 8);
        total->full_cpu_squares += take_real(row + 9);
    }
    return all;
}

static GBytes *decompress(const struct value *summary)
{
    unsigned long long size = ZSTD_getFrameContentSize(summary->text, summary->size);
    if (size > MOST_PACKED_BYTES)
        return NULL;
    g_autofree void *packed = g_malloc(size);
    bool is_whole = ZSTD_decompress(packed, size, summary->text, summary->size) == size;
    return is_whole ? g_bytes_new_take(g_steal_pointer(&packed), size) : NULL;
}

GBytes *store_read_packed(struct store *self, const struct stored_recording *recording,
                          GError **error)
{
    g_autoptr(rows) wanted = rows_new("sssis");
    put_series(wanted, recording->series);
    rows_put_number(wanted, recording->start_unix_ns);
    rows_put_text(wanted, recording->id);
    g_autoptr(rows) answer = ask(self, ASK_SUMMARY, wanted, "b", error);
    GBytes *packed = answer && rows_count(answer) ? decompress(rows_at(answer, 0)) : NULL;
    if (answer && !packed)
        error_set(error, "the store %s is damaged, as the summary of the recording %s is not whole",
                  self->name, recording->id);
    return packed;
}

GHashTable *store_sum_jobs(struct store *self, const GArray *series, const GArray *jobs,
                           GError **error)
{
    GHashTable *sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(rows) wanted = rows_new("sssss");
    FOR_ROWS (const struct series_key, key, series) {
        FOR_ROWS (const struct job_key, job, jobs) {
            put_series(wanted, *key);
            put_job(wanted, *job);
        }
    }
    g_autoptr(rows) answer = ask(self, ASK_JOB_RUNS, wanted, "siiii", error);
    for (guint i = 0; answer && i < rows_count(answer); i++) {
        const struct value *row = rows_at(answer, i);
        struct job_sum *sum = g_hash_table_lookup(sums, row[0].text);
        if (!sum)
            g_hash_table_insert(sums, g_strdup(row[0].text), sum = g_new0(struct job_sum, 1));
        sum->jobs += take_amount(row + 1);
        sum->full_runs += take_amount(row + 2);
        sum->cpu_ns += take_amount(row + 3);
        sum->wall_ns += take_amount(row + 4);
    }
    if (!answer)
        g_clear_pointer(&sums, g_hash_table_unref);
    return sums;
}

GHashTable *store_find_last_runs(struct store *self, struct series_key series, const GArray *runs,
                                 int64_t from_ns, int64_t before_ns, GError **error)
{
    g_autoptr(rows) wanted = rows_new("sssssiii");
    FOR_ROWS (const struct stored_run, run, runs) {
        put_series(wanted, series);
        put_job(wanted, run->key);
        rows_put_number(wanted, run->cache_hits > 0);
        rows_put_number(wanted, from_ns);
        rows_put_number(wanted, before_ns);
    }
    g_autoptr(rows) answer = ask(self, ASK_LAST_RUNS, wanted, "s", error);
    if (!answer)
        return NULL;
    GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < rows_count(answer); i++) {
        const char *id = rows_at(answer, i)->text;
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, id));
        g_hash_table_insert(counts, g_strdup(id), GUINT_TO_POINTER(count + 1));
    }
    return counts;
}
