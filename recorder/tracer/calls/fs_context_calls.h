/* Handles the calls by which a thread changes where its paths lead, or what it is allowed to do. */
#pragma once

#include "recorder/tracer/task.h"

void view_calls_chdir(struct tracer *tracer, struct task *task);
void view_calls_setns(struct tracer *tracer, struct task *task);
void view_calls_unshare(struct tracer *tracer, struct task *task);

/** It takes another root. */
void view_calls_leave(struct tracer *tracer, struct task *task);

/** It restricts itself until its next exec. */
void view_calls_restrict(struct tracer *tracer, struct task *task);

/** It restricts itself and all its descendants. */
void view_calls_filter(struct tracer *tracer, struct task *task);
