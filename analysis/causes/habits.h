/* Judges the jobs that no newer input, missing output or changed command explains. */
#pragma once

#include "analysis/causes/judge.h"

/** Gives a cause to each job that @is_open marks by id, unless it is too slight to matter. */
void habits_judge(const struct judge *judge, const bool *is_open);
