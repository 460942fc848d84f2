#include "analysis/compare/changed_inputs.h"

#include "analysis/compare/versions.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"

/* What is known of the job of the new build that made a file. */
enum maker {
    MAKER_NONE,
    MAKER_UNCHANGED,
    MAKER_CHANGED,
};

struct changed_inputs {
    const struct comparison *comparison;
    uint8_t *makers; /* enum maker, by string id */
    /* Nearly all jobs are compared between the same two recordings. */
    const struct snapshot *base, *new;
    struct version_pair *versions;
};

struct changed_inputs *changed_inputs_new(const struct comparison *comparison)
{
    struct changed_inputs *self = g_new(struct changed_inputs, 1);
    *self = (struct changed_inputs){comparison,
                                    g_new0(uint8_t, snapshot_set_text_end(comparison->set))};
    return self;
}

void changed_inputs_free(struct changed_inputs *self)
{
    g_clear_pointer(&self->versions, version_pair_free);
    g_free(self->makers);
    g_free(self);
}

static const struct snapshot *snapshot_of(struct side side, const struct snapshot_job *run)
{
    uint32_t i = side.count - 1;
    while ((uintptr_t)run - (uintptr_t)side.snapshots[i]->jobs >=
           side.snapshots[i]->job_count * sizeof *run)
        i--;
    return side.snapshots[i];
}

static const GArray *find_changed(struct changed_inputs *self, const struct job_change *job)
{
    const struct snapshot *base = snapshot_of(self->comparison->base, job->base);
    const struct snapshot *new = snapshot_of(self->comparison->new, job->new);
    bool is_alike = base->steady_versions == new->steady_versions &&
                    job->base->own_versions == job->new->own_versions;
    if (!base->has_versions || !new->has_versions || is_alike)
        return NULL;
    if (base != self->base || new != self->new) {
        g_clear_pointer(&self->versions, version_pair_free);
        self->versions = version_pair_new(self->comparison->set, base, new);
        self->base = base;
        self->new = new;
    }
    return version_pair_inputs(self->versions, job->base, job->new)->changed;
}

/*
 * Compiled code differs after nearly any edit, and with the folder that it was made in, and those
 * who read it seldom take longer for that. Nor does a patched shell or an updated `sed` matter.
 */
static enum evidence weigh(const struct changed_inputs *self, const struct version *file)
{
    const char *path = snapshot_set_text(self->comparison->set, file->path);
    enum maker maker = self->makers[file->path];
    bool is_compiled = path_has_extension(
        path, WORDS("o", "lo", "obj", "a", "so", "rlib", "rmeta", "class", "jar"));
    if (path_is_source(path) || path_is_header(path))
        return EVIDENCE_POTENT;
    if (maker == MAKER_UNCHANGED)
        return is_compiled || file->is_program ? EVIDENCE_NONE : EVIDENCE_MILD;
    return is_compiled || (file->is_program && *path == '/') ? EVIDENCE_MILD : EVIDENCE_POTENT;
}

enum evidence changed_inputs_find(struct changed_inputs *self, struct job_change *job)
{
    const GArray *changed = find_changed(self, job);
    enum evidence most = EVIDENCE_NONE;
    if (!changed)
        return most;
    FOR_ROWS (const struct version, file, changed)
        most = MAX(most, weigh(self, file));
    if (most == EVIDENCE_NONE)
        return most;
    job->edits = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    FOR_ROWS (const struct version, file, changed)
        if (weigh(self, file) == most)
            g_array_append_val(job->edits, file->path);
    return most;
}

void changed_inputs_note_products(struct changed_inputs *self, const struct job_change *job)
{
    const struct id_list *products = job->new ? job->new->products : NULL;
    for (uint32_t i = 0; products && i < products->count; i++) {
        uint32_t path = snapshot_set_version(self->comparison->set, products->ids[i])->path;
        self->makers[path] =
            MAX(self->makers[path], job->causes.list ? MAKER_CHANGED : MAKER_UNCHANGED);
    }
}
