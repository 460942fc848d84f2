/*
 * Runs a command and emits the events of all that it does. The work is split so that nothing that
 * can go wrong with a recording reaches the build:
 *
 *   the caller       stands in for the command: passes on signals, stops and dies with it
 *    +- tracer       serves ptrace stops and fills a bounded queue; outlives the rest for leftovers
 *    |   +- parent   keeps the command's zombie, and so its CPU time, for the caller
 *    |       +- command
 *    +- writer       redacts, and runs the caller's function that writes; its death loses events
 *    +- witness      tells a signal sent to the whole process group from one sent to the caller
 */
#pragma once

#include "model/event.h"

#include <glib.h>
#include <sys/types.h>

struct account;
struct redactor;

/* The spool is a row of these, each followed by a path and a trace. Read it after the last event.
 */
struct spooled_trace {
    uint32_t process;
    int32_t error;      /* the errno that kept it from being stored, or 0 */
    uint64_t path_size; /* 0 unless the build asked for the trace itself; no NUL follows */
    uint64_t size;
};

struct recorder_options {
    char **argv;
    const char *backend; /* a name from recorder_backend_names(); NULL is "auto" */
    bool file_events;
    bool strict;                  /* refuse to start with less than was asked for */
    int64_t linger_ns;            /* how long to follow processes that outlive the command */
    const struct account *run_as; /* or NULL */
    struct redactor *redactor;    /* or NULL */
    int trace_spool;              /* an empty file to collect compiler traces in, or 0 for none */
    /** Whether the EXEC of the program @name should have its whole_env. May be NULL. */
    bool (*wants_environment)(const char *name);
    char **labels;
    char **writer_paths; /* what the writer will open, in case it is an inherited descriptor */
    const char *version;
};

/** Returns the back ends of this build, "auto" first, for the caller to free with g_strfreev(). */
char **recorder_backend_names(void);

struct recorder_stream;

struct recorder_sink {
    void (*event)(void *data, const struct event *event);
    /** Called twice a second: the time to put what has come so far on disk. */
    void (*checkpoint)(void *data);
    void *data;
};

/** Returns one line on what could not be set up and how to allow it, or NULL if all could. */
const char *recorder_stream_warning(const struct recorder_stream *stream);

/** Passes every event to @sink. Returns false if the command could not be run at all. */
bool recorder_stream_read(struct recorder_stream *stream, const struct recorder_sink *sink);

/** Runs in a child process, while the command does. Returns that child's exit status. */
typedef int (*recorder_writer)(struct recorder_stream *stream, void *data);

struct recorder_result {
    int exit_code;     /* the command's; 128+N for signal N; 126 or 127 if it could not be run */
    int signal;        /* that killed it, or 0 */
    int exec_error;    /* the errno that kept it from running, or 0 */
    int writer_status; /* as from waitpid */
    bool tracer_died;  /* and took the command with it */
    bool late_interrupt, heeds_late_interrupt; /* for recorder_die_as_command() */
};

/**
 * Runs the command, and returns when both it and @writer have ended. Fails only before the
 * command has run. The command inherits this process's state, so change none before. All signals
 * are left blocked, so that a late one cannot replace the command's status, and inherited
 * descriptors other than standard error are left closed.
 */
bool recorder_run(const struct recorder_options *options, recorder_writer writer, void *data,
                  struct recorder_result *result, GError **error);

/**
 * Dies of the signal that killed the command, without a core dump, or of a SIGINT that came too
 * late for the command. Returns if there was neither.
 */
void recorder_die_as_command(const struct recorder_result *result);

/**
 * Makes it safe to print before the command runs: a message can neither land in a file that took
 * the place of a closed standard descriptor, nor raise a signal. Call it first. The command
 * inherits none of this.
 */
void recorder_prepare(void);
