#include "cli/watch/screen.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The alternate screen, without a cursor, and without wrapping, which a resize could bring on. */
#define TAKE "\033[?1049h\033[?25l\033[?7l"
#define GIVE_BACK "\033[0m\033[?7h\033[?25h\033[?1049l"

static struct termios found;
static volatile sig_atomic_t is_wanted, is_taken, has_keys, is_stale;

bool screen_is_possible(void)
{
    return isatty(STDOUT_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

/* This and the next two are safe in a signal handler. */
static void send(const char *text)
{
    for (size_t left = strlen(text); left;) {
        ssize_t written = write(STDOUT_FILENO, text, left);
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){STDOUT_FILENO, POLLOUT}, 1, -1);
        else if (written < 0 && errno != EINTR)
            return;
        text += MAX(written, 0);
        left -= MAX(written, 0);
    }
}

static void take(void)
{
    if (is_taken || !is_wanted)
        return;
    /* In the background, this stops the program until it is brought forward. */
    tcdrain(STDOUT_FILENO);
    has_keys = tcgetattr(STDIN_FILENO, &found) == 0;
    is_taken = is_stale = true;
    struct termios keys = found;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    send(TAKE);
}

static void give_back(void)
{
    if (!is_taken)
        return;
    send(GIVE_BACK);
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &found);
    is_taken = false;
}

/* Lets the signal do what it would have done, which for SIGTSTP is over in the end. */
static void on_signal(int number)
{
    int saved_errno = errno;
    is_stale = true;
    if (number != SIGWINCH && number != SIGCONT) {
        give_back();
        struct sigaction ours;
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
        raise(number);
        sigaction(number, &ours, NULL);
    }
    errno = saved_errno;
}

void screen_enter(void)
{
    static const int signals[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGTSTP, SIGPIPE,
                                  SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGABRT, SIGSEGV,
                                  SIGBUS,  SIGFPE,  SIGILL,  SIGTRAP, SIGCONT, SIGWINCH};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction before;
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(
                signals[i],
                &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER | SA_RESTART},
                NULL);
    }
    atexit(give_back);
    is_wanted = true;
    take();
}

void screen_leave(void)
{
    is_wanted = false;
    give_back();
}

void screen_size(int *columns, int *lines)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *columns = size.ws_col ? size.ws_col : 80;
    *lines = size.ws_row ? size.ws_row : 24;
}

void screen_show(const char *text)
{
    take();
    is_stale = false;
    g_autoptr(GString) frame = g_string_new(text);
    if (g_str_has_suffix(text, "\n")) /* the last line must not scroll the screen */
        g_string_truncate(frame, frame->len - 1);
    /* Each line is cleared before it is drawn: afterwards, that would take a full line's last cell.
     */
    g_string_replace(frame, "\n", "\n\033[K", 0);
    g_string_prepend(frame, "\033[H\033[K");
    int columns, lines;
    screen_size(&columns, &lines);
    for (const char *at = frame->str; (at = strchr(at, '\n')); at++)
        lines--;
    g_string_append(frame, lines > 1 ? "\n\033[J" : "");
    send(frame->str);
}

enum screen_wake screen_wait(int timeout_ms)
{
    static bool is_input_over;
    struct pollfd keys = {has_keys && is_taken && !is_input_over ? STDIN_FILENO : -1, POLLIN};
    if (is_stale || poll(&keys, 1, timeout_ms) <= 0)
        return is_stale ? SCREEN_REDRAW : SCREEN_TIME;
    char key = 0;
    is_input_over = read(STDIN_FILENO, &key, 1) <= 0;
    return key == 'q' || key == 'Q' ? SCREEN_QUIT : SCREEN_TIME;
}
