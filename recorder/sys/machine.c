#include "recorder/sys/machine.h"

#include "recorder/sys/cgroup.h"
#include "recorder/sys/procfs.h"

#include <glib.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

char *machine_current_directory(void)
{
    char path[PATH_MAX];
    return g_strdup(getcwd(path, sizeof path) ? path : "");
}

static char *cpuinfo_field(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    const char *value = line ? strchr(line, ':') : NULL;
    return value ? g_strstrip(g_strndup(value + 1, strcspn(value + 1, "\n"))) : NULL;
}

/* An Arm processor has no name there, only the numbers of its maker and its design. */
static char *read_cpu_model(void)
{
    char text[4096];
    if (!proc_read_path("/proc/cpuinfo", text, sizeof text))
        return g_strdup("");
    g_autofree char *maker = cpuinfo_field(text, "CPU implementer");
    g_autofree char *part = cpuinfo_field(text, "CPU part");
    char *name = maker && part ? g_strdup_printf("Arm implementer %s part %s", maker, part)
                               : cpuinfo_field(text, "model name");
    return name ? name : g_strdup("");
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
    struct cgroup cgroup = cgroup_describe_own();
    start->cgroup_millicores = cgroup.millicores;
    start->cgroup_memory_bytes = cgroup.memory_bytes;
    if (cgroup.millicores)
        start->cpu_millicores = MIN(start->cpu_millicores, cgroup.millicores);
    if (cgroup.memory_bytes)
        start->memory_bytes = MIN(start->memory_bytes, cgroup.memory_bytes);
    cgroup_clear(&cgroup);
}

void machine_clear(struct build_start *start)
{
    g_free(start->hostname);
    g_free(start->kernel);
    g_free(start->machine);
    g_free(start->cpu_model);
}
