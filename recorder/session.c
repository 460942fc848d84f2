#include "recorder/session.h"

#include "recorder/clock.h"
#include "recorder/procfs.h"

#include <fcntl.h>
#include <unistd.h>

void session_note_signal(struct session *session, int signal)
{
    bool asks_to_stop =
        signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
    int64_t now_ns = clock_now_ns() - session->start_ns;
    if (asks_to_stop && !proc_has_signal(session->command, "SigIgn:", signal) &&
        atomic_compare_exchange_strong(&session->interrupt_signal, &(int){0}, signal))
        session->interrupt_ns = now_ns;
}

void recorder_reserve_descriptors(void)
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
    recorder_reserve_descriptors();
}
