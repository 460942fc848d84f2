/* The flag that each release of LLD gets. The end-to-end tests run only Debian's. */
#include "recorder/tracer/compiler_traces/flags.h"

#include <criterion/criterion.h>
#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct trace_plan plan_for(const char *content)
{
    int fd = memfd_create("lld", MFD_CLOEXEC);
    cr_assert(write(fd, content, strlen(content)) > 0);
    enum trace_tool tool = trace_tool_identify("/usr/bin/lld", fd);
    close(fd);
    char *argv[] = {"ld.lld", "a.o", NULL};
    return trace_plan_make(tool, argv, argv, (char *[]){NULL});
}

Test(trace_flags, a_linker_that_can_be_told_where_to_write_is_not_left_to_name_its_trace)
{
    const char *const newer[] = {"libLLVM.so.23.1", "libLLVM.so.99.1", ".time-trace time-trace="};
    for (size_t i = 0; i < G_N_ELEMENTS(newer); i++) {
        struct trace_plan plan = plan_for(newer[i]);
        cr_expect(g_str_has_prefix(plan.words[0], "--time-trace=/dev/"), "%s", newer[i]);
        cr_expect(g_str_has_suffix(plan.words[0], plan.ending));
    }
    cr_expect_str_eq(plan_for("libLLVM-14.so").words[0], "--time-trace");
    cr_expect_str_eq(plan_for(".time-trace time-trace-file=").words[0], "--time-trace");
    cr_expect_null(plan_for("libLLVM-10.so").words[0]);
}
