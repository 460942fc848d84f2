/* For sorting and searching. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/** Gives -1, 0 or 1 as @a is below, equal to or above @b. Evaluates both twice. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define ASCENDING 1
#define DESCENDING (-1)

/** Defines the comparison function @name, which orders an array of @type by @field. */
#define DEFINE_ORDER(name, type, field, direction)                                      \
    static int name(const void *a, const void *b)                                       \
    {                                                                                   \
        return (direction)*COMPARE(((const type *)a)->field, ((const type *)b)->field); \
    }

/** The same for an array of uint32_t indexes into an array of @type, which is the sort's data. */
#define DEFINE_ID_ORDER(name, type, field, direction)                  \
    static int name(const void *a, const void *b, void *data)          \
    {                                                                  \
        const type *table = data;                                      \
        return (direction)*COMPARE(table[*(const uint32_t *)a].field,  \
                                   table[*(const uint32_t *)b].field); \
    }

/** Orders an array of strings. */
static inline int order_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/** Of @count ascending values that lie @stride bytes apart, returns how many are <= @limit. */
static inline size_t order_count_until(const int64_t *values, size_t stride, size_t count,
                                       int64_t limit)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const int64_t *)((const char *)values + middle * stride) <= limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
