#include "recorder/resolver.h"

#include "model/hash.h"
#include "recorder/procfs.h"

#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40, /* as in the kernel */
    MAX_BYTES = 32 << 20,
    ENTRY_OVERHEAD = 64, /* of the allocator and the hash table */
};

/* A spelling that is not canonical, such as an include path with "..". */
struct alias {
    struct path_node *node;
    uint32_t epoch;
    char text[];
};

struct resolver {
    GHashTable *nodes, *aliases; /* by text */
    uint32_t epoch;              /* what was learnt in another epoch is out of date; never 0 */
    size_t bytes;
    GString *spelling, *done, *rest; /* scratch space */
};

static void node_free(gpointer data)
{
    struct path_node *node = data;
    g_free(node->target);
    g_free(node);
}

struct resolver *resolver_new(void)
{
    struct resolver *resolver = g_new0(struct resolver, 1);
    resolver->nodes = g_hash_table_new_full(hash_text, g_str_equal, NULL, node_free);
    resolver->aliases = g_hash_table_new_full(hash_text, g_str_equal, NULL, g_free);
    resolver->epoch = 1;
    resolver->spelling = g_string_new(NULL);
    resolver->done = g_string_new(NULL);
    resolver->rest = g_string_new(NULL);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    g_hash_table_unref(resolver->aliases);
    g_hash_table_unref(resolver->nodes);
    g_string_free(resolver->spelling, TRUE);
    g_string_free(resolver->done, TRUE);
    g_string_free(resolver->rest, TRUE);
    g_free(resolver);
}

struct path_node *resolver_node(struct resolver *resolver, const char *canonical)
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

static enum path_type type_of(mode_t mode)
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

static void look_at(struct resolver *resolver, const struct path_origin *origin,
                    struct path_node *node)
{
    const char *inner = origin->root ? below_root(origin, node->text) : NULL;
    g_autofree char *foreign =
        inner ? g_strconcat(proc_path(origin->tid, "root/").text, inner, NULL) : NULL;
    const char *name = foreign ? foreign : node->text;

    struct stat info;
    g_clear_pointer(&node->target, g_free);
    node->type = lstat(name, &info) == 0 ? type_of(info.st_mode) : PATH_ABSENT;
    if (node->type == PATH_LINK)
        read_target(origin, node, name);
    node->epoch = origin->root || is_in_proc(origin, node->text) ? 0 : resolver->epoch;
}

static bool is_current(const struct resolver *resolver, const struct path_node *node,
                       unsigned flags)
{
    return node->epoch == resolver->epoch && !(node->type == PATH_ABSENT && flags & RESOLVE_EXISTS);
}

void resolver_examine(struct resolver *resolver, const struct path_origin *origin,
                      struct path_node *node, unsigned flags)
{
    if (origin->root || flags & RESOLVE_FRESH || !is_current(resolver, node, flags))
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

struct walk {
    bool stable; /* the answer may be remembered */
    bool by_descriptor;
};

/* Moves components from `rest` to `done`, which is always canonical, and "" for the root. */
static struct path_node *walk_path(struct resolver *resolver, const struct path_origin *origin,
                                   const char *path, unsigned flags, struct walk *walk)
{
    GString *done = resolver->done, *rest = resolver->rest;
    const char *root = origin->root ? origin->root : "/";
    start_at(done, path[0] == '/' ? root : origin->directory);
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
                go_up(done, root_length(origin));
            continue;
        }
        g_string_append_c(done, '/');
        g_string_append_len(done, name, (gssize)length);
        node = resolver_node(resolver, done->str);
        resolver_examine(resolver, origin, node, flags);
        walk->stable &= node->epoch != 0;

        bool last = at == rest->len; /* a link is always followed by a slash after it */
        if (node->type != PATH_LINK || (last && !(flags & RESOLVE_FOLLOW)) || ++links > MAX_LINKS)
            continue;
        walk->by_descriptor |= is_in_proc(origin, node->text) && strstr(node->text, "/fd/");
        if (node->target[0] == '/')
            start_at(done, root);
        else
            go_up(done, root_length(origin));
        g_string_prepend(g_string_erase(rest, 0, (gssize)at), node->target);
        at = 0;
        node = NULL;
    }
    if (!node) {
        node = resolver_node(resolver, done->len ? done->str : "/");
        resolver_examine(resolver, origin, node, flags);
    }
    return node;
}

static struct path_node *recall(const struct resolver *resolver, const char *spelling,
                                unsigned flags)
{
    struct path_node *node = g_hash_table_lookup(resolver->nodes, spelling);
    if (node && is_current(resolver, node, flags) && node->type != PATH_LINK)
        return node;
    const struct alias *alias = g_hash_table_lookup(resolver->aliases, spelling);
    if (alias && alias->epoch == resolver->epoch && is_current(resolver, alias->node, flags))
        return alias->node;
    return NULL;
}

static void remember(struct resolver *resolver, const GString *spelling, struct path_node *node)
{
    struct alias *alias = g_hash_table_lookup(resolver->aliases, spelling->str);
    if (!alias) {
        alias = g_malloc(sizeof *alias + spelling->len + 1);
        memcpy(alias->text, spelling->str, spelling->len + 1);
        g_hash_table_insert(resolver->aliases, alias->text, alias);
        resolver->bytes += sizeof *alias + spelling->len + ENTRY_OVERHEAD;
    }
    alias->node = node;
    alias->epoch = resolver->epoch;
}

struct path_node *resolver_resolve(struct resolver *resolver, const struct path_origin *origin,
                                   const char *path, unsigned flags, bool *by_descriptor)
{
    bool memorable = !origin->root && (flags & (RESOLVE_FOLLOW | RESOLVE_FRESH)) == RESOLVE_FOLLOW;
    GString *spelling = resolver->spelling;
    struct walk walk = {.stable = memorable};
    struct path_node *node = NULL;
    if (memorable) {
        g_string_truncate(spelling, 0);
        if (path[0] != '/')
            g_string_append_c(g_string_append(spelling, origin->directory), '/');
        node = recall(resolver, g_string_append(spelling, path)->str, flags);
    }
    if (!node) {
        node = walk_path(resolver, origin, path, flags, &walk);
        if (walk.stable && strcmp(node->text, spelling->str) != 0)
            remember(resolver, spelling, node);
    }
    if (by_descriptor)
        *by_descriptor = walk.by_descriptor;
    return node;
}

void resolver_forget(struct path_node *node)
{
    node->epoch = 0;
}

void resolver_forget_all(struct resolver *resolver)
{
    resolver->epoch = resolver->epoch == UINT32_MAX ? 1 : resolver->epoch + 1;
}

void resolver_trim(struct resolver *resolver)
{
    if (resolver->bytes < MAX_BYTES)
        return;
    g_hash_table_remove_all(resolver->aliases);
    g_hash_table_remove_all(resolver->nodes);
    resolver->bytes = 0;
}
