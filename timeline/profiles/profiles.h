/*
 * Draws a recording's imported profiles. A time trace goes below the process that wrote it. The
 * others get tracks named "Profile N ..." in the build's group, which stays the only one.
 */
#pragma once

#include "model/recording.h"
#include "timeline/tracks.h"

typedef struct profile_drawing profile_drawing;

struct profile_drawing *profile_drawing_new(struct tracks *tracks,
                                            const struct recording *recording);
void profile_drawing_free(struct profile_drawing *drawing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profile_drawing, profile_drawing_free)

/** Whether any time trace goes below a process. */
bool profile_drawing_has_phases(const struct profile_drawing *drawing);

/** Draws the time traces of @process, whose slice must be the one that was drawn last. */
void profile_drawing_add_phases(struct profile_drawing *drawing, uint32_t process);

/** Draws all other profiles, in a group of their own if there is no build. */
void profile_drawing_add_rest(struct profile_drawing *drawing);
