/* The fields that a packed snapshot has, which packing and unpacking both follow. */
#pragma once

#include <stddef.h>

enum field_kind {
    FIELD_NUMBER,   /* of any width */
    FIELD_FLAG,     /* bool */
    FIELD_TIME,     /* int64_t, small enough to be summed */
    FIELD_TEXT,     /* a string id */
    FIELD_PATH,     /* the same, in the common spelling */
    FIELD_PATHS,    /* a list of those */
    FIELD_VERSIONS, /* a list of version ids */
};

/* A column of a table. Its name is stored, so it never changes or gets another meaning. */
struct packed_field {
    const char *name;
    enum field_kind kind;
    size_t offset, size;
};

/* Each ends with a NULL name. */
extern const struct packed_field packed_build_fields[];   /* of struct snapshot */
extern const struct packed_field packed_job_fields[];     /* of struct snapshot_job */
extern const struct packed_field packed_program_fields[]; /* of struct program_use */
extern const struct packed_field packed_cache_fields[];   /* of struct cache_use */
extern const struct packed_field packed_version_fields[]; /* of struct version */

/* The names of a snapshot's blind spots, by enum aspect. */
extern const char *const packed_blind_spots[];
