#include "recorder/tracer/load.h"

#include "recorder/sys/procfs.h"
#include "recorder/tracer/usage.h"

#include <stdlib.h>
#include <unistd.h>

static uint64_t read_rss_bytes(pid_t tid)
{
    char text[256];
    const char *second = proc_read(tid, "statm", text, sizeof text) ? strchr(text, ' ') : NULL;
    return second ? strtoull(second, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

void load_emit(struct tracer *tracer)
{
    struct load_sample load = {.cpu_ns = tracer->ended_cpu_ns};
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tracer->thread_groups);
    for (gpointer entry; g_hash_table_iter_next(&iter, &entry, NULL);) {
        struct thread_group *thread_group = entry;
        int64_t used_ns = usage_cpu_ns(thread_group);
        if (used_ns > thread_group->sampled_cpu_ns) { /* one that has not run has not grown */
            const struct task *newest = thread_group->tasks.tail->data;
            thread_group->sampled_cpu_ns = used_ns;
            thread_group->sampled_rss_bytes = read_rss_bytes(newest->tid);
        }
        load.cpu_ns += MAX(thread_group->sampled_cpu_ns - thread_group->spent.user_ns -
                               thread_group->spent.sys_ns,
                           0);
        load.rss_bytes +=
            thread_group->sampled_rss_bytes / thread_group->address_space->thread_groups;
    }
    tracer->sampled_cpu_ns = load.cpu_ns = MAX(load.cpu_ns, tracer->sampled_cpu_ns);
    emit(tracer->emitter, &(struct event){EVENT_LOAD, tracer->now_ns, .load = load});
}
