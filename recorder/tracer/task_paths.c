#include "recorder/tracer/task_paths.h"

#include "recorder/sys/mounts.h"
#include "recorder/sys/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/fsuid.h>

/* Where one path starts. */
struct place {
    struct tracer *tracer;
    struct task *task;
    struct path_origin origin;
    struct mount_table *mounts; /* NULL if what is found from here is already its name */
    char directory[PATH_MAX];
};

static void enter(struct place *place, struct tracer *tracer, struct task *task)
{
    place->tracer = tracer;
    place->task = task;
    place->origin = task_origin(tracer, task);
    bool as_ours = !place->origin.root && mounts_are_as_at_start();
    place->mounts = as_ours ? NULL : mounts_of(task->tid, place->origin.root);
}

/* One spelling means different files under different mounts, so those are remembered apart. */
static struct path_resolver *fresh_resolver(const struct place *place)
{
    struct path_resolver *resolver =
        place->origin.root ? place->tracer->foreign_resolver : place->tracer->resolver;
    path_resolver_refresh(resolver);
    return resolver;
}

static void report_doubt(const struct place *place)
{
    const struct thread_group *thread_group = place->task->thread_group;
    emit_gap(place->tracer->emitter, GAP_PATH, thread_group->id,
             "%s used files on a mount that cannot be reached from outside its sandbox, such as an "
             "overlay; other steps may know them by other names",
             thread_group->name);
}

static struct path_node *name_path(const struct place *place, const char *path, const char *link)
{
    bool exact = true;
    g_autofree char *name = place->mounts ? mounts_name(place->mounts, path, link, &exact) : NULL;
    if (!exact)
        report_doubt(place);
    return path_resolver_node(place->tracer->resolver, name ? name : path);
}

static struct path_node *name_node(const struct place *place, struct path_node *node,
                                   const char *link)
{
    if (!place->mounts && !place->origin.root)
        return node;
    struct path_node *named = name_path(place, node->text, link);
    if (named != node)
        path_resolver_assume(named, node->type);
    return named;
}

/* Returns the name of the directory behind @link if its path leads elsewhere, and else NULL. */
static char *name_if_unreachable(const struct place *place, const char *link)
{
    if (!place->mounts)
        return NULL;
    bool exact = true;
    const char *path = place->origin.directory;
    g_autofree char *reached = mounts_name(place->mounts, path, NULL, &(bool){true});
    g_autofree char *name = mounts_name(place->mounts, path, link, &exact);
    if (!exact)
        report_doubt(place);
    return strcmp(name, reached) == 0 ? NULL : g_steal_pointer(&name);
}

static bool enter_at(struct place *place, struct tracer *tracer, struct task *task, int dirfd,
                     const char *path, unsigned flags)
{
    enter(place, tracer, task);
    if (path[0] == '/' && !(flags & RESOLVE_INSIDE))
        return true;
    struct proc_path link =
        dirfd == AT_FDCWD ? proc_path(task->tid, "cwd") : proc_fd_path(task->tid, dirfd);
    if (dirfd != AT_FDCWD)
        place->origin.directory =
            proc_read_link(link.text, place->directory) ? place->directory : NULL;
    if (!place->origin.directory)
        return false;
    g_autofree char *outer = name_if_unreachable(place, link.text);
    if (outer) {
        g_strlcpy(place->directory, outer, sizeof place->directory);
        place->origin = (struct path_origin){task->thread_group->pid, task->tid, place->directory};
        place->mounts = NULL;
    }
    return true;
}

static struct path_node *resolve(const struct place *place, const char *path, unsigned flags)
{
    struct path_doubts doubts;
    struct path_node *node =
        path_resolver_resolve(fresh_resolver(place), &place->origin, path, flags, &doubts);
    if (doubts.by_other_mounts)
        report_doubt(place);
    return node;
}

struct path_node *task_paths_resolve(struct tracer *tracer, struct task *task, int dirfd,
                                     const char *path, unsigned flags)
{
    struct place place;
    if (!enter_at(&place, tracer, task, dirfd, path, flags))
        return NULL;
    return name_node(&place, resolve(&place, path, flags), NULL);
}

struct path_node *task_paths_target(struct tracer *tracer, struct task *task, int dirfd,
                                    const char *path, const char *target)
{
    struct place place;
    if (!enter_at(&place, tracer, task, dirfd, path, 0))
        return NULL;
    g_autofree char *folder = g_path_get_dirname(resolve(&place, path, 0)->text);
    place.origin.directory = folder;
    return name_node(&place, resolve(&place, target, 0), NULL);
}

struct path_node *task_paths_of_link(struct tracer *tracer, struct task *task, const char *link)
{
    char path[PATH_MAX];
    if (!proc_read_link(link, path))
        return NULL;
    struct place place;
    enter(&place, tracer, task);
    struct path_resolver *resolver = fresh_resolver(&place);
    struct path_node *node = path_resolver_node(resolver, path);
    path_resolver_examine(resolver, &place.origin, node, RESOLVE_EXISTS);
    /* It may have been reached through another process's root, or a mount with no place. */
    if (node->type == PATH_ABSENT && !place.mounts)
        place.mounts = mounts_of(task->tid, place.origin.root);
    return name_node(&place, node, link);
}

char *task_paths_descriptor(struct tracer *tracer, struct task *task, int fd)
{
    struct proc_path link = proc_fd_path(task->tid, fd);
    char text[PATH_MAX];
    if (!proc_read_link(link.text, text)) {
        char *bracket = strchr(text, '[');
        if (!bracket || !(g_str_has_prefix(text, "pipe:") || g_str_has_prefix(text, "socket:")))
            return NULL;
        *bracket = '\0';
        return g_strdup_printf("%s%llu", text, strtoull(bracket + 1, NULL, 10));
    }
    if (!task->fs_context->foreign && mounts_are_as_at_start())
        return g_strdup(text);
    /* A stream that is only inherited is no use of the file, and so raises no gap. */
    bool exact = true;
    struct mount_table *mounts = task_mounts(tracer, task);
    g_autofree char *name = mounts ? mounts_name(mounts, text, link.text, &exact) : NULL;
    return exact ? g_steal_pointer(&name) : NULL;
}

struct path_node *task_paths_directory(struct tracer *tracer, struct task *task)
{
    struct place place;
    enter(&place, tracer, task);
    const char *path = place.origin.directory;
    return path ? name_path(&place, path, proc_path(task->tid, "cwd").text) : NULL;
}

/* A recorder that is root must not put a file in the recording that the build could not read. */
int task_paths_open(struct tracer *tracer, struct task *task, const char *path)
{
    struct place place;
    if (!enter_at(&place, tracer, task, AT_FDCWD, path, 0))
        return -1;
    const struct path_node *node = resolve(&place, path, RESOLVE_FOLLOW);
    if (node->type != PATH_FILE)
        return -1;
    g_autofree char *route = path_resolver_route(&place.origin, node->text);
    int uid = setfsuid((uid_t)proc_status_field(task->tid, "Uid:", 10));
    int gid = setfsgid((gid_t)proc_status_field(task->tid, "Gid:", 10));
    int fd = route ? open(route, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW) : -1;
    setfsgid((gid_t)gid);
    setfsuid((uid_t)uid);
    return fd;
}
