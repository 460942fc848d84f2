#include "recorder/tracer/backend.h"

#include "recorder/tracer/calls/syscalls.h"

const struct backend backend_ptrace = {"ptrace", CALLS_CONTROL | CALLS_OPENS | CALLS_NAMES};
const struct backend backend_processes = {"ptrace", CALLS_CONTROL};

static const struct backend *const backends[] = {&backend_inline, &backend_ptrace,
                                                 &backend_fanotify, NULL};
static const struct backend *const automatic[] = {&backend_inline, &backend_ptrace, NULL};

const struct backend *backend_find(const char *name)
{
    for (const struct backend *const *backend = backends; *backend; backend++) {
        if (strcmp((*backend)->name, name) == 0)
            return *backend;
    }
    return NULL;
}

const struct backend *const *backend_automatic(void)
{
    return automatic;
}

char **recorder_backend_names(void)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_strv_builder_add(names, "auto");
    for (const struct backend *const *backend = backends; *backend; backend++)
        g_strv_builder_add(names, (*backend)->name);
    return g_strv_builder_end(names);
}
