#include "cli/fetch.h"

#include "model/error.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* A browser holds the whole trace in one buffer, so nothing larger could be opened. */
#define LARGEST_FILE_GIB 4

static void limit_file_size(G_GNUC_UNUSED void *data)
{
    rlim_t bytes = (rlim_t)LARGEST_FILE_GIB << 30;
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
}

static bool run(const char *const *argv, int in, int out, const char *advice, GError **error)
{
    GPid pid;
    int status;
    signal(SIGCHLD, SIG_DFL); /* if it came in ignored, there would be no status to collect */
    if (!g_spawn_async_with_fds(NULL, (char **)argv, NULL,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, limit_file_size,
                                NULL, &pid, in, out, -1, NULL))
        return error_set(error, "cannot run %s; install it, or get the file another way", argv[0]);
    if (waitpid(pid, &status, 0) < 0)
        return error_set_errno(error, "cannot wait for %s", argv[0]);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ)
        return error_set(error, "larger than %d GiB, which no browser can open", LARGEST_FILE_GIB);
    return status == 0 || error_set(error, "%s failed; %s", argv[0], advice);
}

/* Returns a nameless file with what @argv printed, or -1. The tool reports its own errors. */
static int capture(const char *const *argv, int in, const char *advice, GError **error)
{
    g_autofree char *path = NULL;
    int out = g_file_open_tmp("buildprof-XXXXXX", &path, error);
    if (out < 0)
        return -1;
    unlink(path);
    if (!run(argv, in, out, advice, error)) {
        close(out);
        return -1;
    }
    lseek(out, 0, SEEK_SET);
    return out;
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

static int download(const char *url, GError **error)
{
    g_autofree char *endpoint = github_endpoint(url);
    if (endpoint)
        return capture((const char *[]){"gh", "api", endpoint, NULL}, -1,
                       "check 'gh auth status', and that the artifact has not expired", error);
    const char *progress = isatty(STDERR_FILENO) ? "--progress-bar" : "--silent";
    const char *curl[] = {
        "curl",    "--fail",      "--location", "--globoff",    "--netrc-optional",
        "--proto", "=http,https", progress,     "--show-error", "--url",
        url,       NULL};
    return capture(curl, -1, "check the address; a login can go in ~/.netrc", error);
}

static bool is_zip(int fd)
{
    char magic[4];
    return pread(fd, magic, sizeof magic, 0) == sizeof magic && memcmp(magic, "PK\3\4", 4) == 0;
}

static char **list_members(int zip, GError **error)
{
    int fd = capture((const char *[]){"unzip", "-Z1", "/dev/stdin", NULL}, zip,
                     "the archive is damaged, so fetch it again", error);
    if (fd < 0)
        return NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, error);
    close(fd);
    if (!file)
        return NULL;
    g_autofree char *lines =
        g_strndup(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    return g_strsplit(lines ? g_strchomp(lines) : "", "\n", -1);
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

static int extract(int zip, const char *member, GError **error)
{
    /* unzip takes patterns, and options anywhere. */
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (const char *at = member; *at; at++)
        g_string_append_printf(pattern, "%s%c", strchr("[]*?\\-", *at) ? "\\" : "", *at);
    return capture((const char *[]){"unzip", "-p", "/dev/stdin", pattern->str, NULL}, zip,
                   "the archive is damaged, so fetch it again", error);
}

int fetch_open(const char *source, const char *member, char **name, GError **error)
{
    bool is_url = g_str_has_prefix(source, "http://") || g_str_has_prefix(source, "https://");
    g_autofree char *path = g_strndup(source, strcspn(source, is_url ? "?#" : ""));
    int fd;
    if (is_url) {
        fd = download(source, error);
    } else {
        fd = strcmp(source, "-") == 0 ? dup(STDIN_FILENO) : open(source, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            error_set(error, "%s; name a file that 'buildprof -- COMMAND' wrote",
                      g_strerror(errno));
    }
    if (fd >= 0 && is_zip(fd)) {
        int zip = fd;
        g_free(path);
        path = choose_member(zip, member, error);
        fd = path ? extract(zip, path, error) : -1;
        close(zip);
    }
    if (fd >= 0)
        *name = g_path_get_basename(path);
    return fd;
}
