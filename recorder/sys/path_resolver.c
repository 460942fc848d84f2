#include "recorder/sys/path_resolver.h"

#include "base/hash.h"
#include "recorder/sys/clock.h"
#include "recorder/sys/procfs.h"
#include "recorder/sys/served.h"

#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40, /* as in the kernel */
    MAX_BYTES = 32 << 20,
    ENTRY_OVERHEAD = 64, /* of the allocator and the hash table */
};

/* A file's times come from a clock that may be this far behind: two of the slowest timer ticks. */
#define COARSE_CLOCK_NS (20 * NS_PER_MS)

/* How a directory was spelt, such as an include path with "..". It holds for one round. */
struct alias {
    struct path_node *node;
    struct path_doubts doubts;
    uint32_t round;
    char text[];
};

struct path_resolver {
    GHashTable *nodes, *aliases; /* by text */
    uint32_t round;              /* never 0 */
    uint32_t epoch;              /* counts the times that changes were accepted */
    int64_t round_ns, accepted_ns;
    size_t bytes;
    GString *spelling, *done, *rest; /* scratch space */
};

static void node_free(gpointer data)
{
    struct path_node *node = data;
    g_free(node->target);
    g_free(node);
}

struct path_resolver *path_resolver_new(void)
{
    struct path_resolver *resolver = g_new0(struct path_resolver, 1);
    resolver->nodes = g_hash_table_new_full(hash_text, g_str_equal, NULL, node_free);
    resolver->aliases = g_hash_table_new_full(hash_text, g_str_equal, NULL, g_free);
    path_resolver_accept_changes(resolver);
    resolver->spelling = g_string_new(NULL);
    resolver->done = g_string_new(NULL);
    resolver->rest = g_string_new(NULL);
    return resolver;
}

void path_resolver_free(struct path_resolver *resolver)
{
    g_hash_table_unref(resolver->aliases);
    g_hash_table_unref(resolver->nodes);
    g_string_free(resolver->spelling, TRUE);
    g_string_free(resolver->done, TRUE);
    g_string_free(resolver->rest, TRUE);
    g_free(resolver);
}

struct path_node *path_resolver_node(struct path_resolver *resolver, const char *canonical)
{
    struct path_node *node = g_hash_table_lookup(resolver->nodes, canonical);
    if (node)
        return node;
    size_t size = strlen(canonical) + 1;
    node = g_malloc0(sizeof *node + size);
    memcpy(node->text, canonical, size);
    g_hash_table_insert(resolver->nodes, node->text, node);
    resolver->bytes += sizeof *node + size + ENTRY_OVERHEAD;
    return node;
}

/* The length of the root as a prefix of the paths below it. */
static size_t root_length(const struct path_origin *origin)
{
    return origin->root && origin->root[1] ? strlen(origin->root) : 0;
}

/* Returns @path as the thread sees it, or NULL if it lies outside the thread's root. */
static const char *below_root(const struct path_origin *origin, const char *path)
{
    size_t length = root_length(origin);
    if (length &&
        (strncmp(path, origin->root, length) != 0 || (path[length] && path[length] != '/')))
        return NULL;
    return path + length;
}

static bool is_in_proc(const struct path_origin *origin, const char *path)
{
    const char *inner = below_root(origin, path);
    return inner && strncmp(inner, "/proc/", strlen("/proc/")) == 0;
}

enum path_type path_type_of(mode_t mode)
{
    switch (mode & S_IFMT) {
    case S_IFREG:
        return PATH_FILE;
    case S_IFDIR:
        return PATH_DIRECTORY;
    case S_IFLNK:
        return PATH_LINK;
    case S_IFIFO:
        return PATH_FIFO;
    default:
        return PATH_DEVICE;
    }
}

static void read_target(const struct path_origin *origin, struct path_node *node, const char *name)
{
    bool in_proc = is_in_proc(origin, node->text);
    const char *inner = in_proc ? below_root(origin, node->text) : "";
    char target[PATH_MAX];
    if (strcmp(inner, "/proc/self") == 0)
        node->target =
            g_strdup_printf("%d", origin->root ? proc_inner_tid(origin->pid) : origin->pid);
    else if (strcmp(inner, "/proc/thread-self") == 0)
        node->target = g_strdup_printf("self/task/%d", proc_inner_tid(origin->tid));
    else if (in_proc && proc_read_link(name, target))
        node->target = g_strdup(below_root(origin, target)); /* it is spelt for us, not for them */
    else
        node->target = g_file_read_link(name, NULL);

    /* A descriptor of a pipe or socket leads to no path, so the link stands for it. */
    if (!node->target || (in_proc && strstr(node->target, ":[")))
        node->type = PATH_DEVICE;
}

char *path_resolver_route(const struct path_origin *origin, const char *canonical)
{
    const char *inner = origin->root ? below_root(origin, canonical) : NULL;
    if (!served_allows_path(origin->tid, inner ? origin->root : NULL, canonical))
        return NULL;
    return inner ? g_strconcat(proc_path(origin->tid, "root/").text, inner, NULL)
                 : g_strdup(canonical);
}

/* Returns the latest Unix time at which a file with @info may last have changed. */
static int64_t latest_change_ns(const struct stat *info)
{
    int64_t precision_ns = info->st_ctim.tv_nsec ? COARSE_CLOCK_NS : 2 * NS_PER_S;
    return info->st_ctim.tv_sec * NS_PER_S + info->st_ctim.tv_nsec + precision_ns;
}

/* @former is the target that @node had when it was last looked at. */
static void note_relinking(const struct path_resolver *resolver, struct path_node *node,
                           const char *former, const struct stat *info)
{
    if (g_strcmp0(former, node->target) == 0)
        return;
    int64_t changed_ns = info->st_ctim.tv_sec * NS_PER_S + info->st_ctim.tv_nsec;
    /* The coarse clock may stamp a change as older than a look that came before it. */
    bool was_seen = node->epoch == resolver->epoch;
    int64_t since_ns = resolver->accepted_ns - (was_seen ? COARSE_CLOCK_NS : 0);
    if (!node->target)
        node->relinked_ns = was_seen ? resolver->round_ns : 0;
    else if (changed_ns > since_ns && changed_ns < resolver->round_ns + NS_PER_S)
        node->relinked_ns = MIN(latest_change_ns(info), resolver->round_ns);
    else
        node->relinked_ns = 0;
}

static void look_at(struct path_resolver *resolver, const struct path_origin *origin,
                    struct path_node *node)
{
    g_autofree char *route = path_resolver_route(origin, node->text);
    g_autofree char *former = g_steal_pointer(&node->target);
    struct stat info = {0};
    node->type = route && lstat(route, &info) == 0 ? path_type_of(info.st_mode) : PATH_ABSENT;
    if (node->type == PATH_LINK)
        read_target(origin, node, route);
    node->removed &= node->type == PATH_DIRECTORY || node->type == PATH_ABSENT;
    node->stamp = 0;
    if (is_in_proc(origin, node->text) || !route) {
        node->parent_stamp = 0;
    } else {
        note_relinking(resolver, node, former, &info);
        uint64_t identity = hash_mix(hash_mix(resolver->epoch, info.st_dev), info.st_ino);
        if (node->type != PATH_LINK && latest_change_ns(&info) < resolver->round_ns)
            node->stamp = hash_mix(identity, (uint64_t)latest_change_ns(&info));
    }
    node->epoch = resolver->epoch;
    node->round = is_in_proc(origin, node->text) ? 0 : resolver->round; /* it depends on who asks */
}

static struct path_node *parent_of(struct path_resolver *resolver, struct path_node *node)
{
    if (!node->parent && node->text[1]) {
        g_autofree char *folder = g_path_get_dirname(node->text);
        node->parent = path_resolver_node(resolver, folder);
    }
    return node->parent;
}

void path_resolver_examine(struct path_resolver *resolver, const struct path_origin *origin,
                           struct path_node *node, unsigned flags)
{
    bool refuted = node->type == PATH_ABSENT && flags & RESOLVE_EXISTS;
    if (node->round == resolver->round && !refuted)
        return;
    struct path_node *parent = node->type == PATH_DIRECTORY ? NULL : parent_of(resolver, node);
    if (parent && parent->round != resolver->round) {
        parent->parent_stamp = 0;
        look_at(resolver, origin, parent);
    }
    uint64_t stamp = parent ? parent->stamp : 0;
    if (stamp && stamp == node->parent_stamp && !refuted) {
        node->round = resolver->round;
        return;
    }
    node->parent_stamp = stamp;
    look_at(resolver, origin, node);
}

static void go_up(GString *path, size_t floor)
{
    const char *slash = memrchr(path->str, '/', path->len);
    if (slash && path->len != floor)
        g_string_truncate(path, (gsize)(slash - path->str));
}

static void start_at(GString *path, const char *directory)
{
    g_string_assign(path, strcmp(directory, "/") == 0 ? "" : directory);
}

/* Such a link is shown as the other process sees it, and under its mounts that is another file. */
static bool leads_to_other_mounts(const struct path_origin *origin, const struct path_node *link)
{
    if (!g_str_has_suffix(link->text, "/root") && !g_str_has_suffix(link->text, "/cwd"))
        return false;
    g_autofree char *folder = g_path_get_dirname(link->text);
    g_autofree char *route = path_resolver_route(origin, folder);
    g_autofree char *namespace = route ? g_strconcat(route, "/ns/mnt", NULL) : NULL;
    struct stat info;
    return namespace && stat(namespace, &info) == 0 &&
           info.st_ino != proc_namespace(origin->root ? origin->tid : getpid(), "ns/mnt");
}

/* Moves components from `rest` to `done`, which is always canonical, and "" for the root. */
static struct path_node *walk_path(struct path_resolver *resolver, const struct path_origin *origin,
                                   const char *directory, const char *path, unsigned flags,
                                   struct path_doubts *doubts)
{
    GString *done = resolver->done, *rest = resolver->rest;
    const char *root = flags & RESOLVE_INSIDE ? origin->directory
                       : origin->root         ? origin->root
                                              : "/";
    size_t floor = root[1] ? strlen(root) : 0;
    start_at(done, path[0] == '/' ? root : directory);
    g_string_assign(rest, path);
    struct path_node *node = NULL;
    unsigned links = 0;
    for (size_t at = 0; at += strspn(rest->str + at, "/"), at < rest->len;) {
        const char *name = rest->str + at;
        size_t length = strcspn(name, "/");
        at += length;
        node = NULL;
        if (length <= 2 && strncmp(name, "..", length) == 0) {
            if (length == 2)
                go_up(done, floor);
            continue;
        }
        g_string_append_c(done, '/');
        g_string_append_len(done, name, (gssize)length);
        node = path_resolver_node(resolver, done->str);
        path_resolver_examine(resolver, origin, node, flags);
        doubts->relinked_ns = MAX(doubts->relinked_ns, node->relinked_ns);

        bool last = at == rest->len; /* a link is always followed by a slash after it */
        doubts->vanished |= !last && node->type == PATH_ABSENT && flags & RESOLVE_EXISTS &&
                            !node->removed && !is_in_proc(origin, node->text);
        if (node->type != PATH_LINK || (last && !(flags & RESOLVE_FOLLOW)) || ++links > MAX_LINKS)
            continue;
        if (is_in_proc(origin, node->text)) {
            doubts->by_process = true;
            doubts->by_descriptor |= strstr(node->text, "/fd/") != NULL;
            doubts->by_other_mounts |= leads_to_other_mounts(origin, node);
        }
        if (node->target[0] == '/')
            start_at(done, root);
        else
            go_up(done, floor);
        g_string_prepend(g_string_erase(rest, 0, (gssize)at), node->target);
        at = 0;
        node = NULL;
    }
    if (!node) {
        node = path_resolver_node(resolver, done->len ? done->str : "/");
        path_resolver_examine(resolver, origin, node, flags);
    }
    return node;
}

static const struct alias *find_directory(struct path_resolver *resolver,
                                          const struct path_origin *origin, const char *path,
                                          size_t length, unsigned flags)
{
    const GString *spelling =
        g_string_append_len(g_string_truncate(resolver->spelling, 0), path, (gssize)length);
    struct alias *alias = g_hash_table_lookup(resolver->aliases, spelling->str);
    if (!alias) {
        alias = g_malloc0(sizeof *alias + length + 1);
        memcpy(alias->text, path, length);
        g_hash_table_insert(resolver->aliases, alias->text, alias);
        resolver->bytes += sizeof *alias + length + ENTRY_OVERHEAD;
    }
    if (alias->round != resolver->round || alias->doubts.vanished || alias->doubts.by_process ||
        (alias->node->type == PATH_ABSENT && flags & RESOLVE_EXISTS)) {
        alias->round = resolver->round;
        alias->doubts = (struct path_doubts){0};
        alias->node =
            walk_path(resolver, origin, origin->directory, alias->text, flags, &alias->doubts);
    }
    return alias;
}

struct path_node *path_resolver_resolve(struct path_resolver *resolver,
                                        const struct path_origin *origin, const char *path,
                                        unsigned flags, struct path_doubts *doubts)
{
    const char *slash = strrchr(path, '/');
    *doubts = (struct path_doubts){0};
    if (!slash || !slash[1])
        return walk_path(resolver, origin, origin->directory, path, flags, doubts);
    const struct alias *alias =
        find_directory(resolver, origin, path, (size_t)(slash + 1 - path), flags);
    *doubts = alias->doubts;
    return walk_path(resolver, origin, alias->node->text, slash + 1, flags, doubts);
}

void path_resolver_assume(struct path_node *node, enum path_type type)
{
    node->type = type;
    node->round = 0;
    node->parent_stamp = 0;
}

void path_resolver_expect_removal(struct path_node *node)
{
    node->removed = true;
}

void path_resolver_refresh(struct path_resolver *resolver)
{
    resolver->round = resolver->round == UINT32_MAX ? 1 : resolver->round + 1;
    resolver->round_ns = clock_read_ns(CLOCK_REALTIME);
}

void path_resolver_accept_changes(struct path_resolver *resolver)
{
    path_resolver_refresh(resolver);
    resolver->epoch++;
    resolver->accepted_ns = resolver->round_ns;
}

void path_resolver_await_tick(const struct path_resolver *resolver)
{
    int64_t limit_ns = clock_now_ns() + COARSE_CLOCK_NS;
    while (clock_read_ns(CLOCK_REALTIME_COARSE) <= resolver->accepted_ns &&
           clock_now_ns() < limit_ns)
        g_usleep(200);
}

bool path_resolver_is_full(const struct path_resolver *resolver)
{
    return resolver->bytes >= MAX_BYTES;
}

void path_resolver_trim(struct path_resolver *resolver)
{
    if (!path_resolver_is_full(resolver))
        return;
    g_hash_table_remove_all(resolver->aliases);
    g_hash_table_remove_all(resolver->nodes);
    resolver->bytes = 0;
}
