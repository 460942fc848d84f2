/* What a processor's image file and entry code give to its fast path. */
#pragma once

#include "recorder/arch/fast_path.h"

extern const uint8_t stub_image[], stub_image_end[], stub_boot[], stub_boot_end[];

/* Offsets in the image. The entry code says what holds at each. */
struct stub_labels {
    uint16_t STUB_LABELS;
};

#define LABELS ((const struct stub_labels *)(stub_image + sizeof(struct stub_settings)))

/** Places a thread at offset @at, which @has_won a frame if it has just tried for one. */
static inline enum stub_position stub_image_position(uint64_t at, bool has_won)
{
    if (at >= (uintptr_t)stub_image_end - (uintptr_t)stub_image ||
        (at >= LABELS->start && at < LABELS->end))
        return STUB_OUTSIDE;
    if (at >= LABELS->end || (at >= LABELS->saved && at < LABELS->left))
        return STUB_IN_CALL;
    bool holds = at == LABELS->trying ? has_won : at >= LABELS->taken && at < LABELS->released;
    return holds ? STUB_HELD_FRAME : STUB_STEPPED;
}

/** Returns the frame that @stack points into. */
static inline uint64_t stub_image_frame(uint64_t stub, uint64_t stack)
{
    return stack - (stack - stub) % STUB_FRAME_SIZE;
}
