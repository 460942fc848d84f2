#include "recorder/backends/backends.h"

#include "recorder/tracer/backend.h"
#include "recorder/tracer/calls/syscalls.h"

extern const struct backend backend_inline, backend_fanotify;
static const struct backend backend_ptrace = {"ptrace", CALLS_CONTROL | CALLS_OPENS | CALLS_NAMES};

static const struct {
    const char *name;
    const struct backend *to_try[3];
} choices[] = {
    {"auto", {&backend_inline, &backend_ptrace}},
    {"inline", {&backend_inline}},
    {"ptrace", {&backend_ptrace}},
    {"fanotify", {&backend_fanotify}},
};

const struct backend *const *backends_to_try(const char *name)
{
    size_t i = G_N_ELEMENTS(choices) - 1;
    while (i && g_strcmp0(choices[i].name, name) != 0)
        i--;
    return choices[i].to_try;
}

char **recorder_backend_names(void)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++)
        g_strv_builder_add(names, choices[i].name);
    return g_strv_builder_end(names);
}
