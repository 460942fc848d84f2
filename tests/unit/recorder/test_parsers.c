/* The readers of LLVM profiles, xctrace exports, Sparkles captures and Drone heap traces. */
#include "importers/importer.h"
#include "importers/profdata/sum.h"
#include "tests/support/fixture.h"
#include "tests/support/fuzz_importer.h"

#include <criterion/criterion.h>
#include <inttypes.h>

TestSuite(parsers, .timeout = 300);

#define EACH(table, type, row)                                                           \
    for (const type *row = (const type *)(table)->data, *row##_end = row + (table)->len; \
         row < row##_end; row++)

static void describe_site(GString *out, const struct profile *profile, uint32_t index)
{
    static const char *const kinds[] = {"calls", "sizes", "vtables"};
    struct profile_site site = g_array_index(profile->sites, struct profile_site, index);
    g_string_append_printf(out, " %s(", kinds[site.kind]);
    for (uint32_t i = 0; i < site.values.count; i++) {
        struct profile_value value =
            g_array_index(profile->values, struct profile_value, site.values.first + i);
        if (site.kind == SITE_MEMOP_SIZE)
            g_string_append_printf(out, "%" PRIu64, value.value);
        g_string_append_printf(out, "%s=%" PRIu64 ",", profile_text(profile, value.name),
                               value.count);
    }
    g_string_append_c(out, ')');
}

static void describe_function(GString *out, const struct profile *profile,
                              const struct profile_function *function)
{
    g_string_append_printf(out, "%s #%" PRIu64, profile_text(profile, function->name),
                           function->hash);
    for (uint32_t i = 0; i < function->counts.count; i++)
        g_string_append_printf(out, " %" PRIu64, profile_counts(profile, function)[i]);
    for (uint32_t i = 0; i < function->bitmap.count; i++)
        g_string_append_printf(out, " $%x",
                               (uint8_t)profile->bitmaps->data[function->bitmap.first + i]);
    for (uint32_t i = 0; i < function->sites.count; i++)
        describe_site(out, profile, function->sites.first + i);
    g_string_append_c(out, '\n');
}

static void describe_sample(GString *out, const struct profile *profile,
                            const struct profile_sample *sample)
{
    g_string_append_printf(out, "%" PRId64 " on %u weighs %" PRIu64 " ", sample->ts_ns,
                           sample->thread, sample->weight);
    struct profile_range stack =
        g_array_index(profile->stacks, struct profile_range, sample->stack);
    const uint32_t *frames = &g_array_index(profile->frames, uint32_t, stack.first);
    for (uint32_t i = 0; i < stack.count; i++)
        g_string_append_printf(out, "/%s", profile_text(profile, frames[i]));
    g_string_append_c(out, '\n');
}

static void expect_rows(const struct profile *profile, const char *expected)
{
    static const char *const spans[] = {"range", "instant", "unclosed"};
    static const char *const ops[] = {"alloc", "dealloc", "grow", "shrink"};
    g_autoptr(GString) out = g_string_new(NULL);
    EACH(profile->functions, struct profile_function, function)
    describe_function(out, profile, function);
    EACH(profile->threads, struct profile_thread, thread)
    g_string_append_printf(out, "thread %" PRIu64 " [%s] of %u [%s]\n", thread->tid,
                           profile_text(profile, thread->name), thread->pid,
                           profile_text(profile, thread->process_name));
    EACH(profile->samples, struct profile_sample, sample)
    describe_sample(out, profile, sample);
    EACH(profile->spans, struct profile_span, span)
    g_string_append_printf(out, "%s %" PRId64 "-%" PRId64 " on %u %s/%s\n", spans[span->kind],
                           span->start_ns, span->end_ns, span->thread,
                           profile_text(profile, span->name), profile_text(profile, span->detail));
    EACH(profile->heap, struct profile_heap_op, op)
    g_string_append_printf(out, "%s %u %u\n", ops[op->op], op->size, op->new_size);
    cr_expect(strcmp(out->str, expected) == 0, "got:\n%s\nexpected:\n%s", out->str, expected);
}

static struct profile *load(const struct importer *importer, const void *data, size_t size,
                            GError **error)
{
    return importer_load(importer, (struct bytes){data, size}, "x", error);
}

#define MAIN_OF_EVERY_FIELD(vtable)                                                               \
    "main #16 1 1000 10 $1f $3 calls(shapes.cc;_ZL4areai=750,=250,) calls() sizes(8=600,513=4,) " \
    "vtables(" vtable "=750,)\n"

static const struct fixture {
    const char *name;
    const struct importer *importer;
    const char *rows;
} fixtures[] = {
    {"profdata/every-field.proftext", &profdata_importer,
     MAIN_OF_EVERY_FIELD("_ZTV6Square") "shapes.cc;_ZL4areai #8 750\n"
                                        "shapes.cc;_ZL4areai #3 18446744073709551613 0\n"},
    {"profdata/every-field.profdata", &profdata_importer,
     MAIN_OF_EVERY_FIELD("") "shapes.cc;_ZL4areai #8 750\n"
                             "shapes.cc;_ZL4areai #3 18446744073709551613 0\n"},
    {"profdata/two-modules.profraw", &profdata_importer,
     "main #1 1 1000 calls(a.c;add=750,_Z3mulii=200,=50,)\n"
     "a.c;add #2 750\n"
     "_Z3mulii #3 200 7\n"
     "lib #4 5 calls(helper=5,)\n"
     "helper #5 5\n"},
    {"xctrace/every-shape.xml", &xctrace_importer,
     "thread 42 [pool: #1] of 7 [my app]\n"
     "thread 4294967296 [Main Thread] of 7 [my app]\n"
     "thread 0 [] of 7 [my app]\n"
     "thread 9 [idle] of 0 [kernel]\n"
     "1000000 on 0 weighs 1000000 /0x10/0xff/read\n"
     "2000000 on 0 weighs 1000000 /main/f<int>(T&)\n"
     "3000000 on 1 weighs 1000000 /main/f<int>(T&)\n"
     "4000000 on 1 weighs 1000000 /main/app::run::_$u7b$$u7b$closure$u7d$$u7d$::h0123456789abcdef\n"
     "4000000 on 0 weighs 1000000 /main/f<int>(T&)\n"
     "5000000 on 2 weighs 0 \n"
     "500 on 3 weighs 250 \n"},
    /* Both ranges have one slot, and the second frequency is the one that counts. */
    {"sparkles/protocol-0.sprk", &sparkles_importer,
     "thread 1 [main] of 77 [demo]\n"
     "range 0-15 on 0 outer/\n"
     "range 5-10 on 0 inner/\n"},
    /* The ranges cross, the clock halves at tick 130, and the last end has no start. */
    {"sparkles/protocol-1.sprk", &sparkles_importer,
     "thread 1 [main] of 77 [demo]\n"
     "range 0-20 on 0 load/ok\n"
     "range 10-50 on 0 parse/\n"
     "unclosed 60-70 on 0 parse/\n"},
    /* The worker ends "load", earlier in the file than main starts it. */
    {"sparkles/line-0.2.sprk", &sparkles_importer,
     "thread 2 [worker] of 77 [demo]\n"
     "thread 1 [main] of 77 [demo]\n"
     "thread 3 [lost] of 77 [demo]\n"
     "thread 0 [GPU] of 77 [demo]\n"
     "range 0-120 on 1 load/ok\n"
     "range 20-100 on 1 parse/\n"
     "instant 40-40 on 1 tick/\n"
     "range 100-300 on 3 draw/\n"
     "instant 200-200 on 3 vsync/\n"},
    {"drone-heap/interrupted.heaptrace", &drone_heap_importer,
     "alloc 8 0\ndealloc 8 0\nalloc 28 0\ngrow 28 304\nshrink 304 16\n"},
};

static char *read_fixture(const struct fixture *fixture, size_t *size)
{
    g_autofree char *path = fixture_path(fixture->name);
    char *data;
    cr_assert(g_file_get_contents(path, &data, size, NULL), "%s", path);
    return data;
}

#define EACH_FIXTURE(fixture)                                                                   \
    for (const struct fixture *fixture = fixtures; fixture < fixtures + G_N_ELEMENTS(fixtures); \
         fixture++)

Test(parsers, each_fixture_is_recognised_and_gives_its_rows)
{
    EACH_FIXTURE(fixture)
    {
        size_t size;
        g_autofree char *data = read_fixture(fixture, &size);
        g_autoptr(GError) error = NULL;
        g_autoptr(profile) result = load(NULL, data, size, &error);
        cr_assert(result, "%s: %s", fixture->name, error->message);
        cr_expect_eq(result->format, fixture->importer->format);
        expect_rows(result, fixture->rows);
    }
}

static guint row_count(const struct profile *profile)
{
    return profile->functions->len + profile->samples->len + profile->spans->len +
           profile->heap->len;
}

/* Some formats cannot tell a cut file from a short one. These always can. */
static bool knows_its_end(const struct fixture *fixture)
{
    return g_str_has_suffix(fixture->name, ".profdata") || g_str_has_suffix(fixture->name, ".xml");
}

Test(parsers, a_file_cut_at_any_byte_is_an_error_with_a_position_or_a_part_of_the_whole)
{
    EACH_FIXTURE(fixture)
    {
        size_t size;
        g_autofree char *data = read_fixture(fixture, &size);
        g_autoptr(profile) whole = load(fixture->importer, data, size, NULL);
        size -= g_str_has_suffix(data, ">\n");
        for (size_t cut = 1; cut < size; cut++) {
            g_autoptr(GError) error = NULL;
            g_autoptr(profile) part = load(fixture->importer, data, cut, &error);
            if (!part) {
                cr_assert(g_regex_match_simple("^x: (byte|line) [0-9]+.*; ", error->message, 0, 0),
                          "%s cut at %zu: %s", fixture->name, cut, error->message);
                continue;
            }
            cr_assert(!knows_its_end(fixture), "%s cut at %zu", fixture->name, cut);
            cr_assert_leq(row_count(part), row_count(whole));
            if (fixture->importer == &sparkles_importer)
                cr_assert(string_table_find(part->strings,
                                            "the capture has no end mark, as when the program is "
                                            "killed, so its last events may be missing"));
        }
    }
}

Test(parsers, any_one_wrong_byte_gives_an_error_or_a_valid_profile)
{
    static const uint8_t flips[] = {0x01, 0x20, 0xff};
    EACH_FIXTURE(fixture)
    {
        size_t size;
        g_autofree uint8_t *data = (uint8_t *)read_fixture(fixture, &size);
        for (size_t i = 0; i < size * G_N_ELEMENTS(flips); i++) {
            data[i % size] ^= flips[i / size];
            fuzz_importer(fixture->importer, data, size); /* which aborts otherwise */
            data[i % size] ^= flips[i / size];
        }
    }
}

static struct profile *sum_of(const char *first, const char *second, GError **error)
{
    g_autoptr(profdata_sum) sum = profdata_sum_new("sum");
    for (int i = 0; i < 2; i++) {
        const char *text = i ? second : first;
        g_autoptr(profile) part = load(&profdata_importer, text, strlen(text), NULL);
        cr_assert(part, "%s", text);
        if (!profdata_sum_add(sum, part, error))
            return NULL;
    }
    struct profile *result = profdata_sum_finish(sum);
    cr_assert(profile_validate(result, NULL));
    return result;
}

Test(parsers, sums_add_what_has_the_same_name_hash_and_shape)
{
    static const struct {
        const char *first, *second, *rows;
        guint notes;
    } cases[] = {
        {"f\n1\n1\n2\nf\n1\n1\n3\n", "f\n2\n1\n4\nf\n1\n1\n5\n", "f #1 10\nf #2 4\n"},
        {"f\n1\n1\n2\n", "f\n1\n2\n3\n4\n", "f #1 2\n", 1},
        {"f\n1\n1\n2\n$1\n1\n", "f\n1\n1\n3\n$1\n6\n", "f #1 5 $7\n"},
        {"f\n1\n1\n0\n1\n1\n2\n1\n8:1\n0\n", "f\n1\n1\n0\n1\n1\n2\n2\n8:2\n4:5\n1\n9:1\n",
         "f #1 0 sizes(4=5,8=3,) sizes(9=1,)\n"},
        {"f\n1\n1\n1\n1\n0\n1\n1\ng:1\n", "f\n1\n1\n1\n", "f #1 2 calls(g=1,)\n", 1},
        {"f\n1\n1\n18446744073709551610\n", "f\n1\n1\n9\n", "f #1 18446744073709551613\n", 1},
        /* Marked warm, then hot; and marked, then counted. */
        {"f\n1\n1\n18446744073709551614\n", "f\n1\n1\n18446744073709551615\n",
         "f #1 18446744073709551615\n"},
        {"f\n1\n1\n7\n", "f\n1\n1\n18446744073709551615\n", "f #1 7\n", 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(profile) sum = sum_of(cases[i].first, cases[i].second, NULL);
        expect_rows(sum, cases[i].rows);
        cr_expect_eq(sum->notes->len, cases[i].notes, "case %zu", i);
    }
}

Test(parsers, front_end_and_ir_profiles_are_not_summed)
{
    g_autoptr(GError) error = NULL;
    cr_assert_null(sum_of(":ir\nf\n1\n1\n2\n", ":fe\nf\n1\n1\n2\n", &error));
    cr_assert(strstr(error->message, "cannot be summed"));
}

Test(parsers, text_headers_set_only_their_own_flags)
{
    static const struct {
        const char *text;
        uint32_t flags;
    } cases[] = {
        {":ir\n:fe\n", PROFILE_IR},
        {":CSir\r\n\r\n# note\r\n:Entry_First",
         PROFILE_IR | PROFILE_CONTEXT_SENSITIVE | PROFILE_ENTRY_FIRST},
        {":entry_first\n:not_entry_first\n", 0},
        {"\xef\xbb\xbf:single_byte_coverage\n", PROFILE_BYTE_COVERAGE},
        {":temporal_prof_traces\n0\n0\n:instrument_loop_entries\n",
         PROFILE_TEMPORAL | PROFILE_LOOP_ENTRIES},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(profile) result = load(NULL, cases[i].text, strlen(cases[i].text), NULL);
        cr_assert(result, "%s", cases[i].text);
        cr_expect_eq(result->flags, cases[i].flags, "%s", cases[i].text);
    }
}
