/* Decides which processes schedule work, by their names and by how they behave. */
#pragma once

#include "analysis/tools/program.h"

/**
 * Returns, by process id, the first process of its job: 0 for a driver, for a wrapper that leads
 * to one, and for what only waits on a pipe to or from a driver. Sets @is_driver, which is zeroed
 * and indexed the same way. @clients, as in clients.h, are drivers. The result is for g_free().
 */
uint32_t *drivers_divide(const struct recording *recording, const struct program *programs,
                         const GArray *clients, bool *is_driver);
