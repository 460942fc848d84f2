#include "analysis/jobs/opened_files.h"

void opened_files_clear(struct opened_files *files)
{
    g_clear_pointer(&files->tails, path_tails_free);
}

/* Returns the file that @access read or made, or 0. */
static uint32_t file_of(const struct file_access *access)
{
    if (access->flags & FILE_DIRECTORY)
        return 0;
    return access->op == FILE_READ || access->op == FILE_WRITE ? access->path : access->to;
}

static bool has_opened(const struct opened_files *files, uint32_t path)
{
    for (guint i = 0; i < files->count; i++)
        FOR_ACCESSES (access, &files->recording->processes[files->processes[i]])
            if (file_of(access) == path)
                return true;
    return false;
}

static struct path_tails *index_files(const struct opened_files *files)
{
    struct path_tails *tails = path_tails_new();
    for (guint i = 0; i < files->count; i++)
        FOR_ACCESSES (access, &files->recording->processes[files->processes[i]])
            if (file_of(access))
                path_tails_add(tails, recording_path(files->recording, file_of(access)));
    return tails;
}

static const char *folder_of(const struct opened_files *files)
{
    const struct recording *recording = files->recording;
    const char *cwd = recording_path(recording, recording->processes[*files->processes].cwd);
    return g_path_is_absolute(cwd) ? cwd : "/";
}

const char *opened_files_find(struct opened_files *files, const char *spelling)
{
    const struct recording *recording = files->recording;
    g_autofree char *plain = g_canonicalize_filename(spelling, folder_of(files));
    /* Most callers ask once, for a path with no link in it, and that needs no index. */
    uint32_t id = files->was_asked ? 0 : string_table_find(recording->paths, plain);
    files->was_asked = true;
    if (id && has_opened(files, id))
        return recording_path(recording, id);
    if (!files->tails)
        files->tails = index_files(files);
    return path_tails_find(files->tails, plain);
}

char *opened_files_absolute(struct opened_files *files, const char *spelling)
{
    /* The working directory has no links in it, so only a ".." after a name is in doubt. */
    const char *rest = spelling;
    while (g_str_has_prefix(rest, "../") || g_str_has_prefix(rest, "./"))
        rest = strchr(rest, '/') + 1;
    if (!strstr(rest, "/../"))
        return g_canonicalize_filename(spelling, folder_of(files));
    const char *real = opened_files_find(files, spelling);
    if (real || g_path_is_absolute(spelling))
        return g_strdup(real ? real : spelling);
    return g_build_filename(folder_of(files), spelling, NULL);
}
