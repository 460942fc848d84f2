#include "cli/record/record.h"

#include "base/arrays.h"
#include "cli/check/ask.h"
#include "cli/command.h"
#include "cli/import/merge.h"
#include "cli/import/wildcard.h"
#include "cli/io/output.h"
#include "cli/io/recording_file.h"
#include "cli/record/summary.h"
#include "recorder/sys/privileges.h"
#include "tracefmt/identify.h"
#include "tracefmt/journal/writer.h"
#include "tracefmt/trace_reader.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* While the build runs, the journal is revised only if that is over before events pile up, and
     * for at most one part in so many of the time. */
    MAX_REVISED_BYTES = 4 << 20,
    REVISION_SHARE = 200,
};

struct writing {
    const struct record_job *job;
    struct journal_writer *journal; /* NULL without a partial file */
    struct asker *asker;            /* NULL unless the drivers are to be asked */
    int64_t revision_due_us;
    bool stopped, warned;
    int outcome;
};

static void add_event(void *data, const struct event *event)
{
    const struct writing *writing = data;
    if (writing->journal)
        journal_writer_add(writing->journal, event);
    if (writing->asker && event->kind == EVENT_EXEC)
        asker_note(writing->asker, &event->exec);
}

/* A recorder that is killed should not leave behind a secret that it had come to know. */
static void revise_early(struct writing *writing)
{
    int64_t start_us = g_get_monotonic_time();
    if (start_us < writing->revision_due_us ||
        lseek(writing->job->partial->fd, 0, SEEK_CUR) > MAX_REVISED_BYTES)
        return;
    journal_writer_revise(writing->journal, NULL);
    writing->revision_due_us = start_us + (g_get_monotonic_time() - start_us) * REVISION_SHARE;
}

static void checkpoint(void *data)
{
    struct writing *writing = data;
    g_autoptr(GError) error = NULL;
    if (!writing->journal || writing->stopped)
        return;
    writing->stopped = !journal_writer_flush(writing->journal, &error);
    if (writing->stopped)
        message("recording has stopped, and the build goes on: %s", error->message);
    else
        revise_early(writing);
}

static bool holds_other_data(const char *path)
{
    if (g_str_has_suffix(path, ".buildprof") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    if (!file)
        return true;
    struct wire_span content = {(const uint8_t *)g_mapped_file_get_contents(file),
                                g_mapped_file_get_length(file)};
    return content.length && !trace_identify(&content, &(struct trace_header){0}, NULL);
}

static bool spares_all(const char *path, char *const *inputs, guint count, GError **error)
{
    for (guint i = 0; i < count; i++) {
        if (!output_spares(path, inputs[i], error))
            return false;
    }
    return true;
}

bool record_spares_inputs(const struct record_job *job, const char *path, GError **error)
{
    if (!holds_other_data(path))
        return true;
    for (char **pattern = job->imports; pattern && *pattern; pattern++) {
        const struct importer *importer;
        g_autoptr(GPtrArray) matches = wildcard_find_files(merge_split_format(*pattern, &importer));
        if (!spares_all(path, (char **)matches->pdata, matches->len, error))
            return false;
    }
    g_autofree char *program = g_find_program_in_path(job->argv[0]);
    return output_spares(path, program ? program : job->argv[0], error) &&
           spares_all(path, job->argv + 1, g_strv_length(job->argv + 1), error) &&
           output_spares(path, "-", error);
}

static bool save(const struct record_job *job, struct build *build, GError **error)
{
    const struct recording *recording = build->recording;
    /* A user may write in the working directory without the right to pass the folders above it. */
    struct stat status;
    bool is_barred = stat(job->output_absolute, &status) != 0 && errno == EACCES;
    const char *path = is_barred ? job->output : job->output_absolute;
    bool spares = record_spares_inputs(job, path, error);
    for (guint i = 0; spares && i < recording->profiles->len; i++) {
        const struct profile *profile = recording->profiles->pdata[i];
        spares = output_spares(path, profile_text(profile, profile->source), error);
    }
    if (spares)
        return save_partial(job->partial, build, path, error);
    keep_partial(job->partial, build, error);
    return false;
}

/* Even --quiet does not hide what the recording missed. */
static void print_gaps(const struct recording *recording, bool warned)
{
    g_autoptr(GHashTable) kinds = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < recording->gaps->len; i++) {
        const struct gap *gap = &g_array_index(recording->gaps, struct gap, i);
        if (g_hash_table_add(kinds, gap->kind) && !(warned && gap->ts_ns == 0))
            message("gap (%s): %s", gap->kind, gap->detail);
    }
}

static struct recording *load_journal(const struct record_job *job, GBytes *unstored,
                                      GError **error)
{
    return unstored ? trace_parse(unstored, NULL, error) : load_partial(job->partial, error);
}

/* Returns the build with its imports, free of every secret that either has given away. */
static struct recording *load(const struct writing *writing, GError **error)
{
    const struct record_job *job = writing->job;
    g_autoptr(GBytes) unstored = NULL;
    journal_writer_revise(writing->journal, &unstored);
    g_autoptr(recording) first = load_journal(job, unstored, error);
    g_clear_pointer(&unstored, g_bytes_unref);
    if (!first)
        return NULL;
    if (job->imports)
        merge_patterns(first, job->redactor, job->imports, job->quiet);
    if (job->spool)
        record_import_traces(first, job->spool, job->quiet);
    merge_redact(first, job->redactor);

    if (!first->profiles->len || !journal_writer_revise(writing->journal, &unstored))
        return g_steal_pointer(&first);
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    for (guint i = 0; i < first->profiles->len; i++)
        g_ptr_array_add(profiles, g_steal_pointer(&first->profiles->pdata[i]));
    g_clear_pointer(&first, recording_free);
    struct recording *second = load_journal(job, unstored, error);
    for (guint i = 0; second && i < profiles->len; i++)
        recording_add_profile(second, g_steal_pointer(&profiles->pdata[i]));
    return second;
}

/* The graphs go through the journal, so that they are redacted as all else is. */
static void add_declared_graphs(const struct writing *writing)
{
    g_autoptr(recording) recorded = load_partial(writing->job->partial, NULL);
    lseek(writing->job->partial->fd, 0, SEEK_END);
    if (!recorded || !recorded->ended || recorded->end.interrupt_signal)
        return;
    g_autoptr(build) build = build_new(recorded);
    g_autoptr(GPtrArray) graphs = asker_ask(writing->asker, build);
    FOR_ITEMS (const struct declared_graph, graph, graphs)
        journal_writer_add_declared(writing->journal, graph);
}

static void finish(void *data)
{
    struct writing *writing = data;
    const struct record_job *job = writing->job;
    g_autoptr(GError) error = NULL;
    if (writing->asker)
        add_declared_graphs(writing);
    g_autoptr(recording) recorded = load(writing, &error);
    if (!recorded) {
        message("no trace was written: %s", error->message);
        /* The cause may pass, as a lack of memory does. */
        if (lseek(job->partial->fd, 0, SEEK_END) == 0)
            partial_file_remove(job->partial);
        else if (access(job->partial->path, F_OK) == 0)
            message("what was recorded is in %s", job->partial->path);
        return;
    }
    g_autoptr(build) build = build_new(recorded);
    build_jobs(build);
    recording_forget_states(recorded);
    bool saved = save(job, build, &error);
    if (job->quiet)
        print_gaps(recorded, writing->warned);
    else
        summary_print(stderr, build, saved ? job->output : NULL);
    if (!saved)
        message("%s", error->message);
    writing->outcome = (saved ? WRITER_SAVED : 0) | (recorded->gaps->len ? 0 : WRITER_EXACT);
}

int record_write(struct recorder_stream *stream, void *data)
{
    const struct record_job *job = data;
    out_of_memory_catch();
    const char *warning = recorder_stream_warning(stream);
    if (warning)
        message("%s", warning);

    g_autoptr(journal_writer) journal =
        job->partial ? journal_writer_new(job->partial->fd, redactor_filter(job->redactor)) : NULL;
    g_autoptr(asker) asker = job->asks_drivers ? asker_new() : NULL;
    if (journal)
        journal_writer_name_output(journal, job->output_absolute);
    struct writing writing = {job, journal, asker, .warned = warning != NULL};
    bool ran =
        recorder_stream_read(stream, &(struct recorder_sink){add_event, checkpoint, &writing});
    if (job->partial && !ran)
        partial_file_remove(job->partial);
    g_autoptr(GError) error = NULL;
    if (job->partial && ran && !account_act_as(job->owner, finish, &writing, &error))
        message("%s; the recording is in %s", error->message, job->partial->path);
    return WRITER_FINISHED | writing.outcome;
}
