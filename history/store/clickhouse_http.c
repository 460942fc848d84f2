#include "history/store/clickhouse_http.h"

#include "base/error.h"
#include "base/varint.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* An error then comes as a status, and not in the middle of the rows. An insert into a cluster has
 * reached its shard when it returns. Blocks are small, since a row may hold thousands of jobs. */
#define SETTINGS \
    "wait_end_of_query=1&insert_distributed_sync=1&max_block_size=128&default_format=RowBinary"

/* The files in memory that curl gets, so that no value shows in its arguments. */
enum {
    FILE_CONFIG,
    FILE_DATA,
    FILE_ANSWER,
    FILE_STATUS,
    FILE_COMPLAINT,
    FILE_COUNT
};

/* The descriptors at which it has the two that are not standard streams. */
#define DATA_FD 3
#define ANSWER_FD 4
#define PATH_OF(fd) "/dev/fd/" G_STRINGIFY(fd)

bool clickhouse_check_url(const char *url, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *query = uri && g_uri_get_query(uri) ? g_uri_get_query(uri) : "";
    if (strchr(url, '@') || g_regex_match_simple("(^|[&;?])(user|username|password)=", query,
                                                 G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return error_set(error, "the store's address holds a login; put that in CLICKHOUSE_USER "
                                "and CLICKHOUSE_PASSWORD");
    if (!uri || !g_uri_get_host(uri) || g_uri_get_fragment(uri))
        return error_set(error, "the store's address is not like https://HOST:8443/?database=NAME");
    return true;
}

void clickhouse_encode_length(GByteArray *data, size_t length)
{
    uint8_t bytes[10];
    g_byte_array_append(data, bytes, (guint)(varint_put(bytes, length) - bytes));
}

void clickhouse_encode(GByteArray *data, char type, const struct value *value)
{
    if (type == TYPE_NUMBER || type == TYPE_REAL) {
        g_byte_array_append(data, (const uint8_t *)&value->number, sizeof value->number);
        return;
    }
    clickhouse_encode_length(data, value->size);
    g_byte_array_append(data, (const uint8_t *)value->text, (guint)value->size);
}

/* Returns the end of the value at @at, or NULL if it does not fit. */
static const char *decode_value(const char *at, const char *end, struct rows *answer)
{
    char type = rows_next_type(answer);
    if (type == TYPE_NUMBER || type == TYPE_REAL) {
        struct value value = {0};
        if (end - at < (ptrdiff_t)sizeof value.number)
            return NULL;
        memcpy(&value, at, sizeof value.number);
        if (type == TYPE_NUMBER)
            rows_put_number(answer, value.number);
        else
            rows_put_real(answer, value.real);
        return at + sizeof value.number;
    }
    uint64_t size = 0;
    for (unsigned shift = 0, more = 1; more; shift += 7) {
        if (at == end || shift > 35)
            return NULL;
        size |= (uint64_t)(*at & 0x7f) << shift;
        more = *at++ & 0x80;
    }
    if (size > (uint64_t)(end - at))
        return NULL;
    rows_put_bytes(answer, at, size);
    return at + size;
}

static bool decode(const GString *body, struct rows *answer, GError **error)
{
    const char *at = body->str, *end = at + body->len;
    while (answer && at && at < end)
        at = decode_value(at, end, answer);
    return (at == end && (!answer || answer->values->len % answer->width == 0)) ||
           error_set(error, "its answer is not ClickHouse's; check the address and the port");
}

/* Adds a line to a file for curl's --config. */
static void configure(GString *config, const char *option, const char *value)
{
    g_string_append_printf(config, "%s = \"", option);
    for (const char *at = value; *at; at++) {
        if (strchr("\"\\\n\r", *at))
            g_string_append_c(config, '\\');
        g_string_append_c(config, *at == '\n' ? 'n' : *at == '\r' ? 'r' : *at);
    }
    g_string_append(config, "\"\n");
}

static void append_parameter(GString *url, const char *name, const char *value)
{
    g_string_append_uri_escaped(g_string_append(url, name), value, NULL, FALSE);
}

static GString *make_config(const char *address, struct clickhouse_request request)
{
    GString *config = g_string_new(NULL);
    g_autoptr(GString) url = g_string_new(address);
    g_string_append(g_string_append_c(url, strchr(address, '?') ? '&' : '?'), SETTINGS);
    append_parameter(url, "&query=", request.sql);
    if (request.wanted)
        append_parameter(url, "&wanted_format=RowBinary&wanted_structure=", request.wanted);
    configure(config, "url", url->str);
    if (request.wanted)
        configure(config, "form", "wanted=@" PATH_OF(DATA_FD) ";filename=wanted");
    else
        configure(config, "data-binary", "@" PATH_OF(DATA_FD));
    const char *user = g_getenv("CLICKHOUSE_USER"), *password = g_getenv("CLICKHOUSE_PASSWORD");
    if ((user && *user) || (password && *password)) {
        g_autofree char *login = g_strconcat(user && *user ? user : "default", ":", password, NULL);
        configure(config, "user", login);
    }
    return config;
}

static bool fill(int fd, const void *bytes, size_t size, GError **error)
{
    for (ssize_t done = 0, written; (size_t)done < size; done += written) {
        written = pwrite(fd, (const char *)bytes + done, size - (size_t)done, done);
        if (written < 0)
            return error_set_errno(error, "cannot prepare a request");
    }
    return true;
}

static GString *contents_of(int fd)
{
    GString *text = g_string_new(NULL);
    char block[1 << 16];
    for (ssize_t size; (size = pread(fd, block, sizeof block, (off_t)text->len)) > 0;)
        g_string_append_len(text, block, size);
    return text;
}

static bool run_curl(const int *files, GError **error)
{
    const char *argv[] = {"curl",
                          "--disable",
                          "--silent",
                          "--show-error",
                          "--globoff",
                          "--connect-timeout",
                          "10",
                          "--max-time",
                          "300",
                          "--header",
                          "Expect:",
                          "--write-out",
                          "%{http_code}",
                          "--output",
                          PATH_OF(ANSWER_FD), // NOLINT(bugprone-suspicious-missing-comma)
                          "--config",
                          "-",
                          NULL};
    GPid pid;
    signal(SIGCHLD, SIG_DFL); /* if it came in ignored, there would be no status to collect */
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
            files[FILE_CONFIG], files[FILE_STATUS], files[FILE_COMPLAINT],
            (int[]){files[FILE_DATA], files[FILE_ANSWER]}, (int[]){DATA_FD, ANSWER_FD}, 2, &pid,
            NULL, NULL, NULL, NULL))
        return error_set(error, "cannot run curl, which talks to the server; install it");
    int status = -1;
    waitpid(pid, &status, 0);
    g_autoptr(GString) complaint = contents_of(files[FILE_COMPLAINT]);
    return status == 0 ||
           error_set(error, "the server did not answer (%.*s); it is safe to try again",
                     (int)strcspn(complaint->str, "\n"), complaint->str);
}

/* A server names the user when a right is missing or a quota is used up. */
static char *without_user(const char *text)
{
    const char *user = g_getenv("CLICKHOUSE_USER");
    if (!user || !*user || !g_utf8_validate(user, -1, NULL))
        return g_strdup(text);
    g_autofree char *escaped = g_regex_escape_string(user, -1);
    g_autofree char *pattern = g_strconcat("(?<!\\w)", escaped, "(?!\\w)", NULL);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, "$CLICKHOUSE_USER", 0, NULL);
}

static bool read_answer(const int *files, struct rows *answer, GError **error)
{
    g_autoptr(GString) status = contents_of(files[FILE_STATUS]);
    g_autoptr(GString) body = contents_of(files[FILE_ANSWER]);
    if (strcmp(status->str, "200") == 0)
        return decode(body, answer, error);
    /* Its own words would name the user. The codes are those of a wrong user or password. */
    if (strcmp(status->str, "401") == 0 ||
        g_regex_match_simple("^Code: (192|193|194|516)\\D", body->str, G_REGEX_RAW, 0))
        return error_set(error, "the server refused the login; check CLICKHOUSE_USER and "
                                "CLICKHOUSE_PASSWORD");
    g_autofree char *words = without_user(body->str);
    return error_set(error, "the server answered with status %s: %.*s", status->str,
                     (int)MIN(strcspn(words, "\n"), 300), words);
}

bool clickhouse_send(const char *url, struct clickhouse_request request, GError **error)
{
    g_autoptr(GString) config = make_config(url, request);
    int files[FILE_COUNT], count = 0;
    while (count < FILE_COUNT && (files[count] = memfd_create("clickhouse", MFD_CLOEXEC)) >= 0)
        count++;
    bool is_good = false;
    if (count < FILE_COUNT)
        error_set_errno(error, "cannot prepare a request");
    else
        is_good = fill(files[FILE_CONFIG], config->str, config->len, error) &&
                  (!request.data ||
                   fill(files[FILE_DATA], request.data->data, request.data->len, error)) &&
                  run_curl(files, error) && read_answer(files, request.answer, error);
    while (count > 0)
        close(files[--count]);
    return is_good;
}
