/* What is known about the flags of compilers and linkers. */
#pragma once

#include "analysis/tools/catalog.h"

/**
 * Whether the word after @flag is its value, as with "-include". Flags such as "-C", which mean
 * different things to different programs, count only if the row of @tool (or NULL) lists them.
 */
bool compiler_args_takes_value(const struct tool *tool, const char *flag);

/* What it says about the cost of a job when a flag comes or goes. */
enum flag_effect {
    FLAG_IGNORED, /* nothing: it names an output, or differs from run to run */
    FLAG_MILD,    /* it costs nothing in itself; any effect shows in the files read and written */
    FLAG_POTENT,  /* it may change the work in any way */
};

/** If @flag has a separate value, that must be appended after a space. */
enum flag_effect compiler_args_effect(const char *flag);
