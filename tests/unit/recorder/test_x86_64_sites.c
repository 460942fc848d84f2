/* Checks the decoder and the site finder against objdump, on this machine's C libraries. */
#ifdef __x86_64__

#include "recorder/arch/x86_64_decode.h"
#include "recorder/arch/x86_64_sites.h"

#include <criterion/criterion.h>
#include <glib.h>
#include <inttypes.h>

#define FILLER "nop|int3|xchg +%ax,%ax"

/* One instruction, as objdump shows it. */
struct line {
    uint64_t address;
    size_t size;
    const char *text;
};

/* The .text section of one file. */
struct listing {
    const char *path;
    GByteArray *bytes;
    struct line *lines;
    size_t count;
    GHashTable *targets; /* set of the addresses that branches and symbols name */
};

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, 0, 0);
}

static const uint8_t *code_of(const struct listing *listing, const struct line *line)
{
    return listing->bytes->data + (line->address - listing->lines->address);
}

static void read_line(struct listing *listing, GArray *lines, char *text)
{
    char *at;
    struct line line = {strtoull(text, &at, 16)};
    if (g_str_has_prefix(at, " <"))
        g_hash_table_add(listing->targets, GSIZE_TO_POINTER(line.address));
    if (!g_str_has_prefix(at, ":\t"))
        return;
    for (at += 2; g_ascii_isxdigit(*at); at += 3, line.size++)
        g_byte_array_append(listing->bytes, &(uint8_t){(uint8_t)strtoul(at, NULL, 16)}, 1);
    line.text = at + strspn(at, " \t");
    if (line.text[0] == 'j' || g_str_has_prefix(line.text, "call"))
        g_hash_table_add(listing->targets,
                         GSIZE_TO_POINTER(strtoull(strchr(line.text, ' '), NULL, 16)));
    g_array_append_val(lines, line);
}

static void check_file(const char *path, void (*check)(const struct listing *))
{
    const char *argv[] = {"objdump", "-dzw", "--insn-width=16", "-j", ".text", path, NULL};
    g_autofree char *output = NULL;
    cr_assert(g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output,
                           NULL, NULL, NULL));
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_autoptr(GHashTable) targets = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct line));
    struct listing listing = {path, bytes, .targets = targets};
    for (char *rest = output; rest;)
        read_line(&listing, lines, strsep(&rest, "\n"));
    cr_assert_gt(lines->len, 10000, "%s", path);
    listing.lines = (struct line *)lines->data;
    listing.count = lines->len;
    g_byte_array_append(bytes, (uint8_t[SITE_AFTER]){0}, SITE_AFTER);
    check(&listing);
}

static void check_files(void (*check)(const struct listing *))
{
    const char *chosen = g_getenv("BUILDPROF_LIBC_FILES");
    g_auto(GStrv) paths =
        g_strsplit(chosen ? chosen
                          : "/lib/x86_64-linux-gnu/libc.so.6:/lib64/libc.so.6:"
                            "/lib64/ld-linux-x86-64.so.2:/lib/ld-musl-x86_64.so.1",
                   ":", -1);
    unsigned checked = 0;
    for (char **path = paths; *path; path++) {
        if (chosen || g_file_test(*path, G_FILE_TEST_EXISTS)) {
            check_file(*path, check);
            checked++;
        }
    }
    cr_assert_gt(checked, 0);
}

/* Criterion's assertions are too slow to make for each instruction. */
#define REQUIRE(condition, listing, line)                                                   \
    do {                                                                                    \
        if (!(condition))                                                                   \
            cr_assert_fail("%s: %" PRIx64 ": %s: not %s", (listing)->path, (line)->address, \
                           (line)->text, #condition);                                       \
    } while (0)

static void check_sizes(const struct listing *listing)
{
    enum {
        WAIT = 0x9b, /* objdump joins it to the next instruction */
        STEP = 11,
    };
    size_t tried = 0, found = 0;
    for (size_t i = 0; i < listing->count; i++) {
        const struct line *line = &listing->lines[i];
        const uint8_t *code = code_of(listing, line);
        if (*code == WAIT)
            continue;
        REQUIRE(instruction_decode(code).size == line->size, listing, line);
        if (i % STEP || i < SITE_BEFORE)
            continue;
        size_t before = instruction_before(code + line->size, SITE_BEFORE - MAX_LEAD);
        REQUIRE(!before || before == line->size, listing, line);
        tried++;
        found += before != 0;
    }
    cr_assert_gt(found, tried * 95 / 100, "%s: %zu of %zu", listing->path, found, tried);
}

Test(decoder, agrees_with_objdump_forwards_and_backwards)
{
    check_files(check_sizes);
}

static void check_lead(const struct listing *listing, const struct line *call, struct detour detour)
{
    const struct line *line = call;
    while (line->address > call->address - detour.lead) {
        line--;
        REQUIRE(matches("^(c?mov|lea|nop|cltq|cwtl|add|adc|sub|sbb|and|x?or|cmp)", line->text),
                listing, line);
        REQUIRE(!matches("%rip|%[fg]s", line->text), listing, line);
        REQUIRE(!matches("^(?!lea).*\\((?!%r[sb]p\\))", line->text), listing, line);
    }
    REQUIRE(line->address == call->address - detour.lead && line->size == detour.size, listing,
            line);
}

/* Only filler changes, and it is entered nowhere but at its start. */
static void check_padding(const struct listing *listing, const struct line *call,
                          const struct code_patch *patch)
{
    const struct line *line = call;
    while (line->address < patch->address)
        line++;
    REQUIRE(line->address == patch->address && matches("^(ret|jmp)", line[-1].text), listing, line);
    bool can_run = !g_str_has_prefix(line->text, "int3");
    const struct line *first = line;
    for (; line->address < patch->address + patch->size; line++) {
        REQUIRE(matches(FILLER, line->text), listing, line);
        REQUIRE(line->address == patch->address ||
                    !g_hash_table_contains(listing->targets, GSIZE_TO_POINTER(line->address)),
                listing, line);
    }
    if (!can_run)
        return;
    /* What enters there jumps past nothing but filler. */
    uint64_t target = patch->address + 2 + patch->bytes[1];
    REQUIRE(patch->bytes[0] == 0xeb, listing, first);
    for (; line->address < target; line++)
        REQUIRE(matches(FILLER, line->text), listing, line);
    REQUIRE(line->address == target, listing, first);
}

/* Whether the code just before @call gives it the number of a call that the stub takes. */
static bool is_for_the_stub(const struct line *call)
{
    for (const struct line *line = call - 1; line > call - 8; line--) {
        if (g_str_has_suffix(line->text, ",%eax"))
            return matches("^mov +\\$", line->text) &&
                   stub_find_call(strtoull(strchr(line->text, '$') + 1, NULL, 16));
    }
    return false;
}

static void check_sites(const struct listing *listing)
{
    unsigned wanted = 0;
    for (const struct line *call = listing->lines + SITE_BEFORE;
         call < listing->lines + listing->count; call++) {
        if (!g_str_has_prefix(call->text, "syscall"))
            continue;
        const uint8_t *code = code_of(listing, call);
        struct detour detour = site_plan(code, call->address);
        if (is_for_the_stub(call)) {
            REQUIRE(detour.lead, listing, call);
            wanted++;
        }
        if (!detour.lead)
            continue;
        check_lead(listing, call, detour);
        struct code_patch patches[MAX_DETOUR_PATCHES];
        size_t count = site_divert(code, call->address, detour, 0, 0, patches);
        REQUIRE(count == (detour.padding ? 3 : 2), listing, call);
        const struct code_patch *site = &patches[count - 1];
        REQUIRE(site->address == call->address - detour.lead && site->size == detour.size, listing,
                call);
        if (detour.padding)
            check_padding(listing, call, &patches[1]);
    }
    cr_assert_gt(wanted, 0, "%s", listing->path);
}

Test(sites, change_only_what_objdump_shows_to_be_safe_and_take_every_call_on_files)
{
    check_files(check_sites);
}

#endif
