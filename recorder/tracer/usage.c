#include "recorder/tracer/usage.h"

#include "recorder/sys/clock.h"
#include "recorder/sys/procfs.h"

#include <stdio.h>
#include <stdlib.h>

/* The kernel's three CPU clocks of a process. clock_getcpuclockid() gives only the last. */
enum cpu_clock {
    CLOCK_TICKS_ALL,
    CLOCK_TICKS_USER,
    CLOCK_EXACT_ALL,
};

static int64_t read_cpu_ns(pid_t pid, enum cpu_clock clock)
{
    return clock_read_ns((clockid_t)(~(unsigned)pid << 3 | clock));
}

int64_t usage_cpu_ns(const struct thread_group *thread_group)
{
    return read_cpu_ns(thread_group->pid, CLOCK_EXACT_ALL);
}

int64_t usage_user_ns(const struct thread_group *thread_group)
{
    return read_cpu_ns(thread_group->pid, CLOCK_TICKS_USER);
}

void usage_read_running(struct thread_group *thread_group)
{
    int64_t total = read_cpu_ns(thread_group->pid, CLOCK_EXACT_ALL);
    int64_t ticks = read_cpu_ns(thread_group->pid, CLOCK_TICKS_ALL);
    int64_t user_ticks = ticks > 0 ? read_cpu_ns(thread_group->pid, CLOCK_TICKS_USER) : 0;
    if (total < 0 || user_ticks < 0)
        return;
    /* As the kernel does: the total is exact, and the ticks say how to split it. */
    double user_share = ticks > 0 ? MIN((double)user_ticks / (double)ticks, 1) : 1;
    thread_group->known.user_ns = (int64_t)((double)total * user_share);
    thread_group->known.sys_ns = total - thread_group->known.user_ns;
}

void usage_read_peak(const struct task *task)
{
    struct usage *known = &task->thread_group->known;
    uint64_t bytes = proc_status_field(task->tid, "VmHWM:", 10) * 1024;
    known->max_rss_bytes = MAX(known->max_rss_bytes, bytes);
}

static void add_thread(struct usage *usage, const struct task *task)
{
    char times[96], *queued; /* on a CPU, and then waiting for one */
    if (proc_read(task->tid, "schedstat", times, sizeof times) && (queued = strchr(times, ' ')))
        usage->queued_ns += strtoll(queued, NULL, 10);
    /* The process's own file is quicker to open, but adds in ended threads and children. */
    char name[32] = "io", text[512];
    if (task->thread_group->has_children || task->thread_group->has_threads)
        snprintf(name, sizeof name, "task/%d/io", task->tid);
    if (!proc_read(task->tid, name, text, sizeof text))
        return;
    usage->read_bytes += proc_field(text, "rchar:", 10);
    usage->write_bytes += proc_field(text, "wchar:", 10);
}

void usage_read_exiting(const struct task *task)
{
    struct thread_group *thread_group = task->thread_group;
    add_thread(&thread_group->known, task);
    if (thread_group->exiting < thread_group->tasks.length && task->tid != thread_group->pid)
        return;
    /* The death of a lone thread gives its own figures, but for the peak of an earlier program. */
    if (thread_group->has_children || thread_group->has_threads || thread_group->execed)
        usage_read_peak(task);
    if (thread_group->has_children || thread_group->has_threads)
        usage_read_running(thread_group);
}

static int64_t timeval_ns(struct timeval time)
{
    return time.tv_sec * NS_PER_S + time.tv_usec * 1000;
}

void usage_read_dead(const struct task *task, const struct rusage *usage)
{
    struct usage *known = &task->thread_group->known;
    if (task->thread_group->has_children)
        return;
    /* These include the tearing down of its memory, which comes after the exit stop. */
    known->user_ns = timeval_ns(usage->ru_utime);
    known->sys_ns = timeval_ns(usage->ru_stime);
    if (!known->max_rss_bytes)
        known->max_rss_bytes = (uint64_t)usage->ru_maxrss * 1024;
}

static int64_t cpu_ns(const struct usage *usage)
{
    return usage->user_ns + usage->sys_ns;
}

struct usage usage_settle(struct tracer *tracer, struct thread_group *thread_group)
{
    struct usage total = thread_group->known, *spent = &thread_group->spent;
    for (const GList *link = thread_group->tasks.head; link; link = link->next) {
        const struct task *task = link->data;
        if (!task->exiting)
            add_thread(&total, task);
    }
    int64_t own_ns = MAX(cpu_ns(&total) - cpu_ns(spent), 0);
    int64_t user_ns = CLAMP(total.user_ns - spent->user_ns, 0, own_ns);
    struct usage own = {
        .user_ns = user_ns,
        .sys_ns = own_ns - user_ns,
        .max_rss_bytes = total.max_rss_bytes,
        .read_bytes = total.read_bytes - MIN(spent->read_bytes, total.read_bytes),
        .write_bytes = total.write_bytes - MIN(spent->write_bytes, total.write_bytes),
        .queued_ns = MAX(total.queued_ns - spent->queued_ns, 0),
    };
    *spent = total;
    tracer->ended_cpu_ns += own_ns;
    return own;
}
