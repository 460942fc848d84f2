/*
 * A program and its forks are a family. The eldest that is alive counts all its resident pages,
 * and each other one only those that are its alone.
 */
#include "recorder/tracer/load/resident.h"

#include "recorder/sys/clock.h"
#include "recorder/sys/procfs.h"
#include "recorder/tracer/task.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    /* To find a fork's own pages, the kernel walks its page tables. That may take one part in so
     * many of the tracer's time, and is not worth it for a subshell. */
    PAUSE_PER_WALK = 100,
    LEAST_WALKED_BYTES = 4 << 20,
    /* A smaller change is not worth an event. */
    LEAST_STEP_BYTES = 256 << 10,
    STEPS_PER_SIZE = 64,
};

/* A thread that has just ended is still listed, but shows no memory. Returns false if all are so.
 */
static bool read_of_living_thread(const struct thread_group *thread_group, const char *name,
                                  char *text, size_t size)
{
    for (const GList *link = thread_group->tasks.tail; link; link = link->prev) {
        if (proc_read(((const struct task *)link->data)->tid, name, text, size) && *text &&
            !g_str_has_prefix(text, "0 "))
            return true;
    }
    return false;
}

static void read_size(struct thread_group *thread_group)
{
    struct resident *resident = &thread_group->resident;
    char text[256], *at;
    resident->read_cpu_ns = thread_group->sampled_cpu_ns;
    resident->bytes = resident->anonymous_bytes = 0;
    if (!read_of_living_thread(thread_group, "statm", text, sizeof text) ||
        !(at = strchr(text, ' ')))
        return;
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    resident->bytes = strtoull(at, &at, 10) * page;
    uint64_t of_files = strtoull(at, NULL, 10) * page;
    resident->anonymous_bytes = resident->bytes - MIN(of_files, resident->bytes);
}

static void walk_pages(struct tracer *tracer, struct thread_group *thread_group)
{
    struct resident *resident = &thread_group->resident;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    char text[2048];
    if (read_of_living_thread(thread_group, "smaps_rollup", text, sizeof text)) {
        uint64_t own = proc_field(text, "Private_Dirty:", 10) * 1024;
        resident->inherited_bytes = resident->anonymous_bytes - MIN(own, resident->anonymous_bytes);
    }
    resident->walked_ns = tracer->now_ns;
    /* Time that went unused in the last second may be spent at once. */
    tracer->walk_due_ns = MAX(tracer->walk_due_ns, tracer->now_ns - NS_PER_S) +
                          (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns) * PAUSE_PER_WALK;
}

static int longest_unwalked_first(const void *left, const void *right)
{
    const struct thread_group *const *a = left, *const *b = right;
    return ((*a)->resident.walked_ns > (*b)->resident.walked_ns) -
           ((*a)->resident.walked_ns < (*b)->resident.walked_ns);
}

static uint64_t publish(struct tracer *tracer, struct thread_group *thread_group, uint64_t bytes)
{
    struct resident *resident = &thread_group->resident;
    uint64_t step = MAX(bytes, resident->told_bytes) - MIN(bytes, resident->told_bytes);
    if (step >= MAX(LEAST_STEP_BYTES, bytes / STEPS_PER_SIZE)) {
        resident->told_bytes = bytes;
        emit(tracer->emitter, &(struct event){EVENT_RESIDENT, tracer->now_ns,
                                              .resident = {thread_group->id, bytes}});
    }
    return bytes;
}

/* Returns the eldest thread group of each family. */
static GHashTable *find_eldest(const GList *all)
{
    GHashTable *eldest = g_hash_table_new(NULL, NULL);
    for (; all; all = all->next) {
        const struct thread_group *thread_group = all->data;
        void *family = GUINT_TO_POINTER(thread_group->resident.family);
        const struct thread_group *rival = g_hash_table_lookup(eldest, family);
        if (!rival || thread_group->id < rival->id)
            g_hash_table_insert(eldest, family, all->data);
    }
    return eldest;
}

uint64_t resident_sample(struct tracer *tracer)
{
    g_autoptr(GList) all = g_hash_table_get_keys(tracer->thread_groups);
    g_autoptr(GHashTable) eldest = find_eldest(all);
    g_autoptr(GPtrArray) forks = g_ptr_array_new();
    uint64_t total = 0;
    for (const GList *link = all; link; link = link->next) {
        struct thread_group *thread_group = link->data;
        struct resident *resident = &thread_group->resident;
        bool is_first_sight = !resident->read_cpu_ns;
        if (thread_group->sampled_cpu_ns > resident->read_cpu_ns) /* else it has not grown */
            read_size(thread_group);
        if (is_first_sight)
            resident->inherited_bytes = resident->anonymous_bytes;
        if (g_hash_table_lookup(eldest, GUINT_TO_POINTER(resident->family)) == thread_group)
            total += publish(tracer, thread_group, resident->bytes);
        else if (!resident->is_borrowed)
            g_ptr_array_add(forks, thread_group);
    }
    g_ptr_array_sort(forks, longest_unwalked_first);
    for (guint i = 0; i < forks->len; i++) {
        struct thread_group *thread_group = forks->pdata[i];
        const struct resident *resident = &thread_group->resident;
        if (resident->anonymous_bytes >= LEAST_WALKED_BYTES &&
            tracer->walk_due_ns <= tracer->now_ns)
            walk_pages(tracer, thread_group);
        total += publish(tracer, thread_group,
                         resident->anonymous_bytes -
                             MIN(resident->inherited_bytes, resident->anonymous_bytes));
    }
    return total;
}
