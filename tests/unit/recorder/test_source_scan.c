#include "base/arrays.h"
#include "base/words.h"
#include "recorder/outlines/declarations.h"
#include "recorder/outlines/source_scan.h"

#include <criterion/criterion.h>

static bool has(const GArray *names, const char *name)
{
    FOR_ROWS (const uint32_t, hash, names)
        if ((*hash & ~(uint32_t)NAME_BITS) == name_hash(name, strlen(name)))
            return true;
    return false;
}

static void assert_includes(const char *text, const char *expected)
{
    struct source_scan *scan = source_scan_new(text, false);
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < scan->includes->len; i++)
        g_string_append_printf(found, "%u%s",
                               g_array_index(scan->includes, struct outline_include, i).line,
                               (char *)scan->spellings->pdata[i]);
    cr_assert_str_eq(found->str, expected);
    source_scan_free(scan);
}

Test(source_scan, only_real_includes_count)
{
    assert_includes("/* #include <a>\n*/ # include <b//c>\n// \\\n#include <d>\n"
                    "auto s = R\"x(\n#include <e>\n)\" )x\"; char c = '\"'; int n = 1'000;\n"
                    "#error don't\n#define M \\\n #include <f>\n#include \"g.h\" // <h>",
                    "2<b//c>11\"g.h\"");
}

Test(source_scan, a_mark_of_order_and_carriage_returns_change_nothing)
{
    assert_includes("\xef\xbb\xbf#include <a>\r\n#define M \\\r\n #include <b>\r\n#include <c>\r\n",
                    "1<a>4<c>");
}

Test(source_scan, a_text_that_is_cut_anywhere_is_read)
{
    const char *text = "#if A\n#include <a>\n#else\n/* x */ R\"(y)\" \"z\\\"\" // \\\n\n#endif\n#";
    for (size_t length = 0; length <= strlen(text); length++) {
        g_autofree char *part = g_strndup(text, length);
        struct source_scan *scan = source_scan_new(part, true);
        cr_assert_eq(scan->includes->len, length >= strlen("#if A\n#include <a>"));
        source_scan_free(scan);
    }
}

Test(source_scan, a_guard_is_no_branch)
{
    struct source_scan *scan = source_scan_new("#ifndef G\n#define G\n#include <a>\n#if X\n"
                                               "#include <b>\n#include <c>\n#else\n#define Y\n"
                                               "#include <d>\n#endif\nint x;\n#endif\n",
                                               false);
    const uint32_t expected[][2] = {{0, 0}, {1, 3}, {1, 3}, {3, 4}};
    for (guint i = 0; i < G_N_ELEMENTS(expected); i++) {
        const struct outline_include *include =
            &g_array_index(scan->includes, struct outline_include, i);
        cr_assert(include->branch_first == expected[i][0] && include->branch_end == expected[i][1]);
    }
    cr_assert_eq(scan->plain_includes, 3);
    cr_assert_eq(scan->tokens, 3);
    source_scan_free(scan);
}

Test(source_scan, names_are_declared_only_at_the_top)
{
    struct source_scan *scan = source_scan_new(
        "#define MACRO 1\nnamespace outer { extern \"C\" { int in_c(int parameter); }\n"
        "class forward; template <class T, int N = 1> struct shape : base { int member; };\n"
        "enum colour { red, green = other }; typedef void (*handler)(int); using alias = target;\n"
        "#if A\ninline int f() {\n#else\ninline long f() {\n#endif\n int local; }\n"
        "template <class C> class basic_stream { }; extern stream output, errors[2];\n"
        "typedef basic_file<char> file; void shape::method() { } using ::borrowed; }",
        true);
    for (const char *const *name =
             WORDS("MACRO", "in_c", "shape", "colour", "red", "green", "handler", "alias", "f",
                   "stream", "wstream", "output", "errors", "borrowed");
         *name; name++)
        cr_expect(has(scan->declared, *name), "%s", *name);
    for (const char *const *name = WORDS("outer", "parameter", "forward", "T", "N", "base",
                                         "member", "other", "target", "local", "method", "file");
         *name; name++)
        cr_expect(!has(scan->declared, *name) && has(scan->mentioned, *name), "%s", *name);
    source_scan_free(scan);
}
