/*
 * Reads a recording of the Rust buildprof, format 1: a Perfetto trace, as a rule in one zstd
 * stream. docs/reference/importers.md says what it has.
 */
#pragma once

#include "base/byte_stream.h"
#include "base/string_table.h"

/* Texts are ids in rust_trace.texts, or 0. */
struct rust_slice {
    int64_t start_ns, end_ns;
    uint64_t track;
    uint32_t name, command, cwd;  /* a compiler's phase has its detail as the command */
    int32_t pid, ppid, exit_code; /* the exit code is -1 but on a process's last slice */
    bool execed, has_ended;
};

struct rust_access {
    int64_t ts_ns;
    uint32_t path, to; /* the latter for a rename */
    int32_t pid;
    uint32_t flags; /* of open(2) */
};

typedef struct rust_trace {
    struct string_table *texts;
    GArray *processes, *phases; /* struct rust_slice */
    GArray *accesses;           /* struct rust_access */
    GArray *losses;             /* uint32_t texts: the kinds of work that it says it missed */
    uint32_t version;           /* a text */
    bool has_file_events, is_cut;
} rust_trace;

/* How much of a file the next two need, since zstd gives nothing until it has a whole block. */
#define RUST_HEAD_BYTES (256 << 10)

/** Whether @head, the first bytes of a file, starts a Perfetto trace, plain or in zstd. */
bool rust_trace_is_perfetto(struct bytes head);

/** Whether it starts one that the Rust buildprof wrote. */
bool rust_trace_sniff(struct bytes head);

struct rust_trace *rust_trace_read(struct byte_stream *input, GError **error);
void rust_trace_free(struct rust_trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rust_trace, rust_trace_free)
