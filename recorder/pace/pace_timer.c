#include "recorder/pace/pace_timer.h"

#include "recorder/arch/pace_work.h"
#include "recorder/sys/clock.h"
#include "recorder/sys/procfs.h"

#include <sched.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* These belong to PACE_VERSION. So does the pause, since it decides how cold the caches get. */
enum {
    COLD_ROUNDS = 6,
    WARM_ROUNDS = 12,
    FRESH_PAGES = 16,
    PAUSE_US = 30000,
};

enum {
    MAX_LOOKS = 12,    /* for a running thread, before each sample */
    STATE_TO_CPU = 36, /* columns of a thread's "stat" file */
};

struct pace_timer {
    const struct thread_board *board;
    int64_t start_ns;
    const struct recorder_sink *sink;
    GThread *thread;
    GAsyncQueue *samples; /* struct event * */
    GAsyncQueue *stop;    /* anything in it ends the thread */
    unsigned place;       /* on the board: the last that was looked at */
    uint64_t seed;
};

/* Returns the CPU that @tid runs on or queues for, or -1 if it sleeps. */
static int cpu_of(pid_t tid)
{
    char text[1024];
    if (!proc_read(tid, units_printf("task/%d/stat", tid).text, text, sizeof text))
        return -1;
    const char *column = strrchr(text, ')');
    if (!column || !g_str_has_prefix(column, ") R"))
        return -1;
    for (int i = 0; column && i <= STATE_TO_CPU; i++)
        column = strchr(column + 1, ' ');
    return column ? (int)strtol(column, NULL, 10) : -1;
}

static bool join_the_build(struct pace_timer *timer)
{
    for (unsigned i = 0, looks = 0; i < BOARD_PLACES && looks < MAX_LOOKS; i++) {
        pid_t tid = timer->board->tids[++timer->place % BOARD_PLACES];
        looks += tid != 0;
        int cpu = tid ? cpu_of(tid) : -1;
        if (cpu < 0)
            continue;
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        return sched_setaffinity(0, sizeof one, &one) == 0;
    }
    return false;
}

static uint32_t lap_ns(int64_t *since_ns)
{
    int64_t before_ns = *since_ns;
    *since_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    return (uint32_t)CLAMP(*since_ns - before_ns, 0, UINT32_MAX);
}

static struct pace_sample time_work(struct pace_timer *timer, volatile char *pages)
{
    static alignas(4096) uint64_t table[PACE_TABLE_WORDS];
    size_t page_size = (size_t)getpagesize();
    struct pace_sample sample = {PACE_VERSION};
    int64_t since_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    timer->seed = arch_pace_work(table, timer->seed, COLD_ROUNDS);
    sample.part_ns[PACE_COLD] = lap_ns(&since_ns);
    timer->seed = arch_pace_work(table, timer->seed, WARM_ROUNDS);
    sample.part_ns[PACE_WARM] = lap_ns(&since_ns);
    for (size_t page = 0; page < FRESH_PAGES; page++)
        pages[page * page_size] = 1;
    sample.part_ns[PACE_FAULTS] = lap_ns(&since_ns);
    madvise((void *)pages, FRESH_PAGES * page_size, MADV_DONTNEED);
    return sample;
}

static void *work(void *data)
{
    struct pace_timer *timer = data;
    cpu_set_t anywhere;
    if (sched_getaffinity(0, sizeof anywhere, &anywhere) != 0)
        return NULL;
    size_t size = FRESH_PAGES * (size_t)getpagesize();
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    madvise(pages, size, MADV_NOHUGEPAGE);
    time_work(timer, pages); /* the first time, it has yet to be paged in */
    while (!g_async_queue_timeout_pop(timer->stop, PAUSE_US)) {
        if (!join_the_build(timer))
            continue;
        struct event event = {EVENT_PACE, clock_now_ns() - timer->start_ns};
        event.pace = time_work(timer, pages);
        sched_setaffinity(0, sizeof anywhere, &anywhere);
        g_async_queue_push(timer->samples, g_memdup2(&event, sizeof event));
    }
    munmap(pages, size);
    return NULL;
}

struct pace_timer *pace_timer_start(const struct thread_board *board, int64_t start_ns,
                                    const struct recorder_sink *sink)
{
    struct pace_timer *timer = g_new(struct pace_timer, 1);
    *timer = (struct pace_timer){board, start_ns, sink, .samples = g_async_queue_new(),
                                 .stop = g_async_queue_new()};
    timer->thread = g_thread_try_new("bp-pace", work, timer, NULL);
    return timer;
}

void pace_timer_collect(struct pace_timer *timer)
{
    for (struct event *event; (event = g_async_queue_try_pop(timer->samples)); g_free(event))
        timer->sink->event(timer->sink->data, event);
}

void pace_timer_finish(struct pace_timer *timer)
{
    g_async_queue_push(timer->stop, timer);
    if (timer->thread)
        g_thread_join(timer->thread);
    pace_timer_collect(timer);
    g_async_queue_unref(timer->samples);
    g_async_queue_unref(timer->stop);
    g_free(timer);
}
