#include "cli/open/server.h"

#include "base/error.h"
#include "render/document.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
    HTTP_DENIED = 403,
    LONGEST_HEADERS = 64 * 1024,
};

typedef struct event_base event_base;
typedef struct evhttp evhttp;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(event_base, event_base_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(evhttp, evhttp_free)

struct server {
    struct event_base *events;
    struct evhttp *http;
    GBytes *trace, *page;
    const char *page_path, *trace_path;
    int port;
    bool sent;
};

/* The trace is fetched only once the UI answers, so that the server outlives a failed load. It is
 * marked local, which turns the UI's Download entry off: a frame may not open a file picker. */
static const char page_script[] =
    "<script>\n"
    "const frame = document.querySelector('iframe'), note = document.querySelector('p');\n"
    "const origin = new URL(frame.src).origin;\n"
    "const ping = setInterval(() => frame.contentWindow.postMessage('PING', '*'), 100);\n"
    "const slow = setTimeout(() => { note.hidden = false; }, 10000);\n"
    "addEventListener('message', async function handOver(event) {\n"
    "  if (event.origin !== origin || event.data !== 'PONG') return;\n"
    "  removeEventListener('message', handOver);\n"
    "  clearInterval(ping);\n"
    "  clearTimeout(slow);\n"
    "  try {\n"
    "    const response = await fetch('trace');\n"
    "    if (!response.ok) throw new Error(response.statusText);\n"
    "    const buffer = await response.arrayBuffer(), title = document.title;\n"
    "    const perfetto = {buffer, title, fileName: title, localOnly: true};\n"
    "    frame.contentWindow.postMessage({perfetto}, origin, [buffer]);\n"
    "    note.hidden = true;\n"
    "    frame.focus();\n"
    "  } catch (error) {\n"
    "    note.textContent = `No trace (${error.message}). Run buildprof open again.`;\n"
    "    note.hidden = false;\n"
    "  }\n"
    "});\n"
    "</script>\n";

static GBytes *make_page(const char *name, const char *ui_url)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    html_wrap(out, "<!DOCTYPE html>\n<meta charset=\"utf-8\">\n<title>", name, "</title>\n");
    fputs("<style>body{margin:0;height:100vh;display:flex;flex-direction:column}"
          "iframe{flex:1;border:0}p{margin:1em;font-family:sans-serif}</style>\n",
          out);
    html_wrap(out, "<p hidden>The Perfetto UI at ", ui_url, " has not answered yet. You can also ");
    html_wrap(out, "<a href=\"trace\" download=\"", name,
              "\">save the trace</a> and drop it on any Perfetto UI.</p>\n");
    html_wrap(out, "<iframe title=\"Perfetto\" allow=\"clipboard-write\" src=\"", ui_url,
              "\"></iframe>\n");
    fputs(page_script, out);
    fclose(out);
    return g_bytes_new_with_free_func(text, size, free, text);
}

/* Another Host is a name that was rebound to this address; another Origin is a foreign page. */
static bool is_our_own(const struct server *server, struct evhttp_request *request)
{
    struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
    const char *host = evhttp_find_header(headers, "Host");
    const char *origin = evhttp_find_header(headers, "Origin");
    g_autofree char *by_number = g_strdup_printf("127.0.0.1:%d", server->port);
    g_autofree char *by_name = g_strdup_printf("localhost:%d", server->port);
    if (g_strcmp0(host, by_number) != 0 && g_strcmp0(host, by_name) != 0)
        return false;
    g_autofree char *own_origin = g_strconcat("http://", host, NULL);
    return !origin || strcmp(origin, own_origin) == 0;
}

static void send_bytes(struct evhttp_request *request, const char *type, GBytes *bytes)
{
    static const char *const fixed_headers[][2] = {
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy", "frame-ancestors 'none'"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
    };
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", type);
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_headers); i++)
        evhttp_add_header(headers, fixed_headers[i][0], fixed_headers[i][1]);
    evbuffer_add_reference(evhttp_request_get_output_buffer(request), g_bytes_get_data(bytes, NULL),
                           g_bytes_get_size(bytes), NULL, NULL);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void on_trace_sent(G_GNUC_UNUSED struct evhttp_request *request, void *data)
{
    struct server *server = data;
    server->sent = true;
    event_base_loopexit(server->events, NULL);
}

static void on_request(struct evhttp_request *request, void *data)
{
    struct server *server = data;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (!is_our_own(server, request)) {
        evhttp_send_error(request, HTTP_DENIED, "Forbidden");
    } else if (g_strcmp0(path, server->page_path) == 0) {
        send_bytes(request, "text/html; charset=utf-8", server->page);
    } else if (g_strcmp0(path, server->trace_path) == 0) {
        evhttp_request_set_on_complete_cb(request, on_trace_sent, server);
        send_bytes(request, "application/octet-stream", server->trace);
    } else {
        evhttp_send_error(request, HTTP_NOTFOUND, NULL);
    }
}

static bool listen_on(struct server *server, int port, GError **error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    socklen_t size = sizeof address;
    struct evconnlistener *listener =
        evconnlistener_new_bind(server->events, NULL, NULL,
                                LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                -1, (struct sockaddr *)&address, (int)size);
    if (!listener)
        return error_set(error, "cannot listen on 127.0.0.1:%d: %s; choose another --port", port,
                         g_strerror(errno));
    evhttp_bind_listener(server->http, listener);
    getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address, &size);
    server->port = ntohs(address.sin_port);
    return true;
}

bool server_hand_over(GBytes *trace, const struct server_options *options, GError **error)
{
    g_autoptr(GBytes) page = make_page(options->name, options->ui_url);
    g_autoptr(event_base) events = event_base_new();
    unsigned long long key[2];
    if (!events || getrandom(key, sizeof key, 0) != sizeof key)
        return error_set_errno(error, "cannot start the server");
    g_autofree char *page_path = g_strdup_printf("/%016llx%016llx/", key[0], key[1]);
    g_autofree char *trace_path = g_strconcat(page_path, "trace", NULL);
    g_autoptr(evhttp) http = evhttp_new(events);
    struct server server = {events, http, trace, page, page_path, trace_path};
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(http, LONGEST_HEADERS);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_gencb(http, on_request, &server);
    if (!listen_on(&server, options->port, error))
        return false;

    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%d%s", server.port, page_path);
    options->announce(url, server.port, options->data);
    signal(SIGPIPE, SIG_IGN); /* a tab that is closed half-way must not end the server */
    if (options->wait_seconds > 0)
        event_base_loopexit(events, &(struct timeval){.tv_sec = options->wait_seconds});
    event_base_dispatch(events);
    return server.sent ||
           error_set(error, "no browser took the trace within %d s; try again, or with --wait 0",
                     options->wait_seconds);
}
