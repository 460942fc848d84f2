/* Finds the process of a build that wrote a profile, and where the profile lies in its time. */
#pragma once

#include "model/profile/profile.h"
#include "model/recording.h"

typedef struct attacher attacher;

/** Returns an attacher for @recording, which must outlive it. */
struct attacher *attacher_new(struct recording *recording);
void attacher_free(struct attacher *attacher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(attacher, attacher_free)

/**
 * Sets the process of @profile, and its offset unless the user has placed it. @process is its
 * writer if the caller knows, else 0. @path is where the file is now, absolute and with symbolic
 * links resolved, or NULL.
 */
void attacher_attach(struct attacher *attacher, struct profile *profile, uint32_t process,
                     const char *path);
