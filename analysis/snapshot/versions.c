/* Notes which versions of files each job read and made. */
#include "analysis/jobs/redirection.h"
#include "analysis/jobs/servers.h"
#include "analysis/snapshot/builder.h"
#include "analysis/snapshot/path_mapping.h"
#include "analysis/snapshot/snapshot.h"
#include "analysis/tools/path_class.h"
#include "base/arrays.h"
#include "base/order.h"

/* What became of a version that the build wrote. */
struct written {
    const struct file_state *state;
    bool is_passed_on; /* another job, or a driver, read it */
    bool is_kept;
};

struct product {
    uint32_t job, version;
};

static uint32_t intern_version(struct snapshot_builder *self, uint32_t path,
                               const struct file_state *state, struct version version)
{
    struct snapshot_set *set = self->set;
    const struct path_note *note = snapshot_note_path(self, path);
    version.path = version.name = note->id;
    if (strchr(snapshot_set_text(set, note->id), '*')) {
        path_mapping_move(set->path_mapping, jobs_path(self->jobs, path), self->spelling);
        version.name = string_table_intern(set->strings, self->spelling->str);
    }
    if (state->presence == PRESENCE_FILE) {
        bool has_hash = state->hash_status == HASH_KNOWN;
        version.evidence = has_hash ? VERSION_HASH : note->first ? VERSION_SIZE : VERSION_STAMP;
        version.digest = has_hash ? state->hash : note->first ? 0 : (uint64_t)state->mtime_unix_ns;
        version.size = state->size;
    }
    return snapshot_set_intern_version(set, &version);
}

static const struct file_version *version_at(const struct snapshot_builder *self, uint32_t path,
                                             int64_t ts_ns)
{
    const struct file_change *change = file_history_at(self->graph->history, path, ts_ns);
    return change ? change->version : NULL;
}

static void note_redirections(struct snapshot_builder *self, const struct process *shell)
{
    FOR_ACCESSES (access, shell) {
        bool is_file = access->op == FILE_READ &&
                       !(access->flags & (FILE_DIRECTORY | FILE_SPECIAL | FILE_EXECUTED));
        uint32_t job = is_file ? redirection_find_job(self->jobs, shell, access) : 0;
        if (job)
            g_hash_table_insert(self->redirected, GUINT_TO_POINTER(job),
                                g_memdup2(access, sizeof *access));
    }
}

void snapshot_versions_start(struct snapshot_builder *self)
{
    const struct recording *recording = self->recording;
    self->own_versions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    self->steady = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    self->redirected = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (!(recording->start.facts & FACT_FILE_STATES))
        return;
    self->written = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (uint32_t id = 1; id <= recording->process_count; id++) {
        const struct process *process = &recording->processes[id];
        if (!self->jobs->job_of[id] && self->jobs->programs[id].is_shell)
            note_redirections(self, process);
        /* What a server writes is not known to be for any one job. */
        if (servers_is_server(recording, self->jobs->programs, id))
            continue;
        FOR_ACCESSES (access, process) {
            if (process->access_count - access->position.left > process->changes_end)
                break;
            const struct file_version *version =
                access->op == FILE_WRITE ? version_at(self, access->path, access->ts_ns) : NULL;
            if (!version || version->process != id)
                continue;
            struct written written = {recording_state(recording, access, STATE_LEFT)};
            g_hash_table_insert(self->written, (void *)version,
                                g_memdup2(&written, sizeof written));
        }
    }
}

/* Sets the note's version and maker to those that @access found. */
static void look_at(struct snapshot_builder *self, const struct file_access *access, uint32_t job,
                    bool is_input, struct path_note *note)
{
    const struct file_state *state = recording_state(self->recording, access, STATE_FOUND);
    const struct file_version *made =
        version_at(self, access->path, access->ts_ns - (access->op == FILE_WRITE));
    struct written *written = made ? g_hash_table_lookup(self->written, made) : NULL;
    note->version = 0;
    note->maker = written ? made->job : 0;
    if (note->maker == job)
        return;
    if (written) {
        written->is_passed_on |= made->job || job != UINT32_MAX;
        /* The file may have been hashed for only one of its writer and its reader. */
        if (state->size == written->state->size &&
            state->mtime_unix_ns == written->state->mtime_unix_ns)
            state = written->state = state->hash_status == HASH_KNOWN ? state : written->state;
    }
    bool is_program = access->flags & FILE_EXECUTED;
    bool is_the_machines = note->is_environment && !note->first && state->hash_status != HASH_KNOWN;
    if (is_the_machines && !is_program)
        return;
    note->version =
        intern_version(self, access->path, state, (struct version){.is_program = is_program});
    const struct version *version = snapshot_set_version(self->set, note->version);
    if (note->first || strchr(snapshot_set_text(self->set, version->path), '*'))
        return;
    if (!note->steady) {
        note->steady = note->version;
        g_array_append_val(self->steady, note->version);
    }
    if (is_input && note->steady == note->version)
        note->version = 0;
}

void snapshot_versions_add(struct snapshot_builder *self, const struct file_access *access,
                           uint32_t job, bool is_input)
{
    if (!self->written)
        return;
    struct path_note *note = &self->paths[access->path];
    bool is_plain = access->op == FILE_READ && !(access->flags & FILE_EXECUTED);
    if (!is_plain || note->states != access->states) {
        look_at(self, access, job, is_input, note);
        note->states = is_plain && note->maker != job ? access->states : 0;
    }
    if (note->version && note->maker != job && job != UINT32_MAX)
        g_array_append_val(self->own_versions, note->version);
}

static const struct id_list *take_list(struct snapshot_builder *self, GArray *ids)
{
    FOR_ROWS (const uint32_t, id, ids)
        snapshot_list_add(self, *id);
    g_array_set_size(ids, 0);
    return snapshot_list_finish(self);
}

const struct id_list *snapshot_versions_take(struct snapshot_builder *self, uint32_t job)
{
    const struct file_access *input = g_hash_table_lookup(self->redirected, GUINT_TO_POINTER(job));
    if (input) {
        snapshot_note_path(self, input->path)->states = 0;
        snapshot_versions_add(self, input, job, false);
    }
    return take_list(self, self->own_versions);
}

/* A version counts under the last name that it had, whoever renamed it. */
static void add_products(struct snapshot_builder *self, uint32_t path, GArray *products)
{
    uint32_t count;
    const struct file_change *changes = file_history_changes(self->graph->history, path, &count);
    if (!count || self->graph->is_bookkeeping[path] || path_is_log(jobs_path(self->jobs, path)))
        return;
    for (uint32_t i = 0; i < count; i++) {
        const struct file_version *made = changes[i].version;
        const struct written *written = made ? g_hash_table_lookup(self->written, made) : NULL;
        if (!written)
            continue;
        bool is_renamed =
            i + 1 < count && changes[i + 1].op == FILE_RENAME && !changes[i + 1].version;
        bool is_kept = written->is_kept && made->job;
        if (is_renamed || !(is_kept || written->is_passed_on))
            continue;
        struct product product = {
            made->job ? made->job : self->jobs->count + 1,
            intern_version(self, path, written->state, (struct version){.is_kept = is_kept})};
        g_array_append_val(products, product);
    }
}

DEFINE_ORDER(by_job, struct product, job, ASCENDING)

void snapshot_versions_finish(struct snapshot_builder *self, struct snapshot *snapshot)
{
    uint32_t path_end = self->written ? string_table_end(self->jobs->paths) : 0;
    for (uint32_t path = 1; path < path_end; path++) {
        struct written *last =
            g_hash_table_lookup(self->written, file_history_final(self->graph->history, path));
        if (last)
            last->is_kept = true;
    }
    g_autoptr(GArray) products = g_array_new(FALSE, FALSE, sizeof(struct product));
    for (uint32_t path = 1; path < path_end; path++)
        add_products(self, path, products);
    g_array_sort(products, by_job);
    for (uint32_t job = 1, i = 0; job <= snapshot->job_count; job++) {
        for (; i < products->len && g_array_index(products, struct product, i).job == job; i++)
            snapshot_list_add(self, g_array_index(products, struct product, i).version);
        snapshot->jobs[job - 1].products = snapshot_list_finish(self);
    }
    snapshot->steady_versions = take_list(self, self->steady);
    snapshot->has_versions = self->written != NULL;
    g_clear_pointer(&self->written, g_hash_table_unref);
    g_hash_table_unref(self->redirected);
    g_array_unref(self->own_versions);
    g_array_unref(self->steady);
}
