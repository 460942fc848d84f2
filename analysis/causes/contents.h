/* What each name that the build changed held before it, and after it. */
#pragma once

#include "analysis/jobs/jobs.h"

struct content_change {
    const struct file_state *before, *after; /* never NULL */
    int64_t first_ns, last_ns;
    uint32_t toucher; /* the process that last set its times, or 0 */
    int64_t touched_ns;
};

typedef struct contents contents;

/** Returns the changes of the recording of @jobs, for the caller to free. */
struct contents *contents_find(const struct jobs *jobs);
void contents_free(struct contents *contents);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(contents, contents_free)

/** Returns the change of @path, or NULL if the build left it alone. */
const struct content_change *contents_of(const struct contents *contents, uint32_t path);

/** Returns the latest time, from before the build, of a file that it changed; or 0. That is about
 * when the build before it ended. */
int64_t contents_previous_build_ns(const struct contents *contents);

enum likeness {
    LIKENESS_UNKNOWN,
    LIKENESS_SAME,
    LIKENESS_DIFFERENT,
};

/** Compares the contents of two files. */
enum likeness contents_compare(const struct file_state *a, const struct file_state *b);
