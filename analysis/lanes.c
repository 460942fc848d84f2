#include "analysis/lanes.h"

struct lane {
    int64_t busy_until_ns; /* 0 once it is known to be free */
    uint32_t index;
};

struct lanes {
    GSequence *busy, *idle; /* struct lane, by time and then index */
    uint32_t count;
};

static int compare(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    const struct lane *x = a, *y = b;
    if (x->busy_until_ns != y->busy_until_ns)
        return x->busy_until_ns < y->busy_until_ns ? -1 : 1;
    return (x->index > y->index) - (x->index < y->index);
}

struct lanes *lanes_new(void)
{
    struct lanes *lanes = g_new0(struct lanes, 1);
    lanes->busy = g_sequence_new(g_free);
    lanes->idle = g_sequence_new(g_free);
    return lanes;
}

void lanes_free(struct lanes *lanes)
{
    g_sequence_free(lanes->busy);
    g_sequence_free(lanes->idle);
    g_free(lanes);
}

static struct lane *first(GSequence *sequence)
{
    GSequenceIter *begin = g_sequence_get_begin_iter(sequence);
    return g_sequence_iter_is_end(begin) ? NULL : g_sequence_get(begin);
}

static uint32_t move_first(GSequence *from, GSequence *to, int64_t busy_until_ns)
{
    struct lane *lane = first(from);
    lane->busy_until_ns = busy_until_ns;
    g_sequence_move(g_sequence_get_begin_iter(from), g_sequence_search(to, lane, compare, NULL));
    return lane->index;
}

uint32_t lanes_take(struct lanes *lanes, int64_t start_ns, int64_t end_ns)
{
    for (struct lane *lane; (lane = first(lanes->busy)) && lane->busy_until_ns <= start_ns;)
        move_first(lanes->busy, lanes->idle, 0);
    if (!first(lanes->idle)) {
        struct lane *lane = g_new0(struct lane, 1);
        lane->index = lanes->count++;
        g_sequence_append(lanes->idle, lane);
    }
    return move_first(lanes->idle, lanes->busy, end_ns);
}
