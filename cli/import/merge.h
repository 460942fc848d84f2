/* Adds imported profiles to a recording, for `import` and for `record`. */
#pragma once

#include "importers/importer.h"
#include "model/recording.h"
#include "recorder/redact/redact.h"

typedef struct merger {
    struct recording *recording;
    struct redactor *redactor;
    guint first_added;         /* index in recording->profiles */
    struct attacher *attacher; /* NULL until a profile comes */
} merger;

/** Starts merging into @recording, which must outlive the merger. @redactor may be NULL. */
struct merger merger_for(struct recording *recording, struct redactor *redactor);
void merger_clear(struct merger *merger);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(merger, merger_clear)

/**
 * Gives @profile to the recording, attached to its writer and lined up with it. @process is the id
 * of the writer, or 0 to have it found from @path, which is where the file is now and may be NULL.
 */
void merger_add(struct merger *merger, struct profile *profile, uint32_t process, const char *path);

/** Redacts the profiles that @recording has gained since it was loaded. Call it before saving. */
void merge_redact(struct recording *recording, struct redactor *redactor);

/** Prints the notes of the profiles added so far, each different one once. */
void merger_print_notes(const struct merger *merger);

/**
 * Splits "[FORMAT:]REST" and returns REST, which is part of @word. *@importer is NULL if no format
 * is named.
 */
const char *merge_split_format(const char *word, const struct importer **importer);

/**
 * Imports the files that match the "[FORMAT:]GLOB" @patterns, which may be NULL, each file once.
 * Nothing here fails: a bad file, or a pattern that matches none, is a message. @quiet leaves out
 * the other messages.
 */
void merge_patterns(struct recording *recording, struct redactor *redactor, char *const *patterns,
                    bool quiet);
