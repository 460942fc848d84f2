/* The few lines that close a recording. */
#pragma once

#include "analysis/build.h"

#include <stdio.h>

/**
 * Prints the build's times, its slowest jobs, what the recording may have missed and what was left
 * running, to fit the width of @out. @output_path is where the trace is, or NULL if it was not
 * saved.
 */
void summary_print(FILE *out, struct build *build, const char *output_path);
