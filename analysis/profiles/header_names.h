/* Gives a header one name, however the compiles whose traces mention it spelt its path. */
#pragma once

#include "model/profile/profile.h"
#include "model/recording.h"

typedef struct header_names header_names;

struct header_names *header_names_new(const struct recording *recording);
void header_names_free(struct header_names *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(header_names, header_names_free)

/**
 * Returns the name of the header that @span is the parsing of, or NULL for any other span. It lasts
 * as long as @names. Ask about one profile after another, not about several in turn.
 */
const char *header_names_get(struct header_names *names, const struct profile *profile,
                             const struct profile_span *span);
