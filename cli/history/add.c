/* `buildprof history add`. A file that cannot be added does not keep the others out. */
#include "base/arrays.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/diff/diff.h"
#include "cli/history/history.h"
#include "cli/io/recording_file.h"
#include "cli/labels.h"
#include "history/changes.h"
#include "history/summary.h"

struct adding {
    const char *address;
    struct store *store; /* opened for the first recording, so that a bad name makes no file */
    GPtrArray *labels;   /* char **: of one recording of each series */
    guint added, known;
};

static struct recording *load_build(const char *file, GError **error)
{
    g_autoptr(recording) recording = load_recording(file, error);
    if (recording && recording->is_live) {
        error_set(error, "the build in %s is still running; add it when it has ended", file);
        return NULL;
    }
    return g_steal_pointer(&recording);
}

static void note_series(struct adding *adding, char **labels)
{
    FOR_ITEMS (void, known, adding->labels)
        if (series_key_equal(summary_series(known), summary_series(labels)))
            return;
    g_ptr_array_add(adding->labels, g_strdupv(labels));
}

static bool add_build(struct adding *adding, struct build *build, const char *file, char **given,
                      GError **error)
{
    const struct build_start *start = &build->recording->start;
    int64_t start_unix_ns = labels_date(start->start_unix_ns, file);
    g_auto(GStrv) labels = labels_complete(given, start->labels, start_unix_ns);
    bool is_new;
    if (!adding->store)
        adding->store = store_open(adding->address, true, error);
    if (!adding->store || !summary_add(adding->store, build, labels, start_unix_ns, &is_new, error))
        return false;
    adding->added += is_new;
    adding->known += !is_new;
    note_series(adding, labels);
    return true;
}

/* Returns false if the store fails. Sets *@status if the file does. */
static bool add_file(struct adding *adding, const char *file, char **given, int *status,
                     GError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(recording) recording = load_build(file, &fault);
    g_autoptr(build) build = recording ? build_new(recording) : NULL;
    if (build)
        build->own_scope = OWN_SCOPE_STEADY;
    if (build && !recording->has_build && !build_jobs(build)->count)
        error_set(&fault, "%s holds profiles but no build", file);
    if (build && !fault)
        return add_build(adding, build, file, given, error);
    *status = command_failed(fault);
    return true;
}

static void tell(const struct adding *adding)
{
    g_autofree char *store = message_printable(store_name(adding->store));
    printf("Added %s to %s", units_count(adding->added, "recording").text, store);
    if (adding->known)
        printf("; %u %s there already", adding->known, adding->known == 1 ? "was" : "were");
    puts(".");
}

int history_add(const char *address, char **files, char **labels)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) series = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    struct adding adding = {address, .labels = series};
    int status = STATUS_OK;
    for (char **file = files; *file && add_file(&adding, *file, labels, &status, &error); file++)
        continue;
    g_autoptr(store) store = adding.store;
    /* Also for a recording that was there: whoever added it may have been killed before this. */
    for (guint i = 0; i < series->len && !error; i++)
        changes_update(store, summary_series(series->pdata[i]), diff_wording, &error);
    if (error)
        return command_failed(error);
    if (store)
        tell(&adding);
    return status;
}
