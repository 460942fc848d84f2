#include "recorder/states/versions.h"

#include "base/hash.h"
#include "recorder/redact/redact.h"
#include "recorder/states/hasher.h"
#include "recorder/states/unopened_edit.h"
#include "recorder/sys/clock.h"
#include "recorder/sys/privileges.h"

enum {
    MAX_FILES = 200000,
    MAX_JOBS = 200000,
    MAX_FOLDER_MOVES = 32, /* of one file; keeps the work linear if a folder is renamed for ever */
    MAX_KEPT_TEXT_BYTES = 256,
    READS_AT_ONCE = 64, /* few enough not to keep a hash waiting */
};

#define LAST_HASHES_NS (2 * NS_PER_S)

/* One content of one file. Its states are emitted once nothing refers to it any more, since until
 * then the hash may come, prove unsafe, or turn out to be of a secret. */
struct version {
    unsigned users, jobs;
    struct file_status status; /* how to know it now; a rename or a touch changes that */
    enum hash_status verdict;
    uint64_t hash;
    int64_t hashed_ns; /* 0 if the file was out of any writer's reach */
    int64_t unsafe_ns; /* from then on, another content may have had the same status */
    bool is_loose;     /* it has been known without its ctime */
    GList link;        /* in versions.by_inode, if it has data */
    bool is_output, is_code;
    char *text;     /* if it is short: a later command line may show it to be a secret */
    GSList *states; /* struct file_state_event, without the hash */
};

/* A name that the build has used. */
struct file {
    char *path;
    GList link;              /* in versions.by_use */
    struct version *version; /* the last that was seen there, or NULL */
    bool is_output, is_secret;
    unsigned folder_moves;

    /* The write whose result is still open: the id of its path, and how it began. */
    uint32_t write, writer;
    bool may_map;
    int64_t written_ns;
    struct file_status before;
};

struct versions {
    struct versions_setup setup;
    const struct recorder_sink *sink;
    struct hasher *hasher;
    unsigned jobs;
    GQueue new_jobs;          /* those that the hasher has not been given yet */
    GQueue reads;             /* the jobs of versions_read(), until their turn */
    GTree *files;             /* path -> struct file; in order, to find what is in a folder */
    GQueue by_use;            /* the same, the longest unused first */
    GHashTable *by_inode;     /* inode_key() -> GQueue of the versions that a change could spoil */
    GHashTable *written;      /* running process -> set of the paths that it wrote */
    GArray *ended;            /* a byte for each process */
    GHashTable *secret_sizes; /* set */
    int64_t previous_ns, unopened_edit_ns; /* as in unopened_edit.h */
    bool is_finishing;
    int64_t tick_ns; /* of the clock that stamps files */
};

static void emit_state(const struct versions *versions, struct file_state_event state)
{
    versions->sink->event(versions->sink->data,
                          &(struct event){EVENT_FILE_STATE, .file_state = state});
}

static struct file_state_event state_of(uint32_t id, enum state_role role,
                                        const struct file_status *status)
{
    return (struct file_state_event){
        id, role, {status->size, status->mtime_ns, .presence = PRESENCE_FILE}};
}

static enum hash_status final_verdict(const struct versions *versions,
                                      const struct version *version)
{
    if (version->verdict != HASH_KNOWN)
        return version->verdict;
    /* It may be a copy of a secret file, under another name. */
    if (version->is_output && version->status.size &&
        g_hash_table_contains(versions->secret_sizes, GSIZE_TO_POINTER(version->status.size)))
        return HASH_SECRET;
    if (version->text &&
        redactor_finds(versions->setup.options->redactor, version->text, SEARCH_VALUES))
        return HASH_SECRET;
    return version->hashed_ns < version->unsafe_ns ? HASH_KNOWN : HASH_CHANGED;
}

static gpointer inode_key(const struct file_status *status)
{
    return GSIZE_TO_POINTER(hash_mix(status->dev, status->ino));
}

static void watch(const struct versions *versions, struct version *version)
{
    if (version->link.data || version->verdict == HASH_SYSTEM)
        return;
    GQueue *watched = g_hash_table_lookup(versions->by_inode, inode_key(&version->status));
    if (!watched)
        g_hash_table_insert(versions->by_inode, inode_key(&version->status),
                            watched = g_queue_new());
    version->link.data = version;
    g_queue_push_tail_link(watched, &version->link);
}

static void unwatch(const struct versions *versions, struct version *version)
{
    if (!version->link.data)
        return;
    GQueue *watched = g_hash_table_lookup(versions->by_inode, inode_key(&version->status));
    g_queue_unlink(watched, &version->link);
    version->link.data = NULL;
    if (!watched->length)
        g_hash_table_remove(versions->by_inode, inode_key(&version->status));
}

static void release(const struct versions *versions, struct version *version)
{
    if (!version || --version->users)
        return;
    enum hash_status verdict = final_verdict(versions, version);
    for (const GSList *item = version->states; item; item = item->next) {
        struct file_state_event *event = item->data;
        event->state.hash_status = verdict;
        event->state.hash = verdict == HASH_KNOWN ? version->hash : 0;
        emit_state(versions, *event);
    }
    unwatch(versions, version);
    g_slist_free_full(version->states, g_free);
    g_free(version->text);
    g_free(version);
}

static bool lacks_hash(const struct version *version)
{
    return version->verdict == HASH_NOT_RECORDED || version->verdict == HASH_CHANGED;
}

static void add_job(struct versions *versions, struct hash_job job)
{
    if (job.version) {
        job.version->users++;
        job.version->jobs++;
    }
    versions->jobs++;
    g_queue_push_tail(&versions->new_jobs, g_memdup2(&job, sizeof job));
}

static void ask_for_hash(struct versions *versions, const struct file *file)
{
    struct version *version = file->version;
    if (version && version->states && lacks_hash(version) && versions->jobs < MAX_JOBS)
        add_job(versions,
                (struct hash_job){g_strdup(file->path), version->status, .version = version});
}

static void take_digest(const struct versions *versions, struct version *version,
                        const struct digest *digest, int64_t hashed_ns)
{
    if (!lacks_hash(version))
        return;
    const char *text = digest->text;
    bool is_secret =
        text && hash_policy_holds_secret(versions->setup.options->redactor, text, version->is_code);
    if (text && !version->text && version->status.size <= MAX_KEPT_TEXT_BYTES)
        version->text = g_strdup(text);
    if (is_secret)
        g_hash_table_add(versions->secret_sizes, GSIZE_TO_POINTER(version->status.size));
    version->verdict = is_secret ? HASH_SECRET : digest->status;
    version->hash = digest->hash;
    version->hashed_ns = hashed_ns;
}

static enum hash_status judge(const struct versions *versions, const struct file *file,
                              const struct file_status *status)
{
    if (file->is_secret ||
        redactor_finds(versions->setup.options->redactor, file->path, SEARCH_EXPRESSIONS))
        return HASH_SECRET;
    return hash_policy_judge(&versions->setup.policy, file->path, status, file->is_output);
}

/* Returns the version of @file that has @status, or NULL if that is no regular file. */
static struct version *version_at(struct versions *versions, struct file *file,
                                  const struct file_status *status)
{
    if (file->version && (file->version->unsafe_ns != INT64_MAX ||
                          !file_status_matches(&file->version->status, status)))
        release(versions, g_steal_pointer(&file->version));
    if (!file->version && file_status_is_regular(status)) {
        struct version version = {1, .verdict = judge(versions, file, status),
                                  .unsafe_ns = INT64_MAX, .is_output = file->write,
                                  .is_code = hash_policy_is_code(file->path)};
        file->version = g_memdup2(&version, sizeof version);
        file->is_secret = version.verdict == HASH_SECRET;
        if (file->is_secret)
            g_hash_table_add(versions->secret_sizes, GSIZE_TO_POINTER(status->size));
    }
    if (file->version) {
        file->version->status = *status;
        watch(versions, file->version);
    }
    return file->version;
}

/* Gives an access the state of @file, which has @status. */
static void record(struct versions *versions, struct file *file, const struct file_status *status,
                   uint32_t id, enum state_role role)
{
    struct version *version = version_at(versions, file, status);
    if (version) {
        struct file_state_event state = state_of(id, role, status);
        version->states = g_slist_prepend(version->states, g_memdup2(&state, sizeof state));
        if (!version->jobs)
            ask_for_hash(versions, file);
    } else if (status->kind == STATUS_ABSENT) {
        emit_state(versions, (struct file_state_event){id, role, {.presence = PRESENCE_ABSENT}});
    }
}

/* Whether @status may have been stamped at @ts_ns or later. Some filesystems keep whole seconds. */
static bool is_as_recent_as(const struct versions *versions, const struct file_status *status,
                            int64_t ts_ns)
{
    int64_t slack_ns = status->ctime_ns % NS_PER_S ? 2 * versions->tick_ns : 2 * NS_PER_S;
    return status->ctime_ns >= versions->setup.start_unix_ns + ts_ns - slack_ns;
}

/* Takes @status as what the open write of @file has left, unless it must be of another file. */
static void close_write(struct versions *versions, struct file *file,
                        const struct file_status *status)
{
    /* A back end that does not see what a write found does not know its exact time either. */
    int64_t written_ns = file->before.kind ? file->written_ns : 0;
    if (file->write && file_status_is_regular(status) &&
        (is_as_recent_as(versions, status, written_ns) ||
         file_status_matches(&file->before, status)))
        record(versions, file, status, file->write, STATE_LEFT);
    file->write = 0;
}

/* The inode of @status may change, or be reused, from @ts_ns on. If the status of a version of it,
 * under any name, may not show that, no hash that was made later counts. */
static void begin_change(const struct versions *versions, const struct file_status *status,
                         int64_t ts_ns)
{
    for (GQueue *watched; (watched = g_hash_table_lookup(versions->by_inode, inode_key(status)));) {
        struct version *version = watched->head->data;
        if (version->is_loose || is_as_recent_as(versions, &version->status, ts_ns))
            version->unsafe_ns = MIN(version->unsafe_ns, versions->setup.start_ns + ts_ns);
        unwatch(versions, version);
    }
}

/* A log, or a cache in a hidden folder, may be shared with other builds. */
static void note_replaced(struct versions *versions, const struct file *file,
                          const struct file_status *status)
{
    const char *project = versions->setup.policy.project;
    if (status->mtime_ns > versions->previous_ns && file_status_is_regular(status) &&
        MAX(status->mtime_ns, status->ctime_ns) < versions->setup.start_unix_ns && project &&
        g_str_has_prefix(file->path, project) && !strstr(file->path + strlen(project), "/.") &&
        !g_str_has_suffix(file->path, ".log"))
        versions->previous_ns = status->mtime_ns;
}

/* Gives @call, which changes @file or takes it away, the state that it met: @status. */
static void meet(struct versions *versions, struct file *file, const struct file_status *status,
                 const struct sighting *call, enum state_role role)
{
    if (file->version && !file_status_matches(&file->version->status, status))
        begin_change(versions, &file->version->status, call->entered_ns);
    note_replaced(versions, file, status);
    close_write(versions, file, status);
    record(versions, file, status, call->id, role);
    begin_change(versions, status, call->entered_ns);
}

static void forget(struct versions *versions, struct file *file)
{
    g_tree_remove(versions->files, file->path);
    g_queue_unlink(&versions->by_use, &file->link);
    release(versions, file->version);
    g_free(file->path);
    g_free(file);
}

static struct file *file_at(struct versions *versions, const char *path)
{
    struct file *file = g_tree_lookup(versions->files, path);
    if (file) {
        g_queue_unlink(&versions->by_use, &file->link);
    } else {
        file = g_new(struct file, 1);
        *file = (struct file){g_strdup(path), {file}};
        g_tree_insert(versions->files, file->path, file);
    }
    g_queue_push_tail_link(&versions->by_use, &file->link);
    return file;
}

/* Hashes an output ahead of need, for most are not looked at again before the end. */
static void look_ahead(struct versions *versions, const struct file *file)
{
    const struct file_status any = {STATUS_PRESENT, S_IFREG | S_IRGRP};
    if (file && file->write && versions->jobs < MAX_JOBS && !judge(versions, file, &any))
        add_job(versions, (struct hash_job){g_strdup(file->path), .write = file->write});
}

static bool has_ended(const struct versions *versions, uint32_t process)
{
    return process < versions->ended->len && versions->ended->data[process];
}

static void await_writer(struct versions *versions, const struct file *file)
{
    if (has_ended(versions, file->writer)) {
        look_ahead(versions, file);
        return;
    }
    gpointer key = GUINT_TO_POINTER(file->writer);
    GHashTable *paths = g_hash_table_lookup(versions->written, key);
    if (!paths) {
        paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_insert(versions->written, key, paths);
    }
    if (g_hash_table_size(paths) < MAX_FILES)
        g_hash_table_add(paths, g_strdup(file->path));
}

void versions_process_ended(struct versions *versions, uint32_t process)
{
    if (process >= versions->ended->len)
        g_array_set_size(versions->ended, process + 1);
    versions->ended->data[process] = true;
    GHashTable *paths = g_hash_table_lookup(versions->written, GUINT_TO_POINTER(process));
    if (!paths)
        return;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, paths);
    for (gpointer path; g_hash_table_iter_next(&iter, &path, NULL);)
        look_ahead(versions, g_tree_lookup(versions->files, path));
    g_hash_table_remove(versions->written, GUINT_TO_POINTER(process));
}

static void take_look_ahead(struct versions *versions, const struct hash_job *job)
{
    struct file *file = g_tree_lookup(versions->files, job->path);
    if (!file || file->write != job->write || job->digest.status != HASH_KNOWN)
        return;
    struct version *version = version_at(versions, file, &job->status);
    /* Writes through a mapping need not show in the status. */
    if (version->verdict == HASH_KNOWN && version->hash != job->digest.hash) {
        version->verdict = HASH_CHANGED;
        release(versions, g_steal_pointer(&file->version));
        version = version_at(versions, file, &job->status);
    }
    take_digest(versions, version, &job->digest, job->finished_ns);
}

static void end_job(struct versions *versions, struct hash_job *job)
{
    if (job->version) {
        take_digest(versions, job->version, &job->digest, job->path ? job->finished_ns : 0);
        job->version->jobs--;
        release(versions, job->version);
    } else if (!job->read) {
        take_look_ahead(versions, job);
    }
    versions->jobs--;
    g_free(job->digest.text);
    g_free(job->path);
    g_free(job);
}

/* Events come in batches, and most temporary files are gone by the end of theirs. */
static bool is_too_late(const struct versions *versions, const struct hash_job *job)
{
    if (!job->path)
        return false;
    const struct file *file = g_tree_lookup(versions->files, job->path);
    if (!file)
        return true;
    return job->version ? file->version != job->version || job->version->unsafe_ns != INT64_MAX
                        : file->write != job->write;
}

void versions_read(struct versions *versions, const char *path, const struct file_status *status,
                   void (*read)(void *data, const char *text), void *data)
{
    struct hash_job job = {g_strdup(path), *status, read, data};
    g_queue_push_tail(&versions->reads, g_memdup2(&job, sizeof job));
}

static void start_reads(struct versions *versions, guint limit)
{
    GQueue reads = G_QUEUE_INIT;
    while (versions->reads.length && reads.length < limit)
        g_queue_push_tail(&reads, g_queue_pop_head(&versions->reads));
    versions->jobs += reads.length;
    hasher_add(versions->hasher, &reads);
}

void versions_collect(struct versions *versions)
{
    GQueue wanted = G_QUEUE_INIT;
    for (struct hash_job *job; (job = g_queue_pop_head(&versions->new_jobs));) {
        if (is_too_late(versions, job)) {
            job->digest.status = HASH_CHANGED;
            end_job(versions, job);
        } else {
            g_queue_push_tail(&wanted, job);
        }
    }
    guint fresh = wanted.length;
    hasher_add(versions->hasher, &wanted);
    for (struct hash_job *job; (job = hasher_take(versions->hasher));)
        end_job(versions, job);
    if (versions->jobs <= fresh && !versions->is_finishing)
        start_reads(versions, READS_AT_ONCE);
}

static struct file_status with_any_ctime(struct file_status status)
{
    status.ctime_ns = 0;
    return status;
}

/* The same content has a new name or new times, which the jobs under way do not know. Its ctime is
 * unknown after a rename, and a touch is often followed by a change of mode. */
static void follow(struct versions *versions, struct file *file, const struct file_status *status)
{
    if (!file->version)
        return;
    file->version->status = with_any_ctime(*status);
    file->version->is_loose = true;
    watch(versions, file->version);
    ask_for_hash(versions, file);
}

static void share_secrecy(struct file *file, const char *other_name)
{
    file->is_secret |= hash_policy_is_secret(file->path) || hash_policy_is_secret(other_name);
    if (file->is_secret && file->version)
        file->version->verdict = HASH_SECRET;
}

static void move(struct versions *versions, struct file *file, const char *path)
{
    struct file *former = g_tree_lookup(versions->files, path);
    if (former)
        forget(versions, former);
    share_secrecy(file, path);
    g_tree_remove(versions->files, file->path);
    g_free(file->path);
    file->path = g_strdup(path);
    g_tree_insert(versions->files, file->path, file);
    if (file->write)
        await_writer(versions, file);
}

/* Moves all that is in the folder @from into @to, or for NULL forgets it. */
static void move_contents(struct versions *versions, const char *from, const char *to)
{
    g_autofree char *prefix = g_strconcat(from, "/", NULL);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (GTreeNode *node = g_tree_lower_bound(versions->files, prefix);
         node && g_str_has_prefix(g_tree_node_key(node), prefix); node = g_tree_node_next(node))
        g_ptr_array_add(files, g_tree_node_value(node));
    for (guint i = 0; i < files->len; i++) {
        struct file *file = files->pdata[i];
        g_autofree char *path = to ? g_strconcat(to, file->path + strlen(from), NULL) : NULL;
        if (path && !g_str_has_prefix(path, prefix) &&
            (++file->folder_moves <= MAX_FOLDER_MOVES || file->is_secret)) {
            move(versions, file, path);
            ask_for_hash(versions, file);
        } else {
            forget(versions, file);
        }
    }
}

/* A call takes @file, which has @status, out of its place. */
static void take_away(struct versions *versions, struct file *file,
                      const struct file_status *status, const struct sighting *call,
                      enum state_role role)
{
    meet(versions, file, status, call, role);
    if (!file_status_is_regular(status))
        move_contents(versions, file->path, NULL);
    forget(versions, file);
}

static void see_write(struct versions *versions, struct file *file, const struct sighting *call)
{
    file->is_output = true;
    meet(versions, file, &call->found, call, STATE_FOUND);
    file->write = call->id;
    file->writer = call->process;
    file->may_map = call->may_map;
    file->written_ns = call->entered_ns;
    file->before = call->found;
    await_writer(versions, file);
}

/* Writes through a mapping leave the status as it is, so a later hash may be of other content. */
static void see_read(struct versions *versions, struct file *file, const struct sighting *call)
{
    if (file->write && file->may_map && !has_ended(versions, file->writer) &&
        file_status_is_regular(&call->found)) {
        struct file_state_event event = state_of(call->id, STATE_FOUND, &call->found);
        enum hash_status verdict = judge(versions, file, &call->found);
        event.state.hash_status = verdict ? verdict : HASH_CHANGED;
        emit_state(versions, event);
    } else {
        record(versions, file, &call->found, call->id, STATE_FOUND);
    }
}

static void see_touch(struct versions *versions, struct file *file, const struct sighting *call)
{
    note_replaced(versions, file, &call->found);
    if (file->writer != call->process) /* else it is part of the write, as with cp -p */
        close_write(versions, file, &call->found);
    record(versions, file, &call->found, call->id, STATE_FOUND);
    bool is_same = call->other.dev == call->found.dev && call->other.ino == call->found.ino &&
                   call->other.size == call->found.size;
    if (file->version && is_same)
        file->version->status = call->other;
    record(versions, file, &call->other, call->id, STATE_LEFT);
    follow(versions, file, &call->other);
}

static void see_rename(struct versions *versions, struct file *file, const struct sighting *call)
{
    record(versions, file, &call->found, call->id, STATE_FOUND);
    /* Between two names of one file, a rename does nothing. */
    if (strcmp(call->path, call->to) == 0 ||
        (call->found.ino && call->found.ino == call->other.ino))
        return;
    struct file *replaced = file_at(versions, call->to);
    replaced->is_output = true;
    take_away(versions, replaced, &call->other, call, STATE_REPLACED);
    if (!file_status_is_regular(&call->found))
        move_contents(versions, call->path, call->to);
    move(versions, file, call->to);
    follow(versions, file, &call->found);
}

static void see_link(struct versions *versions, struct file *file, const struct sighting *call)
{
    record(versions, file, &call->found, call->id, STATE_FOUND);
    share_secrecy(file, call->to);
    follow(versions, file, &call->found);
    file_at(versions, call->to)->is_secret = file->is_secret;
}

static void see_last_chance(struct versions *versions, struct file *file,
                            const struct sighting *call)
{
    file->is_output = true;
    struct version *version = version_at(versions, file, &call->found);
    if (call->held)
        add_job(versions, (struct hash_job){NULL, with_any_ctime(call->found), .version = version});
    else
        take_digest(versions, version, &call->digest, 0);
}

void versions_see(struct versions *versions, const struct sighting *sighting)
{
    struct file *file = file_at(versions, sighting->path);
    if (!sighting->id)
        see_last_chance(versions, file, sighting);
    else if (sighting->op == FILE_WRITE)
        see_write(versions, file, sighting);
    else if (sighting->op == FILE_TOUCH)
        see_touch(versions, file, sighting);
    else if (sighting->op == FILE_RENAME)
        see_rename(versions, file, sighting);
    else if (sighting->op == FILE_LINK)
        see_link(versions, file, sighting);
    else if (sighting->op == FILE_UNLINK)
        take_away(versions, file, &sighting->found, sighting, STATE_FOUND);
    else
        see_read(versions, file, sighting);

    /* What a write left in a file that is forgotten stays unknown. */
    while (versions->by_use.length > MAX_FILES)
        forget(versions, versions->by_use.head->data);
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp(a, b);
}

struct versions *versions_new(struct versions_setup setup, const struct recorder_sink *sink)
{
    struct timespec tick;
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    struct versions versions = {
        setup,
        sink,
        hasher_new(setup.options->run_as, setup.held_files),
        .files = g_tree_new(compare_paths),
        .by_inode = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free),
        .written = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .ended = g_array_new(FALSE, TRUE, 1),
        .secret_sizes = g_hash_table_new(NULL, NULL),
        .tick_ns = file_time_ns(tick),
    };
    return g_memdup2(&versions, sizeof versions);
}

static void look_a_last_time(void *data)
{
    struct versions *versions = data;
    versions_collect(versions);
    for (const GList *link = versions->by_use.head; link; link = link->next) {
        struct file *file = link->data;
        if (!file->write)
            continue;
        struct file_status status = hasher_look(versions->hasher, file->path);
        close_write(versions, file, &status);
        versions_collect(versions);
    }
    start_reads(versions, G_MAXUINT);
    versions_collect(versions);
    versions->unopened_edit_ns = unopened_edit_find(
        &(struct unopened_search){versions->setup.policy.project, versions->files,
                                  versions->previous_ns, versions->setup.start_unix_ns});
}

int64_t versions_finish(struct versions *versions)
{
    versions->is_finishing = true;
    hasher_stop(versions->hasher, LAST_HASHES_NS);
    account_act_as(versions->setup.options->run_as, look_a_last_time, versions, NULL);
    hasher_stop(versions->hasher, 0); /* if that failed, nothing is read with our own rights */
    start_reads(versions, G_MAXUINT);
    versions_collect(versions);
    while (versions->by_use.head)
        forget(versions, versions->by_use.head->data);
    hasher_free(versions->hasher);
    g_tree_unref(versions->files);
    g_hash_table_unref(versions->by_inode);
    g_hash_table_unref(versions->written);
    g_array_unref(versions->ended);
    g_hash_table_unref(versions->secret_sizes);
    int64_t unopened_edit_ns = versions->unopened_edit_ns;
    g_free(versions);
    return unopened_edit_ns;
}
