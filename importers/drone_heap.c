/*
 * The heap trace of Drone OS 0.12 to 0.14: little-endian words XORed with a key. The top byte of
 * each is its type: the operation in the high digit, and in the low one which of its frames this
 * is. The other three bytes of an operation's frames, joined, are its sizes, highest byte first,
 * with zeros ahead of the last frame's share.
 *
 * An interrupt handler may allocate between two frames, so unfinished operations form stacks.
 */
#include "base/error.h"
#include "importers/cursor.h"
#include "importers/importer.h"

#include <inttypes.h>

#define KEY UINT32_C(0xC5ACCE55)

enum {
    FRAME_SIZE = 4,
    PAYLOAD_BITS = 24,
    SNIFFED_FRAMES = 16,
    MAX_UNFINISHED = 1 << 16, /* a Cortex-M has at most 256 levels of interrupt */
};

static const struct operation {
    uint8_t digit, frame_count, last_frame_bits;
    const char *name;
} operations[HEAP_OP_COUNT] = {
    [HEAP_ALLOC] = {0xA, 2, 8, "an alloc"},
    [HEAP_DEALLOC] = {0xD, 2, 8, "a dealloc"},
    [HEAP_GROW] = {0xB, 3, 16, "a grow"},
    [HEAP_SHRINK] = {0xC, 3, 16, "a shrink"},
};

struct frame {
    enum heap_op op; /* HEAP_OP_COUNT if the type is unknown */
    uint32_t type, number, payload;
};

struct unfinished {
    uint64_t bits;
    uint32_t frame_count;
};

static struct frame read_frame(struct cursor *in)
{
    uint32_t word = cursor_uint(in, FRAME_SIZE) ^ KEY, type = word >> PAYLOAD_BITS;
    struct frame frame = {HEAP_OP_COUNT, type, type & 0xf, word & ((1 << PAYLOAD_BITS) - 1)};
    for (int op = 0; op < HEAP_OP_COUNT; op++)
        if (type >> 4 == operations[op].digit && frame.number >= 1 &&
            frame.number <= operations[op].frame_count)
            frame.op = op;
    return frame;
}

/* Version 0.11 wrote two marker bytes and then a size, whose top byte is the key's. */
static bool is_version_0_11(struct bytes head)
{
    bool marked = bytes_start_with(head, "\xab\xcd", 2) || bytes_start_with(head, "\xcd\xab", 2);
    return marked && head.size >= 6 && (head.data[2] == KEY >> 24 || head.data[5] == KEY >> 24);
}

/* Text can have the right types by chance, but not the zeros that every operation ends with. */
static bool sniff(struct bytes head)
{
    GError *fault = NULL;
    struct cursor in = cursor_over(head, &fault);
    for (int i = 0; i < SNIFFED_FRAMES && cursor_left(&in) >= FRAME_SIZE; i++) {
        struct frame frame = read_frame(&in);
        if (frame.op == HEAP_OP_COUNT)
            break;
        if (frame.payload >> (i < 2 ? 8 : 16) == 0)
            return true;
    }
    return is_version_0_11(head);
}

/* Adds @frame, which is at @offset, to the @stack of its operation's kind. */
static bool add_frame(struct frame frame, size_t offset, GArray *stack, struct profile *profile,
                      GError **error)
{
    const struct operation *operation = &operations[frame.op];
    if (frame.number == 1)
        g_array_set_size(stack, stack->len + 1);
    if (stack->len > MAX_UNFINISHED)
        return error_set(error,
                         "byte %zu: over %d operations are unfinished; the trace is damaged, so "
                         "capture it again",
                         offset, MAX_UNFINISHED);
    struct unfinished *top =
        stack->len ? &g_array_index(stack, struct unfinished, stack->len - 1) : NULL;
    if (!top || ++top->frame_count != frame.number)
        return error_set(error,
                         "byte %zu: invalid frame sequence: frame %" PRIu32 " of %s is out of "
                         "turn; words were lost or the capture began late, so capture again with "
                         "'drone log --reset'",
                         offset, frame.number, operation->name);

    bool last = frame.number == operation->frame_count;
    int bits = last ? operation->last_frame_bits : PAYLOAD_BITS;
    if (frame.payload >> bits)
        return error_set(error,
                         "byte %zu: invalid frame: the padding of %s is not zero; the trace is "
                         "damaged, so capture it again",
                         offset, operation->name);
    top->bits = top->bits << bits | frame.payload;
    if (last) {
        struct profile_heap_op op = {frame.op, top->bits};
        if (operation->frame_count == 3)
            op = (struct profile_heap_op){frame.op, top->bits >> 32, top->bits};
        g_array_append_val(profile->heap, op);
        g_array_set_size(stack, stack->len - 1);
    }
    return true;
}

static bool read_frames(struct byte_stream *stream, GArray *stacks[HEAP_OP_COUNT],
                        struct profile *profile, GError **error)
{
    GError *fault = NULL;
    for (struct bytes next; (next = stream_peek(stream, FRAME_SIZE)).size >= FRAME_SIZE;
         stream_skip(stream, FRAME_SIZE)) {
        size_t offset = stream_offset(stream);
        struct cursor in = cursor_over(next, &fault);
        struct frame frame = read_frame(&in);
        if (frame.op == HEAP_OP_COUNT)
            return error_set(error,
                             "byte %zu: invalid frame: unknown type 0x%02" PRIX32 "; the trace is "
                             "damaged or not from Drone 0.12 to 0.14, so capture it again",
                             offset, frame.type);
        if (!add_frame(frame, offset, stacks[frame.op], profile, error))
            return false;
    }
    return true;
}

static void explain(struct profile *profile)
{
    if (profile->heap->len == 0) {
        profile_note(profile, "the trace is empty; check that the firmware's heap has a trace "
                              "port, and that 'drone log' captures it");
        return;
    }
    profile_note(profile, "Drone 0.12 to 0.14 truncates sizes to their value modulo 256 (all but "
                          "the new size of a resize), so byte totals are lower bounds");
    profile_note(profile, "Drone reports each resize twice: as a grow or shrink, and again as an "
                          "alloc and a dealloc; live totals count such a resize once");
}

static bool load(struct byte_stream *input, G_GNUC_UNUSED const struct import_options *options,
                 struct profile *profile, GError **error)
{
    if (is_version_0_11(input_head(input)))
        return error_set(error, "byte 0: this is a heap trace of Drone 0.11; read it with that "
                                "version's 'drone heap', or capture one with 0.12 to 0.14");
    GArray *stacks[HEAP_OP_COUNT];
    for (int op = 0; op < HEAP_OP_COUNT; op++)
        stacks[op] = g_array_new(FALSE, TRUE, sizeof(struct unfinished));
    bool ok = read_frames(input, stacks, profile, error);
    for (int op = 0; op < HEAP_OP_COUNT; op++)
        g_array_unref(stacks[op]);

    profile->variant = profile_intern(profile, "Drone 0.12 to 0.14");
    explain(profile);
    return ok;
}

const struct importer drone_heap_importer = {PROFILE_DRONE_HEAP, sniff, load};
