/* Labels a recording from git, and from the variables of a CI service. model/labels.h has the keys.
 */
#pragma once

#include "cli/command.h"

#include <stdint.h>

/** Returns STATUS_OK if each of @labels, which may be NULL, is KEY=VALUE; else complains. */
int labels_check(const struct command *command, char **labels);

/** Returns @given, which may be NULL, and those found here for other keys. For g_strfreev(). */
char **labels_find(char **given);

/** Returns @start_unix_ns; or if that is 0, as for an imported log, when @file was written. */
int64_t labels_date(int64_t start_unix_ns, const char *file);

/** Returns the project's default branch as the CI service or git has it, or "". For g_free(). */
char *labels_default_branch(void);

/**
 * Returns the labels of a recording that is being stored or judged: @given, those @recorded, and
 * then those of this CI job, if the recording may be from it. A build in a container often cannot
 * see the job's variables. For g_strfreev().
 */
char **labels_complete(char **given, char **recorded, int64_t start_unix_ns);
