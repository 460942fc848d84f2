/*
 * Opens files in every way that could trip the inline back end. Each scene makes a known number of
 * opens. Needs the files "in", "a/x" and "b/x".
 */
#include "../../recorder/stub/layout.h"
#include "probe.h"

#include <limits.h>
#include <setjmp.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

static void read_often(const char *path, long times)
{
    while (times-- > 0)
        read_file(path);
}

static long stops(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* Prints how often it was stopped in N opens. */
static void count_stops(char **arguments)
{
    long before = stops();
    read_often("in", number(arguments[0]));
    printf("%ld\n", stops() - before);
}

static void count_stops_at(char **arguments)
{
    int folder = open(".", O_RDONLY);
    long before = stops();
    for (long i = number(arguments[0]); i > 0; i--)
        CHECK(close(openat(folder, "in", O_RDONLY)) == 0);
    printf("%ld\n", stops() - before);
}

static void count_stops_changing(char **arguments)
{
    long before = stops();
    for (long i = number(arguments[0]); i > 0; i--) {
        read_file("in");
        CHECK(close(open("new", O_WRONLY | O_CREAT, 0600)) == 0);
        CHECK(rename("new", "old") == 0 && unlink("old") == 0);
    }
    printf("%ld\n", stops() - before);
}

static void *count_stops_in_thread(void *arguments)
{
    count_stops(arguments);
    return NULL;
}

static void count_stops_threaded(char **arguments)
{
    read_file("a/x");
    pthread_join(start_thread(count_stops_in_thread, arguments), NULL);
}

/* The first open in the C library comes when there are threads already. */
static void count_stops_late(char **arguments)
{
    pthread_join(start_thread(count_stops_in_thread, arguments), NULL);
}

static void *read_and_miss(void *data)
{
    for (int i = 0; i < 1000; i++) {
        read_file("in");
        miss_file("absent");
    }
    return data;
}

static void threads(char **arguments)
{
    (void)arguments;
    read_file("a/x");
    run_threads(read_and_miss, 4);
}

static volatile sig_atomic_t handled;

static void read_in_handler(int signal)
{
    (void)signal;
    int saved = errno;
    read_file("a/x");
    handled++;
    errno = saved;
}

/* Signals land all over the stub. Prints how many opens the loop and the handler made. */
static void signal_storm(char **arguments)
{
    handle(SIGALRM, read_in_handler, 0);
    long loops = 0;
    for (long wanted = number(arguments[0]); handled < wanted;) {
        long before = handled;
        struct itimerval soon = {.it_value = {0, 20 + before % 50}};
        CHECK(setitimer(ITIMER_REAL, &soon, NULL) == 0);
        for (; handled == before; loops++)
            read_file("./././././././././././././././././././././././././././././././././././in");
    }
    printf("%ld %ld\n", loops, (long)handled);
}

static sigjmp_buf escape;

static void jump_out(int signal)
{
    siglongjmp(escape, signal);
}

static void do_nothing(int signal)
{
    (void)signal;
}

static void open_writer(int signal)
{
    (void)signal;
    int saved = errno;
    CHECK(open("fifo", O_RDWR) >= 0);
    errno = saved;
}

/* An open that blocks is interrupted, jumped out of and restarted. Prints the stops after that. */
static void blocked(char **arguments)
{
    CHECK(mkfifo("fifo", 0600) == 0);
    read_file("a/x");
    handle(SIGALRM, do_nothing, 0);
    alarm_every(20000);
    CHECK(open("fifo", O_RDONLY) < 0 && errno == EINTR);
    if (!sigsetjmp(escape, 1)) {
        handle(SIGALRM, jump_out, 0);
        CHECK(open("fifo", O_RDONLY) < -1);
    }
    handle(SIGALRM, open_writer, SA_RESTART);
    read_file("fifo");
    alarm_every(0);
    count_stops(arguments);
}

static void children(char **arguments)
{
    (void)arguments;
    read_often("in", 3);
    pid_t pid = fork();
    if (pid == 0) {
        read_often("a/x", 5);
        _exit(0);
    }
    CHECK(wait_for(pid) == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, "b/x", O_RDONLY, 0);
    CHECK(posix_spawnp(&pid, "true", &actions, NULL, (char *[]){"true", NULL}, environ) == 0);
    CHECK(wait_for(pid) == 0);
    read_often("in", 4);
}

/* Opens "in" 7 times, then ends with the log unread: by exec, kill, or only after a long sleep. */
static void abruptly(char **arguments)
{
    read_often("in", 7);
    if (strcmp(arguments[0], "exec") == 0)
        execlp("true", "true", NULL);
    if (strcmp(arguments[0], "kill") == 0)
        kill(getpid(), SIGKILL);
    sleep(60);
}

static void *move_to_b(void *data)
{
    CHECK(chdir("../b") == 0);
    return data;
}

static void moving(char **arguments)
{
    (void)arguments;
    read_file("in");
    CHECK(chdir("a") == 0);
    read_often("x", 2);
    run_threads(move_to_b, 1);
    read_often("x", 3);
    CHECK(rename("../b", "../c") == 0);
    read_often("x", 4);
}

static void *pace(void *done)
{
    for (int i = 0; i < 300; i++)
        CHECK(chdir(i % 2 ? "../a" : "../b") == 0 && usleep(i) == 0);
    *(atomic_bool *)done = true;
    return NULL;
}

/* Reads "x" while a thread keeps changing directory. Prints how often that was a/x and b/x. */
static void pacing(char **arguments)
{
    (void)arguments;
    struct stat first, opened;
    CHECK(chdir("a") == 0 && stat("x", &first) == 0);
    static atomic_bool done;
    start_thread(pace, &done);
    long counts[2] = {0};
    while (!done) {
        int fd = open("x", O_RDONLY);
        CHECK(fstat(fd, &opened) == 0 && close(fd) == 0);
        counts[opened.st_ino != first.st_ino]++;
    }
    printf("%ld %ld\n", counts[0], counts[1]);
}

static void relinking(char **arguments)
{
    (void)arguments;
    miss_file("link/x");
    CHECK(symlink("a", "link") == 0);
    read_often("link/x", 2);
    CHECK(symlink("b", "new") == 0 && rename("new", "link") == 0);
    read_often("link/x", 3);
    miss_file("link/absent");
    read_file("link/../in");
    CHECK(open("link/", O_RDONLY | O_NOFOLLOW) >= 0);
}

static void bad_paths(char **arguments)
{
    (void)arguments;
    read_file("in");
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *end = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    end += 2 * page;
    CHECK(munmap(end, page) == 0);
    CHECK(open(end, O_RDONLY) < 0 && errno == EFAULT);
    memset(end - 2 * page, '/', 2 * page);
    CHECK(open(end - 10, O_RDONLY) < 0 && errno == EFAULT);
    memcpy(end - 4, "a/x", 4);
    read_file(end - 4);
    char *longest = end - PATH_MAX;
    longest[0] = '.';
    read_file(longest);
    longest[-1] = '.';
    CHECK(open(longest - 1, O_RDONLY) < 0 && errno == ENAMETOOLONG);
}

/* The stub reads an exec's arguments before the kernel has checked them. */
static void bad_exec(char **arguments)
{
    (void)arguments;
    char *nowhere = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 4; i++) {
        pid_t pid = fork();
        if (pid == 0) {
            char *argv[] = {i == 1 ? nowhere : "true", NULL};
            CHECK(execv("absent", (char *[]){"absent", NULL}) < 0 && errno == ENOENT);
            CHECK(i == 0 ||
                  (execv(i == 2 ? nowhere : "/bin/true", i == 3 ? (char **)nowhere : argv) < 0 &&
                   errno == EFAULT));
            read_file("in");
            _exit(0);
        }
        CHECK(wait_for(pid) == 0);
    }
}

static void descriptors(char **arguments)
{
    (void)arguments;
    for (const char *const *path = (const char *[]){"a/x", "b/x", NULL}; *path; path++) {
        CHECK(dup2(open(*path, O_RDONLY), 0) == 0);
        read_file("/dev/stdin");
        read_file("/proc/self/fd/0");
    }
    read_file("/proc/self/cwd/in");
}

/* The same links, by paths that start part of the way there. */
static void descriptors_at(char **arguments)
{
    (void)arguments;
    static const char *const ways[][2] = {
        {"/proc/self/fd", "0"}, {"/proc/self", "fd/0"}, {"/dev", "stdin"}, {"/dev", "fd/0"}};
    for (size_t i = 0; i < 2 * COUNT(ways); i++) {
        CHECK(dup2(open(i % 2 ? "a/x" : "b/x", O_RDONLY), 0) == 0);
        CHECK(openat(open(ways[i / 2][0], O_RDONLY), ways[i / 2][1], O_RDONLY) >= 0);
    }
}

/* One process removes a folder as soon as another has emptied it. */
static void emptying(char **arguments)
{
    (void)arguments;
    enum {
        FOLDERS = 300
    };
    char path[32];
    for (int i = 0; i < FOLDERS; i++) {
        snprintf(path, sizeof path, "a/%d", i);
        CHECK(mkdir(path, 0700) == 0);
        snprintf(path, sizeof path, "a/%d/x", i);
        CHECK(close(creat(path, 0600)) == 0);
    }
    pid_t pid = fork();
    for (int i = 0; i < FOLDERS; i++) {
        snprintf(path, sizeof path, pid ? "a/%d" : "a/%d/x", i);
        if (pid == 0)
            CHECK(usleep(100 + i) == 0 && unlink(path) == 0);
        while (pid && rmdir(path) < 0)
            CHECK(errno == ENOTEMPTY);
    }
    if (pid == 0)
        _exit(0);
    CHECK(wait_for(pid) == 0);
}

static void *read_after_fifo(void *data)
{
    read_file("fifo");
    read_file("in");
    return data;
}

/* Starts 80 programs, each with 20 threads that wait in an open at the same time. */
static void crowd(char **arguments)
{
    if (arguments[0]) {
        run_threads(read_after_fifo, 20);
        return;
    }
    CHECK(mkfifo("fifo", 0600) == 0);
    pid_t pids[80];
    for (size_t i = 0; i < COUNT(pids); i++)
        CHECK(posix_spawn(&pids[i], "/proc/self/exe", NULL, NULL,
                          (char *[]){"hazards", "crowd", "member", NULL}, environ) == 0);
    usleep(200000);
    CHECK(open("fifo", O_RDWR) >= 0);
    for (size_t i = 0; i < COUNT(pids); i++)
        CHECK(wait_for(pids[i]) == 0);
}

static void *create_for_ever(void *data)
{
    for (long i = 0;; i++) {
        char path[48];
        snprintf(path, sizeof path, "b/%ld-%ld", (long)data, i);
        CHECK(close(open(path, O_WRONLY | O_CREAT, 0600)) == 0);
    }
    return data;
}

/* Threads are ended wherever they are: by a kill, an exit or an exec. */
static void cut_short(char **arguments)
{
    read_file("in");
    for (long i = 0; i < 3; i++)
        start_thread(create_for_ever, (void *)i);
    usleep(5000);
    if (strcmp(arguments[0], "exec") == 0)
        execlp("true", "true", NULL);
    if (strcmp(arguments[0], "kill") == 0)
        kill(getpid(), SIGKILL);
}

/* Returns the start of the stub, which is code from no file, or else of its log; or NULL. */
static char *find_region(bool is_stub)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    char *start = NULL;
    for (char line[512]; fgets(line, sizeof line, maps);) {
        CHECK(!strstr(line, " rwx"));
        if (is_stub ? strstr(line, " r-xp ") && !strpbrk(line, "/[") : !!strstr(line, " /SYSV"))
            start = (char *)strtoul(line, NULL, 16);
    }
    fclose(maps);
    return start;
}

/* Fills the start of the log with any byte given. */
static void scribble(char **arguments)
{
    char *log = find_region(false);
    if (log && arguments[0])
        memset(log, (int)number(arguments[0]), 1024);
    read_often("in", 3);
    puts(log ? "found" : "none");
}

static void take_region(char **arguments)
{
    char *start = find_region(strcmp(arguments[0], "stub") == 0);
    CHECK(start && mmap(start, STUB_CODE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                        -1, 0) != MAP_FAILED);
    read_often("in", 3);
}

/* Takes the stub's deepest ways. Prints the longest stretch of its first frame that is unused. */
static void stack_left(char **arguments)
{
    (void)arguments;
    int folder = open(".", O_RDONLY);
    CHECK(close(openat(folder, "new", O_WRONLY | O_CREAT, 0600)) == 0);
    CHECK(renameat(folder, "new", folder, "old") == 0 && unlinkat(folder, "old", 0) == 0);
    const char *frame = find_region(true) + STUB_CODE_SIZE + STUB_FRAME_SIZE;
    int longest = 0;
    for (int i = 0, run = 0; i < STUB_FRAME_SIZE; i++) {
        run = frame[i] ? 0 : run + 1;
        longest = run > longest ? run : longest;
    }
    printf("%d\n", longest);
}

static void become_nobody(char **arguments)
{
    (void)arguments;
    read_file("in");
    CHECK(setuid(65534) == 0);
    signal_storm((char *[]){"100"});
}

/* Reads through a link that a child keeps replacing. Prints how often it led to a/x and to b/x. */
static void flipping(char **arguments)
{
    (void)arguments;
    struct stat first, opened;
    CHECK(stat("a/x", &first) == 0 && symlink("a", "link") == 0);
    pid_t pid = fork();
    for (int i = 0; pid == 0 && i < 200; i++)
        CHECK(symlink(i % 2 ? "a" : "b", "new") == 0 && rename("new", "link") == 0);
    if (pid == 0)
        _exit(0);
    long counts[2] = {0};
    while (waitpid(pid, NULL, WNOHANG) == 0) {
        int fd = open("link/x", O_RDONLY);
        if (fstat(fd, &opened) == 0)
            counts[opened.st_ino != first.st_ino]++;
        close(fd);
    }
    printf("%ld %ld\n", counts[0], counts[1]);
}

static void no_clock(char **arguments)
{
    (void)arguments;
    read_file("in");
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    read_often("in", 3);
}

static const struct scene scenes[] = {
    {"count-stops", count_stops},
    {"count-stops-threaded", count_stops_threaded},
    {"count-stops-late", count_stops_late},
    {"count-stops-at", count_stops_at},
    {"count-stops-changing", count_stops_changing},
    {"threads", threads},
    {"signal-storm", signal_storm},
    {"blocked", blocked},
    {"children", children},
    {"abruptly", abruptly},
    {"moving", moving},
    {"pacing", pacing},
    {"bad-exec", bad_exec},
    {"relinking", relinking},
    {"bad-paths", bad_paths},
    {"descriptors", descriptors},
    {"descriptors-at", descriptors_at},
    {"emptying", emptying},
    {"crowd", crowd},
    {"cut-short", cut_short},
    {"stack-left", stack_left},
    {"scribble", scribble},
    {"no-clock", no_clock},
    {"take-region", take_region},
    {"become-nobody", become_nobody},
    {"flipping", flipping},
};
PROBE_MAIN(scenes)
