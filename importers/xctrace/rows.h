/*
 * What the elements of an xctrace export mean. Each comes down to a kind and one number, whether it
 * is written out or is a ref, and its parent takes that number in; a row's become a sample.
 * xctrace.c reads the XML, and calls this for each element that is not a ref.
 */
#pragma once

#include "model/profile/profile.h"

#include <expat.h>

#define XCTRACE_EXPORT_COMMAND                                                         \
    "xctrace export --input X.trace --xpath '/trace-toc/run[@number=\"1\"]/data/table" \
    "[@schema=\"time-profile\"]'"

/* Kinds of element, and what their number is. */
enum xctrace_kind {
    XC_ABSENT, /* no element: an undefined id, or what is around the root */
    XC_OTHER,
    XC_SENTINEL,
    XC_SCHEMA,
    XC_COL,
    XC_ROW,
    XC_THREAD,    /* index in profile.threads */
    XC_PROCESS,   /* the pid, and in the high half the name as a string */
    XC_BACKTRACE, /* index in profile.stacks; tagged or not */
    XC_FRAME,     /* the name as a string */
    /* The rest are read from their text. */
    XC_MNEMONIC,  /* enum xctrace_column */
    XC_STATE,     /* 1 unless the thread was running */
    XC_ADDRESSES, /* where its length, and then its addresses, are in xctrace_rows.addresses */
    /* The rest are plain numbers. */
    XC_TIME,
    XC_TID,
    XC_PID,
    XC_WEIGHT_NS,
    XC_WEIGHT_CYCLES,
    XC_WEIGHT_EVENTS,
    XC_FIRST_WITH_TEXT = XC_MNEMONIC,
};

enum xctrace_column {
    COLUMN_OTHER,
    COLUMN_TIME,
    COLUMN_THREAD,
    COLUMN_PROCESS,
    COLUMN_STATE,
    COLUMN_WEIGHT,
    COLUMN_STACK,
    COLUMN_COUNT
};

struct xctrace_value {
    enum xctrace_kind kind;
    uint64_t number;
};

/* An element that is open. Zero it, and set its kind. */
struct xctrace_element {
    struct xctrace_value value;
    uint32_t label;       /* string: a thread's or process's name, or a backtrace's leaf */
    uint32_t first_frame; /* where a backtrace's start in xctrace_rows.frames */
    uint64_t tid, process;
};

struct xctrace_rows {
    XML_Parser parser;
    GError *fault; /* the first */
    struct profile *profile;
    uint32_t schema; /* string: the name of the latest */
    XML_Size schema_line;
    bool sampling;     /* whether it is a table of samples */
    GArray *columns;   /* its enum xctrace_column, as uint8_t */
    size_t cell_count; /* of the open row */
    struct xctrace_value cells[COLUMN_COUNT];
    GArray *frames;      /* uint32_t strings of the open backtraces, leaf first */
    GArray *addresses;   /* uint32_t: lists of strings in hex, in which 0 is the address 0 */
    GHashTable *threads; /* tid and pid -> index + 1 */
    uint64_t frames_copied, skipped, untimed, waiting;
    uint32_t weight_units; /* a bit for each that was seen */
};

void xctrace_rows_init(struct xctrace_rows *rows, struct profile *profile);
void xctrace_rows_clear(struct xctrace_rows *rows);

/** For a handler: fails the parse at the current position. No handler is called again. */
void xctrace_fail(struct xctrace_rows *rows, const char *format, ...) G_GNUC_PRINTF(2, 3);

void xctrace_rows_open(struct xctrace_rows *rows, struct xctrace_element *element,
                       const char **attributes);

/** Sets the element's number. @text is its content, if its kind has any. */
void xctrace_rows_close(struct xctrace_rows *rows, struct xctrace_element *element, char *text);

/** Lets @parent take in a @child that is complete. */
void xctrace_rows_adopt(struct xctrace_rows *rows, struct xctrace_element *parent,
                        struct xctrace_value child);

/** Adds the notes after the last element. Fails if there was no table of samples. */
bool xctrace_rows_finish(struct xctrace_rows *rows, GError **error);

/** Parses the whole of @text as a decimal number. */
bool xctrace_number(const char *text, uint64_t *number);
