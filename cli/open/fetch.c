#include "cli/open/fetch.h"

#include "base/error.h"
#include "tracefmt/rust/reader.h"
#include "tracefmt/trace_reader.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A browser holds the whole trace in one buffer, so nothing larger could be opened. */
#define MAX_FILE_BYTES (UINT64_C(4) << 30)
#define MAX_LISTING_BYTES (16 << 20)

#define ZIP_MAGIC "PK\3\4"
#define TOO_LARGE "no browser can open that much"
#define UNPACK "if you trust the archive, unpack it first"
#define BAD_ARCHIVE "the archive is damaged, so fetch it again"

/* A program whose output is read as it comes, so that bad data stops it. It prints its errors. */
struct tool {
    const char *name, *advice;
    GPid pid;
    int fd;
    struct byte_stream *output;
};

static bool tool_start(struct tool *tool, const char *const *argv, int in, const char *advice,
                       GError **error)
{
    *tool = (struct tool){argv[0], advice};
    signal(SIGCHLD, SIG_DFL); /* if it came in ignored, there would be no status to collect */
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, in, -1,
            -1, NULL, NULL, 0, &tool->pid, NULL, &tool->fd, NULL, NULL))
        return error_set(error, "cannot run %s; install it, or get the file another way", argv[0]);
    tool->output = stream_new(tool->fd, trace_inflation);
    stream_limit(tool->output, MAX_FILE_BYTES, TOO_LARGE);
    return true;
}

/* The tool's own failure replaces any other in @error. */
static bool tool_finish(struct tool *tool, GError **error)
{
    bool is_stopped = !stream_is_drained(tool->output);
    if (is_stopped)
        kill(tool->pid, SIGKILL);
    stream_free(tool->output);
    close(tool->fd);
    int status = -1;
    waitpid(tool->pid, &status, 0);
    if (is_stopped || status == 0)
        return true;
    g_clear_error(error);
    return error_set(error, "%s failed; %s", tool->name, tool->advice);
}

/* Returns the API endpoint of a GitHub artifact, given its link or that endpoint's; else NULL. */
static char *github_endpoint(const char *url)
{
    g_autoptr(GRegex) artifact = g_regex_new(
        "^https://(?:github\\.com|api\\.github\\.com/repos)/([\\w.-]+/[\\w.-]+)/"
        "(?:actions/runs/\\d+|suites/\\d+|actions)/artifacts/(\\d+)(?:/zip)?/?(?:[?#]|$)",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(artifact, url, 0, &match))
        return NULL;
    return g_match_info_expand_references(match, "repos/\\1/actions/artifacts/\\2/zip", NULL);
}

static bool download(struct tool *tool, const char *url, GError **error)
{
    g_autofree char *endpoint = github_endpoint(url);
    if (endpoint)
        return tool_start(tool, (const char *[]){"gh", "api", endpoint, NULL}, -1,
                          "check 'gh auth status', and that the artifact has not expired", error);
    const char *progress = isatty(STDERR_FILENO) ? "--progress-bar" : "--silent";
    const char *curl[] = {
        "curl",    "--fail",      "--location", "--globoff",    "--netrc-optional",
        "--proto", "=http,https", progress,     "--show-error", "--url",
        url,       NULL};
    return tool_start(tool, curl, -1, "check the address; a login can go in ~/.netrc", error);
}

static char **list_members(int zip, GError **error)
{
    struct tool unzip;
    if (!tool_start(&unzip, (const char *[]){"unzip", "-Z1", "/dev/stdin", NULL}, zip, BAD_ARCHIVE,
                    error))
        return NULL;
    stream_limit(unzip.output, MAX_LISTING_BYTES, UNPACK);
    g_autofree char *lines = g_strdup((const char *)stream_peek(unzip.output, SIZE_MAX).data);
    bool is_whole = stream_check(unzip.output, error);
    g_prefix_error(error, "its list of files ");
    return tool_finish(&unzip, error) && is_whole ? g_strsplit(g_strchomp(lines), "\n", -1) : NULL;
}

static char *choose_member(int zip, const char *wanted, GError **error)
{
    g_auto(GStrv) members = list_members(zip, error);
    if (!members)
        return NULL;
    const char *chosen = NULL;
    guint count = 0;
    for (char **member = members; *member; member++) {
        bool is_alone = !members[1];
        if (wanted ? strcmp(*member, wanted) == 0
                   : is_alone || g_str_has_suffix(*member, ".buildprof")) {
            chosen = *member;
            count++;
        }
    }
    if (count == 1)
        return g_strdup(chosen);
    g_autofree char *all = g_strjoinv(", ", members);
    error_set(error, "choose the recording in this archive with --member; it has: %.500s", all);
    return NULL;
}

void fetched_free(struct fetched *fetched)
{
    g_clear_pointer(&fetched->recording, recording_free);
    g_clear_pointer(&fetched->foreign, g_bytes_unref);
    g_free(fetched);
}

static struct fetched *read_trace(struct byte_stream *in, GError **error)
{
    g_autoptr(fetched) loaded = g_new0(struct fetched, 1);
    if (!rust_trace_is_perfetto(stream_peek(in, RUST_HEAD_BYTES))) {
        loaded->recording = trace_read_stream(in, NULL, error);
        return loaded->recording ? g_steal_pointer(&loaded) : NULL;
    }
    stream_limit(in, MAX_FILE_BYTES, TOO_LARGE);
    struct bytes all = stream_peek(in, MAX_FILE_BYTES + 1);
    loaded->foreign = g_bytes_new(all.data, all.size);
    return stream_check(in, error) ? g_steal_pointer(&loaded) : NULL;
}

/* Replaces *@path by the member's. */
static struct fetched *read_archive(int zip, const char *member, char **path, GError **error)
{
    g_free(*path);
    *path = choose_member(zip, member, error);
    if (!*path)
        return NULL;
    /* unzip takes patterns, and options anywhere. */
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (const char *at = *path; *at; at++)
        g_string_append_printf(pattern, "%s%c", strchr("[]*?\\-", *at) ? "\\" : "", *at);
    struct tool unzip;
    if (!tool_start(&unzip, (const char *[]){"unzip", "-p", "/dev/stdin", pattern->str, NULL}, zip,
                    BAD_ARCHIVE, error))
        return NULL;
    struct stat archive = {0};
    fstat(zip, &archive);
    uint64_t largest = trace_inflation.free + trace_inflation.ratio * archive.st_size;
    if (largest < MAX_FILE_BYTES)
        stream_limit(unzip.output, largest, UNPACK);
    g_autoptr(fetched) loaded = read_trace(unzip.output, error);
    return tool_finish(&unzip, error) ? g_steal_pointer(&loaded) : NULL;
}

/* An archive's index is at its end, so one that is not a file is first copied to a nameless one. */
static struct fetched *read_stream(struct byte_stream *in, const char *member, char **path,
                                   GError **error)
{
    if (!g_str_has_prefix((const char *)stream_peek(in, strlen(ZIP_MAGIC)).data, ZIP_MAGIC))
        return read_trace(in, error);
    g_autofree char *name = NULL;
    int zip = g_file_open_tmp("buildprof-XXXXXX", &name, error);
    if (zip < 0)
        return NULL;
    unlink(name);
    signal(SIGXFSZ, SIG_IGN);
    stream_limit(in, MAX_FILE_BYTES, TOO_LARGE);
    ssize_t written = 0;
    for (struct bytes next; written >= 0 && (next = stream_peek(in, 1)).size;) {
        written = write(zip, next.data, next.size);
        stream_skip(in, MAX(written, 0));
    }
    bool is_copied = written >= 0 ? stream_check(in, error)
                                  : error_set_errno(error, "cannot copy it to %s", g_get_tmp_dir());
    struct fetched *loaded = is_copied ? read_archive(zip, member, path, error) : NULL;
    close(zip);
    return loaded;
}

static struct fetched *read_url(const char *url, const char *member, char **path, GError **error)
{
    struct tool client;
    if (!download(&client, url, error))
        return NULL;
    g_autoptr(fetched) loaded = read_stream(client.output, member, path, error);
    return tool_finish(&client, error) ? g_steal_pointer(&loaded) : NULL;
}

static struct fetched *read_file(const char *file, const char *member, char **path, GError **error)
{
    int fd =
        strcmp(file, "-") == 0 ? dup(STDIN_FILENO) : open(file, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        error_set(error, "%s; name a file that 'buildprof -- COMMAND' wrote", g_strerror(errno));
        return NULL;
    }
    char magic[sizeof ZIP_MAGIC] = "";
    bool is_zip = pread(fd, magic, sizeof magic - 1, 0) > 0 && strcmp(magic, ZIP_MAGIC) == 0;
    g_autoptr(byte_stream) in = is_zip ? NULL : stream_new(fd, trace_inflation);
    struct fetched *loaded =
        is_zip ? read_archive(fd, member, path, error) : read_stream(in, member, path, error);
    close(fd);
    return loaded;
}

struct fetched *fetch_recording(const char *source, const char *member, char **name, GError **error)
{
    bool is_url = g_str_has_prefix(source, "http://") || g_str_has_prefix(source, "https://");
    g_autofree char *path = g_strndup(source, strcspn(source, is_url ? "?#" : ""));
    struct fetched *loaded = (is_url ? read_url : read_file)(source, member, &path, error);
    if (loaded)
        *name = g_path_get_basename(path);
    return loaded;
}
