#include "recorder/sys/cgroup.h"

#include "recorder/sys/procfs.h"

#include <glib.h>
#include <stdlib.h>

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

static uint32_t read_millicores(const char *folder, bool unified)
{
    uint64_t quota = read_limit(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    uint64_t period =
        unified ? read_limit(folder, "cpu.max", 1) : read_limit(folder, "cpu.cfs_period_us", 0);
    return quota && period ? (uint32_t)CLAMP(quota * 1000 / period, 1, UINT32_MAX) : 0;
}

bool cgroup_counter_read(const struct cgroup_counter *counter, int64_t *value)
{
    char text[1024];
    if (!counter->path || !proc_read_path(counter->path, text, sizeof text) ||
        !strstr(text, counter->label))
        return false;
    *value = (int64_t)proc_field(text, counter->label, 10) * counter->unit;
    return true;
}

/* Puts a counter of @folder in the place of @counter, if it has that one. */
static void take_counter(struct cgroup_counter *counter, const char *folder, const char *name,
                         const char *label, int64_t unit)
{
    struct cgroup_counter found = {g_build_filename(folder, name, NULL), label, unit};
    if (cgroup_counter_read(&found, &(int64_t){0})) {
        g_free(counter->path);
        *counter = found;
    } else {
        g_free(found.path);
    }
}

static void add_cpu(struct cgroup *cgroup, const char *folder, bool unified)
{
    uint32_t millicores = read_millicores(folder, unified);
    bool is_lowest = millicores && (!cgroup->millicores || millicores < cgroup->millicores);
    if (is_lowest)
        cgroup->millicores = millicores;
    if (is_lowest || !cgroup->throttled_ns.path)
        take_counter(&cgroup->throttled_ns, folder, "cpu.stat",
                     unified ? "throttled_usec " : "throttled_time ", unified ? 1000 : 1);
}

static void add_memory(struct cgroup *cgroup, const char *folder, bool unified)
{
    uint64_t bytes = read_limit(folder, unified ? "memory.max" : "memory.limit_in_bytes", 0);
    bool is_limit = bytes && bytes < INT64_MAX / 2; /* version 1 has a huge number for none */
    if (is_limit && (!cgroup->memory_bytes || bytes < cgroup->memory_bytes))
        cgroup->memory_bytes = bytes;
    if (!cgroup->oom_kills.path)
        take_counter(&cgroup->oom_kills, folder, unified ? "memory.events" : "memory.oom_control",
                     "oom_kill ", 1);
}

struct cgroup cgroup_describe(const char *membership, const char *mount)
{
    struct cgroup cgroup = {0};
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* number, controllers, path */
        if (g_strv_length(fields) != 3)
            continue;
        bool unified = !*fields[1];
        for (char *end = strchr(fields[2], '\0'); end; end = strrchr(fields[2], '/')) {
            *end = '\0';
            g_autofree char *folder = g_build_filename(mount, fields[1], fields[2], NULL);
            if (unified || strstr(fields[1], "cpu"))
                add_cpu(&cgroup, folder, unified);
            if (unified || strstr(fields[1], "memory"))
                add_memory(&cgroup, folder, unified);
        }
    }
    return cgroup;
}

struct cgroup cgroup_describe_own(void)
{
    g_autofree char *membership = NULL;
    g_file_get_contents("/proc/self/cgroup", &membership, NULL, NULL);
    return cgroup_describe(membership ? membership : "", "/sys/fs/cgroup");
}

void cgroup_clear(struct cgroup *cgroup)
{
    g_free(cgroup->throttled_ns.path);
    g_free(cgroup->oom_kills.path);
}
