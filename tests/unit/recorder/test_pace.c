/* The timed work is what its version says, and is timed only while the build uses a CPU. */
#include "recorder/arch/pace_work.h"
#include "recorder/pace/pace_timer.h"
#include "recorder/sys/clock.h"

#include <criterion/criterion.h>
#include <unistd.h>

static uint64_t work_in_c(uint64_t *table, uint64_t seed, int rounds)
{
    uint64_t sum = 0, mix = 0;
    for (int step = 0; step < 512 * rounds; step++) {
        seed = seed * UINT64_C(6364136223846793005) + 1;
        uint64_t index = (seed >> 32) % 4096, value = table[index];
        sum += value;
        mix ^= sum;
        for (int i = 0; i < 3; i++) {
            value = 3 * value + 5;
            sum += index;
            mix ^= seed;
        }
        table[index] = mix;
        if (seed >> 61 == 0)
            mix = (mix << 7 | mix >> 57) + value;
    }
    return seed;
}

Test(pace, the_work_is_that_of_version_1)
{
    static uint64_t table[PACE_TABLE_WORDS], expected[4096];
    cr_assert_eq(PACE_VERSION, 1);
    cr_assert_eq(sizeof table, sizeof expected);
    cr_expect_eq(arch_pace_work(table, 7, 20), work_in_c(expected, 7, 20));
    cr_expect_arr_eq(table, expected, sizeof table);
}

static void count_sample(void *count, const struct event *event)
{
    cr_assert_eq(event->kind, EVENT_PACE);
    cr_assert_eq(event->pace.version, PACE_VERSION);
    ++*(int *)count;
}

Test(pace, it_is_timed_beside_a_running_thread, .timeout = 60)
{
    static struct thread_board board;
    thread_board_post(&board, gettid());
    int count = 0;
    struct recorder_sink sink = {.event = count_sample, .data = &count};
    struct pace_timer *timer = pace_timer_start(&board, clock_now_ns(), &sink);
    while (count < 2)
        pace_timer_collect(timer);
    pace_timer_finish(timer);
}

Test(pace, it_is_not_timed_once_the_threads_are_gone)
{
    static struct thread_board board;
    thread_board_post(&board, gettid());
    thread_board_remove(&board, gettid());
    int count = 0;
    struct recorder_sink sink = {.event = count_sample, .data = &count};
    struct pace_timer *timer = pace_timer_start(&board, clock_now_ns(), &sink);
    for (int64_t end_ns = clock_now_ns() + 100 * NS_PER_MS; clock_now_ns() < end_ns;)
        pace_timer_collect(timer);
    pace_timer_finish(timer);
    cr_expect_eq(count, 0);
}
