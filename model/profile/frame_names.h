/* Gives the stacks of a profile as names for people, tidying each name only once. */
#pragma once

#include "model/profile/profile.h"

typedef struct frame_names frame_names;

/** Returns the names for @profile, which must outlive them and stay as it is. */
struct frame_names *frame_names_new(const struct profile *profile);
void frame_names_free(struct frame_names *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(frame_names, frame_names_free)

/** Returns the frames of @stack, root first. Equal names are the same pointer. */
const char *const *frame_names_of(const struct frame_names *names, uint32_t stack, uint32_t *depth);
