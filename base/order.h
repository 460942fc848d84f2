/* For the functions that sort. */
#pragma once

/** Gives -1, 0 or 1 as @a is below, equal to or above @b. Evaluates both twice. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
