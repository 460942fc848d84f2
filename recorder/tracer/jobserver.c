#include "recorder/tracer/jobserver.h"

#include "base/hash.h"
#include "recorder/tracer/task_paths.h"

#include <fcntl.h>
#include <stdlib.h>

/* Returns "R,W" or "fifo:PATH" from the last such option in @flags, for the caller to free. */
static char *find_address(const char *flags)
{
    /* Variables from make's command line follow " -- ", and may hold any text. */
    const char *variables = flags ? strstr(flags, " -- ") : NULL;
    const char *option =
        flags ? g_strrstr_len(flags, variables ? variables - flags : -1, "--jobserver-auth=")
              : NULL;
    if (flags && !option) /* before make 4.2 */
        option = g_strrstr_len(flags, variables ? variables - flags : -1, "--jobserver-fds=");
    if (!option)
        return NULL;
    GString *address = g_string_new(NULL);
    for (const char *at = strchr(option, '=') + 1; *at && *at != ' '; at++)
        g_string_append_c(address, *at == '\\' && at[1] ? *++at : *at);
    return g_string_free(address, FALSE);
}

/* Returns the name of the jobserver that @task finds at @address, for the caller to free; or NULL.
 */
static char *reach(struct tracer *tracer, struct task *task, const char *address)
{
    if (g_str_has_prefix(address, "fifo:")) {
        const struct path_node *node =
            task_paths_resolve(tracer, task, AT_FDCWD, address + strlen("fifo:"), RESOLVE_FOLLOW);
        return node && node->type == PATH_FIFO ? g_strconcat("fifo:", node->text, NULL) : NULL;
    }
    char *rest;
    g_autofree char *reading = task_paths_descriptor(tracer, task, (int)strtol(address, &rest, 10));
    if (!reading || *rest != ',' || !g_str_has_prefix(reading, "pipe:"))
        return NULL;
    g_autofree char *writing = task_paths_descriptor(tracer, task, (int)strtol(rest + 1, NULL, 10));
    return g_strcmp0(reading, writing) == 0 ? g_steal_pointer(&reading) : NULL;
}

/* A parent that only passes its environment on is no driver, whatever its descriptors are now. */
static void look_at_parent(struct tracer *tracer, const struct thread_group *child,
                           const char *address)
{
    struct task *task = task_find(tracer, child->ppid);
    struct jobserver *parent = task ? &task->thread_group->jobserver : NULL;
    if (!parent || !task->thread_group->execed || child->jobserver.given == parent->given ||
        child->jobserver.given == parent->handed_on)
        return;
    parent->handed_on = child->jobserver.given;
    g_autofree char *name = reach(tracer, task, address);
    if (name && g_strcmp0(name, parent->name) != 0) {
        g_free(parent->name);
        parent->name = g_steal_pointer(&name);
        parent->is_own = true;
    }
}

void jobserver_on_exec(struct tracer *tracer, struct task *task, char **variables)
{
    struct jobserver *jobserver = &task->thread_group->jobserver;
    g_free(jobserver->name);
    *jobserver = (struct jobserver){0};
    g_autofree char *address = NULL;
    /* Cargo's own comes first, as it does for Cargo and rustc. */
    static const char *const names[] = {"CARGO_MAKEFLAGS", "MAKEFLAGS", "MAKELEVEL"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = g_environ_getenv(variables, names[i]);
        jobserver->given = hash_mix(jobserver->given, value ? hash_text(value) : 0);
        address = address ? address : find_address(value);
    }
    if (!address || !tracer->has_proc)
        return;
    char *name = reach(tracer, task, address);
    jobserver->name = name ? name : g_strdup("closed");
    look_at_parent(tracer, task->thread_group, address);
}
