#include "cli/diff/store.h"

#include "analysis/snapshot/shards.h"
#include "base/arrays.h"
#include "cli/git.h"
#include "cli/io/output.h"
#include "cli/labels.h"
#include "model/labels.h"

static char **find_ancestors(const struct store_options *options, const char *commit)
{
    if (options->since) {
        char **known = git_ancestors(options->since);
        return known ? known : g_strdupv((char *[]){options->since, NULL});
    }
    return !options->branch && *commit ? git_ancestors(commit) : NULL;
}

struct baseline *diff_store_load(struct diff_inputs *inputs, const struct store_options *options,
                                 char **paths, GError **error)
{
    g_autoptr(store) store = store_open(options->address, false, error);
    if (!store || !output_spares(inputs->output, store_name(store), error))
        return NULL;
    inputs->finds_reuse = true;
    g_autoptr(GPtrArray) recordings = diff_inputs_load(inputs, paths, NULL, error);
    if (!recordings)
        return NULL;
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct shard_candidate));
    FOR_ITEMS (struct snapshot, snapshot, recordings) {
        char **own = labels_complete(NULL, snapshot->labels,
                                     labels_date(snapshot->start_unix_ns, snapshot->file));
        g_ptr_array_add(labels, own);
        g_array_append_vals(candidates, &(struct shard_candidate){snapshot, own, snapshot->command},
                            1);
    }
    g_autoptr(GPtrArray) shards = shards_group(candidates);
    g_autoptr(GPtrArray) joined = diff_inputs_join(inputs, shards);
    g_autoptr(GPtrArray) builds = diff_inputs_successful(inputs, joined);
    char **latest = labels->pdata[labels->len - 1];
    g_auto(GStrv) ancestors = find_ancestors(options, label_get(latest, LABEL_COMMIT));
    g_autofree char *default_branch = labels_default_branch();
    struct baseline_request request = {
        .labels = latest,
        .branch = options->branch,
        .default_branch = default_branch,
        .ancestors = ancestors,
        .needs_ancestor = options->since != NULL,
        .recordings = recordings,
        .builds = builds,
        .shard_count = ((GPtrArray *)shards->pdata[shards->len - 1])->len,
        .is_clean = !inputs->has_reuse,
        .wording = options->wording,
    };
    return baseline_find(store, inputs->set, &request, error);
}
