/*
 * Which jobs run again when a file changes: those that read it, and all that need those in turn.
 * Only jobs that a rebuild would consider count. A configure step and $(shell ...) do not, and if
 * there is a scheduler such as make, nor do the jobs that ran outside it.
 */
#pragma once

#include "analysis/graph/graph.h"

/** Returns, by job id, whether a rebuild would consider the job. The caller frees it. */
bool *rebuild_find_candidates(const struct graph *graph);

/** Whether @job is part of a build tool's own checking, as CMake's scan of dependencies is. */
bool rebuild_is_housekeeping(const struct jobs *jobs, const struct job *job);

/**
 * Follows up to 64 changes at once. @changes has, by path id, a bit for each change that touches
 * the path. Returns, by job id, the bits of the files that the job read, for the caller to free.
 */
uint64_t *rebuild_mark_readers(const struct graph *graph, const bool *is_candidate,
                               const uint64_t *changes);

/** Returns the run of the build script that Cargo reruns @job after, whatever it reads; or 0. */
uint32_t rebuild_find_build_script(const struct graph *graph, uint32_t job);

/** Passes such @marks on to the jobs that need the marked ones. */
void rebuild_spread_marks(const struct graph *graph, const bool *is_candidate, uint64_t *marks);

/**
 * Returns, by job id, whether a change to the @count @paths rebuilds it. The caller frees it. Where
 * the recording has declared graphs, those decide.
 */
bool *rebuild_find_jobs(const struct graph *graph, const uint32_t *paths, size_t count);
