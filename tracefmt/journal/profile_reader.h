/* Puts imported profiles together from their records. One is kept only if it is whole and valid. */
#pragma once

#include "model/profile/profile.h"

#include <journal.pb-c.h>

/* Starts as {0}. */
struct profile_reader {
    struct profile *open; /* between its start and its end; NULL if it is being skipped */
    bool skipping;        /* the rest of a profile that is bad, or of an unknown format */
    GPtrArray *finished;  /* struct profile *, for the caller to take; NULL if there are none */
    uint32_t unknown;     /* how many were of formats newer than this program */
};

/* Each of these returns NULL, or what is wrong, in which case a profile has been dropped. */
const char *profile_reader_start(struct profile_reader *reader, const Journal__ProfileStart *in);
const char *profile_reader_strings(struct profile_reader *reader, char *const *texts);
const char *profile_reader_rows(struct profile_reader *reader, const Journal__ProfileRows *in);
const char *profile_reader_end(struct profile_reader *reader);

/** Drops the profile that is being read, if any, since one of its records is lost. */
void profile_reader_abandon(struct profile_reader *reader);
