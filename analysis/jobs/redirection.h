/* Gives a file that a shell opened for `> out` or `< in` to the job that it was opened for. */
#pragma once

#include "analysis/jobs/jobs.h"

/**
 * Returns the job on whose behalf @process made @access: its own, or for a shell outside any job
 * the one that it was about to start with the file as a redirection. Returns 0 if there is none.
 */
uint32_t redirection_find_job(const struct jobs *jobs, const struct process *process,
                              const struct file_access *access);
