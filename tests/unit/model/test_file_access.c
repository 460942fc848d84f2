#include "model/file_access.h"

#include <criterion/criterion.h>

/* Returns a number next to a power of two, where the forms have their limits. */
static int64_t near_a_limit(GRand *random, int max_bits)
{
    int64_t value = (INT64_C(1) << g_rand_int_range(random, 0, max_bits)) - g_rand_boolean(random);
    return g_rand_int_range(random, 0, 4) ? value : -value - g_rand_boolean(random);
}

static void vary(struct file_access *access, GRand *random)
{
    access->op = g_rand_int_range(random, 0, FILE_OP_COUNT);
    access->flags = g_rand_boolean(random) ? g_rand_int(random) : 0;
    access->to = g_rand_boolean(random) ? g_rand_int(random) : 0;
    access->last_ts_ns = access->ts_ns += g_rand_boolean(random) ? near_a_limit(random, 62) : 0;
    if (g_rand_boolean(random)) {
        access->count = g_rand_int_range(random, 2, INT32_MAX);
        access->last_ts_ns += llabs(near_a_limit(random, 56));
    }
}

Test(file_access, comes_out_as_it_was_packed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct packing last = {0};
    struct file_access out = {0};
    unsigned forms_seen = 0;
    for (int i = 0; i < 100000; i++) {
        struct file_access in = {
            .ts_ns = (last.us % 1000000000 + near_a_limit(random, 17)) * 1000,
            .states = last.states + (uint32_t)near_a_limit(random, 33),
            .op = g_rand_boolean(random) ? FILE_READ : FILE_MISS,
            .count = 1,
        };
        in.last_ts_ns = in.ts_ns;
        if (i % 4 == 0)
            vary(&in, random);
        uint8_t bytes[PACKED_ACCESS_MAX_BYTES] = {0};
        const uint8_t *end = file_access_pack(bytes, &last, &in);
        forms_seen |= 1 << (bytes[0] & PACKED_FORM_LONG);
        out.position.next = bytes;
        file_access_unpack(&out);
        if (out.position.next != end || out.ts_ns != in.ts_ns || out.last_ts_ns != in.last_ts_ns ||
            out.states != in.states || out.to != in.to || out.count != in.count ||
            out.op != in.op || out.flags != in.flags)
            cr_assert_fail("access %d differs", i);
    }
    cr_assert_eq(forms_seen, 0xf);
}
