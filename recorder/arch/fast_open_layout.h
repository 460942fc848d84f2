/*
 * The memory that the inline back end adds to a process; read by both C and assembly. One page of
 * code, which is never writable, is followed by the log, which is never executable.
 */
#pragma once

#define FAST_CODE_SIZE 4096
#define FAST_DATA_SIZE 131072

/* The log's header. A fork wipes it, so zero must mean "log nothing". */
#define FAST_ENABLED 0 /* written by the tracer */
#define FAST_LOCK 4    /* held by the one thread that is in the stub's call */
#define FAST_HEAD 8    /* bytes of whole entries */
#define FAST_READY 12  /* the log has been made writable */
#define FAST_SAVED 16  /* the lock holder's registers */
#define FAST_ENTRIES 128

/* An entry, which ends with a NUL and is padded to a multiple of 8 bytes. */
#define FAST_ENTRY_ENTERED 0
#define FAST_ENTRY_RETURNED 8
#define FAST_ENTRY_RESULT 16
#define FAST_ENTRY_FLAGS 20
#define FAST_ENTRY_PATH 24
#define FAST_MAX_PATH 4096

/* With more than this in the log, it is full: no entry is begun until the tracer resets the head.
 */
#define FAST_FULL (FAST_DATA_SIZE - FAST_ENTRIES - FAST_ENTRY_PATH - FAST_MAX_PATH - 8)
