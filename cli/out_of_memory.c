#include "cli/command.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

/* message() would allocate. */
static void give_up(void)
{
    static const char text[] =
        "buildprof: out of memory; the input needs more than this process may have\n";
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, text, sizeof text - 1);
    _exit(STATUS_BAD);
}

/* GLib logs an allocation that fails, and then aborts. */
static GLogWriterOutput on_log(GLogLevelFlags level, const GLogField *fields, gsize count,
                               void *data)
{
    for (gsize i = 0; level & G_LOG_LEVEL_ERROR && i < count; i++) {
        const char *text = strcmp(fields[i].key, "MESSAGE") == 0 ? fields[i].value : NULL;
        if (text && (strstr(text, "failed to allocate") || strstr(text, "out of memory")))
            give_up();
    }
    return g_log_writer_default(level, fields, count, data);
}

/* With no memory even for its message, GLib aborts at once, or tries until the stack overflows. */
static void on_crash(int number)
{
    if (errno == ENOMEM)
        give_up();
    raise(number);
}

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

void out_of_memory_catch(void)
{
    g_log_set_writer_func(on_log, NULL, NULL);
    if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA))
        return; /* small allocations do not fail, and the sanitizers keep their handlers */
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGABRT, &action, NULL);
}
