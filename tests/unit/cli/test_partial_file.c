#include "cli/io/recording_file.h"
#include "tests/support/synthetic.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

static char *scratch;

/* Each test is a process of its own, so GLib has not yet looked at these variables. */
static void enter_scratch(void)
{
    scratch = g_mkdtemp(g_strdup(P_tmpdir "/buildprof-test-XXXXXX"));
    cr_assert(scratch && chdir(scratch) == 0);
    g_autofree char *cache = g_build_filename(scratch, "cache", NULL);
    g_setenv("XDG_CACHE_HOME", cache, TRUE);
    g_setenv("TMPDIR", scratch, TRUE);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *position G_GNUC_UNUSED)
{
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(scratch);
}

TestSuite(partial, .init = enter_scratch, .fini = remove_scratch);

static struct partial *recorded(void)
{
    g_autoptr(synthetic) build = synthetic_new("true");
    synthetic_exit(build, synthetic_run(build, 0, 0, "true"), MS(1), 0);
    g_autoptr(GBytes) journal = synthetic_journal(build);
    struct partial *file = partial_file_create(NULL);
    cr_assert_gt(write(file->fd, g_bytes_get_data(journal, NULL), g_bytes_get_size(journal)), 0);
    return file;
}

static bool holds_recording(const char *path)
{
    g_autoptr(recording) read = load_recording(path, NULL);
    return read && read->complete && read->process_count == 1;
}

static char *leftovers_report(void)
{
    int saved = dup(STDERR_FILENO), log = open("log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    dup2(log, STDERR_FILENO);
    partial_file_report_leftovers(false);
    fflush(stderr);
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(log);
    char *text = NULL;
    cr_assert(g_file_get_contents("log", &text, NULL, NULL));
    return text;
}

Test(partial, is_private_unique_and_closed_on_exec)
{
    umask(0);
    g_autoptr(partial) first = recorded(), second = recorded();
    struct stat status;
    cr_assert(stat(first->path, &status) == 0 && (status.st_mode & ALLPERMS) == 0600);
    cr_assert(strstr(first->path, "/cache/buildprof/") && strcmp(first->path, second->path) != 0);
    cr_assert_eq(fcntl(first->fd, F_GETFD), FD_CLOEXEC);
}

Test(partial, falls_back_on_the_temporary_folder)
{
    cr_assert(g_file_set_contents("cache", "not a folder", -1, NULL));
    g_autoptr(partial) file = recorded();
    g_autofree char *folder = g_path_get_dirname(file->path);
    cr_assert_str_eq(folder, scratch);
}

Test(partial, is_pointed_out_only_once_it_is_left_behind)
{
    struct partial *file = recorded();
    g_autofree char *path = g_strdup(file->path);
    g_autofree char *while_live = leftovers_report();
    cr_assert_str_empty(while_live);
    partial_file_free(file);
    g_autofree char *afterwards = leftovers_report();
    cr_assert(strstr(afterwards, path) && holds_recording(path));
}

Test(partial, is_saved_though_the_folders_are_gone)
{
    g_autoptr(partial) file = recorded();
    cr_assert(unlink(file->path) == 0 && rmdir("cache/buildprof") == 0);
    g_autoptr(recording) read = load_partial(file, NULL);
    g_autoptr(build) build = build_new(read);
    cr_assert(save_partial(file, build, "deleted/by/the/build", NULL));
    cr_assert(holds_recording("deleted/by/the/build"));
}

Test(partial, is_kept_and_named_until_the_output_is_written)
{
    g_autoptr(partial) file = recorded();
    g_autoptr(recording) read = load_partial(file, NULL);
    g_autoptr(build) build = build_new(read);
    g_autoptr(GError) error = NULL;
    cr_assert_not(save_partial(file, build, "/dev/full", &error));
    cr_assert(strstr(error->message, file->path) && holds_recording(file->path));
    cr_assert(save_partial(file, build, "out", NULL));
    cr_assert(holds_recording("out") && access(file->path, F_OK) != 0);
}

Test(partial, is_not_saved_if_it_changed_since_it_was_read)
{
    g_autoptr(partial) file = recorded();
    g_autoptr(recording) read = load_partial(file, NULL);
    g_autoptr(build) build = build_new(read);
    off_t size = lseek(file->fd, 0, SEEK_END);
    cr_assert_eq(pwrite(file->fd, "other", 5, size - 5), 5);
    cr_assert_not(save_recording(build, "out", NULL));
    cr_assert_eq(ftruncate(file->fd, size - 5), 0);
    cr_assert_not(save_recording(build, "out", NULL));
    cr_assert_neq(access("out", F_OK), 0);
}

Test(partial, is_made_again_if_it_is_gone_and_the_output_fails)
{
    g_autoptr(partial) file = recorded();
    cr_assert(unlink(file->path) == 0);
    g_autoptr(recording) read = load_partial(file, NULL);
    g_autoptr(build) build = build_new(read);
    g_autoptr(GError) error = NULL;
    cr_assert_not(save_partial(file, build, "/dev/full", &error));
    const char *start = strstr(error->message, scratch);
    cr_assert_not_null(start);
    g_autofree char *kept = g_strndup(start, strcspn(start, "'"));
    cr_assert(holds_recording(kept));
}
