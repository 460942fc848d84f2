#include "recorder/sys/machine.h"

#include <criterion/criterion.h>
#include <glib/gstdio.h>

struct file {
    const char *path, *text;
};

/* Applies a made-up cgroup tree to a machine of 8 CPUs and 1000 bytes. */
static struct build_start limited(const char *membership, const struct file *files)
{
    g_autofree char *mount = g_dir_make_tmp("cgroup-XXXXXX", NULL);
    for (const struct file *file = files; file->path; file++) {
        g_autofree char *path = g_build_filename(mount, file->path, NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        g_mkdir_with_parents(folder, 0700);
        cr_assert(g_file_set_contents(path, file->text, -1, NULL));
    }
    struct build_start start = {.cpu_millicores = 8000, .memory_bytes = 1000};
    machine_apply_cgroups(&start, membership, mount);
    for (const struct file *file = files; file->path; file++) {
        g_autofree char *path = g_build_filename(mount, file->path, NULL);
        while (strlen(path) >= strlen(mount) && g_remove(path) == 0)
            *strrchr(path, '/') = '\0';
    }
    return start;
}

Test(machine, the_lowest_limit_on_the_way_to_the_root_counts)
{
    struct build_start start = limited("0::/a/b\n", (struct file[]){
                                                        {"a/b/cpu.max", "max 100000\n"},
                                                        {"a/cpu.max", "150000 100000\n"},
                                                        {"cpu.max", "400000 100000\n"},
                                                        {"a/b/memory.max", "900\n"},
                                                        {"memory.max", "700\n"},
                                                        {0},
                                                    });
    cr_assert_eq(start.cpu_millicores, 1500);
    cr_assert_eq(start.memory_bytes, 700);
}

Test(machine, version_1_has_a_tree_for_each_controller)
{
    struct build_start start =
        limited("3:cpu,cpuacct:/job\n4:memory:/\n",
                (struct file[]){
                    {"cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
                    {"cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n"},
                    {"cpu,cpuacct/job/cpu.cfs_period_us", "100000\n"},
                    {"memory/memory.limit_in_bytes", "9223372036854771712\n"},
                    {0},
                });
    cr_assert_eq(start.cpu_millicores, 500);
    cr_assert_eq(start.memory_bytes, 1000);
}
