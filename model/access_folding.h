/* The last step in building a recording: puts its file accesses in the form recording.h promises.
 */
#pragma once

#include "model/recording.h"

/** Sorts each process's accesses by time, clamps them into its life, and folds the repeats. */
void access_folding_finish(struct recording *recording);
