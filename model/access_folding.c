#include "model/access_folding.h"

#include "base/order.h"

#include <stdlib.h>

/* A moment at which a path may have come to hold something else. */
struct mutation {
    int64_t ts_ns;
    uint32_t path;
};

/* Renaming a directory changes every path below it. That is rare enough to count against all. */
#define ANY_PATH 0

/* Reads, writes and misses are folded; they are the first three operations. */
#define FOLDED_OPS (FILE_MISS + 1)

static int compare_accesses(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct file_access *a = left, *b = right;
    return COMPARE(a->ts_ns, b->ts_ns);
}

static int compare_mutations(const void *left, const void *right)
{
    const struct mutation *a = left, *b = right;
    if (a->path != b->path)
        return COMPARE(a->path, b->path);
    return COMPARE(a->ts_ns, b->ts_ns);
}

static void add_mutation(GArray *mutations, uint32_t path, int64_t ts_ns)
{
    struct mutation mutation = {.ts_ns = ts_ns, .path = path};
    g_array_append_val(mutations, mutation);
}

static void note_mutations(GArray *mutations, const struct file_access *access)
{
    if (access->op == FILE_WRITE || access->op == FILE_RENAME || access->op == FILE_UNLINK)
        add_mutation(mutations, access->path, access->ts_ns);
    if (access->to)
        add_mutation(mutations, access->to, access->ts_ns);
    if (access->op == FILE_RENAME && (access->flags & FILE_DIRECTORY))
        add_mutation(mutations, ANY_PATH, access->ts_ns);
}

/* Counts the mutations of @path from @first_ns to @last_ns inclusive, up to @enough. */
static unsigned count_mutations(const GArray *mutations, uint32_t path, int64_t first_ns,
                                int64_t last_ns, unsigned enough)
{
    const struct mutation *all = (const struct mutation *)mutations->data;
    const struct mutation key = {.ts_ns = first_ns, .path = path};
    size_t low = 0, high = mutations->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_mutations(&all[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    unsigned count = 0;
    for (; low < mutations->len && count < enough; low++, count++) {
        if (all[low].path != path || all[low].ts_ns > last_ns)
            break;
    }
    return count;
}

static void order_accesses(struct process *process, GArray *mutations)
{
    bool sorted = true;
    int64_t previous_ns = 0;
    for (uint32_t i = 0; i < process->access_count; i++) {
        struct file_access *access = &process->accesses[i];
        sorted &= access->last_ts_ns >= previous_ns;
        previous_ns = access->last_ts_ns;
    }
    if (!sorted) /* a stable sort: equal times keep the order in which they were reported */
        g_qsort_with_data(process->accesses, (int)process->access_count, sizeof(struct file_access),
                          compare_accesses, NULL);

    for (uint32_t i = 0; i < process->access_count; i++) {
        struct file_access *access = &process->accesses[i];
        access->ts_ns = CLAMP(access->ts_ns, process->start_ns, process->end_ns);
        access->last_ts_ns = access->ts_ns;
        if (file_access_is_change(access))
            note_mutations(mutations, access);
    }
}

/* Shows a change by something outside the build, or through a descriptor that was already open. */
static bool found_the_same(const struct recording *recording, const struct file_access *earlier,
                           const struct file_access *access)
{
    const struct file_state *a = recording_state(recording, earlier, STATE_FOUND);
    const struct file_state *b = recording_state(recording, access, STATE_FOUND);
    return a->size == b->size && a->mtime_unix_ns == b->mtime_unix_ns;
}

/* Times are coarse, so a mutation at the very time of either access counts as between them. */
static bool is_repeat(const struct recording *recording, const struct file_access *earlier,
                      const struct file_access *access, const GArray *mutations)
{
    if (earlier->path != access->path || earlier->op != access->op ||
        ((earlier->flags ^ access->flags) & ~(FILE_EXECUTED | FILE_CREATED)) ||
        (access->op == FILE_READ && !found_the_same(recording, earlier, access)))
        return false;
    unsigned own = access->op == FILE_WRITE ? 2 : 0;
    int64_t from_ns = earlier->last_ts_ns, to_ns = access->ts_ns;
    return count_mutations(mutations, access->path, from_ns, to_ns, own + 1) <= own &&
           count_mutations(mutations, ANY_PATH, from_ns, to_ns, 1) == 0;
}

/* @latest maps a path and operation to an index among the kept accesses. It is never cleared: an
 * entry left by another process points past them, or at one that is_repeat() turns down. */
static void fold_accesses(struct recording *recording, struct process *process,
                          const GArray *mutations, uint32_t *latest)
{
    struct file_access *accesses = process->accesses;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < process->access_count; i++) {
        const struct file_access *access = &accesses[i];
        if (access->op < FOLDED_OPS) {
            uint32_t *slot = &latest[(size_t)access->path * FOLDED_OPS + access->op];
            if (*slot < kept && is_repeat(recording, &accesses[*slot], access, mutations)) {
                accesses[*slot].last_ts_ns = access->ts_ns;
                accesses[*slot].flags |= access->flags;
                accesses[*slot].count++;
                if (access->op == FILE_WRITE && recording->states->len > 1)
                    recording_set_state(recording, accesses[*slot].states, STATE_LEFT,
                                        *recording_state(recording, access, STATE_LEFT));
                continue;
            }
            *slot = kept;
        }
        if (kept != i)
            accesses[kept] = *access;
        kept++;
    }
    if (kept < process->access_count / 2)
        process->accesses = g_renew(struct file_access, accesses, kept);
    process->access_count = kept;
}

void access_folding_finish(struct recording *recording)
{
    g_autoptr(GArray) mutations = g_array_new(FALSE, FALSE, sizeof(struct mutation));
    for (uint32_t id = 1; id <= recording->process_count; id++)
        order_accesses(&recording->processes[id], mutations);
    g_array_sort(mutations, compare_mutations);

    g_autofree uint32_t *latest =
        g_new0(uint32_t, (size_t)string_table_end(recording->paths) * FOLDED_OPS);
    for (uint32_t id = 1; id <= recording->process_count; id++)
        fold_accesses(recording, &recording->processes[id], mutations, latest);
}
