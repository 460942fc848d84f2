/* What is known about the flags of compilers and linkers. */
#pragma once

#include <stdbool.h>

/**
 * Whether the word after @flag is its value, as with "-include". Flags such as "-C", which mean
 * different things to different programs, count only if the list @own_flags (or NULL) has them.
 */
bool compiler_args_takes_value(const char *const *own_flags, const char *flag);

/** Returns the value of the last "-o" among @args, which is the one that counts; or NULL. */
const char *compiler_args_output(char *const *args);

/* What it says about the cost of a job when a flag comes or goes. */
enum flag_effect {
    FLAG_IGNORED, /* nothing: it names an output, or differs from run to run */
    FLAG_MILD,    /* it costs nothing in itself; any effect shows in the files read and written */
    FLAG_POTENT,  /* it may change the work in any way */
};

/** If @flag has a separate value, that must be appended after a space. */
enum flag_effect compiler_args_effect(const char *flag);
