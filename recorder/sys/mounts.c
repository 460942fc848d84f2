#include "recorder/sys/mounts.h"

#include "recorder/sys/procfs.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

struct mount {
    int id, parent;
    dev_t device;
    char *root;  /* the folder of the filesystem that it shows; "" for the top */
    char *point; /* "" for "/" */
    char *type;
    bool initial;    /* it was in the tracer's namespace at the start */
    unsigned number; /* tells the filesystem from others that have no name outside */
    struct mount *next_at_point;
};

struct mount_table {
    GPtrArray *mounts;
    GHashTable *by_id, *by_point, *by_device;
    const struct mount_table *original; /* of the namespace that this one was copied from */
    pid_t tid;
    char *root; /* of the thread that it was read through, which shows only what is below */
    unsigned generation;
};

static struct {
    struct mount_table *ours;
    GHashTable *others; /* inode of a namespace -> table; the kernel reuses the numbers */
    ino_t our_namespace;
    int working_mount; /* the id of the mount that the build started in */
    unsigned generation, numbers;
    bool as_at_start;
} known;

bool mounts_is_virtual_type(const char *type)
{
    static const char *const types[] = {
        "proc",    "sysfs", "cgroup",      "cgroup2",  "devpts",    "mqueue",     "debugfs",
        "tracefs", "bpf",   "securityfs",  "pstore",   "configfs",  "fusectl",    "hugetlbfs",
        "autofs",  "nsfs",  "binfmt_misc", "efivarfs", "selinuxfs", "rpc_pipefs", NULL,
    };
    return g_strv_contains(types, type);
}

static bool is_in_memory(const struct mount *mount)
{
    static const char *const types[] = {"tmpfs", "ramfs", "devtmpfs", "rootfs", NULL};
    return g_strv_contains(types, mount->type);
}

/* Returns the rest of @path after @folder, or NULL if it is not in there. */
static const char *below(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    bool inside = strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
    return inside ? path + length : NULL;
}

static const char *as_prefix(const char *folder)
{
    return strcmp(folder, "/") == 0 ? "" : folder;
}

static void mount_free(gpointer data)
{
    struct mount *mount = data;
    g_free(mount->root);
    g_free(mount->point);
    g_free(mount->type);
    g_free(mount);
}

static struct mount *mount_copy(const struct mount *mount)
{
    struct mount *copy = g_memdup2(mount, sizeof *mount);
    copy->root = g_strdup(mount->root);
    copy->point = g_strdup(mount->point);
    copy->type = g_strdup(mount->type);
    return copy;
}

/* 36 35 98:0 /folder /point rw,noatime master:1 - ext3 /dev/root rw */
static struct mount *parse_line(const char *line, const char *root)
{
    g_auto(GStrv) fields = g_strsplit(line, " ", 6);
    const char *type = strstr(line, " - ");
    if (g_strv_length(fields) < 6 || !type)
        return NULL;
    char *minor;
    unsigned major = (unsigned)strtoul(fields[2], &minor, 10);
    g_autofree char *point = g_strcompress(as_prefix(fields[4]));
    if (g_str_has_suffix(fields[3], "//deleted"))
        *g_strrstr(fields[3], "//") = '\0';
    struct mount mount = {
        .id = (int)strtol(fields[0], NULL, 10),
        .parent = (int)strtol(fields[1], NULL, 10),
        .device = makedev(major, (unsigned)strtoul(minor + 1, NULL, 10)),
        .root = g_strcompress(as_prefix(fields[3])),
        .point = g_strconcat(root, point, NULL),
        .type = g_strndup(type + 3, strcspn(type + 3, " ")),
    };
    return g_memdup2(&mount, sizeof mount);
}

static struct mount *by_id(const struct mount_table *table, int id)
{
    return g_hash_table_lookup(table->by_id, GINT_TO_POINTER(id));
}

static struct mount *by_device(const struct mount_table *table, dev_t device)
{
    return g_hash_table_lookup(table->by_device, GSIZE_TO_POINTER(device));
}

static void set_mounts(struct mount_table *table, GPtrArray *mounts)
{
    g_hash_table_remove_all(table->by_id);
    g_hash_table_remove_all(table->by_point);
    g_hash_table_remove_all(table->by_device);
    g_ptr_array_unref(table->mounts);
    table->mounts = mounts;
    for (unsigned i = 0; i < mounts->len; i++) {
        struct mount *mount = mounts->pdata[i], *twin = by_device(table, mount->device);
        mount->next_at_point = g_hash_table_lookup(table->by_point, mount->point);
        g_hash_table_insert(table->by_point, mount->point, mount);
        g_hash_table_insert(table->by_id, GINT_TO_POINTER(mount->id), mount);
        if (!twin || (mount->initial && !twin->initial))
            g_hash_table_insert(table->by_device, GSIZE_TO_POINTER(mount->device), mount);
    }
}

static struct mount_table *table_new(void)
{
    struct mount_table *table = g_new0(struct mount_table, 1);
    table->mounts = g_ptr_array_new();
    table->by_id = g_hash_table_new(NULL, NULL);
    table->by_point = g_hash_table_new(g_str_hash, g_str_equal);
    table->by_device = g_hash_table_new(NULL, NULL);
    return table;
}

static bool reread(struct mount_table *table, pid_t tid, const char *root)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(proc_path(tid, "mountinfo").text, &text, NULL, NULL))
        return false;
    GPtrArray *mounts = g_ptr_array_new_with_free_func(mount_free);
    for (unsigned i = 0; i < table->mounts->len; i++) {
        const struct mount *mount = table->mounts->pdata[i];
        if (!below(mount->point, root))
            g_ptr_array_add(mounts, mount_copy(mount));
    }
    bool all_initial = true;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct mount *mount = parse_line(line, root);
        if (!mount)
            continue;
        const struct mount *before = by_id(table, mount->id);
        const struct mount *twin = by_device(table, mount->device);
        mount->initial =
            table == known.ours &&
            (!table->root || (before && before->initial && before->device == mount->device &&
                              strcmp(before->root, mount->root) == 0));
        mount->number = twin ? twin->number : 0;
        all_initial &= mount->initial;
        g_ptr_array_add(mounts, mount);
    }
    /* A mount that is gone from the table may still hold a working directory. */
    if (table == known.ours && table->root)
        known.as_at_start &= all_initial && mounts->len == table->mounts->len;
    set_mounts(table, mounts);
    /* The number is given now, so that the copies of this namespace agree on it. */
    for (unsigned i = 0; i < mounts->len && table != known.ours; i++) {
        struct mount *mount = mounts->pdata[i], *first = by_device(table, mount->device);
        if (!first->number && !by_device(known.ours, first->device))
            first->number = ++known.numbers;
        mount->number = first->number;
    }
    char *former_root = table->root; /* which may be @root */
    table->root = g_strdup(root);
    g_free(former_root);
    table->generation = known.generation;
    return true;
}

/* Opening with O_PATH asks nothing of the filesystem. */
static int read_mount_id(const char *link)
{
    int fd = open(link, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return 0;
    char name[32], text[256];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    bool readable = proc_read(getpid(), name, text, sizeof text);
    close(fd);
    return readable ? (int)proc_field(text, "mnt_id:", 10) : 0;
}

void mounts_start(void)
{
    known.ours = table_new();
    known.others = g_hash_table_new(NULL, NULL);
    known.our_namespace = proc_namespace(getpid(), "ns/mnt");
    known.working_mount = read_mount_id(".");
    known.as_at_start = true;
    reread(known.ours, getpid(), "");
}

void mounts_changed(void)
{
    known.generation++;
}

void mounts_renamed(void)
{
    if (known.generation)
        known.generation++;
}

static struct mount_table *table_of_namespace(ino_t namespace)
{
    struct mount_table *table = g_hash_table_lookup(known.others, GSIZE_TO_POINTER(namespace));
    if (!table)
        g_hash_table_insert(known.others, GSIZE_TO_POINTER(namespace), table = table_new());
    return table;
}

static struct mount_table *up_to_date(struct mount_table *table, pid_t tid, const char *root)
{
    table->tid = tid;
    bool current = table->root && table->generation == known.generation && below(root, table->root);
    return current || reread(table, tid, root) ? table : NULL;
}

struct mount_table *mounts_of(pid_t tid, const char *root)
{
    struct mount_table *ours = known.ours->root ? up_to_date(known.ours, getpid(), "") : NULL;
    ino_t namespace = root ? proc_namespace(tid, "ns/mnt") : known.our_namespace;
    if (!ours || namespace == known.our_namespace)
        return ours;
    return namespace ? up_to_date(table_of_namespace(namespace), tid, as_prefix(root)) : NULL;
}

void mounts_inherit(pid_t tid, const struct mount_table *original)
{
    ino_t namespace = proc_namespace(tid, "ns/mnt");
    struct mount_table *table = table_of_namespace(namespace);
    GPtrArray *mounts = g_ptr_array_new_with_free_func(mount_free);
    for (unsigned i = 0; original && i < original->mounts->len; i++)
        g_ptr_array_add(mounts, mount_copy(original->mounts->pdata[i]));
    set_mounts(table, mounts);
    table->original = original;
    g_clear_pointer(&table->root, g_free);
}

bool mounts_are_as_at_start(void)
{
    return !known.generation || !mounts_of(0, NULL) || known.as_at_start;
}

/* Returns the top of the stack of mounts at @point, on @under. The table may not show the mount
 * that holds the root, so one with an unknown parent is taken to be on @under too. */
static const struct mount *climb(const struct mount_table *table, const char *point,
                                 const struct mount *under, bool initial_only)
{
    const struct mount *top = under, *first = g_hash_table_lookup(table->by_point, point);
    for (const struct mount *mount = first; mount;) {
        bool has_parent = mount->parent != mount->id && by_id(table, mount->parent);
        bool fits = has_parent ? top && mount->parent == top->id : top == under;
        if (!fits || (initial_only && !mount->initial)) {
            mount = mount->next_at_point;
            continue;
        }
        top = mount;
        mount = *point ? first : NULL; /* a path starts under whatever covers the root */
    }
    return top;
}

static const struct mount *by_path(const struct mount_table *table, const char *path,
                                   bool initial_only)
{
    g_autofree char *point = g_strdup(as_prefix(path));
    const struct mount *mount = NULL;
    for (char *end = point;; end = strchrnul(end + 1, '/')) {
        char separator = *end;
        *end = '\0';
        mount = climb(table, point, mount, initial_only);
        *end = separator;
        if (!separator)
            return mount;
    }
}

/* A descriptor may have been opened before the thread left another namespace. */
static const struct mount *by_link_id(struct mount_table *table, int id)
{
    enum {
        MAX_NESTING = 32
    };
    const struct mount *mount = by_id(known.ours, id);
    mount = mount ? mount : by_id(table, id);
    const struct mount_table *each = table->original;
    for (int depth = 0; each && !mount && depth < MAX_NESTING; depth++, each = each->original)
        mount = by_id(each, id);
    return mount || !reread(table, table->tid, table->root) ? mount : by_id(table, id);
}

/* Of several names for a file, the best is the one that the build would use outside a sandbox. */
static size_t rate(const struct mount *candidate, const struct mount *used)
{
    bool unchanged =
        strcmp(candidate->point, used->point) == 0 && strcmp(candidate->root, used->root) == 0;
    size_t rank =
        candidate->initial ? 1 + (candidate->id == known.working_mount) + 2 * unchanged : 0;
    return rank * PATH_MAX + (candidate->initial ? strlen(candidate->root) : 0) + 1;
}

/* @inner is the path from the top of the filesystem of @used. */
static char *find_our_name(const struct mount *used, const char *inner)
{
    char *best = NULL;
    size_t best_rating = 0;
    for (unsigned i = 0; i < known.ours->mounts->len; i++) {
        const struct mount *mount = known.ours->mounts->pdata[i];
        const char *rest = mount->device == used->device ? below(inner, mount->root) : NULL;
        if (!rest || rate(mount, used) <= best_rating)
            continue;
        g_autofree char *name =
            g_strconcat(mount->point, *mount->point || *rest ? rest : "/", NULL);
        if (by_path(known.ours, name, mount->initial) != mount)
            continue;
        g_free(best);
        best = g_steal_pointer(&name);
        best_rating = rate(mount, used);
    }
    return best;
}

char *mounts_name(struct mount_table *table, const char *path, const char *link, bool *exact)
{
    int id = link ? read_mount_id(link) : 0;
    const struct mount *mount = id ? by_link_id(table, id) : NULL;
    bool hides_root = !g_hash_table_contains(table->by_point, table->root);
    if (id && !mount && !hides_root) {
        *exact &= g_str_has_prefix(path, "/memfd:");
        return g_strdup(path);
    }
    mount = mount ? mount : by_path(table, path, false);
    const char *rest = mount ? below(as_prefix(path), mount->point) : NULL;
    *exact &= !mount || rest;
    if (!rest || (mount->initial && by_id(known.ours, mount->id) == mount))
        return g_strdup(path);

    g_autofree char *inner = g_strconcat(mount->root, rest, NULL);
    char *name = find_our_name(mount, inner);
    if (name || mounts_is_virtual_type(mount->type))
        return name ? name : g_strdup(path);
    *exact &= is_in_memory(mount);
    return g_strdup_printf("/[%s-%u]%s", mount->type, mount->number, inner);
}

static bool is_independent(const struct mount *mount)
{
    const struct mount *ours = by_device(known.ours, mount->device);
    return (ours && ours->initial) || is_in_memory(mount) ||
           (mounts_is_virtual_type(mount->type) && strcmp(mount->type, "autofs") != 0);
}

bool mounts_path_is_independent(const struct mount_table *table, const char *path)
{
    const struct mount *mount = by_path(table, path, false);
    for (unsigned i = 0; mount && i < table->mounts->len; i++) {
        if (!is_independent(mount))
            return false;
        mount = by_id(table, mount->parent);
    }
    return true;
}

static bool is_on_disk(const struct mount *mount)
{
    static const char *const types[] = {
        "ext2",   "ext3",    "ext4",     "xfs",   "btrfs", "f2fs",  "zfs",   "bcachefs", "jfs",
        "nilfs2", "overlay", "squashfs", "erofs", "vfat",  "exfat", "ntfs3", NULL};
    return g_strv_contains(types, mount->type);
}

bool mounts_path_is_local(const struct mount_table *table, const char *path)
{
    if (g_str_has_prefix(path, "/[")) /* the name of a sandbox's own filesystem */
        return false;
    const struct mount *mount = by_path(table, path, false);
    for (unsigned i = 0; mount && i < table->mounts->len; i++) {
        if (!mount->initial || !(is_on_disk(mount) || is_in_memory(mount)))
            return false;
        mount = by_id(table, mount->parent);
    }
    return true;
}

bool mounts_link_is_independent(struct mount_table *table, const char *link)
{
    const struct mount *mount = by_link_id(table, read_mount_id(link));
    return mount && is_independent(mount);
}

bool mounts_device_is_independent(const struct mount_table *table, dev_t device)
{
    const struct mount *mount = by_device(table, device);
    mount = mount ? mount : by_device(known.ours, device);
    return mount && is_independent(mount);
}
