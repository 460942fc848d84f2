/* How long work on a file tells its caller that it is getting on. */
#pragma once

#include <stdint.h>

/** Called often, with the bytes done so far. @total is 0 if it is not known. */
typedef void progress_function(uint64_t done, uint64_t total);
