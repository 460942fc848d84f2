#include "recorder/tracer/calls/uring_calls.h"

#include "recorder/sys/procfs.h"
#include "recorder/sys/tracee_memory.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From the kernel's io_uring.h, which may be older here than the kernel that runs. */
enum {
    SETUP_SQPOLL = 1 << 1,
    SETUP_SQE128 = 1 << 10,
    SETUP_NO_MMAP = 1 << 14,
    SETUP_REGISTERED_FD_ONLY = 1 << 15,
    SETUP_UNDERSTOOD = ((1 << 19) - 1) & ~(SETUP_NO_MMAP | SETUP_REGISTERED_FD_ONLY),
    ENTER_WAKE_POLLER = 1 << 1,
    ENTER_REGISTERED_RING = 1 << 4,
    REQUESTS_OFFSET = 0x10000000,
    REQUEST_SIZE = 64,
    OP_OPENAT = 18,
    OP_OPENAT2 = 28,
    OP_RENAMEAT = 35,
    OP_UNLINKAT = 36,
    OP_SYMLINKAT = 38,
    OP_LINKAT = 39,
    OP_LAST_UNDERSTOOD = 64,
};

enum {
    MAX_RINGS = 1 << 16,
    MAX_POLLED_RINGS = 1 << 10,
};

struct ring {
    uint32_t requests, flags;
};

/* The start of struct io_uring_params. */
struct parameters {
    uint32_t requests, completions, flags, others[8], tail_offset;
};

/* The kernel takes this ring's requests without a call, so all that can be told is whether there
 * was one. libuv 1.45 to 1.48 sets one up for every event loop, and CMake never uses it. */
struct polled_ring {
    uint32_t process;
    char *name;
    pid_t pid;
    int fd;
    ino_t inode;
    uint32_t *queue; /* our mapping, up to the count of the requests so far */
    size_t size;
};

static const char hidden[] = "uses an io_uring whose requests the recorder cannot read";

static void emit_missed(struct tracer *tracer, uint32_t process, const char *name, const char *what)
{
    emit_gap(tracer->emitter, GAP_IO_URING, process,
             "%s %s; files that it opens, renames or removes that way are not seen", name, what);
}

static void report(struct tracer *tracer, struct task *task, const char *what)
{
    task->thread_group->uring_reported = true;
    emit_missed(tracer, task->thread_group->id, task->thread_group->name, what);
}

static void report_hidden(struct tracer *tracer, struct task *task)
{
    report(tracer, task, hidden);
}

static bool is_ring(const char *link)
{
    g_autofree char *kind = g_file_read_link(link, NULL);
    return g_strcmp0(kind, "anon_inode:[io_uring]") == 0;
}

/* Returns a descriptor of our own for the thread's ring @fd, and its inode; or -1. */
static int fetch_ring(const struct task *task, int fd, gpointer *inode)
{
    if (!is_ring(proc_fd_path(task->tid, fd).text))
        return -1;
    int process = (int)syscall(SYS_pidfd_open, task->thread_group->pid, 0);
    int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
    close(process);
    struct stat info = {0};
    fstat(copy, &info);
    *inode = GSIZE_TO_POINTER(info.st_ino);
    return copy;
}

static bool is_still_held(const struct polled_ring *ring)
{
    struct proc_path link = proc_fd_path(ring->pid, ring->fd);
    struct stat info;
    if (is_ring(link.text) && stat(link.text, &info) == 0 && info.st_ino == ring->inode)
        return true;
    g_autofree char *maps = NULL;
    g_autofree char *inode = g_strdup_printf(" %ju ", (uintmax_t)ring->inode);
    return g_file_get_contents(proc_path(ring->pid, "maps").text, &maps, NULL, NULL) &&
           strstr(maps, inode);
}

static void polled_ring_free(gpointer data)
{
    struct polled_ring *ring = data;
    munmap(ring->queue, ring->size);
    g_free(ring->name);
    g_free(ring);
}

/* Our mapping keeps a ring open, so it goes as soon as the process has let go of its own. */
void uring_calls_check(struct tracer *tracer)
{
    for (unsigned i = tracer->polled_rings ? tracer->polled_rings->len : 0; i-- > 0;) {
        const struct polled_ring *ring = tracer->polled_rings->pdata[i];
        bool held = emitter_is_on(tracer->emitter) && is_still_held(ring);
        bool used = ring->queue[ring->size / sizeof *ring->queue - 1] != 0;
        const struct task *task = task_find(tracer, ring->pid);
        struct thread_group *owner =
            task && task->thread_group->id == ring->process ? task->thread_group : NULL;
        if (used && emitter_is_on(tracer->emitter) && !(owner && owner->uring_reported))
            emit_missed(tracer, ring->process, ring->name, hidden);
        if (used && owner)
            owner->uring_reported = true;
        if (used || !held)
            g_ptr_array_remove_index_fast(tracer->polled_rings, i);
    }
}

/* @ring lacks only its name and mapping. @fd is our descriptor for it. */
static bool watch_polled(struct tracer *tracer, struct polled_ring ring, const char *name, int fd)
{
    if (!tracer->polled_rings)
        tracer->polled_rings = g_ptr_array_new_with_free_func(polled_ring_free);
    uring_calls_check(tracer);
    if (tracer->polled_rings->len >= MAX_POLLED_RINGS)
        return false;
    ring.queue = mmap(NULL, ring.size, PROT_READ, MAP_SHARED, fd, 0);
    if (ring.queue == MAP_FAILED)
        return false;
    ring.name = g_strdup(name);
    g_ptr_array_add(tracer->polled_rings, g_memdup2(&ring, sizeof ring));
    return true;
}

static void setup_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    if (result < 0)
        return;
    struct parameters parameters;
    gpointer inode;
    int fd = fetch_ring(task, (int)result, &inode);
    if (fd < 0 || !tracee_read(task->tid, task->call.args[1], &parameters, sizeof parameters) ||
        parameters.flags & ~(uint32_t)SETUP_UNDERSTOOD) {
        report_hidden(tracer, task);
    } else if (parameters.flags & SETUP_SQPOLL) {
        struct polled_ring ring = {.process = task->thread_group->id,
                                   .pid = task->thread_group->pid,
                                   .fd = (int)result,
                                   .inode = GPOINTER_TO_SIZE(inode),
                                   .size = parameters.tail_offset + sizeof *ring.queue};
        if (!watch_polled(tracer, ring, task->thread_group->name, fd))
            report_hidden(tracer, task);
    } else {
        if (!tracer->rings)
            tracer->rings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        if (g_hash_table_size(tracer->rings) >= MAX_RINGS)
            g_hash_table_remove_all(tracer->rings);
        /* Before Linux 5.12 all rings have one inode. One that is too small then fails to map. */
        const struct ring *other = g_hash_table_lookup(tracer->rings, inode);
        struct ring ring = {MAX(parameters.requests, other ? other->requests : 0),
                            parameters.flags};
        g_hash_table_insert(tracer->rings, inode, g_memdup2(&ring, sizeof ring));
    }
    close(fd);
}

void uring_calls_setup(struct tracer *tracer, struct task *task)
{
    if (emitter_is_on(tracer->emitter))
        task->on_return = setup_returned;
}

static bool names_a_file(uint8_t op)
{
    return op == OP_OPENAT || op == OP_OPENAT2 || op == OP_RENAMEAT || op == OP_UNLINKAT ||
           op == OP_SYMLINKAT || op == OP_LINKAT || op > OP_LAST_UNDERSTOOD;
}

/* The ring is mapped anew each time, since a mapping that stayed would keep it open. */
void uring_calls_enter(struct tracer *tracer, struct task *task)
{
    const uint64_t *args = task->call.args;
    bool submits = (uint32_t)args[1] || args[3] & ENTER_WAKE_POLLER;
    if (!emitter_is_on(tracer->emitter) || task->thread_group->uring_reported || !submits)
        return;
    gpointer inode;
    int fd = args[3] & ENTER_REGISTERED_RING ? -1 : fetch_ring(task, (int)args[0], &inode);
    const struct ring *ring =
        fd >= 0 && tracer->rings ? g_hash_table_lookup(tracer->rings, inode) : NULL;
    size_t step = ring && ring->flags & SETUP_SQE128 ? 2 * REQUEST_SIZE : REQUEST_SIZE;
    size_t size = ring ? ring->requests * step : 0;
    uint8_t *requests = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, REQUESTS_OFFSET);
    close(fd);
    if (requests == MAP_FAILED) {
        report_hidden(tracer, task);
        return;
    }
    size_t at = 0;
    while (at < size && !names_a_file(requests[at]))
        at += step;
    munmap(requests, size);
    if (at < size)
        report(tracer, task, "uses io_uring for files");
}

/* The filter stops only the request that resizes a ring. */
void uring_calls_register(struct tracer *tracer, struct task *task)
{
    report_hidden(tracer, task);
}
