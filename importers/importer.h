/*
 * Reads a foreign file into a profile. Each format is a `const struct importer NAME_importer` in a
 * file of its own, and a line in importers.def.
 */
#pragma once

#include "importers/input.h"
#include "model/profile/profile.h"

struct import_options {
    /* Which run of a .ninja_log: 1 is the first, -1 (or 0) the last, -2 the one before that. */
    int run;
};

struct importer {
    enum profile_format format;

    /**
     * Whether @head, which is never empty, looks like this format or like a near miss of it: a
     * sampling profile, a table of contents. load() then says what a near miss is and what to do.
     */
    bool (*sniff)(struct bytes head);

    /**
     * Fills the empty @profile from @input. A user who names the format skips sniff(), so the bytes
     * may be anything, or none. A message starts with the position, if there is one ("byte 40: ",
     * "line 3: "), and leaves out the file's name.
     */
    bool (*load)(struct byte_stream *input, const struct import_options *options,
                 struct profile *profile, GError **error);

    uint64_t max_size; /* of the input; 0 for INPUT_MAX_WHOLE */
};

#define IMPORTER(name) extern const struct importer name##_importer;
#include "importers/importers.def"
#undef IMPORTER

/** Returns the importer whose format is called @name, or NULL. */
const struct importer *importer_named(const char *name);

/** Returns the names of the formats, separated by commas, for the caller to free. */
char *importer_names(void);

/**
 * Reads @content with @importer, or if that is NULL with the one that it calls for. @source names
 * the profile and starts every message. The result is valid by profile_validate().
 */
struct profile *importer_load(const struct importer *importer, struct bytes content,
                              const char *source, GError **error);

/** The same for the file at @path, or for standard input if that is "-". @options may be NULL. */
struct profile *importer_load_file(const struct importer *importer, const char *path,
                                   const struct import_options *options, GError **error);
