/*
 * File accesses, which are most of a recording. A process keeps its own packed, each as the
 * difference from the one before, in two or three bytes as a rule. They are read in order, with
 * FOR_ACCESSES from recording.h. The packing is for memory alone, and may change.
 */
#pragma once

#include "model/event.h"

#include <glib.h>
#include <string.h>

/* One process's use of one path. Repeats are folded while the path is not written, renamed or
 * unlinked in between. */
struct file_access {
    int64_t ts_ns, last_ts_ns;
    uint32_t path, to; /* ids in recording.paths */
    uint32_t count;
    uint32_t states; /* for recording_state(): the id that the journal gave the path */
    uint8_t op;      /* enum file_op */
    uint8_t flags;   /* enum file_flag */

    /* Where it is among those of its process, so that any copy can go on to the later ones. */
    struct {
        uint32_t left;
        int64_t us;
        const uint8_t *next;
        const uint32_t *path_ids; /* those of the recording */
    } position;
};

/* An EVENT_FILE in little room, to pass many at a time. */
struct timed_file_event {
    int64_t ts_ns;
    struct file_event file;
};

/** Whether @access is an open that only looked at its path: a read or a miss. */
static inline bool file_access_is_use(const struct file_access *access)
{
    return access->op == FILE_READ || access->op == FILE_MISS;
}

/** Whether @access reads or updates what its path holds, or gives that another name. */
static inline bool file_access_takes_content(const struct file_access *access)
{
    if (access->op == FILE_WRITE)
        return (access->flags & (FILE_ALSO_READ | FILE_TRUNCATED)) == FILE_ALSO_READ;
    return access->op == FILE_READ || access->to;
}

/** Whether @access is a mkdir, a touch or a failed exec, which neither use nor change a content. */
static inline bool file_access_is_incidental(const struct file_access *access)
{
    return access->op >= FILE_MKDIR;
}

/** Whether @access may have changed what its path, or its new name, holds. */
static inline bool file_access_is_change(const struct file_access *access)
{
    return access->op == FILE_WRITE || access->op == FILE_UNLINK || access->to;
}

enum {
    PACKED_ACCESS_MAX_BYTES = 48,
    PACKED_ACCESS_PADDING = 6, /* bytes after the last one that unpacking may look at */
    PACKED_FORM_BITS = 2,
    PACKED_FORM_LONG = 3,
};

/*
 * The short forms, for a single read or miss with no flags. From the lowest bit up they hold the
 * form, whether it is a miss, the microseconds since the last access, and the signed step of id.
 */
static const struct packed_form {
    uint8_t bytes, time_bits, id_bits;
} packed_forms[PACKED_FORM_LONG] = {{2, 10, 3}, {3, 11, 10}, {5, 14, 23}};

/* The access that the next one is a difference from. */
struct packing {
    int64_t us;
    uint32_t states;
};

static inline bool packed_form_fits(struct packed_form form, int64_t time_step, int64_t id_step)
{
    return !((uint64_t)time_step >> form.time_bits |
             (uint64_t)(id_step + (1 << (form.id_bits - 1))) >> form.id_bits);
}

/** As file_access_pack(), for a single read or miss with no flags. Returns NULL, and changes
 * nothing, if no short form fits it. */
static inline uint8_t *file_access_pack_short(uint8_t *at, struct packing *last, int64_t ts_ns,
                                              uint32_t states, enum file_op op)
{
    int64_t us = ts_ns / 1000, time_step = us - last->us, id_step = (int64_t)states - last->states;
    if (us * 1000 != ts_ns || !packed_form_fits(packed_forms[2], time_step, id_step))
        return NULL;
    unsigned index = 2 - packed_form_fits(packed_forms[0], time_step, id_step) -
                     packed_form_fits(packed_forms[1], time_step, id_step);
    uint64_t bits = (uint64_t)id_step << packed_forms[index].time_bits | (uint64_t)time_step;
    bits = (bits << 1 | (op == FILE_MISS)) << PACKED_FORM_BITS | index;
    memcpy(at, &(uint64_t){GUINT64_TO_LE(bits)}, sizeof bits);
    *last = (struct packing){us, states};
    return at + packed_forms[index].bytes;
}

/** Packs all of @access but its path, which follows from its `states`. Returns the end. There must
 * be PACKED_ACCESS_MAX_BYTES of room @at. */
uint8_t *file_access_pack(uint8_t *at, struct packing *last, const struct file_access *access);

/** Returns the access of the long form @at. It takes no pointer to the last one, so that a loop can
 * keep that in registers. */
struct file_access file_access_unpack_long(const uint8_t *at, struct packing last);

/** Turns @access into the one at its position.next, but for the path. Forms come in no pattern, so
 * the short ones are told apart without a branch. */
__attribute__((always_inline)) static inline void file_access_unpack(struct file_access *access)
{
    uint64_t bits;
    memcpy(&bits, access->position.next, sizeof bits);
    bits = GUINT64_FROM_LE(bits);
    unsigned index = bits & ((1 << PACKED_FORM_BITS) - 1);
    if (G_UNLIKELY(index == PACKED_FORM_LONG)) {
        *access = file_access_unpack_long(access->position.next,
                                          (struct packing){access->position.us, access->states});
    } else {
        struct packed_form form = packed_forms[index];
        access->position.next += (1U << index) + 1; /* form.bytes, without the wait for a load */
        access->op = bits >> PACKED_FORM_BITS & 1 ? FILE_MISS : FILE_READ;
        access->position.us +=
            (int64_t)(bits >> (PACKED_FORM_BITS + 1) & ((1U << form.time_bits) - 1));
        access->states +=
            (uint32_t)((int64_t)(bits << (64 - 8 * form.bytes)) >> (64 - form.id_bits));
        access->ts_ns = access->last_ts_ns = access->position.us * 1000;
        access->to = access->flags = 0;
        access->count = 1;
    }
}

/** Turns @access into the next one of its process, or returns false if there is none. */
__attribute__((always_inline)) static inline bool file_access_next(struct file_access *access)
{
    if (!access->position.left)
        return false;
    uint32_t left = access->position.left - 1;
    const uint32_t *path_ids = access->position.path_ids;
    file_access_unpack(access);
    access->position.left = left;
    access->position.path_ids = path_ids;
    access->path = path_ids[access->states];
    return true;
}
