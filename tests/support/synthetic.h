/*
 * Makes recordings of imaginary builds, for tests:
 *
 *     g_autoptr(synthetic) build = synthetic_new("make -j2");
 *     uint32_t make = synthetic_run(build, 0, 0, "make -j2");
 *     uint32_t cc = synthetic_run(build, make, MS(1), "cc -c a.c");
 *     synthetic_read(build, cc, MS(2), "a.c");
 *     synthetic_write(build, cc, MS(8), "a.o");
 *     synthetic_exit(build, cc, MS(9), 0);
 *     synthetic_exit(build, make, MS(10), 0);
 *     g_autoptr(recording) recording = synthetic_finish(build);
 *
 * Commands are split as a shell would. A relative path is below the process's directory, which is
 * SYNTHETIC_CWD unless changed, and a bare program name is in /usr/bin. Calls may come in any order
 * of time. A misuse aborts.
 */
#pragma once

#include "model/recording.h"

#define SYNTHETIC_CWD "/build"

#define US(count) ((int64_t)((count)*INT64_C(1000)))
#define MS(count) ((int64_t)((count)*INT64_C(1000000)))
#define SECONDS(count) ((int64_t)((count)*INT64_C(1000000000)))

typedef struct synthetic synthetic;

/** Starts the recording of @command on a machine with 8 CPUs. It has no process yet. */
struct synthetic *synthetic_new(const char *command);
void synthetic_free(struct synthetic *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(synthetic, synthetic_free)

/** Return the facts of the build's start and end, to be changed. Strings put there are borrowed. */
struct build_start *synthetic_start(struct synthetic *build);
struct build_end *synthetic_end(struct synthetic *build);

/** Forks @parent (0 for the root) and runs @command in the child. Returns the child's id. */
uint32_t synthetic_run(struct synthetic *build, uint32_t parent, int64_t ts_ns,
                       const char *command);

/** Forks @parent without running a program. Returns the child's id. */
uint32_t synthetic_fork(struct synthetic *build, uint32_t parent, int64_t ts_ns);

/** Replaces @process by @command. Returns the id of the successor. */
uint32_t synthetic_exec(struct synthetic *build, uint32_t process, int64_t ts_ns,
                        const char *command);

/** Returns what @process runs, to be changed (env, exe_id). Strings put there are borrowed. */
struct process_exec *synthetic_program(struct synthetic *build, uint32_t process);

/** Sets the directory of @process, and so of the children it forks afterwards. */
void synthetic_chdir(struct synthetic *build, uint32_t process, const char *directory);

/**
 * Ends @process, and returns the record of that, to be changed (usage, a signal). A process without
 * children has used one CPU all its life, and one with children none.
 */
struct process_exit *synthetic_exit(struct synthetic *build, uint32_t process, int64_t ts_ns,
                                    int exit_code);

/** Any file access. @to is NULL but for renames and links. */
void synthetic_file(struct synthetic *build, uint32_t process, int64_t ts_ns, enum file_op op,
                    unsigned flags, const char *path, const char *to);
void synthetic_read(struct synthetic *build, uint32_t process, int64_t ts_ns, const char *path);
/** A write that truncates. */
void synthetic_write(struct synthetic *build, uint32_t process, int64_t ts_ns, const char *path);
void synthetic_miss(struct synthetic *build, uint32_t process, int64_t ts_ns, const char *path);
void synthetic_unlink(struct synthetic *build, uint32_t process, int64_t ts_ns, const char *path);
void synthetic_rename(struct synthetic *build, uint32_t process, int64_t ts_ns, const char *path,
                      const char *to);

void synthetic_load(struct synthetic *build, int64_t ts_ns, int64_t cpu_ns, uint64_t rss_bytes);
void synthetic_pace(struct synthetic *build, int64_t ts_ns, struct pace_sample sample);
void synthetic_gap(struct synthetic *build, uint32_t process, int64_t ts_ns, const char *kind,
                   const char *detail);

/** Leaves out the end of the build, as when the recorder is killed. */
void synthetic_cut(struct synthetic *build);

/**
 * Returns the recording, owned by the caller. The build ends when the first process, or its last
 * successor, does; else with the latest event.
 */
struct recording *synthetic_finish(struct synthetic *build);

/** Returns the journal of the build, as it would be in a partial file. */
GBytes *synthetic_journal(struct synthetic *build);

/** Saves the journal at @path, where every subcommand can read it. It has no timeline. */
void synthetic_save(struct synthetic *build, const char *path);
