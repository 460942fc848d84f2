/* A recording of the build before, which knows the old contents and commands. */
#pragma once

#include "analysis/causes/evidence.h"

typedef struct earlier earlier;

/** Returns an index of @old for questions about @jobs, for the caller to free. */
struct earlier *earlier_new(struct build *old, const struct jobs *jobs);
void earlier_free(struct earlier *earlier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(earlier, earlier_free)

/** Compares @input with the last that the old build saw of that file. */
enum likeness earlier_compare_input(const struct earlier *earlier, const struct input *input);

/** Whether the two builds were started with other arguments. */
bool earlier_has_other_arguments(const struct earlier *earlier);

/** Whether the old build was the same command, and succeeded without @job, which makes @output. */
bool earlier_skipped(const struct earlier *earlier, const struct job *job, uint32_t output);

enum command_likeness {
    COMMAND_UNKNOWN, /* the old build did not run it */
    COMMAND_SAME,
    COMMAND_DIFFERENT,
};

/**
 * Compares the command and programs of @job, whose output is @output, with those in the old build.
 * If they differ, sets @how to a phrase for the caller to free: "-O0 became -O2".
 */
enum command_likeness earlier_compare_command(const struct earlier *earlier, const struct job *job,
                                              uint32_t output, char **how);
