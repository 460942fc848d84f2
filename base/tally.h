/* Adds up amounts by name, to rank them. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct tally_row {
    uint64_t amount; /* stops at its maximum rather than wrap */
    uint64_t count;
    int64_t cpu_ns; /* for the caller to add to */
    char name[];
};

typedef struct tally {
    GPtrArray *rows; /* struct tally_row *, in order of first sight until ranked */
    uint64_t total;
    GHashTable *by_name;
} tally;

struct tally *tally_new(void);
void tally_free(struct tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tally, tally_free)

/** Adds @amount and @count to the row of @name, which is copied, and returns that row. */
struct tally_row *tally_add(struct tally *tally, const char *name, uint64_t amount, uint64_t count);

/** Sorts the rows by amount, largest first, and returns @tally. */
struct tally *tally_rank(struct tally *tally);

static inline const struct tally_row *tally_row(const struct tally *tally, guint index)
{
    return g_ptr_array_index(tally->rows, index);
}
