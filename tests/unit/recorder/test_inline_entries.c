#include "recorder/backends/inline/entries.h"
#include "recorder/tracer/exec.h"

#include <criterion/criterion.h>

/* A thread that is killed with the lane is a gap, unless all that it was doing was an exec. */
Test(entries, an_exec_in_a_lane_counts_only_for_the_thread_that_wrote_it)
{
    static const char texts[16] = "\0/bin/true\0true";
    static struct lane lane;
    struct log_entry entry = {sizeof entry + sizeof texts, FILE_EXEC_MISS, .tid = 7, .flags = 1};
    memcpy(lane.entries, &entry, sizeof entry);
    memcpy(lane.entries + sizeof entry, texts, sizeof texts);

    lane.state = UINT64_C(7) << 32;
    struct exec_request *exec = entries_read_exec(&lane);
    cr_assert_not_null(exec);
    exec_request_free(exec);
    lane.state = UINT64_C(8) << 32;
    cr_assert_null(entries_read_exec(&lane));
}
