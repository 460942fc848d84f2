/*
 * A pass in order of start finds where each difference comes from. A pass backwards then keeps the
 * origins that reach a file which the build left behind, since a temporary may differ harmlessly.
 */
#include "analysis/compare/reproducibility.h"

#include "analysis/compare/matching.h"
#include "analysis/compare/versions.h"
#include "base/arrays.h"
#include "base/order.h"

/* Why the products of a job are not known to be the same. */
enum origin {
    ORIGIN_NONE,
    ORIGIN_ITSELF,
    ORIGIN_INHERITED, /* from a job of ORIGIN_ITSELF */
    ORIGIN_EDIT,      /* its command or a source differs, or those of a job before it */
};

struct search {
    const struct snapshot *base, *new;
    const struct snapshot_job **partners;
    struct version_pair *versions;
    uint8_t *job_origins; /* enum origin, by position in the new snapshot */
    uint8_t *origins;     /* by string id: that of the job that last made the file */
    bool *matters;        /* by string id: a difference in it reaches a file that is kept */
    struct reproducibility *found;
};

static enum origin origin_of_inputs(const struct search *self, const struct file_changes *inputs)
{
    if (inputs->added->len || inputs->removed->len)
        return ORIGIN_EDIT;
    enum origin origin = ORIGIN_ITSELF;
    FOR_ROWS (const struct version, file, inputs->changed)
        origin = MAX(origin, self->origins[file->path] == ORIGIN_INHERITED ? ORIGIN_INHERITED
                                                                           : ORIGIN_EDIT);
    FOR_ROWS (const struct version, file, inputs->unknown)
        origin = MAX(origin, self->origins[file->path]);
    return origin;
}

static enum origin origin_of(const struct search *self, const struct snapshot_job *base,
                             const struct snapshot_job *new)
{
    if (new->is_drivers)
        return version_pair_driver_inputs(self->versions)->changed->len ||
                       strcmp(self->base->command, self->new->command) != 0
                   ? ORIGIN_EDIT
                   : ORIGIN_ITSELF;
    if (base->command != new->command || base->has_failed || new->has_failed)
        return ORIGIN_EDIT;
    return origin_of_inputs(self, version_pair_inputs(self->versions, base, new));
}

static void trace(struct search *self, uint32_t position)
{
    const struct snapshot_job *base = self->partners[position], *new = &self->new->jobs[position];
    /* A job that the base lacks has products of ORIGIN_NONE, which count as edits if they differ.
     */
    if (!base)
        return;
    const struct file_changes *products = version_pair_products(self->versions, base, new);
    if (!products->changed->len && !products->unknown->len)
        return;
    enum origin origin = self->job_origins[position] = origin_of(self, base, new);
    FOR_ROWS (const struct version, file, products->changed)
        self->origins[file->path] = origin == ORIGIN_ITSELF ? ORIGIN_INHERITED : origin;
    /* Where this job may have made the same file, the doubt falls on whoever reads it. */
    FOR_ROWS (const struct version, file, products->unknown)
        self->origins[file->path] =
            origin == ORIGIN_ITSELF && products->changed->len ? ORIGIN_INHERITED : origin;
}

static GArray *those_that_matter(const struct search *self, const GArray *files, bool kept_only)
{
    GArray *names = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    FOR_ROWS (const struct version, file, files)
        if (file->is_kept || (!kept_only && self->matters[file->path]))
            g_array_append_val(names, file->name);
    return names;
}

static void add_origin(struct search *self, uint32_t position, GArray *outputs, bool differs,
                       const struct file_changes *inputs)
{
    const struct snapshot_job *base = self->partners[position], *new = &self->new->jobs[position];
    struct irreproducible_job job = {
        .job = new->is_drivers ? 0 : position + 1,
        .run = new,
        .outputs = g_array_ref(outputs),
        .has_moved =
            base->folder != new->folder || base->command_as_spelled != new->command_as_spelled,
    };
    if (!differs) {
        job.doubt = DOUBT_OUTPUT_UNHASHED;
    } else if (new->is_drivers) {
        job.doubt = DOUBT_DRIVER;
    } else if (inputs->unknown->len) {
        job.doubt = DOUBT_INPUT_UNHASHED;
        job.input = g_array_index(inputs->unknown, struct version, 0).name;
    } else if (base->has_unseen_input || new->has_unseen_input ||
               self->base->blind_spots[ASPECT_FILES] || self->new->blind_spots[ASPECT_FILES]) {
        job.doubt = DOUBT_INPUT_UNSEEN;
    }
    g_array_append_val(job.doubt ? self->found->doubtful : self->found->sure, job);
}

static void report(struct search *self, uint32_t position)
{
    enum origin origin = self->job_origins[position];
    if (origin != ORIGIN_ITSELF && origin != ORIGIN_INHERITED)
        return;
    const struct snapshot_job *base = self->partners[position], *new = &self->new->jobs[position];
    const struct file_changes *products = version_pair_products(self->versions, base, new);
    g_autoptr(GArray) changed = those_that_matter(self, products->changed, false);
    g_autoptr(GArray) unknown = those_that_matter(self, products->unknown, origin == ORIGIN_ITSELF);
    if (!changed->len && !unknown->len)
        return;
    const struct file_changes *inputs = version_pair_inputs(self->versions, base, new);
    if (origin == ORIGIN_ITSELF) {
        add_origin(self, position, changed->len ? changed : unknown, changed->len, inputs);
        return;
    }
    self->found->heirs += changed->len > 0;
    FOR_ROWS (const struct version, file, inputs->changed)
        self->matters[file->path] = true;
    FOR_ROWS (const struct version, file, inputs->unknown)
        self->matters[file->path] = true;
}

static void job_clear(void *job)
{
    g_array_unref(((struct irreproducible_job *)job)->outputs);
}

static GArray *jobs_new(void)
{
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(struct irreproducible_job));
    g_array_set_clear_func(jobs, job_clear);
    return jobs;
}

DEFINE_ORDER(by_id, struct irreproducible_job, job, ASCENDING)

struct reproducibility *reproducibility_find(const struct snapshot_set *set,
                                             const struct snapshot *base,
                                             const struct snapshot *new)
{
    struct reproducibility *found = g_new(struct reproducibility, 1);
    *found = (struct reproducibility){!base->has_versions  ? base
                                      : !new->has_versions ? new
                                                           : NULL,
                                      jobs_new(), jobs_new()};
    if (found->unrecorded)
        return found;
    g_autofree const struct snapshot_job **partners = matching_partners(base, new);
    g_autoptr(version_pair) versions = version_pair_new(set, base, new);
    g_autofree uint8_t *job_origins = g_new0(uint8_t, new->job_count);
    g_autofree uint8_t *origins = g_new0(uint8_t, snapshot_set_text_end(set));
    g_autofree bool *matters = g_new0(bool, snapshot_set_text_end(set));
    struct search search = {base, new, partners, versions, job_origins, origins, matters, found};

    /* The drivers are last in a snapshot, but here they come first. */
    uint32_t drivers = new->job_count - 1;
    for (uint32_t i = 0; i < new->job_count; i++)
        trace(&search, i ? i - 1 : drivers);
    for (uint32_t i = new->job_count; i-- > 0;)
        report(&search, i ? i - 1 : drivers);
    g_array_sort(found->sure, by_id);
    g_array_sort(found->doubtful, by_id);
    return found;
}

void reproducibility_free(struct reproducibility *found)
{
    g_array_unref(found->sure);
    g_array_unref(found->doubtful);
    g_free(found);
}
