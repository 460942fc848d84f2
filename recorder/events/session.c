#include "recorder/events/session.h"

#include "recorder/sys/clock.h"
#include "recorder/sys/procfs.h"

#include <fcntl.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

int session_exit_code(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void session_note_signal(struct session *session, int signal)
{
    bool asks_to_stop =
        signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
    int64_t now_ns = clock_now_ns() - session->start_ns;
    if (asks_to_stop && !proc_has_signal(session->command, "SigIgn:", signal) &&
        atomic_compare_exchange_strong(&session->interrupt_signal, &(int){0}, signal))
        session->interrupt_ns = now_ns;
}

void session_reserve_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            open("/", O_PATH | O_CLOEXEC);
    }
}

void session_close_descriptors(const int *keep, size_t count)
{
    int highest = STDERR_FILENO;
    for (size_t i = 0; i < count; i++)
        highest = MAX(highest, keep[i]);
    closefrom(highest + 1);
    for (int fd = 0; fd <= highest; fd++) {
        bool kept = false;
        for (size_t i = 0; i < count; i++)
            kept |= keep[i] == fd;
        if (!kept)
            close(fd);
    }
    session_reserve_descriptors();
}

static bool is_named(const struct stat *file, char *const *paths)
{
    for (struct stat named; paths && *paths; paths++) {
        if (stat(*paths, &named) == 0 && named.st_dev == file->st_dev &&
            named.st_ino == file->st_ino)
            return true;
    }
    return false;
}

/* Returns a number above that of every open descriptor. */
static int descriptor_bound(void)
{
    return MAX((int)proc_status_field(getpid(), "FDSize:", 10), FD_SETSIZE);
}

/* A path may lead through a folder's descriptor, so those stay. */
void session_close_inherited(char *const *paths)
{
    for (int fd = 0, bound = descriptor_bound(); fd < bound; fd++) {
        struct stat info;
        if (fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0 && fstat(fd, &info) == 0 &&
            !S_ISDIR(info.st_mode) && !is_named(&info, paths))
            close(fd);
    }
    session_reserve_descriptors();
}
