/* Our encoder and splitter against protobuf-c, which shares no code with them. */
#include "tracefmt/container.h"
#include "tracefmt/wire.h"

#include <criterion/criterion.h>
#include <journal.pb-c.h>

#define ROUNDS 2000

/* Of any width, and often at the edge of one. */
static uint64_t random_integer(GRand *random)
{
    uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    int shift = g_rand_int_range(random, 0, 64);
    if (g_rand_boolean(random))
        return bits >> shift;
    return (UINT64_C(1) << shift) + g_rand_int_range(random, -1, 2);
}

/* Checks that protobuf-c reads @ours, and would have written the very same bytes. */
static void *unpack_canonical(const ProtobufCMessageDescriptor *type, const struct wire *ours)
{
    ProtobufCMessage *message = protobuf_c_message_unpack(type, NULL, ours->length, ours->data);
    cr_assert_not_null(message);
    cr_assert_eq(protobuf_c_message_get_packed_size(message), ours->length);
    g_autofree uint8_t *theirs = g_malloc(ours->length);
    protobuf_c_message_pack(message, theirs);
    cr_assert_eq(memcmp(theirs, ours->data, ours->length), 0);
    return message;
}

Test(wire, integers_round_trip)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        int64_t ts_ns = (int64_t)random_integer(random);
        uint32_t process = random_integer(random);
        int32_t status = (int32_t)random_integer(random);
        uint64_t bytes = random_integer(random);
        g_auto(wire) out = {0};
        wire_varint(&out, 1, ts_ns);
        wire_nonzero(&out, 2, process);
        wire_varint(&out, 4, status);
        wire_varint(&out, 9, bytes);

        Journal__Exit *in = unpack_canonical(&journal__exit__descriptor, &out);
        cr_assert(in->ts_ns == ts_ns && in->process == process && in->status == status &&
                  in->write_bytes == bytes);
        cr_assert_eq(in->has_process, process != 0);
        journal__exit__free_unpacked(in, NULL);
    }
}

Test(wire, packed_signed_columns_round_trip)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < ROUNDS / 10; round++) {
        int64_t values[100];
        size_t count = g_rand_int_range(random, 1, G_N_ELEMENTS(values));
        for (size_t i = 0; i < count; i++)
            values[i] = (int64_t)(random_integer(random) ^ -(uint64_t)g_rand_boolean(random));
        g_auto(wire) out = {0};
        for (uint32_t field = 4; field <= 5; field++) {
            size_t column = wire_begin(&out, field);
            for (size_t i = 0; i < count; i++)
                wire_append_varint(&out, wire_zigzag(field == 4 ? (int32_t)values[i] : values[i]));
            wire_end(&out, column);
        }

        Journal__Files *in = unpack_canonical(&journal__files__descriptor, &out);
        cr_assert(in->n_path_delta == count && in->n_ts_delta_us == count);
        for (size_t i = 0; i < count; i++)
            cr_assert(in->path_delta[i] == (int32_t)values[i] && in->ts_delta_us[i] == values[i]);
        journal__files__free_unpacked(in, NULL);
    }
}

Test(wire, nested_lengths_round_trip_at_every_width)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autofree uint8_t *bytes = g_malloc((1 << 21) + 4);
    for (size_t i = 0; i < (1 << 21) + 4; i++)
        bytes[i] = g_rand_int(random);
    for (size_t edge = 1 << 7; edge <= 1 << 21; edge <<= 7) {
        for (size_t length = edge - 24; length < edge + 4; length++) {
            uint32_t crc = g_rand_int(random);
            g_auto(wire) out = {0};
            size_t packet = wire_begin(&out, FIELD_FILE_PACKET);
            size_t header = wire_begin(&out, FIELD_PACKET_HEADER);
            wire_bytes(&out, 1, bytes, length);
            wire_end(&out, header);
            wire_fixed32(&out, FIELD_PACKET_END_CRC32, crc);
            wire_end(&out, packet);

            Journal__File *in = unpack_canonical(&journal__file__descriptor, &out);
            cr_assert_eq(in->packet[0]->end_crc32, crc);
            cr_assert_eq(in->packet[0]->header->magic.len, length);
            cr_assert_eq(memcmp(in->packet[0]->header->magic.data, bytes, length), 0);
            journal__file__free_unpacked(in, NULL);
        }
    }
}

Test(wire, a_double_is_little_endian_ieee)
{
    g_auto(wire) out = {0};
    wire_double(&out, 5, -2.5);
    cr_assert_eq(out.length, 9);
    cr_assert_eq(memcmp(out.data, "\x29\0\0\0\0\0\0\x04\xc0", 9), 0);
}

Test(wire, the_splitter_tells_whole_from_cut_at_every_byte)
{
    g_auto(wire) out = {0};
    size_t ends[4];
    wire_varint(&out, 1, UINT64_MAX);
    ends[0] = out.length;
    wire_fixed64(&out, 300, 7);
    ends[1] = out.length;
    wire_text(&out, 70000, "text");
    ends[2] = out.length;
    wire_fixed32(&out, 2, 7);
    ends[3] = out.length;

    for (size_t length = 1; length <= out.length; length++) {
        size_t whole = 0, found = 0;
        while (whole < G_N_ELEMENTS(ends) && ends[whole] <= length)
            whole++;
        struct wire_span in = {out.data, length};
        struct wire_field field;
        enum wire_result result;
        while ((result = wire_next(&in, &field)) == WIRE_FIELD)
            cr_assert_eq(field.value.data + field.value.length, out.data + ends[found++]);
        cr_assert_eq(found, whole);
        cr_assert_eq(result, whole && ends[whole - 1] == length ? WIRE_END : WIRE_CUT);
    }
}

Test(wire, the_splitter_refuses_what_is_not_protobuf)
{
    const char *const inputs[] = {"\x02\x01x", "\x0b", "\x0f",
                                  "\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"};
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++) {
        struct wire_span in = {(const uint8_t *)inputs[i], strlen(inputs[i])};
        struct wire_field field;
        cr_assert_eq(wire_next(&in, &field), WIRE_BAD, "input %zu", i);
    }
}

Test(wire, counted_varints_are_taken_as_they_were_stored)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t values[20];
        size_t wanted = g_rand_int_range(random, 1, G_N_ELEMENTS(values)), count;
        g_auto(wire) packed = {0};
        for (size_t i = 0; i < wanted; i++)
            wire_append_varint(&packed, values[i] = random_integer(random));
        size_t length = packed.length;
        wire_append(&packed, "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", WIRE_MAX_VARINT + 1);

        cr_assert(wire_count_varints((struct wire_span){packed.data, length}, &count));
        cr_assert_eq(count, wanted);
        const uint8_t *at = packed.data;
        for (size_t i = 0; i < wanted; i++)
            cr_assert_eq(wire_take_counted_varint(&at), values[i]);
        cr_assert_eq(at, packed.data + length);
        while (++length <= packed.length) /* the last is cut, and in the end too long */
            cr_assert_not(wire_count_varints((struct wire_span){packed.data, length}, &count));
    }
}
