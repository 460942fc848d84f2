#include "base/background.h"

#include <signal.h>

static void *run(void *data)
{
    const struct background *background = data;
    char stack[1 << 16]; /* on which a signal handler can report that memory has run out */
    stack_t usual;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &usual);
    background->work(background->data);
    sigaltstack(&usual, NULL);
    return NULL;
}

void background_start(struct background *background, void (*work)(void *data), void *data)
{
    background_wait(background);
    background->work = work;
    background->data = data;
    g_autoptr(GError) error = NULL;
    background->thread = g_thread_try_new("background", run, background, &error);
    if (!background->thread)
        work(data);
}

void background_wait(struct background *background)
{
    if (background->thread)
        g_thread_join(g_steal_pointer(&background->thread));
}
