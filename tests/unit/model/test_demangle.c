#include "model/profile/demangle.h"

#include <criterion/criterion.h>
#include <glib.h>

TestSuite(symbol, .timeout = 60);

static void expect(char *(*convert)(const char *), const char *name, const char *expected)
{
    g_autofree char *result = convert(name);
    cr_expect_str_eq(result, expected ? expected : name);
}

Test(symbol, demangles_cpp_and_both_kinds_of_rust)
{
    expect(demangle, "_ZN6Square4areaEi", "Square::area(int)");
    expect(demangle, "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    expect(demangle, "_RNvCs1234_4demo4main", "demo::main");
    expect(demangle, "_RNvCs1DGabc_4demo10CFGBuilder", "demo::CFGBuilder");
    expect(demangle, "_RINvC1a1bFG_RL0_hEuE", "a::b::<for<'a> fn(&'a u8)>");
}

Test(symbol, keeps_the_file_of_a_local_function)
{
    expect(demangle, "a.cc;_ZL3addii", "a.cc;add(int, int)");
    expect(demangle, "C:\\a.cc:_ZL3addii", "C:\\a.cc:add(int, int)");
}

Test(symbol, leaves_other_names_alone)
{
    const char *names[] = {"", "main", "i", "a.c:add", "_Z", "_R", "_ZN3cut", "-[View draw:in:]"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        expect(demangle, names[i], NULL);
}

Test(symbol, gives_up_on_names_that_explode)
{
    /* Each argument is a pair of the one before. */
    g_autoptr(GString) doubling = g_string_new("_Z1f1pIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        g_string_append_printf(doubling, "S_IS%c_S%c_E", *digit, *digit);
    expect(demangle, doubling->str, NULL);
    expect(demangle, "_RINvC1a1bFGzzzzzzzzz_EuE", NULL);
    expect(demangle, "_RNvMINvC1a1bFGzzzzzzzzz_EuEu1f", NULL);
}

Test(symbol, tidies_only_legacy_rust_names)
{
    expect(demangle_and_tidy, "rt::start::_$u7b$$u7b$closure$u7d$$u7d$::h7d0ebd26afb1a225",
           "rt::start::_{{closure}}");
    expect(demangle_and_tidy, "_$LT$a..B$u20$as$u20$c.d$GT$::f::h0123456789abcdef",
           "<a::B as c.d>::f");
    expect(demangle_and_tidy, "a$C$b$u99$c..d$C$::h0123456789abcdef", "a,b$u99$c..d$C$");
    expect(demangle_and_tidy, "h0123456789abcdef", "");
    expect(demangle_and_tidy, "a..b$C$::h0123456789abcdeg", NULL);
    expect(demangle_and_tidy, "0123456789abcdef", NULL);
}
