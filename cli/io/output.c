#include "cli/io/output.h"

#include "base/error.h"
#include "cli/command.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_LINKS 40 /* as the kernel has it */

enum method {
    METHOD_REPLACE,    /* write beside the target, then rename over it */
    METHOD_IN_PLACE,   /* open the target and write to it */
    METHOD_DESCRIPTOR, /* write to a descriptor that we were given */
};

struct output {
    char *name;   /* for messages */
    char *target; /* the path with its links followed */
    enum method method;
    int given_fd;
    int old_mode; /* the permissions of the file to be replaced, or -1 */

    char *temporary; /* the name of the new file; NULL while it has none */
    int fd;
    FILE *stream;
    int failure; /* the errno of the first write that failed */
};

static bool fail(const struct output *output, GError **error)
{
    const char *advice = "name another file with -o";
    if (errno == ENOENT)
        advice = "make its folder, or name another file with -o";
    else if (errno == ENOSPC || errno == EDQUOT)
        advice = "free some space, or name another file with -o";
    return error_set(error, "cannot write %s: %s; %s", output->name, g_strerror(errno), advice);
}

static bool fail_with(int cause)
{
    errno = cause;
    return false;
}

/* A link in /proc stands for an open file, and its text need not be a path. */
static bool classify_proc_link(struct output *output, const char *folder)
{
    struct statfs filesystem;
    if (statfs(folder, &filesystem) != 0 || filesystem.f_type != PROC_SUPER_MAGIC)
        return false;
    struct stat found, own;
    bool is_ours = stat(folder, &found) == 0 && stat("/proc/self/fd", &own) == 0 &&
                   found.st_dev == own.st_dev && found.st_ino == own.st_ino;
    g_autofree char *number = g_path_get_basename(output->target);
    output->method = is_ours ? METHOD_DESCRIPTOR : METHOD_IN_PLACE;
    output->given_fd = (int)g_ascii_strtoll(number, NULL, 10);
    return true;
}

/* A file that is mounted by itself, as into a container, cannot be renamed over. */
static bool is_mount_point(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, 0, 0, &status) == 0 &&
           (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* Finds the target and the method, or returns false with errno set. */
static bool follow_links(struct output *output)
{
    /* The kernel refuses to follow a stranger's link in a shared folder, and so must we. */
    if (faccessat(AT_FDCWD, output->target, F_OK, AT_EACCESS) != 0 && errno == EACCES)
        return false;
    for (int links = 0; links <= MAX_LINKS; links++) {
        struct stat status;
        if (lstat(output->target, &status) != 0)
            return errno == ENOENT && *output->target && !g_str_has_suffix(output->target, "/");
        if (S_ISDIR(status.st_mode) || S_ISSOCK(status.st_mode))
            return fail_with(S_ISDIR(status.st_mode) ? EISDIR : ENXIO);
        if (!S_ISLNK(status.st_mode)) {
            bool is_replaceable = S_ISREG(status.st_mode) && !is_mount_point(output->target);
            output->method = is_replaceable ? METHOD_REPLACE : METHOD_IN_PLACE;
            output->old_mode = (int)(status.st_mode & ACCESSPERMS);
            return faccessat(AT_FDCWD, output->target, W_OK, AT_EACCESS) == 0;
        }
        g_autofree char *folder = g_path_get_dirname(output->target);
        if (classify_proc_link(output, folder))
            return true;
        g_autofree char *text = g_file_read_link(output->target, NULL);
        if (!text)
            return false;
        g_free(output->target);
        output->target = g_build_filename(g_path_is_absolute(text) ? "" : folder, text, NULL);
    }
    return fail_with(ELOOP);
}

/* One that closes on exec was not handed to us, but is a file of our own. */
static bool was_given_for_writing(int fd)
{
    return (fcntl(fd, F_GETFD) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY) ||
           fail_with(EBADF);
}

static struct output *output_new(const char *path)
{
    bool is_stdout = !path || strcmp(path, "-") == 0;
    struct output *result = g_new(struct output, 1);
    *result = (struct output){
        .name = is_stdout ? g_strdup("to standard output") : g_strdup_printf("'%s'", path),
        .target = g_strdup(path),
        .method = is_stdout ? METHOD_DESCRIPTOR : METHOD_REPLACE,
        .given_fd = STDOUT_FILENO,
        .old_mode = -1,
        .fd = -1,
    };
    return result;
}

static struct output *locate(const char *path, GError **error)
{
    g_autoptr(output) result = output_new(path);
    if ((result->method != METHOD_DESCRIPTOR && !follow_links(result)) ||
        (result->method == METHOD_DESCRIPTOR && !was_given_for_writing(result->given_fd))) {
        fail(result, error);
        return NULL;
    }
    return g_steal_pointer(&result);
}

static char *invent_name(const struct output *output)
{
    g_autofree char *folder = g_path_get_dirname(output->target);
    return g_strdup_printf("%s/.buildprof-%08x%08x", folder, g_random_int(), g_random_int());
}

/* A file without a name leaves nothing behind if we are killed, but it takes a file system that has
 * them, and /proc to name it by. */
static int create_beside_target(struct output *output)
{
    g_autofree char *folder = g_path_get_dirname(output->target);
    int fd = -1;
    if (access("/proc/self/fd", X_OK) == 0)
        fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    if (fd < 0) {
        g_autofree char *name = invent_name(output);
        fd = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
        if (fd >= 0)
            output->temporary = g_steal_pointer(&name);
    }
    if (fd >= 0 && output->old_mode >= 0)
        fchmod(fd, output->old_mode); /* fails only where files have no modes */
    return fd;
}

static bool open_descriptor(struct output *output)
{
    if (output->method == METHOD_REPLACE)
        output->fd = create_beside_target(output);
    else if (output->method == METHOD_IN_PLACE)
        output->fd = open(output->target, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
    else
        output->fd = fcntl(output->given_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return output->fd >= 0;
}

bool output_check(const char *path, GError **error)
{
    g_autoptr(output) trial = locate(path, error);
    return trial &&
           (trial->method != METHOD_REPLACE || open_descriptor(trial) || fail(trial, error));
}

static bool is_terminal(const struct output *output)
{
    if (output->method == METHOD_DESCRIPTOR)
        return isatty(output->given_fd);
    struct stat status;
    if (stat(output->target, &status) != 0 || !S_ISCHR(status.st_mode))
        return false;
    int fd = open(output->target, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool answer = isatty(fd);
    close(fd);
    return answer;
}

bool output_check_binary(const char *path, GError **error)
{
    g_autoptr(output) place = locate(path, NULL);
    if (place && is_terminal(place))
        return error_set(error,
                         "a trace is not text, so it does not go to a terminal; add -o FILE");
    return output_check(path, error);
}

bool output_is_descriptor(const char *path)
{
    g_autoptr(output) place = locate(path, NULL);
    return place && place->method == METHOD_DESCRIPTOR;
}

bool output_is_replaced(const char *path)
{
    g_autoptr(output) place = locate(path, NULL);
    return place && place->method == METHOD_REPLACE;
}

bool output_spares(const char *path, const char *input, GError **error)
{
    struct stat written, source;
    bool is_stdout = !path || strcmp(path, "-") == 0;
    if ((is_stdout ? fstat(STDOUT_FILENO, &written) : stat(path, &written)) != 0 ||
        (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &source) : stat(input, &source)) != 0 ||
        !S_ISREG(source.st_mode) || written.st_dev != source.st_dev ||
        written.st_ino != source.st_ino)
        return true;
    if (is_stdout)
        return error_set(error, "standard output is the input, which would be lost; send it to "
                                "another file");
    return error_set(error, "'%s' is the input and would be lost; name another file with -o", path);
}

bool output_make_folder(const char *path, GError **error)
{
    g_autoptr(output) place = locate(path, error);
    if (!place || place->method != METHOD_REPLACE)
        return place != NULL;
    g_autofree char *folder = g_path_get_dirname(place->target);
    return g_mkdir_with_parents(folder, ACCESSPERMS) == 0 || fail(place, error);
}

/* A plain stream would remember that a write failed, but not why. */
static ssize_t write_through(void *cookie, const char *bytes, size_t length)
{
    struct output *output = cookie;
    for (size_t done = 0; done < length && !output->failure;) {
        ssize_t written = write(output->fd, bytes + done, length - done);
        if (written > 0)
            done += written;
        else if (written < 0 && errno == EAGAIN) /* whoever shares it made it non-blocking */
            g_poll(&(GPollFD){.fd = output->fd, .events = G_IO_OUT}, 1, -1);
        else if (written == 0 || errno != EINTR)
            output->failure = written ? errno : ENOSPC;
    }
    return output->failure ? 0 : (ssize_t)length;
}

static bool open_stream(struct output *output, GError **error)
{
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is an error like any other */
    if (open_descriptor(output)) {
        /* Callers ask a terminal's stream for its descriptor, to learn its width and colours. */
        if (isatty(output->fd))
            output->stream = fdopen(fcntl(output->fd, F_DUPFD_CLOEXEC, 0), "w");
        else
            output->stream =
                fopencookie(output, "w", (cookie_io_functions_t){.write = write_through});
    }
    return output->stream || fail(output, error);
}

struct output *output_open(const char *path, GError **error)
{
    g_autoptr(output) result = locate(path, error);
    return result && open_stream(result, error) ? g_steal_pointer(&result) : NULL;
}

FILE *output_stream(struct output *output)
{
    return output->stream;
}

static bool give_name(struct output *output)
{
    g_autofree char *handle = g_strdup_printf("/proc/self/fd/%d", output->fd);
    g_autofree char *name = invent_name(output);
    if (linkat(AT_FDCWD, handle, AT_FDCWD, name, AT_SYMLINK_FOLLOW) != 0)
        return false;
    output->temporary = g_steal_pointer(&name);
    return true;
}

/* Network file systems may report a failed write only on close, so that precedes the rename. */
static bool put_in_place(struct output *output)
{
    bool replaces = output->method == METHOD_REPLACE;
    if (fclose(g_steal_pointer(&output->stream)) != 0 && !output->failure)
        return false;
    if (output->failure)
        return fail_with(output->failure);
    if (replaces && !output->temporary && !give_name(output))
        return false;
    int closed = close(output->fd);
    output->fd = -1;
    if (closed != 0 || (replaces && rename(output->temporary, output->target) != 0))
        return false;
    g_clear_pointer(&output->temporary, g_free);
    return true;
}

bool output_commit(struct output *output, GError **error)
{
    /* A pipe's reader that has seen enough, such as head, is no fault. */
    return put_in_place(output) || errno == EPIPE || fail(output, error);
}

void output_free(struct output *output)
{
    if (!output)
        return;
    if (output->stream)
        fclose(output->stream);
    if (output->fd >= 0)
        close(output->fd);
    if (output->temporary)
        unlink(output->temporary);
    g_free(output->temporary);
    g_free(output->target);
    g_free(output->name);
    g_free(output);
}
