#include "model/gap_kinds.h"

#include <string.h>

const struct gap_rule gap_rules[] = {
#define GAP(id, ...) {__VA_ARGS__},
#include "model/gap_kinds.def"
#undef GAP
    {"", HIDES_ALL, "record the build again"},
};

enum gap_kind gap_kind_named(const char *name)
{
    enum gap_kind kind = 0;
    while (kind < GAP_UNKNOWN && strcmp(gap_rules[kind].name, name) != 0)
        kind++;
    return kind;
}
