/* Our JSON writer against json-c's parser. */
#include "render/json.h"

#include <criterion/criterion.h>
#include <json-c/json.h>
#include <math.h>

struct capture {
    char *text;
    size_t length;
    FILE *stream;
    struct json_writer *json;
};

static struct json_writer *begin(struct capture *capture, enum json_layout layout)
{
    capture->stream = open_memstream(&capture->text, &capture->length);
    capture->json = json_writer_new(capture->stream, layout);
    json_begin_object(capture->json, NULL);
    return capture->json;
}

static char *end(struct capture *capture)
{
    json_end_object(capture->json);
    json_writer_free(capture->json);
    fclose(capture->stream);
    return capture->text;
}

Test(json, numbers_are_exact)
{
    struct capture capture;
    struct json_writer *json = begin(&capture, JSON_COMPACT);
    json_begin_array(json, "n");
    json_put_uint(json, NULL, UINT64_MAX);
    json_put_int(json, NULL, INT64_MIN);
    json_put_int(json, NULL, 0);
    json_put_double(json, NULL, 0.1);
    json_put_double(json, NULL, 0.1 + 0.2);
    json_put_double(json, NULL, NAN);
    json_end_array(json);
    g_autofree char *text = end(&capture);
    cr_assert_str_eq(text, "{\"n\":[18446744073709551615,-9223372036854775808,0,0.1,"
                           "0.30000000000000004,null]}\n");
}

Test(json, indents_members_and_keeps_scalars_on_a_line)
{
    struct capture capture;
    struct json_writer *json = begin(&capture, JSON_INDENTED);
    json_put_strv(json, "a", (char *[]){"x", "y", NULL});
    json_begin_array(json, "b");
    json_begin_object(json, NULL);
    json_end_object(json);
    json_end_array(json);
    g_autofree char *text = end(&capture);
    cr_assert_str_eq(text, "{\n  \"a\": [\"x\", \"y\"],\n  \"b\": [\n    {}\n  ]\n}\n");
}

Test(json, a_vector_with_bad_bytes_has_a_sibling_for_all_its_words)
{
    struct capture capture;
    json_put_strv(begin(&capture, JSON_COMPACT), "argv", (char *[]){"a", "", "\xff", NULL});
    g_autofree char *text = end(&capture);
    cr_assert_str_eq(
        text, "{\"argv\":[\"a\",\"\",\"\uFFFD\"],\"argv_base64\":[\"YQ==\",\"\",\"/w==\"]}\n");
}

Test(json, any_bytes_can_be_recovered)
{
    static const char *const pieces[] = {"a",    "\"",   "\\",           "\n",      "\t",
                                         "\x1b", "\x7f", "\xc2\x85",     "é",       "\u2028",
                                         "😀",    "\xff", "\xed\xa0\x80", "\xe2\x82"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        g_autoptr(GString) raw = g_string_new(NULL);
        while (round < 2 && raw->len < 70000) /* longer than the writer's buffer */
            g_string_append(raw, pieces[round]);
        for (int count = g_rand_int_range(random, 0, 6); count > 0; count--)
            g_string_append(raw, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        struct capture capture;
        json_put_string(begin(&capture, JSON_COMPACT), "s", raw->str);
        g_autofree char *text = end(&capture);
        cr_assert(g_utf8_validate(text, -1, NULL) && !strpbrk(text, "\x1b\x7f\t") &&
                  !strstr(text, "\u2028") && !strstr(text, "\xc2\x85"));

        json_object *parsed = json_tokener_parse(text);
        const char *shown = json_object_get_string(json_object_object_get(parsed, "s"));
        const char *exact = json_object_get_string(json_object_object_get(parsed, "s_base64"));
        cr_assert_eq(!exact, g_utf8_validate(raw->str, -1, NULL));
        if (exact) {
            size_t length;
            g_autofree guchar *bytes = g_base64_decode(exact, &length);
            cr_assert(length == raw->len && memcmp(bytes, raw->str, length) == 0);
            cr_assert(strstr(shown, "\uFFFD"));
        } else {
            cr_assert_str_eq(shown, raw->str);
        }
        json_object_put(parsed);
    }
}
