#include "model/access_folding.h"

#include "base/arrays.h"
#include "base/background.h"
#include "base/order.h"

#include <stdlib.h>

/* A moment at which a path may have come to hold something else. */
struct mutation {
    int64_t ts_ns;
    uint32_t path, process;
};

#define STAGE_BYTES 16384
#define MOVES_PER_ACCESS 8
#define WORTH_A_THREAD_PROCESSES 1000

/* The packed accesses of one process, while more may come. */
struct collection {
    size_t bytes;
    struct packing last;
};

struct access_folding {
    struct recording *recording;
    GArray *collections; /* struct collection, by process id */
    GArray *mutations;

    /* Accesses come in runs of one process. Collecting a run first lets most processes get one
     * allocation. */
    uint32_t staged_process;
    struct packing last;
    size_t staged_bytes;
    uint8_t staged[STAGE_BYTES + PACKED_ACCESS_MAX_BYTES];
};

/* Renaming a directory changes every path below it. That is rare enough to count against all. */
#define ANY_PATH 0

/* Reads, writes and misses are folded; they are the first three operations. */
#define FOLDED_OPS (FILE_MISS + 1)

DEFINE_ORDER(by_time, struct file_access, ts_ns, ASCENDING)

static int compare_mutations(const void *left, const void *right)
{
    const struct mutation *a = left, *b = right;
    if (a->path != b->path)
        return COMPARE(a->path, b->path);
    return COMPARE(a->ts_ns, b->ts_ns);
}

struct access_folding *access_folding_new(struct recording *recording)
{
    struct access_folding *folding = g_new0(struct access_folding, 1);
    folding->recording = recording;
    folding->collections = g_array_new(FALSE, TRUE, sizeof(struct collection));
    folding->mutations = g_array_new(FALSE, FALSE, sizeof(struct mutation));
    return folding;
}

static void add_mutation(GArray *mutations, uint32_t path, uint32_t process, int64_t ts_ns)
{
    struct mutation mutation = {ts_ns, path, process};
    g_array_append_val(mutations, mutation);
}

static void note_mutations(struct access_folding *folding, uint32_t process,
                           const struct file_access *access)
{
    GArray *mutations = folding->mutations;
    uint32_t path = g_array_index(folding->recording->path_ids, uint32_t, access->states);
    if (access->op == FILE_WRITE || access->op == FILE_RENAME || access->op == FILE_UNLINK)
        add_mutation(mutations, path, process, access->ts_ns);
    if (access->to)
        add_mutation(mutations, access->to, process, access->ts_ns);
    if (access->op == FILE_RENAME && (access->flags & FILE_DIRECTORY))
        add_mutation(mutations, ANY_PATH, process, access->ts_ns);
}

/* A long list grows by a sixteenth or so at a time, lest it be copied for every run. */
static size_t room_for(size_t bytes)
{
    size_t step = bytes < 4096 ? 1 : ((size_t)1 << g_bit_storage(bytes >> 1)) / 16;
    return (bytes + step - 1) / step * step + PACKED_ACCESS_PADDING;
}

static void unstage(struct access_folding *folding)
{
    if (!folding->staged_bytes)
        return;
    struct process *process = &folding->recording->processes[folding->staged_process];
    struct collection *collection =
        &g_array_index(folding->collections, struct collection, process->id);
    size_t bytes = collection->bytes + folding->staged_bytes;
    if (room_for(bytes) != room_for(collection->bytes))
        process->packed_accesses = g_realloc(process->packed_accesses, room_for(bytes));
    memcpy(process->packed_accesses + collection->bytes, folding->staged, folding->staged_bytes);
    memset(process->packed_accesses + bytes, 0, PACKED_ACCESS_PADDING);
    *collection = (struct collection){bytes, folding->last};
    folding->staged_bytes = 0;
}

static void begin_run(struct access_folding *folding, const struct process *process)
{
    unstage(folding);
    if (process->id >= folding->collections->len)
        g_array_set_size(folding->collections, process->id + 1);
    folding->staged_process = process->id;
    folding->last = process->access_count
                        ? g_array_index(folding->collections, struct collection, process->id).last
                        : (struct packing){process_accesses(process).position.us};
}

static void count_access(struct process *process, const struct file_access *access)
{
    process->access_count++;
    if (file_access_is_change(access))
        process->changes_end = process->access_count;
}

static void pack(struct access_folding *folding, struct process *process,
                 const struct file_access *access)
{
    if (process->id != folding->staged_process || folding->staged_bytes >= STAGE_BYTES)
        begin_run(folding, process);
    folding->staged_bytes =
        file_access_pack(folding->staged + folding->staged_bytes, &folding->last, access) -
        folding->staged;
    count_access(process, access);
}

static void add_any(struct access_folding *folding, const struct timed_file_event *event)
{
    struct file_access access = {
        .ts_ns = event->ts_ns,
        .last_ts_ns = event->ts_ns,
        .to = g_array_index(folding->recording->path_ids, uint32_t, event->file.to),
        .count = 1,
        .states = event->file.path,
        .op = event->file.op,
        .flags = event->file.flags,
    };
    pack(folding, &folding->recording->processes[event->file.process], &access);
    if (file_access_is_change(&access))
        note_mutations(folding, event->file.process, &access);
}

/* Goes on with the staged run for as long as short forms do. Returns the first event left. */
static const struct timed_file_event *add_short(struct access_folding *folding,
                                                const struct timed_file_event *first,
                                                const struct timed_file_event *end)
{
    const struct timed_file_event *event = first;
    uint32_t id = folding->staged_process;
    struct packing last = folding->last;
    uint8_t *at = folding->staged + folding->staged_bytes, *next;
    for (; event < end && at < folding->staged + STAGE_BYTES; event++, at = next) {
        const struct file_event *file = &event->file;
        bool is_use = (1 << FILE_READ | 1 << FILE_MISS) >> file->op & 1;
        if (file->process != id || file->flags || !is_use ||
            !(next = file_access_pack_short(at, &last, event->ts_ns, file->path, file->op)))
            break;
    }
    folding->last = last;
    folding->staged_bytes = at - folding->staged;
    folding->recording->processes[id].access_count += event - first;
    return event;
}

void access_folding_add(struct access_folding *folding, const struct timed_file_event *events,
                        size_t count)
{
    for (const struct timed_file_event *end = events + count; events < end;) {
        add_any(folding, events);
        events = add_short(folding, events + 1, end);
    }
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

/* Whether the accesses of @process are in order, within its life, and none like another, as most
 * are. @seen_by has, for a path and operation, the last process that was found to have those. */
static bool needs_no_change(const struct process *process, uint32_t *seen_by)
{
    int64_t last_ns = process->start_ns;
    FOR_ACCESSES (access, process) {
        if (access->ts_ns < last_ns)
            return false;
        last_ns = access->ts_ns;
        if (access->op >= FOLDED_OPS)
            continue;
        uint32_t *seen = &seen_by[(size_t)access->path * FOLDED_OPS + access->op];
        if (*seen == process->id)
            return false;
        *seen = process->id;
    }
    return last_ns <= process->end_ns;
}

/* Sorts by insertion, since a few accesses are reported late and the rest are in order. Gives up,
 * and returns false, rather than take long. */
static bool sort_if_nearly_sorted(struct file_access *all, size_t count)
{
    size_t moves_left = count * MOVES_PER_ACCESS;
    for (size_t i = 1; i < count; i++) {
        size_t place = i;
        while (place && all[place - 1].ts_ns > all[i].ts_ns)
            place--;
        if (place == i)
            continue;
        if (i - place > moves_left)
            return false;
        moves_left -= i - place;
        struct file_access late = all[i];
        memmove(all + place + 1, all + place, (i - place) * sizeof *all);
        all[place] = late;
    }
    return true;
}

/* Sets @rows to the accesses of @process, in order of time and within its life. Equal times keep
 * the order in which they were reported. */
static void order_accesses(const struct process *process, GArray *rows)
{
    g_array_set_size(rows, process->access_count);
    struct file_access *all = (struct file_access *)rows->data, *next = all;
    FOR_ACCESSES (access, process)
        *next++ = *access;
    if (!sort_if_nearly_sorted(all, rows->len))
        g_array_sort(rows, by_time); /* stable */
    for (guint i = 0; i < rows->len; i++)
        all[i].ts_ns = all[i].last_ts_ns = CLAMP(all[i].ts_ns, process->start_ns, process->end_ns);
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

/* A write that was folded into an earlier one, which gets the state that it left. */
struct rewrite {
    uint32_t earlier_states, later_states;
};

/* The processes that one thread finishes. It changes nothing else of the recording. */
struct share {
    const struct recording *recording;
    const GArray *mutations;
    uint32_t first, end;
    GArray *rewrites, *rereads;
};

/* A tool that builds in its own process reads one step's output for each later step. */
static void note_reread(const struct share *share, const struct process *process,
                        const struct file_access *earlier, const struct file_access *access)
{
    static const int64_t least_ns = 5000000;
    if (access->op == FILE_READ && !(access->flags & FILE_DIRECTORY) &&
        access->ts_ns - earlier->last_ts_ns >= least_ns &&
        count_mutations(share->mutations, access->path, 0, access->ts_ns, 1))
        g_array_append_vals(share->rereads, (&(struct reread){process->id, *access}), 1);
}

/* @latest maps a path and operation to an index among the kept accesses. It is never cleared: an
 * entry left by another process points past them, or at one that is_repeat() turns down. */
static void fold_accesses(const struct share *share, const struct process *process, GArray *rows,
                          uint32_t *latest)
{
    const struct recording *recording = share->recording;
    struct file_access *accesses = (struct file_access *)rows->data;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < rows->len; i++) {
        const struct file_access *access = &accesses[i];
        if (access->op < FOLDED_OPS) {
            uint32_t *slot = &latest[(size_t)access->path * FOLDED_OPS + access->op];
            if (*slot < kept && is_repeat(recording, &accesses[*slot], access, share->mutations)) {
                note_reread(share, process, &accesses[*slot], access);
                accesses[*slot].last_ts_ns = access->ts_ns;
                accesses[*slot].flags |= access->flags;
                accesses[*slot].count++;
                if (access->op == FILE_WRITE && recording->states->len > 1)
                    g_array_append_vals(share->rewrites,
                                        (&(struct rewrite){accesses[*slot].states, access->states}),
                                        1);
                continue;
            }
            *slot = kept;
        }
        if (kept != i)
            accesses[kept] = *access;
        kept++;
    }
    g_array_set_size(rows, kept);
}

static void replace_accesses(struct process *process, const GArray *rows, GByteArray *packed)
{
    struct packing last = {process_accesses(process).position.us};
    size_t bytes = 0;
    process->access_count = process->changes_end = 0;
    FOR_ROWS (const struct file_access, access, rows) {
        if (bytes + PACKED_ACCESS_MAX_BYTES > packed->len)
            g_byte_array_set_size(packed, bytes + STAGE_BYTES);
        bytes = file_access_pack(packed->data + bytes, &last, access) - packed->data;
        count_access(process, access);
    }
    process->packed_accesses = g_realloc(process->packed_accesses, bytes + PACKED_ACCESS_PADDING);
    memset(mempcpy(process->packed_accesses, packed->data, bytes), 0, PACKED_ACCESS_PADDING);
}

static void finish_share(void *data)
{
    const struct share *share = data;
    size_t slots = (size_t)string_table_end(share->recording->paths) * FOLDED_OPS;
    g_autofree uint32_t *seen_by = g_new0(uint32_t, slots);
    g_autofree uint32_t *latest = g_new0(uint32_t, slots);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct file_access));
    g_autoptr(GByteArray) packed = g_byte_array_new();
    for (uint32_t id = share->first; id < share->end; id++) {
        struct process *process = &share->recording->processes[id];
        if (needs_no_change(process, seen_by))
            continue;
        order_accesses(process, rows);
        fold_accesses(share, process, rows, latest);
        replace_accesses(process, rows, packed);
    }
}

static void finish_processes(struct recording *recording, const GArray *mutations)
{
    uint32_t end = recording->process_count + 1;
    uint32_t middle = end > WORTH_A_THREAD_PROCESSES ? end / 2 : end;
    g_autoptr(GArray) rewrites = g_array_new(FALSE, FALSE, sizeof(struct rewrite));
    g_autoptr(GArray) later_rewrites = g_array_new(FALSE, FALSE, sizeof(struct rewrite));
    g_autoptr(GArray) later_rereads = g_array_new(FALSE, FALSE, sizeof(struct reread));
    struct share later = {recording, mutations, middle, end, later_rewrites, later_rereads};
    struct background background = {0};
    if (middle < end)
        background_start(&background, finish_share, &later);
    finish_share(&(struct share){recording, mutations, 1, middle, rewrites, recording->rereads});
    background_wait(&background);

    g_array_append_vals(recording->rereads, later_rereads->data, later_rereads->len);
    g_array_append_vals(rewrites, later_rewrites->data, later_rewrites->len);
    FOR_ROWS (const struct rewrite, rewrite, rewrites) {
        struct file_access write = {.states = rewrite->later_states};
        recording_set_state(recording, rewrite->earlier_states, STATE_LEFT,
                            *recording_state(recording, &write, STATE_LEFT));
    }
}

void access_folding_finish(struct access_folding *folding)
{
    struct recording *recording = folding->recording;
    unstage(folding);
    g_autoptr(GArray) mutations = folding->mutations;
    for (guint i = 0; i < mutations->len; i++) {
        struct mutation *mutation = &g_array_index(mutations, struct mutation, i);
        const struct process *process = &recording->processes[mutation->process];
        mutation->ts_ns = CLAMP(mutation->ts_ns, process->start_ns, process->end_ns);
    }
    g_array_sort(mutations, compare_mutations);
    g_array_unref(folding->collections);
    finish_processes(recording, mutations);
    g_free(folding);
}
