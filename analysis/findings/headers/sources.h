/* The C++ sources of a build, each with what advice about its target needs to know. */
#pragma once

#include "analysis/findings/fixes.h"
#include "analysis/jobs/compilation.h"

enum build_language {
    IN_CMAKE,
    IN_MESON,
    IN_MAKE,
    IN_OTHER,
};

struct cxx_source {
    const struct unit *unit;
    const struct job *job;
    const struct compilation *compilation;
    enum build_language language;
    const char *target; /* CMake's name for it, or the file that Meson makes; else "". Interned */
    uint64_t flags;     /* is equal for those that one build file has compiled alike */
    bool is_cached;     /* ccache or its like ran the compiler */
};

typedef struct cxx_sources {
    GArray *all; /* struct cxx_source, in order of start */
    GArray *compilations;
} cxx_sources;

/**
 * Lists the sources that have a job of their own and no precompiled header yet. There are none if
 * the build is too large for all its units to be known, and the current kind then has met its
 * limit.
 */
struct cxx_sources cxx_sources_find(const struct finding_context *context);
void cxx_sources_clear(struct cxx_sources *sources);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cxx_sources, cxx_sources_clear)

/** Returns those with equal @key as arrays of pointers: the largest few of @least or more. */
GPtrArray *cxx_sources_group(const struct cxx_sources *sources, guint least,
                             uint64_t (*key)(const struct finding_context *context,
                                             const struct cxx_source *source),
                             const struct finding_context *context);

/** Returns the outline of the source itself. */
const struct source_outline *cxx_source_outline(const struct finding_context *context,
                                                const struct cxx_source *source);

/** Returns the speedup by which @job takes @cut_ns less CPU time, which may be negative. */
double cxx_job_speedup(const struct job *job, double cut_ns);

/** Appends @word as one argument of a command of CMake's. */
void cxx_append_cmake_word(GString *text, const char *word);

/** Returns the line that sets @property on @skipped, one or more struct cxx_source. */
char *cxx_cmake_skip_line(const struct finding_context *context, const GPtrArray *skipped,
                          const char *property);

/** Says in @finding that its times are estimates, unless @unit was traced. */
void cxx_note_estimate(struct finding *finding, const struct unit *unit);
