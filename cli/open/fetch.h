/* Gets a recording that may be on the web or in a zip archive, through curl, gh and unzip. */
#pragma once

#include "model/recording.h"

/* One of the two is set. */
typedef struct fetched {
    struct recording *recording;
    GBytes *foreign; /* another program's Perfetto trace, such as the Rust buildprof's, as it is */
} fetched;

void fetched_free(struct fetched *fetched);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(fetched, fetched_free)

/**
 * Reads the recording at @source, which is a path, "-" for standard input, or an HTTP address.
 * From a zip archive it takes @member, or if that is NULL the only recording. Sets @name to the
 * file's base name, for the caller to free. Leaves no file behind.
 */
struct fetched *fetch_recording(const char *source, const char *member, char **name,
                                GError **error);
