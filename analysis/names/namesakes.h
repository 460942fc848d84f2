/* Makes the names of jobs unique, by adding what tells those of one name apart. */
#pragma once

#include "analysis/jobs/jobs.h"

/** Sets the plain_name of every job to its name, and then lengthens the names that are shared. */
void namesakes_tell_apart(struct jobs *jobs);
