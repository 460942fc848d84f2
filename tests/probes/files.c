/* Makes every call on files that the recorder knows. Needs a file "in" and a folder "d". */
#include "probe.h"

#include <linux/io_uring.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>

static void every_call(char **arguments)
{
    (void)arguments;
    int dir = open("d", O_RDONLY | O_DIRECTORY);
    CHECK(syscall(SYS_openat, dir, "../in", O_RDONLY) >= 0);
    CHECK(syscall(SYS_openat, dir, "by-openat", O_WRONLY | O_CREAT, 0644) >= 0);
    CHECK(syscall(SYS_openat, dir, "absent", O_RDONLY) < 0);
    CHECK(open("in/below", O_RDONLY) < 0);
    struct open_how how = {.flags = O_RDWR | O_CREAT, .mode = 0644};
    CHECK(syscall(SYS_openat2, dir, "by-openat2", &how, sizeof how) >= 0);
    CHECK(open("in", O_WRONLY | O_CREAT | O_EXCL, 0644) < 0); /* neither a write nor a miss */
    CHECK(linkat(dir, "by-openat", AT_FDCWD, "hard", 0) == 0);
    CHECK(symlinkat("../in", dir, "soft") == 0);
    CHECK(syscall(SYS_renameat2, AT_FDCWD, "hard", dir, "moved", 0) == 0);
    CHECK(renameat(dir, "soft", dir, "soft2") == 0);
    CHECK(unlinkat(dir, "soft2", 0) == 0);
    CHECK(unlinkat(dir, "absent", 0) < 0);
    CHECK(mkdir("e", 0755) == 0 && unlinkat(AT_FDCWD, "e", AT_REMOVEDIR) == 0);
}

/* The calls without "at", which newer processors lack. */
static void old_calls(char **arguments)
{
    (void)arguments;
#ifdef SYS_open
    CHECK(syscall(SYS_open, "in", O_RDONLY) >= 0);
    CHECK(syscall(SYS_creat, "made", 0644) >= 0);
    CHECK(syscall(SYS_link, "made", "hard") == 0);
    CHECK(syscall(SYS_symlink, "made", "soft") == 0);
    CHECK(syscall(SYS_rename, "hard", "moved") == 0);
    CHECK(syscall(SYS_unlink, "moved") == 0);
#endif
}

/* Calls whose flags change what they do. Needs a link "link" and a file "other". */
static void flags(char **arguments)
{
    (void)arguments;
    CHECK(open("link", O_RDONLY | O_NOFOLLOW) < 0 && errno == ELOOP);
    CHECK(open("other", O_RDONLY | O_TRUNC) >= 0);
    CHECK(open("log", O_WRONLY | O_CREAT | O_APPEND, 0644) >= 0);
    CHECK(open("both", O_RDWR | O_CREAT, 0644) >= 0);
    CHECK(syscall(SYS_renameat2, AT_FDCWD, "in", AT_FDCWD, "other", RENAME_EXCHANGE) == 0);
}

static void unnamed(char **arguments)
{
    (void)arguments;
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", open("d", O_TMPFILE | O_WRONLY, 0644));
    CHECK(linkat(AT_FDCWD, name, AT_FDCWD, "named", AT_SYMLINK_FOLLOW) == 0);
}

static void by_descriptor(char **arguments)
{
    (void)arguments;
    char *argv[] = {"renamed", NULL};
    CHECK(fexecve(open("/bin/true", O_RDONLY | O_CLOEXEC), argv, environ) == 0);
}

/* Gives each name to something of another type, just after opening it. */
static void reused_names(char **arguments)
{
    (void)arguments;
    read_file("in");
    CHECK(close(open("was-written", O_WRONLY | O_CREAT, 0644)) == 0);
    CHECK(rename("was-written", "other") == 0 && mkdir("was-written", 0755) == 0);
    CHECK(rename("other", "was-read") == 0 && mkdir("was-folder", 0755) == 0);
    read_file("was-read");
    CHECK(unlink("was-read") == 0 && mkdir("was-read", 0755) == 0);
    read_file("was-folder");
    CHECK(rmdir("was-folder") == 0);
}

/* io-uring nothing|open|poll|idle: makes one request of a ring; or sets up one that the kernel
 * polls, and queues a request with no call, or none. */
static void io_uring(char **arguments)
{
    bool idle = strcmp(arguments[0], "idle") == 0,
         polled = idle || strcmp(arguments[0], "poll") == 0;
    struct io_uring_params p = {.flags = polled ? IORING_SETUP_SQPOLL : 0};
    int ring = (int)syscall(SYS_io_uring_setup, 4, &p);
    if (ring < 0)
        exit(77);
    size_t size = p.sq_off.array + p.sq_entries * sizeof(uint32_t);
    uint32_t *queue = mmap(NULL, size, PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *requests =
        mmap(NULL, p.sq_entries * sizeof *requests, PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    CHECK(queue != MAP_FAILED && requests != MAP_FAILED);
    if (strcmp(arguments[0], "open") == 0)
        requests[3] =
            (struct io_uring_sqe){IORING_OP_OPENAT, .fd = AT_FDCWD, .addr = (uintptr_t) "in"};
    queue[p.sq_off.array / sizeof *queue] = 3;
    queue[p.sq_off.tail / sizeof *queue] = !idle;
    CHECK(polled || syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0) == 1);
}

/* in-turn FILES OPENS: opens f0, f1, ... round and round, for the benchmark. */
static void in_turn(char **arguments)
{
    long files = number(arguments[0]);
    for (long i = 0, opens = number(arguments[1]); i < opens; i++) {
        char name[32];
        snprintf(name, sizeof name, "f%ld", i % files);
        read_file(name);
    }
}

/* job FILES N: for the benchmark, like a compiler. Finds 48 of f0, f1, ... at the second attempt,
 * and writes a file of its own. */
static void job(char **arguments)
{
    long files = number(arguments[0]);
    unsigned seed = (unsigned)number(arguments[1]);
    char name[32];
    for (int i = 0; i < 48; i++) {
        snprintf(name, sizeof name, "include/f%ld", rand_r(&seed) % files);
        miss_file(name);
        read_file(strchr(name, '/') + 1);
    }
    snprintf(name, sizeof name, "%s.o", arguments[1]);
    CHECK(creat(name, 0600) >= 0);
}

static const struct scene scenes[] = {
    {"every-call", every_call},
    {"old-calls", old_calls},
    {"unnamed", unnamed},
    {"by-descriptor", by_descriptor},
    {"reused-names", reused_names},
    {"io-uring", io_uring},
    {"in-turn", in_turn},
    {"job", job},
    {"flags", flags},
};
PROBE_MAIN(scenes)
