/* Reads the log that the inline back end's stub keeps in a process, and emits its opens. */
#pragma once

#include "recorder/arch/fast_open.h"
#include "recorder/tracer/task.h"

/* The stub and its log in one address space. */
struct fast_path {
    struct fast_region region;
    bool ready;   /* the stub has made its log writable */
    bool enabled; /* as we last set it */
    bool live;    /* it is enabled, or an open that began while it was may not have finished */
    uint32_t consumed;
    /* Whose the entries are. The log is off while either could be in doubt. */
    struct thread_group *owner;
    char *cwd;
};

/** Notes the moment from which the log's clock is measured against ours. */
struct inline_log *inline_log_new(void);

/**
 * Emits the new entries of @fast if it is enabled, reading through @task, and gives the header as
 * it was. A full log is made empty. The log is the process's own memory, so one that makes no sense
 * becomes a gap.
 */
bool inline_log_drain(struct tracer *tracer, struct inline_log *log, struct fast_path *fast,
                      struct task *task, struct fast_header *header);

/** Its two halves. Only the first needs the thread; nothing else may use @log between them. */
bool inline_log_fetch(struct tracer *tracer, struct inline_log *log, struct fast_path *fast,
                      struct task *task, struct fast_header *header);
void inline_log_emit(struct tracer *tracer, struct inline_log *log, struct task *task);

/** Emits an open that the stopped @task made in the stub and did not log. */
void inline_log_recover(struct tracer *tracer, struct inline_log *log, struct task *task,
                        const struct fast_unlogged *unlogged);

/** Writes one field of the header, such as FAST_ENABLED. */
bool inline_log_set(const struct fast_path *fast, pid_t tid, unsigned field, uint32_t value);
