#include "recorder/sys/machine.h"

#include "recorder/sys/procfs.h"

#include <glib.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

char *machine_current_directory(void)
{
    char path[PATH_MAX];
    return g_strdup(getcwd(path, sizeof path) ? path : "");
}

/* Returns number @index of a file's first line, or 0 for "max", -1 and a missing file alike. */
static uint64_t read_limit(const char *folder, const char *name, unsigned index)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return 0;
    g_auto(GStrv) words = g_strsplit(text, " ", 2);
    return index < g_strv_length(words) ? (uint64_t)MAX(strtoll(words[index], NULL, 10), 0) : 0;
}

static void apply_quota(struct build_start *start, uint64_t quota, uint64_t period)
{
    if (quota && period)
        start->cpu_millicores = (uint32_t)CLAMP(quota * 1000 / period, 1, start->cpu_millicores);
}

static void apply_memory(struct build_start *start, uint64_t bytes)
{
    if (bytes)
        start->memory_bytes = MIN(start->memory_bytes, bytes);
}

static void apply_folder(struct build_start *start, const char *folder, const char *controllers)
{
    if (!*controllers) {
        apply_quota(start, read_limit(folder, "cpu.max", 0), read_limit(folder, "cpu.max", 1));
        apply_memory(start, read_limit(folder, "memory.max", 0));
    } else if (strstr(controllers, "cpu")) {
        apply_quota(start, read_limit(folder, "cpu.cfs_quota_us", 0),
                    read_limit(folder, "cpu.cfs_period_us", 0));
    } else if (strstr(controllers, "memory")) {
        apply_memory(start, read_limit(folder, "memory.limit_in_bytes", 0));
    }
}

void machine_apply_cgroups(struct build_start *start, const char *membership, const char *mount)
{
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* number, controllers, path */
        if (g_strv_length(fields) != 3)
            continue;
        for (char *end = strchr(fields[2], '\0'); end; end = strrchr(fields[2], '/')) {
            *end = '\0';
            g_autofree char *folder = g_build_filename(mount, fields[1], fields[2], NULL);
            apply_folder(start, folder, fields[1]);
        }
    }
}

static char *read_cpu_model(void)
{
    char text[4096];
    const char *line =
        proc_read_path("/proc/cpuinfo", text, sizeof text) ? strstr(text, "model name") : NULL;
    const char *name = line ? strchr(line, ':') : NULL;
    return name ? g_strstrip(g_strndup(name + 1, strcspn(name + 1, "\n"))) : g_strdup("");
}

void machine_describe(struct build_start *start)
{
    struct utsname names;
    uname(&names);
    start->hostname = g_strdup(names.nodename);
    start->kernel = g_strdup(names.release);
    start->machine = g_strdup(names.machine);
    start->cpu_model = read_cpu_model();

    cpu_set_t allowed;
    start->cpu_count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? (uint32_t)CPU_COUNT(&allowed)
                           : g_get_num_processors();
    start->cpu_millicores = start->cpu_count * 1000;
    start->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    g_autofree char *membership = NULL;
    if (g_file_get_contents("/proc/self/cgroup", &membership, NULL, NULL))
        machine_apply_cgroups(start, membership, "/sys/fs/cgroup");
}

void machine_clear(struct build_start *start)
{
    g_free(start->hostname);
    g_free(start->kernel);
    g_free(start->machine);
    g_free(start->cpu_model);
}
