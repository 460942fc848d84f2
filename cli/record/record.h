/* Records a build, for `record` and `check`. record.c runs the build, and writer.c the file. */
#pragma once

#include "cli/command.h"
#include "cli/io/partial_file.h"
#include "model/recording.h"
#include "recorder/recorder.h"

enum {
    STATUS_CANNOT_RECORD = 125
};

/* What the options say. It owns its texts. */
typedef struct record_settings {
    char *output, *backend, *run_as;
    char **labels, **imports, **redactions;
    gboolean no_file_events, compiler_traces, no_redact, strict, no_open, quiet;
    bool asks_drivers; /* for their graphs, which are then stored */
    double linger_s;
    int wait_s;
    char **argv;
} record_settings;

#define RECORD_DEFAULTS                \
    {                                  \
        .linger_s = 0.2, .wait_s = 600 \
    }

void record_settings_clear(struct record_settings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(record_settings, record_settings_clear)

static inline const char *record_output(const struct record_settings *settings)
{
    return settings->output ? settings->output : "output.buildprof";
}

/**
 * Returns the words of @argv before its first "--", for g_free(). Sets @command to those after
 * that, whatever they look like, or to NULL if there is none.
 */
char **record_split_command(char **argv, char ***command);

/**
 * Records the build, after recorder_prepare(), and returns the status to exit with. It leaves this
 * process as recorder_run() does, and does not return if a signal killed the command.
 */
int record_build(const struct command *self, const struct record_settings *settings,
                 bool *is_saved);

struct record_job {
    const char *output;          /* as the user gave it */
    char *output_absolute;       /* still right if the build deletes the working directory */
    struct partial *partial;     /* NULL if none could be made */
    const struct account *owner; /* with whose rights every file is opened, or NULL for ours */
    char **argv, **imports;
    struct redactor *redactor; /* or NULL */
    bool quiet, asks_drivers;
    struct partial *spool; /* of compiler traces, or NULL */
};

/* Bits of the writer's exit status. Any other status means that it crashed. */
enum writer_outcome {
    WRITER_FINISHED = 1 << 6,
    WRITER_SAVED = 1 << 0,
    WRITER_EXACT = 1 << 1, /* the recording has no gap */
};

/** A recorder_writer for a struct record_job: streams the journal, then finishes the trace. */
int record_write(struct recorder_stream *stream, void *job);

/**
 * Fails if writing @path would destroy a file that the command names, that is its standard input or
 * that --import matches. An earlier recording may always be replaced.
 */
bool record_spares_inputs(const struct record_job *job, const char *path, GError **error);

/** Imports the compiler traces in @spool. Nothing here fails: a bad trace is a message. */
void record_import_traces(struct recording *recording, const struct partial *spool, bool quiet);
