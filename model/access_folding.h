/* Collects the file accesses of a recording, and puts them in the form that recording.h promises.
 */
#pragma once

#include "model/recording.h"

struct access_folding;

struct access_folding *access_folding_new(struct recording *recording);

/** Gives each of @events, which keep the rules of event.h, to its process. Any order will do. */
void access_folding_add(struct access_folding *folding, const struct timed_file_event *events,
                        size_t count);

/** Once every process has its end: sorts its accesses by time, folds the repeats, frees @folding.
 */
void access_folding_finish(struct access_folding *folding);
