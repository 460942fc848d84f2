/* What would shorten one job, given its tool and what its command does already. */
#pragma once

#include "analysis/findings/context.h"

/** Returns whole sentences, for the caller to free. */
char *slow_job_advice(const struct finding_context *context, const struct job *job);
