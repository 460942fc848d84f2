#include "cli/record.h"

#include "cli/command.h"
#include "cli/merge.h"
#include "cli/save.h"
#include "cli/summary.h"
#include "recorder/account.h"
#include "tracefmt/journal_writer.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static void add_event(void *data, const struct event *event)
{
    struct journal_writer *const *writer = data;
    if (*writer)
        journal_writer_add(*writer, event);
}

static void checkpoint(void *data)
{
    struct journal_writer **writer = data;
    g_autoptr(GError) error = NULL;
    if (!*writer || journal_writer_flush(*writer, &error))
        return;
    message("recording has stopped, and the build goes on: %s", error->message);
    g_clear_pointer(writer, journal_writer_free);
}

static void give_to_owner(const struct record_job *job)
{
    struct stat info;
    if (job->owner && lstat(job->output_absolute, &info) == 0 && S_ISREG(info.st_mode) &&
        lchown(job->output_absolute, job->owner->uid, job->owner->gid) < 0)
        message("cannot give %s to the user: %s", job->output, g_strerror(errno));
}

static bool save(const struct record_job *job, struct recording *recording, const struct jobs *jobs,
                 GError **error)
{
    if (job->output_resolved)
        return save_partial(job->partial, recording, jobs, job->output_resolved, job->owner, error);
    if (!save_partial(job->partial, recording, jobs, job->output_absolute, NULL, error))
        return false;
    give_to_owner(job);
    return true;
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

struct importing {
    struct recording *recording;
    const struct record_job *job;
};

static void merge_imports(void *data)
{
    const struct importing *importing = data;
    merge_patterns(importing->recording, importing->job->imports, importing->job->quiet);
}

/* The build decides what the patterns match and its user gets the trace, so a link that it leaves
 * must reach no further than that user does. */
static void import_as_owner(struct recording *recording, const struct record_job *job)
{
    struct importing importing = {recording, job};
    g_autoptr(GError) error = NULL;
    if (!job->owner)
        merge_imports(&importing);
    else if (!account_act_as(job->owner, merge_imports, &importing, &error))
        message("nothing was imported: %s; add the files with 'buildprof import --into'",
                error->message);
}

static int finish(const struct record_job *job, bool warned)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(recording) recorded = load_partial(job->partial, &error);
    if (!recorded) {
        message("no trace was written: %s", error->message);
        partial_remove(job->partial);
        return 0;
    }
    if (job->imports)
        import_as_owner(recorded, job);
    if (job->spool)
        record_import_traces(recorded, job->spool, job->quiet);
    g_autoptr(jobs) found = jobs_find(recorded);
    bool saved = save(job, recorded, found, &error);
    if (job->quiet)
        print_gaps(recorded, warned);
    else
        summary_print(stderr, found, saved ? job->output : NULL);
    if (!saved)
        message("%s", error->message);
    return (saved ? WRITER_SAVED : 0) | (recorded->gaps->len ? 0 : WRITER_EXACT);
}

int record_write(struct recorder_stream *stream, void *data)
{
    const struct record_job *job = data;
    const char *warning = recorder_stream_warning(stream);
    if (warning)
        message("%s", warning);

    g_autoptr(journal_writer) writer = job->partial ? journal_writer_new(job->partial->fd) : NULL;
    bool ran =
        recorder_stream_read(stream, &(struct recorder_sink){add_event, checkpoint, &writer});
    g_clear_pointer(&writer, journal_writer_free);
    if (job->partial && !ran)
        partial_remove(job->partial);
    return WRITER_FINISHED | (job->partial && ran ? finish(job, warning != NULL) : 0);
}
