#include "recorder/sys/path_resolver.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *random_path(GRand *random)
{
    static const char *const parts[] = {"a", "b", "c", "a", "b", ".", "..", ""};
    GString *path = g_string_new(parts[g_rand_int_range(random, 0, 3)]);
    for (int more = g_rand_int_range(random, 0, 4); more > 0; more--)
        g_string_append_printf(path, "/%s",
                               parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))]);
    return g_string_free(path, FALSE);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

/* Makes a folder or a link, but never outside @top. */
static void grow(GRand *random, const char *top)
{
    g_autofree char *path = random_path(random), *target = random_path(random);
    g_autofree char *folder = g_path_get_dirname(path);
    char real[PATH_MAX];
    if (realpath(folder, real) && g_str_has_prefix(real, top))
        errno = g_rand_boolean(random) ? mkdir(path, 0700) : symlink(target, path);
}

Test(resolver, agrees_with_realpath_on_random_trees_of_links)
{
    unsigned compared = 0;
    for (guint32 seed = 0; seed < 20; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree char *made = g_dir_make_tmp("resolver-XXXXXX", NULL);
        char top[PATH_MAX], expected[PATH_MAX];
        cr_assert(realpath(made, top) && chdir(top) == 0);
        struct path_resolver *resolver = path_resolver_new();
        struct path_origin origin = {getpid(), getpid(), top};
        for (int step = 0; step < 600; step++) {
            if (step % 20 == 0) {
                grow(random, top);
                path_resolver_refresh(resolver);
            }
            g_autofree char *path = random_path(random);
            const char *found = path_resolver_resolve(resolver, &origin, path, RESOLVE_FOLLOW,
                                                      &(struct path_doubts){0})
                                    ->text;
            if (!realpath(path, expected))
                continue;
            cr_assert_str_eq(found, expected, "seed %u: %s", seed, path);
            compared++;
        }
        path_resolver_free(resolver);
        nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    }
    cr_assert_gt(compared, 1000);
}

Test(resolver, doubts_a_link_that_changes_within_a_tick_of_a_known_change)
{
    g_autofree char *made = g_dir_make_tmp("resolver-XXXXXX", NULL);
    char top[PATH_MAX];
    cr_assert(realpath(made, top) && chdir(top) == 0);
    struct path_resolver *resolver = path_resolver_new();
    struct path_origin origin = {getpid(), getpid(), top};
    for (int i = 0; i < 50; i++) {
        struct path_doubts doubts;
        cr_assert(symlink("a", "link") == 0);
        path_resolver_accept_changes(resolver);
        path_resolver_resolve(resolver, &origin, "link", RESOLVE_FOLLOW, &doubts);
        cr_assert_eq(doubts.relinked_ns, 0);
        cr_assert(unlink("link") == 0 && symlink("b", "link") == 0);
        path_resolver_refresh(resolver);
        path_resolver_resolve(resolver, &origin, "link", RESOLVE_FOLLOW, &doubts);
        cr_assert_gt(doubts.relinked_ns, 0);
        unlink("link");
    }
    path_resolver_free(resolver);
    rmdir(top);
}
