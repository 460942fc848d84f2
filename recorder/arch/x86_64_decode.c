#include "recorder/arch/x86_64_decode.h"

#include <glib.h>
#include <stdbool.h>

/*
 * What follows each opcode, sixteen to a row:
 *   .  nothing     b  one byte     w  two     e  three     j  four
 *   z  two or four, by the operand size       v  the same, or eight       o  an address
 *   M  ModRM       B  ModRM and b  Z  ModRM and z          g, G  as B and Z if it is `test`, else M
 *   p  it is a prefix              x  it is invalid, or is handled before the table is read
 */
// clang-format off
static const char one_byte[] =
    "MMMMbzxxMMMMbzxx" "MMMMbzxxMMMMbzxx" "MMMMbzpxMMMMbzpx" "MMMMbzpxMMMMbzpx"
    "pppppppppppppppp" "................" "xxxMppppzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBMMMMMMMMMMMM" "..........x....." "oooo....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..bx." "MMMMxxx.MMMMMMMM" "bbbbbbbbjjxb...." "p.pp..gG......MM";
static const char two_byte[] =
    "MMMMx.....x.xM.B" "MMMMMMMMMMMMMMMM" "MMMMxxxxMMMMMMMM" "......x.xxxxxxxx"
    "MMMMMMMMMMMMMMMM" "MMMMMMMMMMMMMMMM" "MMMMMMMMMMMMMMMM" "BBBBMMM.MMMMMMMM"
    "jjjjjjjjjjjjjjjj" "MMMMMMMMMMMMMMMM" "...MBMxx...MBMMM" "MMMMMMMMMMBMMMMM"
    "MMBMBBBM........" "MMMMMMMMMMMMMMMM" "MMMMMMMMMMMMMMMM" "MMMMMMMMMMMMMMMM";
// clang-format on

enum {
    OPERAND_SIZE = 0x66,
    ADDRESS_SIZE = 0x67,
    ESCAPE = 0x0f,
    VEX_LONG = 0xc4,
    VEX_SHORT = 0xc5,
    EVEX = 0x62,
    REX_WIDE = 8,
};

static const uint8_t *read_opcode(const uint8_t *at, struct instruction *out)
{
    if (*at == ESCAPE) {
        out->map = at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : 1;
        at += out->map == 1 ? 1 : 2;
    } else if (*at == VEX_SHORT) {
        out->map = 1;
        at += 2;
    } else if (*at == VEX_LONG || *at == EVEX) {
        out->map = at[1] & (*at == EVEX ? 7 : 31);
        out->map = out->map ? out->map : UINT8_MAX;
        at += *at == EVEX ? 4 : 3;
    }
    out->opcode = *at;
    return at + 1;
}

static const uint8_t *read_modrm(const uint8_t *at, struct instruction *out)
{
    out->modrm = *at++;
    unsigned mode = out->modrm >> 6, base = out->modrm & 7;
    if (mode != 3 && base == 4) {
        out->sib = *at++;
        base = out->sib & 7;
    }
    return at + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static char form_of(const struct instruction *instruction)
{
    if (instruction->map < 2)
        return (instruction->map ? two_byte : one_byte)[instruction->opcode];
    return instruction->map == 3 ? 'B' : instruction->map < 7 ? 'M' : 'x';
}

struct instruction instruction_decode(const uint8_t *code)
{
    uint8_t bytes[2 * MAX_INSTRUCTION] = {0};
    const uint8_t *at = memcpy(bytes, code, MAX_INSTRUCTION);
    struct instruction out = {0};
    bool narrow = false, short_address = false;
    for (; one_byte[*at] == 'p'; at++) {
        out.rex = (*at & 0xf0) == 0x40 ? *at : 0;
        out.prefixes += !out.rex;
        narrow |= *at == OPERAND_SIZE;
        short_address |= *at == ADDRESS_SIZE;
    }
    at = read_opcode(at, &out);
    char form = form_of(&out);
    if (strchr("MBZgG", form))
        at = read_modrm(at, &out);
    if (strchr("gG", form) && (out.modrm >> 3 & 7) > 1)
        form = 'M';
    size_t z = narrow && !(out.rex & REX_WIDE) ? 2 : 4;
    const uint8_t immediates[128] = {
        ['b'] = 1,
        ['B'] = 1,
        ['g'] = 1,
        ['w'] = 2,
        ['e'] = 3,
        ['j'] = 4,
        ['z'] = z,
        ['Z'] = z,
        ['G'] = z,
        ['v'] = out.rex & REX_WIDE ? 8 : z,
        ['o'] = short_address ? 4 : 8,
    };
    size_t size = (size_t)(at - bytes) + immediates[(uint8_t)form];
    out.size = form == 'x' || size > MAX_INSTRUCTION ? 0 : size;
    return out;
}

/* One of any MAX_INSTRUCTION bytes in a row truly begins an instruction. */
size_t instruction_before(const uint8_t *known, size_t reach)
{
    size_t agreed = 0;
    for (const uint8_t *start = known - reach; start < known - reach + MAX_INSTRUCTION; start++) {
        const uint8_t *at = start;
        size_t size = 1;
        while (size && at < known) {
            size = instruction_decode(at).size;
            at += size;
        }
        if (at != known)
            continue;
        if (agreed && agreed != size)
            return 0;
        agreed = size;
    }
    return agreed;
}
