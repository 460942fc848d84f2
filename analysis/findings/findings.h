/* Looks for every kind of finding in a build. */
#pragma once

#include "analysis/causes/causes.h"
#include "analysis/findings/finding.h"

/** Every kind, then NULL. */
extern const struct finding_kind *const finding_kinds[];

/** Returns why @build may have a finding of @kind that does not show, and what to do; or NULL. */
char *finding_kind_obstacle(const struct finding_kind *kind, struct build *build,
                            const struct root_causes *causes);

/**
 * Returns the struct finding * of @build, hazards first and then the costliest. They are for the
 * cores in @pricing, and this fills in the rest of that.
 */
GPtrArray *findings_find(struct build *build, const struct root_causes *causes,
                         struct pricing *pricing);
