/*
 * The private memory that the inline back end adds to a process. C and assembly both read this
 * file.
 *
 *   code   the stub's image, then a trampoline for each diverted call site
 *   data   struct stub_data, then a frame for each thread that is in the stub
 *
 * The code is never writable once it can run, and the data is never executable.
 */
#pragma once

#ifdef __aarch64__
#define STUB_CODE_SIZE 65536 /* the largest page; only the start is ever touched */
#define FRAME_KEPT_COUNT 23

/* What a trampoline pushes: x16, x17, room for the way back, and a gap, since Go keeps a word just
 * below its stack pointer. The way back past the call follows the one to it. */
#define PUSHED_SIZE 48
#define PUSHED_WAY 16
#define WAY_SIZE 8
#else
#define STUB_CODE_SIZE 8192
#define FRAME_KEPT_COUNT 6
#endif

#define STUB_USED_SIZE 8192 /* of the code */
#define STUB_DATA_SIZE 16384
#define STUB_FRAME_SIZE 1024

/* The places in the entry code whose offsets follow struct stub_settings. */
#define STUB_LABELS start, entry, trying, taken, saved, returned, left, released, end

/* The offsets in struct stub_frame. */
#define FRAME_BUSY 0
#define FRAME_RESULT 8
#define FRAME_NUMBER 16
#define FRAME_ARGS 24
#define FRAME_SITE 72
#define FRAME_STACK 80
#define FRAME_KEPT 88

/* The result of a call that has not been made. No call of the stub's returns it. */
#define STUB_NOT_MADE (-0x10000)

/* The offset in struct stub_data. */
#define DATA_STATE 12

/* The offsets in struct stub_settings. */
#define SETTINGS_PASS 0
#define SETTINGS_ENTRY 8
#define SETTINGS_END 16
#define SETTINGS_SIZE 40
