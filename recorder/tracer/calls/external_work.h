/* Notices work that the build hands to something the tracer cannot see, and makes it a gap. */
#pragma once

#include "recorder/tracer/task.h"

struct external_work *external_work_new(void);

/** A server that the build itself started is traced like the rest, so its address is no gap. */
void external_work_bind(struct tracer *tracer, struct task *task);
void external_work_listen(struct tracer *tracer, struct task *task);
void external_work_connect(struct tracer *tracer, struct task *task);

/** @access is O_RDONLY, O_WRONLY or O_RDWR. */
void external_work_fifo_opened(struct tracer *tracer, uint32_t process, const char *path,
                               int access);

/** Emits a gap for each FIFO that the build wrote to and none of its processes read. */
void external_work_report(struct tracer *tracer);
