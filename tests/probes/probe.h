/* A probe is a table of small scenes; `PROBE NAME` plays one and exits 0 if all went as it should.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define COUNT(array) (sizeof(array) / sizeof *(array))

struct scene {
    const char *name;
    void (*play)(char **arguments);
};

static inline _Noreturn void fail(int line, const char *condition)
{
    fprintf(stderr, "line %d: %s (errno %d)\n", line, condition, errno);
    _exit(1);
}

static inline int probe_main(char **argv, const struct scene *scenes, size_t count)
{
    for (size_t i = 0; argv[1] && i < count; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play(argv + 2);
            return 0;
        }
    }
    fprintf(stderr, "no such scene\n");
    return 2;
}

#define PROBE_MAIN(scenes)                              \
    int main(int argc, char **argv)                     \
    {                                                   \
        (void)argc;                                     \
        return probe_main(argv, scenes, COUNT(scenes)); \
    }

static inline void read_file(const char *path)
{
    int fd = open(path, O_RDONLY);
    CHECK(fd >= 0);
    close(fd);
}

static inline void miss_file(const char *path)
{
    CHECK(open(path, O_RDONLY) < 0 && errno == ENOENT);
}

static inline void *read_for_ever(void *data)
{
    for (;;)
        read_file("in");
    return data;
}

static inline int wait_for(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) != pid)
        CHECK(errno == EINTR);
    return status;
}

static inline pthread_t start_thread(void *(*run)(void *), void *data)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, data) == 0);
    return thread;
}

static inline void run_threads(void *(*run)(void *), size_t count)
{
    pthread_t threads[32];
    for (size_t i = 0; i < count; i++)
        threads[i] = start_thread(run, (void *)i);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static inline void handle(int signal, void (*handler)(int), int flags)
{
    CHECK(sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL) ==
          0);
}

static inline void alarm_every(long microseconds)
{
    struct timeval period = {0, microseconds};
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
}

static inline long number(const char *text)
{
    return strtol(text, NULL, 10);
}
