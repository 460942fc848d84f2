#include "recorder/tracer/load/load.h"

#include "recorder/sys/cgroup.h"
#include "recorder/sys/clock.h"
#include "recorder/tracer/load/resident.h"
#include "recorder/tracer/usage.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A victim dies within this time. An older kill was of a process outside the build. */
#define OOM_DEATH_NS (5 * NS_PER_S)

struct load {
    struct cgroup cgroup;
    cpu_set_t cpus;
    int64_t first_busy_ns, first_own_ns, first_throttled_ns, first_oom_kills;
    struct load_sample last;
    uint32_t unclaimed_kills;
    int64_t last_kill_ns;
};

/* Returns for how long @cpus have been in use since boot, or 0 if that is unknown. */
static int64_t read_busy_ns(const cpu_set_t *cpus)
{
    enum {
        IDLE = 3,
        WAITING_FOR_DISK = 4,
        COLUMNS = 8
    }; /* the later ones repeat the first two */
    FILE *file = fopen("/proc/stat", "re");
    if (!file)
        return 0;
    int64_t ticks = 0;
    for (char line[512]; fgets(line, sizeof line, file) && g_str_has_prefix(line, "cpu");) {
        char *at = line + strlen("cpu");
        if (*at == ' ')
            continue;
        size_t cpu = strtoul(at, &at, 10);
        for (int column = 0; CPU_ISSET(cpu, cpus) && column < COLUMNS; column++) {
            int64_t count = strtoll(at, &at, 10);
            ticks += column == IDLE || column == WAITING_FOR_DISK ? 0 : count;
        }
    }
    fclose(file);
    return ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

uint32_t load_start(struct tracer *tracer)
{
    struct load *load = tracer->load = g_new0(struct load, 1);
    load->cgroup = cgroup_describe_own();
    sched_getaffinity(0, sizeof load->cpus, &load->cpus);
    load->first_busy_ns = tracer->traced ? read_busy_ns(&load->cpus) : 0;
    load->first_own_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    bool throttling = cgroup_counter_read(&load->cgroup.throttled_ns, &load->first_throttled_ns);
    bool kills = cgroup_counter_read(&load->cgroup.oom_kills, &load->first_oom_kills);
    return (load->first_busy_ns ? FACT_OTHER_WORK : 0) | (throttling ? FACT_THROTTLING : 0) |
           (kills ? FACT_OOM_KILLS : 0) | (tracer->traced && tracer->has_proc ? FACT_RESIDENT : 0);
}

static void count_oom_kills(struct tracer *tracer)
{
    struct load *load = tracer->load;
    if (tracer->now_ns - load->last_kill_ns > OOM_DEATH_NS)
        load->unclaimed_kills = 0;
    int64_t total;
    if (!cgroup_counter_read(&load->cgroup.oom_kills, &total))
        return;
    int64_t more = total - load->first_oom_kills - tracer->end.oom_kills;
    if (more <= 0)
        return;
    tracer->end.oom_kills += (uint32_t)more;
    load->unclaimed_kills += (uint32_t)more;
    load->last_kill_ns = tracer->now_ns;
}

bool load_claim_oom_kill(struct tracer *tracer)
{
    count_oom_kills(tracer);
    bool claimed = tracer->load->unclaimed_kills > 0;
    tracer->load->unclaimed_kills -= claimed;
    return claimed;
}

static struct contention read_contention(const struct tracer *tracer, int64_t build_cpu_ns)
{
    const struct load *load = tracer->load;
    struct contention now = load->last.contention;
    int64_t throttled_ns;
    if (cgroup_counter_read(&load->cgroup.throttled_ns, &throttled_ns))
        now.throttled_ns = MAX(now.throttled_ns, throttled_ns - load->first_throttled_ns);
    if (!load->first_busy_ns)
        return now;
    int64_t recorder_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - load->first_own_ns +
                          tracer->session->writer_cpu_ns;
    int64_t busy_ns = read_busy_ns(&load->cpus) - load->first_busy_ns;
    now.other_cpu_ns = MAX(now.other_cpu_ns, busy_ns - build_cpu_ns - recorder_ns);
    return now;
}

void load_emit(struct tracer *tracer)
{
    struct load_sample load = {.cpu_ns = tracer->ended_cpu_ns};
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tracer->thread_groups);
    for (gpointer entry; g_hash_table_iter_next(&iter, &entry, NULL);) {
        struct thread_group *thread_group = entry;
        int64_t used_ns = usage_cpu_ns(thread_group);
        thread_group->sampled_cpu_ns = MAX(thread_group->sampled_cpu_ns, used_ns);
        load.cpu_ns += MAX(thread_group->sampled_cpu_ns - thread_group->spent.user_ns -
                               thread_group->spent.sys_ns,
                           0);
    }
    load.rss_bytes = resident_sample(tracer);
    load.cpu_ns = MAX(load.cpu_ns, tracer->load->last.cpu_ns);
    load.contention = read_contention(tracer, load.cpu_ns);
    tracer->load->last = load;
    count_oom_kills(tracer);
    emit(tracer->emitter, &(struct event){EVENT_LOAD, tracer->now_ns, .load = load});
}
