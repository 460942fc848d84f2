/* Hashes files in the writer, in the order asked, on a thread that yields to the build. */
#pragma once

#include "recorder/states/sighting.h"

#include <glib.h>

struct account;

struct hash_job {
    char *path; /* NULL for the next of the held files */
    /* What the file must be. If that is unknown, any will do, and it is filled in. */
    struct file_status status;

    /* If set, the file is not hashed, but its text is passed to this. */
    void (*read)(void *data, const char *text);
    void *data;

    struct digest digest;
    int64_t finished_ns; /* by clock_now_ns() */

    /* The user's. */
    struct version *version;
    uint32_t write;
};

struct hasher;

/** Returns a hasher that has only the rights of @account, which may be NULL for our own. */
struct hasher *hasher_new(const struct account *account, int held_files);

/** Frees @hasher, which must have been stopped and have given back all its jobs. */
void hasher_free(struct hasher *hasher);

/** Takes the jobs out of @jobs, until hasher_take() gives each back. */
void hasher_add(struct hasher *hasher, GQueue *jobs);

/** Returns a job that is done, or NULL. Once stopped, it first does the next job itself. */
struct hash_job *hasher_take(struct hasher *hasher);

/**
 * Ends the thread, since someone now waits for the rest. The caller must take on the account's
 * rights for what follows. Once @allowed_ns have passed, no more files are read.
 */
void hasher_stop(struct hasher *hasher, int64_t allowed_ns);

/** Returns the status of @path, if it is where a file may be hashed. Only once stopped. */
struct file_status hasher_look(struct hasher *hasher, const char *path);
