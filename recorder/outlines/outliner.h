/*
 * Outlines the files that compilers of the C family read, in the writer. A compiler's calls show
 * which headers it read, but not which file included each, nor how much of it is code. The files
 * are read as for their hashes, on the hasher's thread and only while that has nothing else to do.
 */
#pragma once

#include "recorder/states/versions.h"

struct outliner;

/** The outlines go to @sink. */
struct outliner *outliner_new(struct versions_setup setup, const struct recorder_sink *sink);

/** Call these two with every event and every sighting. */
void outliner_take_event(struct outliner *outliner, const struct event *event);
void outliner_see(struct outliner *outliner, const struct sighting *sighting);

/** Hands the files that compilers have read since the last call to @versions. */
void outliner_request(struct outliner *outliner, struct versions *versions);

/** Emits the outlines, and frees @outliner. Call it after versions_finish(). */
void outliner_finish(struct outliner *outliner);
