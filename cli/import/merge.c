#include "cli/import/merge.h"

#include "analysis/profiles/attach.h"
#include "base/arrays.h"
#include "base/tally.h"
#include "cli/command.h"
#include "cli/import/wildcard.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_MESSAGES = 10, /* of one kind: a pattern can match thousands of files */
};

struct merger merger_for(struct recording *recording, struct redactor *redactor)
{
    return (struct merger){recording, redactor, recording->profiles->len};
}

void merger_clear(struct merger *merger)
{
    g_clear_pointer(&merger->attacher, attacher_free);
}

static void note_placement(const struct recording *recording, struct profile *profile)
{
    int64_t first_ns, last_ns;
    if (!profile_extent(profile, &first_ns, &last_ns))
        return;
    if (first_ns + profile->offset_ns < 0)
        profile_note(profile, "the offset puts part of it before time 0, and that is not drawn");
    if (recording->has_build && profile->placement == PLACED_NOWHERE)
        profile_note(profile, "its clock is not the build's, so its time 0 is put at the build's "
                              "start; move it with 'buildprof import --offset'");
}

void merger_add(struct merger *merger, struct profile *profile, uint32_t process, const char *path)
{
    g_autofree char *resolved = path ? realpath(path, NULL) : NULL;
    g_autofree char *recorded =
        resolved ? redactor_copy(merger->redactor, resolved, TEXT_PATH) : NULL;
    if (!merger->attacher)
        merger->attacher = attacher_new(merger->recording);
    attacher_attach(merger->attacher, profile, process, recorded);
    note_placement(merger->recording, profile);
    recording_add_profile(merger->recording, profile);
}

/* Returns the strings of @profile, redacted and with the same ids; or NULL if none changes. */
static struct string_table *redact_strings(struct redactor *redactor, const struct profile *profile)
{
    g_autofree char *folder = g_path_get_dirname(profile_text(profile, profile->source));
    redactor_look_in(redactor, folder);
    struct string_table *result = NULL;
    for (uint32_t id = 1; id < string_table_end(profile->strings); id++) {
        const char *texts[] = {profile_text(profile, id), NULL};
        g_auto(GStrv) changed = redactor_apply(redactor, texts, TEXT_NAME);
        if (changed && !result) {
            result = string_table_new();
            for (uint32_t before = 1; before < id; before++)
                string_table_intern(result, profile_text(profile, before));
        }
        if (!result)
            continue;
        g_autoptr(GString) text = g_string_new(changed ? *changed : *texts);
        while (string_table_intern(result, text->str) != id) /* one had a placeholder already */
            g_string_append_c(text, '\'');
    }
    redactor_look_in(redactor, NULL);
    return result;
}

void merge_redact(struct recording *recording, struct redactor *redactor)
{
    if (!redactor)
        return;
    const GPtrArray *profiles = recording->profiles;
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify)string_table_free);
    uint64_t version;
    do { /* a late text may give away the secret of an early one */
        version = redactor_filter(redactor)->version;
        g_ptr_array_set_size(tables, 0);
        for (guint i = recording->journal_profiles; i < profiles->len; i++)
            g_ptr_array_add(tables, redact_strings(redactor, profiles->pdata[i]));
    } while (version != redactor_filter(redactor)->version);
    for (guint i = 0; i < tables->len; i++) {
        struct profile *profile = profiles->pdata[recording->journal_profiles + i];
        if (tables->pdata[i]) {
            string_table_free(profile->strings);
            profile->strings = g_steal_pointer(&tables->pdata[i]);
        }
    }
}

void merger_print_notes(const struct merger *merger)
{
    g_autoptr(tally) notes = tally_new();
    g_autoptr(GPtrArray) firsts = g_ptr_array_new(); /* by note: the first profile that has it */
    const GPtrArray *profiles = merger->recording->profiles;
    for (guint i = merger->first_added; i < profiles->len; i++) {
        struct profile *profile = profiles->pdata[i];
        FOR_ROWS (const uint32_t, note, profile->notes)
            if (tally_add(notes, profile_text(profile, *note), 0, 1)->count == 1)
                g_ptr_array_add(firsts, profile);
    }
    for (guint i = 0; i < MIN(firsts->len, MAX_MESSAGES); i++) {
        const struct tally_row *note = tally_row(notes, i);
        const struct profile *first = firsts->pdata[i];
        const char *source = profile_text(first, first->source);
        if (note->count == 1)
            message("%s: %s", source, note->name);
        else
            message("%s and %u more: %s", source, (guint)note->count - 1, note->name);
    }
    if (firsts->len > MAX_MESSAGES)
        message("%u more notes are in 'buildprof report'", firsts->len - MAX_MESSAGES);
}

const char *merge_split_format(const char *word, const struct importer **importer)
{
    const char *colon = strchr(word, ':');
    g_autofree char *name = colon ? g_strndup(word, colon - word) : NULL;
    *importer = name ? importer_named(name) : NULL;
    return *importer ? colon + 1 : word;
}

/* Returns how many files failed, counting the @failed before. */
static guint merge_pattern(struct merger *merger, const char *pattern, GHashTable *seen,
                           guint failed)
{
    const struct importer *importer;
    g_autoptr(GPtrArray) paths = wildcard_find_files(merge_split_format(pattern, &importer));
    if (paths->len == 0)
        message("--import '%s' matches no file; give it relative to the current folder", pattern);
    FOR_ITEMS (const char, path, paths) {
        char *resolved = realpath(path, NULL);
        if (resolved && !g_hash_table_add(seen, resolved))
            continue;
        g_autoptr(GError) error = NULL;
        struct profile *profile =
            importer_load_file(importer, strcmp(path, "-") ? path : "./-", NULL, &error);
        if (profile)
            merger_add(merger, profile, 0, path);
        else if (++failed <= MAX_MESSAGES)
            message("not imported: %s", error->message);
    }
    return failed;
}

void merge_patterns(struct recording *recording, struct redactor *redactor, char *const *patterns,
                    bool quiet)
{
    g_auto(merger) merging = merger_for(recording, redactor);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    guint failed = 0;
    for (; patterns && *patterns; patterns++)
        failed = merge_pattern(&merging, *patterns, seen, failed);
    if (failed > MAX_MESSAGES)
        message("%u more files were not imported; narrow the pattern", failed - MAX_MESSAGES);
    if (!quiet)
        merger_print_notes(&merging);
}
