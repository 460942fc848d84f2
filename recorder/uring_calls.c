#include "recorder/uring_calls.h"

#include "recorder/emit.h"
#include "recorder/memory.h"
#include "recorder/procfs.h"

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
    SETUP_UNDERSTOOD = ((1 << 19) - 1) & ~(SETUP_SQPOLL | SETUP_NO_MMAP | SETUP_REGISTERED_FD_ONLY),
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
    MAX_RINGS = 1 << 16
};

struct ring {
    uint32_t requests, flags;
};

static void report(struct tracer *tracer, struct task *task, const char *what)
{
    task->tracee->uring_reported = true;
    emit_gap(tracer, "io_uring", task->tracee->id,
             "%s %s; files that it opens, renames or removes that way are not seen",
             task->tracee->name, what);
}

static void report_hidden(struct tracer *tracer, struct task *task)
{
    report(tracer, task, "uses an io_uring whose requests the recorder cannot read");
}

/* Returns a descriptor of our own for the thread's ring @fd, and its inode; or -1. */
static int fetch_ring(const struct task *task, int fd, gpointer *inode)
{
    g_autofree char *kind = g_file_read_link(proc_fd_path(task->tid, fd).text, NULL);
    if (g_strcmp0(kind, "anon_inode:[io_uring]") != 0)
        return -1;
    int process = (int)syscall(SYS_pidfd_open, task->tracee->pid, 0);
    int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
    close(process);
    struct stat info = {0};
    fstat(copy, &info);
    *inode = GSIZE_TO_POINTER(info.st_ino);
    return copy;
}

static void setup_returned(struct tracer *tracer, struct task *task, int64_t result)
{
    if (result < 0)
        return;
    uint32_t parameters[3]; /* the numbers of requests and of completions, and the flags */
    gpointer inode;
    int fd = fetch_ring(task, (int)result, &inode);
    if (fd < 0 || !memory_read(task->tid, task->call.args[1], parameters, sizeof parameters) ||
        parameters[2] & ~(uint32_t)SETUP_UNDERSTOOD) {
        report_hidden(tracer, task);
    } else {
        if (!tracer->rings)
            tracer->rings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        if (g_hash_table_size(tracer->rings) >= MAX_RINGS)
            g_hash_table_remove_all(tracer->rings);
        /* Before Linux 5.12 all rings have one inode. One that is too small then fails to map. */
        const struct ring *other = g_hash_table_lookup(tracer->rings, inode);
        struct ring ring = {MAX(parameters[0], other ? other->requests : 0), parameters[2]};
        g_hash_table_insert(tracer->rings, inode, g_memdup2(&ring, sizeof ring));
    }
    close(fd);
}

void uring_calls_setup(struct tracer *tracer, struct task *task)
{
    if (emit_is_on(tracer))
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
    if (!emit_is_on(tracer) || task->tracee->uring_reported || !(uint32_t)args[1])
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
