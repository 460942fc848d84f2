#include "recorder/sys/cgroup.h"

#include <criterion/criterion.h>
#include <glib/gstdio.h>

struct file {
    const char *path, *text;
};

static int64_t throttled_ns, oom_kills;

/* Describes a made-up cgroup tree. */
static struct cgroup limited(const char *membership, const struct file *files)
{
    g_autofree char *mount = g_dir_make_tmp("cgroup-XXXXXX", NULL);
    for (const struct file *file = files; file->path; file++) {
        g_autofree char *path = g_build_filename(mount, file->path, NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        g_mkdir_with_parents(folder, 0700);
        cr_assert(g_file_set_contents(path, file->text, -1, NULL));
    }
    struct cgroup cgroup = cgroup_describe(membership, mount);
    cgroup_counter_read(&cgroup.throttled_ns, &throttled_ns);
    cgroup_counter_read(&cgroup.oom_kills, &oom_kills);
    cgroup_clear(&cgroup);
    for (const struct file *file = files; file->path; file++) {
        g_autofree char *path = g_build_filename(mount, file->path, NULL);
        while (strlen(path) >= strlen(mount) && g_remove(path) == 0)
            *strrchr(path, '/') = '\0';
    }
    return cgroup;
}

Test(cgroup, the_lowest_limit_on_the_way_to_the_root_counts)
{
    struct cgroup cgroup =
        limited("0::/a/b\n", (struct file[]){
                                 {"a/b/cpu.max", "max 100000\n"},
                                 {"a/cpu.max", "150000 100000\n"},
                                 {"cpu.max", "400000 100000\n"},
                                 {"a/b/memory.max", "900\n"},
                                 {"memory.max", "700\n"},
                                 {"a/b/cpu.stat", "throttled_usec 0\n"},
                                 {"a/cpu.stat", "nr_throttled 1\nthrottled_usec 5\n"},
                                 {"a/memory.events", "oom 9\noom_kill 3\n"},
                                 {0},
                             });
    cr_assert_eq(cgroup.millicores, 1500);
    cr_assert_eq(cgroup.memory_bytes, 700);
    cr_assert_eq(throttled_ns, 5000);
    cr_assert_eq(oom_kills, 3);
}

Test(cgroup, version_1_has_a_tree_for_each_controller)
{
    struct cgroup cgroup =
        limited("3:cpu,cpuacct:/job\n4:memory:/\n",
                (struct file[]){
                    {"cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
                    {"cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n"},
                    {"cpu,cpuacct/job/cpu.cfs_period_us", "100000\n"},
                    {"cpu,cpuacct/job/cpu.stat", "throttled_time 77\n"},
                    {"memory/memory.oom_control", "oom_kill_disable 0\noom_kill 2\n"},
                    {"memory/memory.limit_in_bytes", "9223372036854771712\n"},
                    {0},
                });
    cr_assert_eq(cgroup.millicores, 500);
    cr_assert_eq(cgroup.memory_bytes, 0);
    cr_assert_eq(throttled_ns, 77);
    cr_assert_eq(oom_kills, 2);
}
