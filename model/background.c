#include "model/background.h"

static void *run(void *data)
{
    const struct background *background = data;
    background->work(background->data);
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
