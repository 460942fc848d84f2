#include "cli/io/partial_file.h"

#include "base/error.h"
#include "cli/command.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "buildprof-"
#define SUFFIX ".partial"

static char *cache_folder(void)
{
    return g_build_filename(g_get_user_cache_dir(), "buildprof", NULL);
}

/* Under sudo, HOME may be another user's, who could not use or delete a folder that we made. */
static bool is_ours_to_make(const char *folder)
{
    if (!g_path_is_absolute(folder))
        return false;
    g_autofree char *existing = g_strdup(folder);
    struct stat status;
    while (stat(existing, &status) != 0) {
        if (strcmp(existing, "/") == 0)
            return false;
        g_autofree char *missing = existing;
        existing = g_path_get_dirname(missing);
    }
    return status.st_uid == geteuid() || (status.st_mode & S_IWOTH);
}

static struct partial *create_in(const char *folder)
{
    g_autofree char *path = g_canonicalize_filename(PREFIX "XXXXXX" SUFFIX, folder);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0 && fd <= STDERR_FILENO) { /* that was closed, and messages must not land here */
        int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
    }
    if (fd < 0)
        return NULL;
    flock(fd, LOCK_EX); /* where there are no locks, nothing is reported as left behind */
    struct partial *partial = g_new(struct partial, 1);
    *partial = (struct partial){.fd = fd, .path = g_steal_pointer(&path)};
    return partial;
}

static char *temporary_folder(void)
{
    return g_canonicalize_filename(g_get_tmp_dir(), NULL);
}

struct partial *partial_file_create(GError **error)
{
    g_autofree char *cache = cache_folder();
    g_autofree char *temporary = temporary_folder();
    struct partial *partial = NULL;
    if (is_ours_to_make(cache) && g_mkdir_with_parents(cache, S_IRWXU) == 0)
        partial = create_in(cache);
    if (!partial)
        partial = create_in(temporary);
    if (!partial)
        error_set(error,
                  "cannot make a file in %s or in %s (%s); set XDG_CACHE_HOME to a folder "
                  "that you can write",
                  cache, temporary, g_strerror(errno));
    return partial;
}

void partial_file_remove(struct partial *partial)
{
    unlink(partial->path);
}

void partial_file_free(struct partial *partial)
{
    if (!partial)
        return;
    close(partial->fd);
    g_free(partial->path);
    g_free(partial);
}

bool partial_file_is_live(int fd)
{
    if (flock(fd, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}

/* An empty file may be one that was just made and is about to be locked. */
static bool is_left_behind(const char *path, struct stat *status)
{
    if (lstat(path, status) != 0 || !S_ISREG(status->st_mode) || status->st_uid != geteuid())
        return false;
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool left = status->st_size > 0 && flock(fd, LOCK_SH | LOCK_NB) == 0 &&
                fstat(fd, status) == 0 && status->st_nlink > 0;
    close(fd);
    return left;
}

static bool is_partial_name(const char *name)
{
    return g_str_has_prefix(name, PREFIX) && g_str_has_suffix(name, SUFFIX);
}

static void list_folder(const char *folder, GPtrArray *paths)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (is_partial_name(name) && lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            status.st_uid == geteuid())
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
}

GPtrArray *partial_file_list(void)
{
    g_autofree char *cache = cache_folder();
    g_autofree char *temporary = temporary_folder();
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    list_folder(cache, paths);
    list_folder(temporary, paths);
    return paths;
}

static void report_folder(const char *folder, bool only_new)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    g_autofree char *newest = NULL;
    time_t newest_time = 0;
    unsigned count = 0;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!is_partial_name(name))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (!is_left_behind(path, &status) || (only_new && !(status.st_mode & S_IWUSR)))
            continue;
        chmod(path, S_IRUSR); /* marks it as pointed out */
        if (count++ == 0 || status.st_mtime > newest_time) {
            g_free(newest);
            newest = g_steal_pointer(&path);
            newest_time = status.st_mtime;
        }
    }
    if (count)
        message("an earlier run left the partial recording %s behind; delete it, or save it with "
                "'buildprof export FILE --format perfetto -o OUT'",
                newest);
    if (count > 1)
        message("%u more like it in %s", count - 1, folder);
}

void partial_file_report_leftovers(bool only_new)
{
    g_autofree char *cache = cache_folder();
    g_autofree char *temporary = temporary_folder();
    report_folder(cache, only_new);
    report_folder(temporary, only_new);
}
