/*
 * Some of the build's threads, posted by the tracer in memory that the writer shares. Events would
 * tell of a short job only when it is over. A thread whose place is taken is left out.
 */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

enum {
    BOARD_PLACES = 256
};

struct thread_board {
    _Atomic pid_t tids[BOARD_PLACES]; /* 0 where a place is free */
};

static inline void thread_board_post(struct thread_board *board, pid_t tid)
{
    atomic_compare_exchange_strong(&board->tids[tid % BOARD_PLACES], &(pid_t){0}, tid);
}

static inline void thread_board_remove(struct thread_board *board, pid_t tid)
{
    atomic_compare_exchange_strong(&board->tids[tid % BOARD_PLACES], &(pid_t){tid}, 0);
}
