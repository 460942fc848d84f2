#include "base/lanes.h"

#include "base/priority_queue.h"

/* The items of both heaps are lanes. */
struct lanes {
    GArray *busy; /* by the time they are free again */
    GArray *idle; /* all with the key 0, so that the lowest comes first */
};

struct lanes *lanes_new(void)
{
    struct lanes *lanes = g_new(struct lanes, 1);
    *lanes = (struct lanes){priority_queue_new(), priority_queue_new()};
    return lanes;
}

void lanes_free(struct lanes *lanes)
{
    g_array_unref(lanes->busy);
    g_array_unref(lanes->idle);
    g_free(lanes);
}

uint32_t lanes_take(struct lanes *lanes, int64_t start_ns, int64_t end_ns)
{
    while (lanes->busy->len && priority_queue_first_key(lanes->busy) <= start_ns)
        priority_queue_push(lanes->idle, 0, priority_queue_pop(lanes->busy).item);
    uint32_t lane =
        lanes->idle->len ? (uint32_t)priority_queue_pop(lanes->idle).item : lanes->busy->len;
    priority_queue_push(lanes->busy, end_ns, lane);
    return lane;
}
