#include "recorder/arch/x86_64_sites.h"

#include <glib.h>

enum {
    JUMP_OPCODE = 0xe9
};

/* Each does the same wherever it lies, and is too unlikely to be the tail of something else. */
static const uint8_t replaceable[][JUMP_SIZE] = {
    {0xb8, 0x01, 0x01, 0x00, 0x00}, /* mov $__NR_openat,%eax: glibc */
    {0xb8, 0x02, 0x00, 0x00, 0x00}, /* mov $__NR_open,%eax: musl, old glibc */
    {0xbf, 0x9c, 0xff, 0xff, 0xff}, /* mov $AT_FDCWD,%edi: glibc's open that cannot be cancelled */
    {0x4c, 0x89, 0x5c, 0x24, 0x08}, /* mov %r11,8(%rsp): the cancellable calls of musl and glibc */
    {0x4c, 0x8b, 0x4c, 0x24, 0x08}, /* mov 8(%rsp),%r9: static musl, and syscall() */
    {0x48, 0x8b, 0x44, 0x24, 0x10}, /* mov 16(%rsp),%rax: glibc 2.41, with one thread */
};

/* Whether the bytes up to @end are only moves between registers. */
static bool only_moves(const uint8_t *code, const uint8_t *end)
{
    while (code < end) {
        code += (*code & 0xf0) == 0x40; /* REX prefix */
        if (end - code < 2 || code[0] != 0x89 || code[1] < 0xc0)
            return false;
        code += 2;
    }
    return true;
}

static bool is_syscall(const uint8_t *code)
{
    return code[0] == 0x0f && code[1] == 0x05;
}

size_t site_find_lead(const uint8_t *call)
{
    for (size_t lead = JUMP_SIZE; lead <= MAX_LEAD && is_syscall(call); lead++) {
        for (size_t i = 0; i < G_N_ELEMENTS(replaceable); i++) {
            if (memcmp(call - lead, replaceable[i], JUMP_SIZE) == 0 &&
                only_moves(call - lead + JUMP_SIZE, call))
                return lead;
        }
    }
    return 0;
}

uint64_t site_find_jump(const uint8_t *call, uint64_t address, uint64_t low, uint64_t high)
{
    for (size_t lead = JUMP_SIZE; lead <= MAX_LEAD; lead++) {
        int32_t distance;
        memcpy(&distance, call - lead + 1, sizeof distance);
        uint64_t target = address - lead + JUMP_SIZE + (uint64_t)(int64_t)distance;
        if (call[-(ptrdiff_t)lead] == JUMP_OPCODE && target >= low && target < high)
            return target;
    }
    return 0;
}

bool site_is_twin(const uint8_t *call)
{
    static const uint8_t check[] = {0x48, 0x3d, 0x00, 0xf0, 0xff, 0xff}; /* cmp $-4096,%rax */
    return is_syscall(call) && memcmp(call - JUMP_SIZE, replaceable[0], JUMP_SIZE) == 0 &&
           memcmp(call + SYSCALL_SIZE, check, sizeof check) == 0;
}

bool site_make_jump(uint8_t code[JUMP_SIZE], uint64_t from, uint64_t to)
{
    int64_t distance = (int64_t)(to - (from + JUMP_SIZE));
    int32_t near = (int32_t)distance;
    code[0] = JUMP_OPCODE;
    memcpy(code + 1, &near, sizeof near);
    return near == distance;
}

void site_make_trampoline(struct trampoline *trampoline, uint64_t address, const uint8_t *code,
                          size_t lead, uint64_t site, uint64_t stub)
{
    static const uint8_t load_r11[] = {0x49, 0xbb}; /* movabs $...,%r11 */
    *trampoline = (struct trampoline){.lead = (uint8_t)lead, .site = site};
    uint64_t call = site + lead;
    uint8_t *at = mempcpy(trampoline->code, code, lead);
    at = mempcpy(at, load_r11, sizeof load_r11);
    at = mempcpy(at, &call, sizeof call);
    site_make_jump(at, address + (uint64_t)(at - trampoline->code), stub);
}
