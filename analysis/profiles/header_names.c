#include "analysis/profiles/header_names.h"

#include "analysis/jobs/opened_files.h"

struct header_names {
    const struct recording *recording;
    struct opened_files files; /* of the compiler that was last asked about */
    GHashTable *unopened;      /* a plain path -> its name, for those that no process shows */
};

struct header_names *header_names_new(const struct recording *recording)
{
    struct header_names *names = g_new0(struct header_names, 1);
    names->recording = recording;
    names->unopened = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return names;
}

void header_names_free(struct header_names *names)
{
    opened_files_clear(&names->files);
    g_hash_table_unref(names->unopened);
    g_free(names);
}

/* Stands for the folder of a compile that was not recorded. It is deep, so that ".." can climb. */
#define UNKNOWN_FOLDER "/\t/\t/\t/\t/\t/\t/\t/\t/\t/\t/\t/\t/\t/\t/\t/\t"

static const char *name_unopened(struct header_names *names, const char *cwd, const char *spelling)
{
    bool has_folder = g_path_is_absolute(cwd);
    g_autofree char *plain = g_canonicalize_filename(spelling, has_folder ? cwd : UNKNOWN_FOLDER);
    char *name = g_hash_table_lookup(names->unopened, plain);
    if (!name) {
        name = g_strdup(has_folder || g_path_is_absolute(spelling)
                            ? recording_shorten(names->recording, plain)
                            : spelling);
        g_hash_table_insert(names->unopened, g_steal_pointer(&plain), name);
    }
    return name;
}

const char *header_names_get(struct header_names *names, const struct profile *profile,
                             const struct profile_span *span)
{
    const struct recording *recording = names->recording;
    const char *spelling = profile_text(profile, span->detail);
    if (strcmp(profile_text(profile, span->name), "Source") != 0 || !*spelling)
        return NULL;
    if (!profile->process || profile->process > recording->process_count)
        return name_unopened(names, "", spelling);
    if (names->files.processes != &profile->process) {
        opened_files_clear(&names->files);
        names->files = (struct opened_files){recording, &profile->process, 1};
    }
    const char *path = opened_files_find(&names->files, spelling);
    const char *cwd = recording_path(recording, recording->processes[profile->process].cwd);
    return path ? recording_shorten(recording, path) : name_unopened(names, cwd, spelling);
}
