#include "cli/diff/inputs.h"

#include "analysis/snapshot/gathering.h"
#include "analysis/snapshot/shards.h"
#include "base/arrays.h"
#include "base/error.h"
#include "base/order.h"
#include "cli/io/output.h"
#include "cli/io/recording_file.h"
#include "history/summary.h"

#include <glib/gstdio.h>
#include <string.h>

enum {
    WORTH_A_THREAD_BYTES = 1 << 16
};

/* The part of loading that does not depend on other recordings. */
struct prepared {
    const char *path;
    bool is_ahead; /* of its turn, on another thread */
    bool forgets_streams;
    struct background loading;
    struct recording *recording;
    struct build *build;
    GError *error;
};

static void prepare(void *data)
{
    struct prepared *prepared = data;
    if (prepared->is_ahead)
        save_hide_progress();
    prepared->recording = load_recording(prepared->path, &prepared->error);
    if (!prepared->recording)
        return;
    if (prepared->forgets_streams)
        recording_forget_descriptors(prepared->recording);
    prepared->build = build_new(prepared->recording);
    prepared->build->own_scope = OWN_SCOPE_STEADY;
    build_graph(prepared->build);
}

void diff_inputs_start(struct diff_inputs *inputs, const char *path)
{
    GStatBuf info;
    if (g_stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size < WORTH_A_THREAD_BYTES)
        return;
    inputs->ahead = g_memdup2(&(struct prepared){path, true}, sizeof *inputs->ahead);
    background_start(&inputs->ahead->loading, prepare, inputs->ahead);
}

static void prepared_free(void *data)
{
    struct prepared *prepared = data;
    background_wait(&prepared->loading);
    g_clear_pointer(&prepared->build, build_free);
    g_clear_pointer(&prepared->recording, recording_free);
    g_clear_error(&prepared->error);

    g_free(prepared);
}
typedef struct prepared prepared;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(prepared, prepared_free)

void diff_inputs_clear(struct diff_inputs *inputs)
{
    g_clear_pointer(&inputs->ahead, prepared_free);
    background_wait(&inputs->freeing);
}

static bool has_cache_hit(const struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        if (snapshot->jobs[i].cache_result == CACHE_HIT)
            return true;
    }
    return false;
}

static const struct snapshot *load(struct diff_inputs *inputs, const char *path,
                                   bool forgets_streams, GError **error)
{
    g_autoptr(prepared) loaded = NULL;
    if (inputs->ahead && !forgets_streams && strcmp(inputs->ahead->path, path) == 0) {
        loaded = g_steal_pointer(&inputs->ahead);
        background_wait(&loaded->loading);
    } else {
        background_wait(&inputs->freeing); /* or a third recording would be in memory */
        loaded = g_memdup2(&(struct prepared){path, false, forgets_streams}, sizeof *loaded);
        prepare(loaded);
    }
    if (!error_move(error, &loaded->error))
        return NULL;
    const struct snapshot *snapshot = snapshot_set_add(inputs->set, loaded->build, path);
    bool is_build = loaded->recording->has_build || snapshot->job_count > 1;
    if (inputs->finds_reuse)
        inputs->has_reuse |= !summary_is_clean(loaded->build) || has_cache_hit(snapshot);
    background_start(&inputs->freeing, prepared_free, g_steal_pointer(&loaded));
    if (is_build)
        return snapshot;
    error_set(error,
              "%s holds profiles but no build; compare recordings of builds, or imports of "
              "a .ninja_log",
              path);
    return NULL;
}

/* Downloaded artifacts come in a directory each, so one level below is searched too. */
static bool list_files(const char *directory, bool descend, GPtrArray *files, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, error);
    if (!listing)
        return false;
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (name[0] == '.')
            continue;
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            g_ptr_array_add(files, g_steal_pointer(&path));
        else if (descend && g_file_test(path, G_FILE_TEST_IS_DIR) &&
                 !list_files(path, false, files, error))
            return false;
    }
    return true;
}

/* A copy of a recording has its times to the nanosecond. */
static bool is_among(const struct snapshot *snapshot, const GPtrArray *others)
{
    for (guint i = 0; others && i < others->len; i++) {
        const struct snapshot *other = others->pdata[i];
        if (other->start_unix_ns == snapshot->start_unix_ns &&
            other->wall_ns == snapshot->wall_ns && other->cpu_ns == snapshot->cpu_ns)
            return true;
    }
    return false;
}

static bool load_directory(struct diff_inputs *inputs, const char *directory,
                           const GPtrArray *others, GPtrArray *snapshots, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    if (!list_files(directory, true, files, error))
        return false;
    g_ptr_array_sort(files, order_strings);
    guint before = snapshots->len;
    const struct snapshot *shared = NULL;
    for (guint i = 0; i < files->len; i++) {
        g_autoptr(GError) failure = NULL;
        const struct snapshot *snapshot = load(inputs, files->pdata[i], false, &failure);
        bool is_recording = snapshot || g_str_has_suffix(files->pdata[i], ".buildprof");
        if (is_recording && !output_spares(inputs->output, files->pdata[i], error))
            return false;
        if (snapshot && is_among(snapshot, others))
            shared = snapshot;
        else if (snapshot)
            g_ptr_array_add(snapshots, (void *)snapshot);
        else if (failure && is_recording)
            g_ptr_array_add(inputs->warnings, g_strconcat("left out ", failure->message, NULL));
    }
    if (snapshots->len == before && shared)
        g_ptr_array_add(snapshots, (void *)shared);
    return snapshots->len > before ||
           error_set(error,
                     "%s has no recordings; put some there with 'buildprof -o FILE -- COMMAND'",
                     directory);
}

static int oldest_first(const void *a, const void *b)
{
    const struct snapshot *x = *(void *const *)a, *y = *(void *const *)b;
    return COMPARE(x->start_unix_ns, y->start_unix_ns);
}

GPtrArray *diff_inputs_load(struct diff_inputs *inputs, char **paths, const GPtrArray *others,
                            GError **error)
{
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new();
    for (char **path = paths; *path; path++) {
        if (g_file_test(*path, G_FILE_TEST_IS_DIR)) {
            if (!load_directory(inputs, *path, others, snapshots, error))
                return NULL;
            continue;
        }
        const struct snapshot *snapshot =
            output_spares(inputs->output, *path, error) ? load(inputs, *path, false, error) : NULL;
        if (!snapshot)
            return NULL;
        /* A recording that is named twice is not twice the evidence. */
        if (!is_among(snapshot, snapshots))
            g_ptr_array_add(snapshots, (void *)snapshot);
    }
    g_ptr_array_sort(snapshots, oldest_first);
    return g_steal_pointer(&snapshots);
}

GPtrArray *diff_inputs_join(struct diff_inputs *inputs, const GPtrArray *shards)
{
    GPtrArray *builds = g_ptr_array_new();
    FOR_ITEMS (const GPtrArray, build, shards)
        g_ptr_array_add(builds,
                        (void *)snapshot_set_join(inputs->set, (void *)build->pdata, build->len));
    return builds;
}

GPtrArray *diff_inputs_load_builds(struct diff_inputs *inputs, char **paths,
                                   const GPtrArray *others, GError **error)
{
    g_autoptr(GPtrArray) snapshots = diff_inputs_load(inputs, paths, others, error);
    if (!snapshots)
        return NULL;
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct shard_candidate));
    FOR_ITEMS (struct snapshot, snapshot, snapshots)
        g_array_append_vals(candidates, &(struct shard_candidate){snapshot, snapshot->labels}, 1);
    g_autoptr(GPtrArray) shards = shards_group(candidates);
    return diff_inputs_join(inputs, shards);
}

bool diff_inputs_divide_alike(struct diff_inputs *inputs, GPtrArray *base, GPtrArray *new,
                              GError **error)
{
    const struct snapshot *streamless = comparison_find_streamless(
        (struct side){(void *)base->pdata, base->len}, (struct side){(void *)new->pdata, new->len});
    if (!streamless)
        return true;
    for (guint i = 0; i < new->len + base->len; i++) {
        void **slot = i < new->len ? &new->pdata[i] : &base->pdata[i - new->len];
        const struct snapshot *snapshot = *slot;
        if (snapshot->has_streams && g_file_test(snapshot->file, G_FILE_TEST_IS_REGULAR) &&
            !(*slot = (void *)load(inputs, snapshot->file, true, error)))
            return false;
    }
    texts_add(inputs->warnings,
              "%s was recorded without standard streams, so on both sides each stage of a "
              "pipeline may count as a job; record it again",
              streamless->file);
    return true;
}

GPtrArray *diff_inputs_successful(const struct diff_inputs *inputs, const GPtrArray *snapshots)
{
    GPtrArray *successful = g_ptr_array_new();
    const struct snapshot *failed = NULL;
    FOR_ITEMS (struct snapshot, snapshot, snapshots) {
        if (snapshot_succeeded(snapshot))
            g_ptr_array_add(successful, snapshot);
        else
            failed = snapshot;
    }
    if (successful->len == 0)
        g_ptr_array_add(successful, (void *)failed);
    else if (failed)
        texts_add(inputs->warnings, "left out %u failed or cut build(s), such as %s",
                  snapshots->len - successful->len, failed->file);
    return successful;
}
