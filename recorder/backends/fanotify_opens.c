#include "recorder/backends/fanotify_opens.h"

#include "base/hash.h"
#include "recorder/backends/fanotify_mounts.h"
#include "recorder/sys/clock.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/served.h"
#include "recorder/tracer/calls/file_events.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_PENDING = 1 << 17
};

struct pending {
    uint32_t process;
    unsigned count;
    enum path_type type;
    int64_t ts_ns;
    struct file_status found;
    uint64_t closes; /* seen from its process since; its own may have been merged into them */
    bool rewritten;  /* a writer has closed the file since, which explains a change of its time */
    char path[];
};

struct fanotify_opens {
    /* identity -> (pid -> struct pending); thousands may have one library open */
    GHashTable *files;
    size_t count;
    GHashTable *written;   /* set of writer_key(): which process has written which file */
    GHashTable *inherited; /* set of the paths that the caller gave the build open for writing */
    GHashTable *reopened;  /* set of writer_key(): which process has opened which of those itself */
};

static GHashTable *list_inherited(void)
{
    GHashTable *paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GDir) folder = g_dir_open(proc_path(getpid(), "fd").text, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        int fd = (int)g_ascii_strtoll(name, NULL, 10);
        char path[PATH_MAX];
        if (fcntl(fd, F_GETFD) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY &&
            proc_read_link(proc_fd_path(getpid(), fd).text, path))
            g_hash_table_add(paths, g_strdup(path));
    }
    return paths;
}

struct fanotify_opens *fanotify_opens_new(void)
{
    struct fanotify_opens *opens = g_new0(struct fanotify_opens, 1);
    opens->files = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                         (GDestroyNotify)g_hash_table_unref);
    opens->written = g_hash_table_new(NULL, NULL);
    opens->inherited = list_inherited();
    opens->reopened = g_hash_table_new(NULL, NULL);
    return opens;
}

/* Emits @open, which lacks only its flags, as the closes in @mask show it to have been. */
static void emit_closed(struct tracer *tracer, struct file_call open, uint64_t mask)
{
    open.returned_ns = open.entered_ns;
    if (mask & FAN_CLOSE_WRITE) {
        struct file_call write = open;
        write.flags = O_WRONLY;
        write.found = (struct file_status){STATUS_UNKNOWN}; /* whether or not it changed anything */
        file_events_emit(tracer, &write);
    }
    if (mask & FAN_CLOSE_NOWRITE)
        file_events_emit(tracer, &open);
}

static void emit_pending(struct tracer *tracer, const struct pending *pending, uint64_t mask)
{
    struct path_node *node = path_resolver_node(tracer->resolver, pending->path);
    if (node->type != pending->type)
        path_resolver_assume(node, pending->type);
    emit_closed(tracer,
                (struct file_call){pending->process, FILE_OPEN, .entered_ns = pending->ts_ns,
                                   .path = node, .found = pending->found},
                mask);
}

static void emit_unclosed(struct tracer *tracer, const struct pending *pending)
{
    if (pending->closes & FAN_CLOSE_WRITE || (pending->closes && pending->rewritten)) {
        emit_pending(tracer, pending, pending->closes);
        return;
    }
    struct stat info;
    int64_t opened_ns = tracer->session->start_unix_ns + pending->ts_ns;
    bool changed = served_allows_path(0, NULL, pending->path) && lstat(pending->path, &info) == 0 &&
                   S_ISREG(info.st_mode) &&
                   info.st_mtim.tv_sec * NS_PER_S + info.st_mtim.tv_nsec >= opened_ns;
    emit_pending(tracer, pending, changed ? FAN_CLOSE_WRITE : FAN_CLOSE_NOWRITE);
}

/* A writer's descriptor may be closed last by a child, as with `cmd >out &`. An opener that
 * has closed the file only as a reader is most likely done with it. */
static gpointer newest_opener(GHashTable *by_pid)
{
    gpointer newest = NULL;
    int64_t newest_ns = -1;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, by_pid);
    for (gpointer pid, entry; g_hash_table_iter_next(&iter, &pid, &entry);) {
        const struct pending *pending = entry;
        if (pending->ts_ns > newest_ns && pending->closes != FAN_CLOSE_NOWRITE) {
            newest_ns = pending->ts_ns;
            newest = pid;
        }
    }
    return newest;
}

static gpointer opening_ancestor(const struct tracer *tracer, GHashTable *by_pid,
                                 const struct thread_group *thread_group)
{
    enum {
        MAX_GENERATIONS = 16
    };
    for (int i = 0; thread_group && i < MAX_GENERATIONS; i++) {
        if (g_hash_table_contains(by_pid, GINT_TO_POINTER(thread_group->ppid)))
            return GINT_TO_POINTER(thread_group->ppid);
        const struct task *parent = task_find(tracer, thread_group->ppid);
        thread_group = parent ? parent->thread_group : NULL;
    }
    return NULL;
}

static void keep(struct tracer *tracer, struct fanotify_opens *opens, GBytes *identity,
                 const struct fanotify_access *access)
{
    if (opens->count >= MAX_PENDING)
        fanotify_opens_flush(tracer, opens);
    GHashTable *by_pid = g_hash_table_lookup(opens->files, identity);
    if (!by_pid) {
        by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_hash_table_insert(
            opens->files, g_bytes_new(g_bytes_get_data(identity, NULL), g_bytes_get_size(identity)),
            by_pid);
    }
    gpointer pid = GINT_TO_POINTER(access->thread_group->pid);
    struct pending *earlier = g_hash_table_lookup(by_pid, pid);
    if (earlier && earlier->process == access->thread_group->id) {
        earlier->count++;
        if (!file_status_matches(&earlier->found, &access->found))
            earlier->found = (struct file_status){STATUS_UNKNOWN};
        return;
    }
    if (earlier)
        emit_unclosed(tracer, earlier);
    size_t size = strlen(access->node->text) + 1;
    struct pending *pending = g_malloc(sizeof *pending + size);
    *pending = (struct pending){access->thread_group->id, 1, access->node->type, access->ts_ns,
                                access->found};
    memcpy(pending->path, access->node->text, size);
    opens->count += g_hash_table_insert(by_pid, pid, pending);
}

static void note_close(const struct fanotify_opens *opens, GBytes *identity,
                       const struct fanotify_access *access)
{
    GHashTable *by_pid = opens->count ? g_hash_table_lookup(opens->files, identity) : NULL;
    if (!by_pid)
        return;
    struct pending *own = g_hash_table_lookup(by_pid, GINT_TO_POINTER(access->thread_group->pid));
    if (own)
        own->closes |= access->mask & FAN_CLOSE;
    if (!(access->mask & FAN_CLOSE_WRITE))
        return;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, by_pid);
    for (gpointer pending; g_hash_table_iter_next(&iter, NULL, &pending);)
        ((struct pending *)pending)->rewritten = true;
}

/* Returns whether the close belonged to an open that was kept. */
static bool settle(struct tracer *tracer, struct fanotify_opens *opens, GBytes *identity,
                   const struct fanotify_access *access)
{
    GHashTable *by_pid = opens->count ? g_hash_table_lookup(opens->files, identity) : NULL;
    if (!by_pid)
        return false;
    gpointer pid = GINT_TO_POINTER(access->thread_group->pid);
    if (!g_hash_table_contains(by_pid, pid))
        pid = access->mask & FAN_CLOSE_WRITE ? newest_opener(by_pid) : NULL;
    if (!pid && !(access->mask & FAN_OPEN))
        pid = opening_ancestor(tracer, by_pid, access->thread_group);
    struct pending *pending = g_hash_table_lookup(by_pid, pid);
    if (!pending)
        return false;
    emit_pending(tracer, pending, access->mask);
    unsigned closed = (access->mask & FAN_CLOSE) == FAN_CLOSE ? 2 : 1;
    if (pending->count > closed) {
        pending->count -= closed;
        return true;
    }
    g_hash_table_remove(by_pid, pid);
    opens->count--;
    if (g_hash_table_size(by_pid) == 0)
        g_hash_table_remove(opens->files, identity);
    return true;
}

static gpointer writer_key(GBytes *identity, const struct thread_group *thread_group)
{
    return GSIZE_TO_POINTER(hash_mix(g_bytes_hash(identity), thread_group->id));
}

/* Whether the file is one that the caller opened, as with `make >log`, and this process has not. */
static bool is_callers(struct fanotify_opens *opens, GBytes *identity,
                       const struct fanotify_access *access)
{
    if (!access->node || !g_hash_table_contains(opens->inherited, access->node->text))
        return false;
    gpointer key = writer_key(identity, access->thread_group);
    if (access->mask & FAN_OPEN) {
        if (g_hash_table_size(opens->reopened) >= MAX_PENDING)
            g_hash_table_remove_all(opens->reopened);
        g_hash_table_add(opens->reopened, key);
    }
    return !g_hash_table_contains(opens->reopened, key);
}

void fanotify_opens_add(struct tracer *tracer, struct fanotify_opens *opens,
                        const struct fanotify_access *access)
{
    g_autoptr(GBytes) identity = fanotify_identity(access->file);
    uint64_t mask = access->mask;
    /* The kernel's own opens for an exec are recorded with the exec. */
    bool opened = (mask & (FAN_OPEN | FAN_OPEN_EXEC)) == FAN_OPEN && access->node;
    bool callers = is_callers(opens, identity, access);
    if (!(mask & FAN_CLOSE)) {
        if (opened)
            keep(tracer, opens, identity, access);
        return;
    }
    note_close(opens, identity, access);
    /* An open and one close that come together settle each other. */
    bool alone = !(mask & FAN_OPEN) || (mask & FAN_CLOSE) == FAN_CLOSE;
    bool settled = alone && settle(tracer, opens, identity, access);
    /* A close with no open was inherited, unless its open was merged into an earlier one's. That
     * hides nothing but where one of the two is a write. */
    if (!opened && (settled || callers || !access->node))
        mask = 0;
    else if (!opened &&
             !g_hash_table_contains(opens->written, writer_key(identity, access->thread_group)))
        mask &= FAN_CLOSE_WRITE;
    if (access->mask & FAN_CLOSE_WRITE) {
        if (g_hash_table_size(opens->written) >= MAX_PENDING)
            g_hash_table_remove_all(opens->written);
        g_hash_table_add(opens->written, writer_key(identity, access->thread_group));
    }
    emit_closed(tracer,
                (struct file_call){access->thread_group->id, FILE_OPEN, .entered_ns = access->ts_ns,
                                   .path = access->node, .found = access->found},
                mask);
}

void fanotify_opens_flush(struct tracer *tracer, struct fanotify_opens *opens)
{
    GHashTableIter files, openers;
    g_hash_table_iter_init(&files, opens->files);
    for (gpointer by_pid; g_hash_table_iter_next(&files, NULL, &by_pid);) {
        g_hash_table_iter_init(&openers, by_pid);
        for (gpointer pending; g_hash_table_iter_next(&openers, NULL, &pending);)
            emit_unclosed(tracer, pending);
    }
    g_hash_table_remove_all(opens->files);
    opens->count = 0;
}
