#include "cli/watch/running.h"

#include "base/arrays.h"
#include "base/order.h"
#include "cli/io/partial_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void take_start(void *data, const struct event *event)
{
    struct running_build *build = data;
    if (event->kind != EVENT_BUILD_START || build->argv)
        return;
    build->argv = g_strdupv(event->start.argv);
    build->cwd = g_strdup(event->start.cwd);
    build->start_unix_ns = event->start.start_unix_ns;
}

struct running_build *running_open(const char *path)
{
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    g_autoptr(running_build) build = g_new(struct running_build, 1);
    *build = (struct running_build){fd, g_strdup(path)};
    g_autoptr(trace_follower) first =
        partial_file_is_live(fd) ? trace_follower_new(fd, NULL) : NULL;
    if (first)
        trace_follower_next(first, take_start, build);
    if (!build->argv || !(build->follower = trace_follower_new(fd, NULL)))
        return NULL;
    build->output = trace_follower_output(build->follower);
    return g_steal_pointer(&build);
}

void running_free(struct running_build *build)
{
    if (!build)
        return;
    g_clear_pointer(&build->follower, trace_follower_free);
    close(build->fd);
    g_free(build->path);
    g_strfreev(build->argv);
    g_free(build->cwd);
    g_free(build);
}

static bool is_within(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

static int nearness(const struct running_build *build, const char *folder)
{
    return g_str_equal(build->cwd, folder)
               ? 2
               : is_within(build->cwd, folder) || is_within(folder, build->cwd);
}

static int likeliest_first(const void *left, const void *right, void *folder)
{
    const struct running_build *const *a = left, *const *b = right;
    int order = nearness(*b, folder) - nearness(*a, folder);
    return order ? order : COMPARE((*b)->start_unix_ns, (*a)->start_unix_ns);
}

GPtrArray *running_list(const char *folder)
{
    GPtrArray *builds = g_ptr_array_new_with_free_func((GDestroyNotify)running_free);
    g_autoptr(GPtrArray) paths = partial_file_list();
    FOR_ITEMS (char, path, paths) {
        struct running_build *build = running_open(path);
        if (build)
            g_ptr_array_add(builds, build);
    }
    g_ptr_array_sort_with_data(builds, likeliest_first, (char *)folder);
    return builds;
}

static char *resolve(const char *path)
{
    char whole[PATH_MAX];
    if (realpath(path, whole))
        return g_strdup(whole);
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    return g_canonicalize_filename(realpath(folder, whole) ? name : path,
                                   realpath(folder, whole) ? whole : NULL);
}

bool running_writes(const struct running_build *build, const char *path)
{
    g_autofree char *own = build->output ? resolve(build->output) : NULL, *other = resolve(path);
    return g_strcmp0(own, other) == 0;
}

bool running_is_like(const struct running_build *build, const struct build_start *earlier)
{
    return nearness(build, earlier->cwd) ||
           g_strv_equal((const char *const *)build->argv, (const char *const *)earlier->argv);
}
