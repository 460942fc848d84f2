/* Handles the calls that make, move and remove mounts. */
#pragma once

#include "recorder/tracer/task.h"

void mount_calls_mount(struct tracer *tracer, struct task *task);
void mount_calls_unmount(struct tracer *tracer, struct task *task);
void mount_calls_move(struct tracer *tracer, struct task *task);
void mount_calls_pivot_root(struct tracer *tracer, struct task *task);

/** The first of the calls that make a filesystem with no mount point yet. */
void mount_calls_fsopen(struct tracer *tracer, struct task *task);
