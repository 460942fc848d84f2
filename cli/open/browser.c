#include "cli/open/browser.h"

#include "base/error.h"
#include "cli/command.h"
#include "render/terminal.h"

#include <signal.h>
#include <unistd.h>

static bool is_set(const char *variable)
{
    const char *value = g_getenv(variable);
    return value && *value;
}

/* $BROWSER is a list of commands, divided by colons. Returns the first that is installed. */
static char **find_browser(void)
{
    const char *desktop = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
                              ? "xdg-open:x-www-browser:firefox:chromium:google-chrome"
                              : "";
    g_auto(GStrv) browsers = g_strsplit(is_set("BROWSER") ? g_getenv("BROWSER") : desktop, ":", -1);
    for (char **command = browsers; *command; command++) {
        g_auto(GStrv) argv = NULL;
        if (g_file_test(*command, G_FILE_TEST_IS_REGULAR)) /* its path may have spaces */
            argv = g_strdupv((char *[]){*command, NULL});
        else if (!g_shell_parse_argv(*command, NULL, &argv, NULL))
            continue;
        g_autofree char *program = g_find_program_in_path(argv[0]);
        if (program)
            return g_steal_pointer(&argv);
    }
    return NULL;
}

static void leave_terminal(G_GNUC_UNUSED void *data)
{
    sigset_t none; /* recording leaves every signal blocked */
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
}

/* GLib closes every other descriptor, and forks twice so that there is no child to wait for. */
static bool spawn_detached(char **argv, GError **error)
{
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    return g_spawn_async(NULL, argv, NULL, flags, leave_terminal, NULL, NULL, error);
}

bool browser_start(const char *url, GError **error)
{
    g_auto(GStrv) browser = find_browser();
    if (!browser)
        return error_set(error, "found no browser to start (set BROWSER to choose one)");

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    guint placed = 0;
    for (char **word = browser; *word; word++) {
        g_autoptr(GString) argument = g_string_new(*word);
        placed += g_string_replace(argument, "%s", url, 0);
        g_strv_builder_add(words, argument->str);
    }
    if (!placed)
        g_strv_builder_add(words, url);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    return spawn_detached(argv, error);
}

/* A fresh process, so that what lingers is small and shares nothing with the recorder. */
static bool open_in_background(char *path, int wait_seconds)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *wait = g_strdup_printf("--wait=%d", wait_seconds);
    return self && spawn_detached((char *[]){self, "open", wait, path, NULL}, NULL);
}

void browser_offer(const char *trace_path, int wait_seconds, bool no_open)
{
    if (!g_file_test(trace_path, G_FILE_TEST_IS_REGULAR))
        return;
    g_autofree char *path = g_strconcat(trace_path[0] == '-' ? "./" : "", trace_path, NULL);
    g_autofree char *word = terminal_shell_word(path);
    bool wanted = !no_open && isatty(STDERR_FILENO) && !is_set("CI");
    g_auto(GStrv) browser = wanted ? find_browser() : NULL;
    if (browser && open_in_background(path, wait_seconds))
        message("opening the timeline in your browser; to see it again: buildprof open %s", word);
    else
        message("to see the timeline: buildprof open %s", word);
}
