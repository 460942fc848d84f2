/* Says why this machine refuses a part of tracing, and how to allow it. The caller frees the text.
 */
#pragma once

#include <stdbool.h>

/** @error is the errno of the refused attach. */
char *diagnose_ptrace(int error);

/** @error is the errno of the refused filter, or 0 if it was installed and does not fire. */
char *diagnose_seccomp(int error);

/** Returns Yama's ptrace_scope, or -1 without Yama. */
int diagnose_yama_scope(void);

bool diagnose_kernel_at_least(unsigned major, unsigned minor);
