/* What the two halves of `record` share: record.c runs the build, and writer.c the file. */
#pragma once

#include "cli/io/partial_file.h"
#include "model/recording.h"
#include "recorder/recorder.h"

struct record_job {
    const char *output;          /* as the user gave it */
    char *output_absolute;       /* still right if the build deletes the working directory */
    struct partial *partial;     /* NULL if none could be made */
    const struct account *owner; /* with whose rights every file is opened, or NULL for ours */
    char **argv, **imports;
    struct redactor *redactor; /* or NULL */
    bool quiet;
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
