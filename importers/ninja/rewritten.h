/* When Ninja compacts its log, it keeps the last line of each output, in the order of a hash table.
 */
#pragma once

#include "importers/ninja/entry.h"

/**
 * Returns how many lines at the start of @log are in no order, which may be none. Sets their runs,
 * and orders them by that and then by their end.
 */
guint ninja_restore_order(struct ninja_log *log);
