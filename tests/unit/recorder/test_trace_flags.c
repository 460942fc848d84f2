#include "model/compiler_args.h"
#include "recorder/tracer/compiler_traces/flags.h"

#include <criterion/criterion.h>
#include <glib.h>

static bool gets_flag(const char *command)
{
    g_auto(GStrv) argv = g_strsplit(command, " ", -1);
    return trace_plan_make(TOOL_CLANG, argv, argv, (char *[]){NULL}).ending != NULL;
}

Test(trace_flags, the_value_of_a_flag_is_no_source)
{
    cr_expect(gets_flag("clang -c a.c"));
    cr_expect(gets_flag("clang -isystem/include a.c -c"));
    cr_expect_not(gets_flag("clang -c a.s -o a.c"));
    cr_expect_not(gets_flag("clang -c a.s -I dir.c"));
}

Test(trace_flags, the_last_output_counts)
{
    cr_expect_str_eq(compiler_args_output((char *[]){"cc", "-o", "a", "-o", "b", NULL}), "b");
    cr_expect_null(compiler_args_output((char *[]){"cc", "-MT", "-o", "a.c", NULL}));
    cr_expect_null(compiler_args_output((char *[]){"cc", "-o", NULL}));
}
