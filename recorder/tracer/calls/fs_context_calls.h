/* Handles the calls by which a thread changes where its paths lead, or what it is allowed to do. */
#pragma once

#include "recorder/tracer/task.h"

void fs_context_calls_chdir(struct tracer *tracer, struct task *task);
void fs_context_calls_setns(struct tracer *tracer, struct task *task);
void fs_context_calls_unshare(struct tracer *tracer, struct task *task);

/** It takes another root. */
void fs_context_calls_leave(struct tracer *tracer, struct task *task);

/** It restricts itself until its next exec. */
void fs_context_calls_restrict(struct tracer *tracer, struct task *task);

/** It restricts itself and all its descendants. */
void fs_context_calls_filter(struct tracer *tracer, struct task *task);
