/* buildprof open: shows a recording in the Perfetto UI. */
#include "cli/command.h"
#include "cli/io/output.h"
#include "cli/io/recording_file.h"
#include "cli/open/browser.h"
#include "cli/open/fetch.h"
#include "cli/open/server.h"

#include <limits.h>
#include <stdlib.h>

#define DEFAULT_UI "https://ui.perfetto.dev"

struct request {
    const char *source, *member;
    bool no_open;
};

/* The timeline is drawn afresh, since the file's own may be missing, cut or of an older layout. */
static GBytes *draw_trace(struct recording *loaded, GError **error)
{
    char *bytes;
    size_t size;
    FILE *stream = open_memstream(&bytes, &size);
    g_autoptr(build) analysed = build_new(loaded);
    bool is_drawn = write_recording(stream, analysed, error);
    bool is_whole = !ferror(stream);
    if (fclose(stream) != 0 || !is_whole)
        g_error("out of memory");
    g_autoptr(GBytes) trace = g_bytes_new_with_free_func(bytes, size, free, bytes);
    return is_drawn ? g_steal_pointer(&trace) : NULL;
}

static void print_port_forward(int port)
{
    /* The client's address and port, then the server's. */
    const char *connection = g_getenv("SSH_CONNECTION");
    if (!connection && !g_getenv("SSH_TTY") && !g_getenv("SSH_CLIENT"))
        return;
    g_auto(GStrv) fields = g_strsplit(connection ? connection : "", " ", -1);
    bool known = g_strv_length(fields) == 4;
    g_autofree char *ssh_port =
        known && strcmp(fields[3], "22") != 0 ? g_strdup_printf("-p %s ", fields[3]) : g_strdup("");
    message("over SSH, first run this on your own machine: ssh -N -L %d:127.0.0.1:%d %s%s@%s", port,
            port, ssh_port, g_get_user_name(), known ? fields[2] : g_get_host_name());
}

static void announce(const char *url, int port, void *data)
{
    const struct request *request = data;
    print_port_forward(port);
    g_autoptr(GError) error = NULL;
    bool started = !request->no_open && browser_start(url, &error);
    if (error)
        message("%s", error->message);
    message(started ? "opening %s in your browser, at:" : "to see %s, point a browser at:",
            request->source);
    puts(url);
    fflush(stdout);
}

static bool show(const struct request *request, struct server_options options, GError **error)
{
    g_autofree char *name = NULL;
    if (!output_spares(NULL, request->source, error))
        return false;
    struct fetched *loaded = fetch_recording(request->source, request->member, &name, error);
    g_prefix_error(error, "%s: ", request->source);
    if (!loaded)
        return false;
    if (loaded->recording)
        warn_if_incomplete(loaded->recording, name);
    g_autoptr(GBytes) trace =
        loaded->recording ? draw_trace(loaded->recording, error) : g_bytes_ref(loaded->foreign);
    fetched_free(loaded); /* the wait may be long */
    options.name = name;
    return trace && server_hand_over(trace, &options, error);
}

static bool parse_number(const char *text, int largest, int *number)
{
    guint64 value = (guint64)*number;
    bool valid = !text || g_ascii_string_to_unsigned(text, 10, 0, (guint64)largest, &value, NULL);
    *number = (int)value;
    return valid;
}

static bool is_web_address(const char *text)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_ENCODED, NULL);
    return uri && g_uri_get_host(uri) && *g_uri_get_host(uri) &&
           g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri));
}

static int run(const struct command *self, char **argv)
{
    g_autofree char *ui_url = NULL, *wait = NULL, *port = NULL, *member = NULL;
    gboolean no_open = FALSE;
    const GOptionEntry entries[] = {
        {"url", 0, 0, G_OPTION_ARG_FILENAME, &ui_url, "the Perfetto UI; default: " DEFAULT_UI,
         "UI"},
        {"wait", 0, 0, G_OPTION_ARG_FILENAME, &wait,
         "how long to wait for the browser; default: 600, and 0 is forever", "SECS"},
        {"no-open", 0, 0, G_OPTION_ARG_NONE, &no_open, "print the address, but start no browser"},
        {"port", 0, 0, G_OPTION_ARG_FILENAME, &port, "serve on this port; default: any free one",
         "N"},
        {"member", 0, 0, G_OPTION_ARG_FILENAME, &member,
         "the recording to take from a zip archive that has several", "NAME"},
        {0},
    };
    g_auto(GStrv) words = command_parse(self, entries, argv);
    if (g_strv_length(words) != 1)
        return command_misused(self, "name one recording, or its URL");

    const char *usual_ui = g_getenv("BUILDPROF_UI_URL");
    if (!ui_url)
        ui_url = g_strdup(usual_ui && *usual_ui ? usual_ui : DEFAULT_UI);
    struct request request = {words[0], member, no_open};
    struct server_options options = {.ui_url = ui_url, .wait_seconds = 600, announce, &request};
    if (!is_web_address(ui_url))
        return command_misused(self, "the UI must be an http or https address, not '%s'", ui_url);
    if (!parse_number(wait, INT_MAX, &options.wait_seconds))
        return command_misused(self, "--wait takes a whole number of seconds, not '%s'", wait);
    if (!parse_number(port, UINT16_MAX, &options.port))
        return command_misused(self, "--port takes a number up to 65535, not '%s'", port);
    g_autoptr(GError) error = NULL;
    return show(&request, options, &error) ? STATUS_OK : command_failed(error);
}

const struct command open_command = {
    .name = "open",
    .usage = "FILE|URL [OPTIONS]",
    .summary = "Show a recording's timeline in the Perfetto UI",
    .run = run,
};
