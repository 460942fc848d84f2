#include "analysis/compare/versions.h"

#include "base/arrays.h"

/* All the versions that one run saw under one spelling, summed so that order does not matter. */
struct seen {
    struct version sum;
    uint32_t count;
    uint32_t stamp; /* the rest is stale unless this is the pair's */
};

struct run_files {
    const struct snapshot *snapshot;
    uint32_t *steady;  /* version ids by string id */
    struct seen *seen; /* by string id */
    GArray *paths;     /* uint32_t: those that are seen */
};

struct version_pair {
    const struct snapshot_set *set;
    struct run_files base, new;
    uint32_t stamp;
    struct file_changes inputs, products;
};

static struct run_files run_files_new(const struct snapshot_set *set,
                                      const struct snapshot *snapshot)
{
    struct run_files files = {snapshot, g_new0(uint32_t, snapshot_set_text_end(set)),
                              g_new0(struct seen, snapshot_set_text_end(set)),
                              g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    const struct id_list *steady = snapshot->steady_versions;
    for (uint32_t i = 0; i < steady->count; i++)
        files.steady[snapshot_set_version(set, steady->ids[i])->path] = steady->ids[i];
    return files;
}

static void run_files_clear(struct run_files *files)
{
    g_free(files->steady);
    g_free(files->seen);
    g_array_unref(files->paths);
}

static GArray *versions_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct version));
}

static void file_changes_clear(struct file_changes *changes)
{
    g_array_unref(changes->changed);
    g_array_unref(changes->unknown);
    g_array_unref(changes->added);
    g_array_unref(changes->removed);
}

struct version_pair *version_pair_new(const struct snapshot_set *set, const struct snapshot *base,
                                      const struct snapshot *new)
{
    struct version_pair *self = g_new(struct version_pair, 1);
    *self = (struct version_pair){
        .set = set,
        .base = run_files_new(set, base),
        .new = run_files_new(set, new),
        .inputs = {versions_new(), versions_new(), versions_new(), versions_new()},
        .products = {versions_new(), versions_new(), versions_new(), versions_new()},
    };
    return self;
}

void version_pair_free(struct version_pair *self)
{
    run_files_clear(&self->base);
    run_files_clear(&self->new);
    file_changes_clear(&self->inputs);
    file_changes_clear(&self->products);
    g_free(self);
}

static void see(const struct version_pair *self, struct run_files *files,
                const struct version *version)
{
    struct seen *seen = &files->seen[version->path];
    if (seen->stamp != self->stamp) {
        *seen = (struct seen){*version, 1, self->stamp};
        g_array_append_val(files->paths, version->path);
        return;
    }
    seen->count++;
    seen->sum.size += version->size;
    seen->sum.digest += version->digest;
    seen->sum.is_kept |= version->is_kept;
    if (seen->sum.evidence != version->evidence)
        seen->sum.evidence = MIN(VERSION_SIZE, MIN(seen->sum.evidence, version->evidence));
}

/* Either list may be NULL. */
static void see_all(const struct version_pair *self, struct run_files *files,
                    const struct id_list *versions, const struct id_list *steady_paths)
{
    g_array_set_size(files->paths, 0);
    for (uint32_t i = 0; versions && i < versions->count; i++)
        see(self, files, snapshot_set_version(self->set, versions->ids[i]));
    for (uint32_t i = 0; steady_paths && i < steady_paths->count; i++) {
        uint32_t path = steady_paths->ids[i];
        if (files->seen[path].stamp == self->stamp)
            continue;
        see(self, files,
            files->steady[path] ? snapshot_set_version(self->set, files->steady[path])
                                : &(struct version){.path = path, .name = path});
    }
}

/* Returns the list of @changes in which the file belongs, or NULL if it is the same. */
static GArray *judge(const struct file_changes *changes, const struct seen *base,
                     const struct seen *new)
{
    const struct version *was = &base->sum, *is = &new->sum;
    if (was->evidence == VERSION_HASH && is->evidence == VERSION_HASH)
        return was->digest == is->digest ? NULL : changes->changed;
    if (!was->evidence || !is->evidence || base->count != new->count)
        return changes->unknown;
    if (was->size != is->size)
        return changes->changed;
    bool is_untouched = was->evidence == VERSION_STAMP && is->evidence == VERSION_STAMP &&
                        was->digest == is->digest;
    return is_untouched || is->size == 0 ? NULL : changes->unknown;
}

static const struct file_changes *compare_seen(struct version_pair *self,
                                               struct file_changes *changes)
{
    g_array_set_size(changes->changed, 0);
    g_array_set_size(changes->unknown, 0);
    g_array_set_size(changes->added, 0);
    g_array_set_size(changes->removed, 0);
    FOR_ROWS (const uint32_t, path, self->new.paths) {
        const struct seen *was = &self->base.seen[*path], *is = &self->new.seen[*path];
        GArray *list = changes->added;
        if (was->stamp == self->stamp) {
            list = judge(changes, was, is);
        } else if (self->base.steady[*path] && changes == &self->inputs) {
            struct seen elsewhere = {*snapshot_set_version(self->set, self->base.steady[*path]), 1};
            list = judge(changes, &elsewhere, is) == changes->changed ? changes->changed : list;
        }
        if (list)
            g_array_append_val(list, is->sum);
    }
    FOR_ROWS (const uint32_t, path, self->base.paths) {
        if (self->new.seen[*path].stamp != self->stamp)
            g_array_append_val(changes->removed, self->base.seen[*path].sum);
    }
    return changes;
}

const struct file_changes *version_pair_inputs(struct version_pair *self,
                                               const struct snapshot_job *base,
                                               const struct snapshot_job *new)
{
    self->stamp++;
    see_all(self, &self->base, base->own_versions, base->inputs);
    see_all(self, &self->new, new->own_versions, new->inputs);
    return compare_seen(self, &self->inputs);
}

const struct file_changes *version_pair_products(struct version_pair *self,
                                                 const struct snapshot_job *base,
                                                 const struct snapshot_job *new)
{
    self->stamp++;
    see_all(self, &self->base, base->products, NULL);
    see_all(self, &self->new, new->products, NULL);
    return compare_seen(self, &self->products);
}

const struct file_changes *version_pair_driver_inputs(struct version_pair *self)
{
    self->stamp++;
    see_all(self, &self->base, NULL, self->base.snapshot->driver_inputs);
    see_all(self, &self->new, NULL, self->new.snapshot->driver_inputs);
    return compare_seen(self, &self->inputs);
}
