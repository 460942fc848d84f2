#include "tracefmt/journal/file_batch.h"

#include "tracefmt/container.h"

#define BATCH_EVENTS 32768
#define COLUMN_BYTES (BATCH_EVENTS * WIRE_MAX_VARINT)

/* Process ids count up, so those alive together rarely share a slot. When two do, they only get
 * more runs. */
#define RUN_SLOTS 16384

struct entry {
    int64_t ts_us;
    uint32_t path, to;
    uint16_t kind;
    uint16_t run;
};

struct run {
    uint32_t process;
    uint32_t length;
};

struct file_batch {
    uint32_t entry_count, run_count;
    struct entry entries[BATCH_EVENTS];
    struct run runs[BATCH_EVENTS];
    uint16_t order[BATCH_EVENTS];    /* indexes of the entries, run by run */
    uint16_t latest_runs[RUN_SLOTS]; /* by process id; a hint, checked on use and never cleared */
    uint8_t kinds[COLUMN_BYTES], paths[COLUMN_BYTES], times[COLUMN_BYTES], targets[COLUMN_BYTES];
};

G_STATIC_ASSERT(BATCH_EVENTS - 1 <= UINT16_MAX);

struct file_batch *file_batch_new(void)
{
    return g_new0(struct file_batch, 1);
}

void file_batch_free(struct file_batch *batch)
{
    g_free(batch);
}

bool file_batch_add(struct file_batch *batch, int64_t ts_ns, const struct file_event *file)
{
    uint16_t *run = &batch->latest_runs[file->process % RUN_SLOTS];
    if (*run >= batch->run_count || batch->runs[*run].process != file->process) {
        *run = batch->run_count++;
        batch->runs[*run] = (struct run){.process = file->process};
    }
    batch->runs[*run].length++;
    batch->entries[batch->entry_count++] = (struct entry){
        .ts_us = ts_ns / 1000,
        .path = file->path,
        .to = file->to,
        .kind = file->op | (file->to ? KIND_HAS_TO : 0) | file->flags << KIND_FLAGS_SHIFT,
        .run = *run,
    };
    return batch->entry_count == BATCH_EVENTS;
}

bool file_batch_is_empty(const struct file_batch *batch)
{
    return batch->entry_count == 0;
}

static void write_runs(const struct file_batch *batch, struct wire *out)
{
    size_t column = wire_begin(out, FIELD_FILES_PROCESS_DELTA);
    uint32_t previous = 0;
    for (uint32_t i = 0; i < batch->run_count; i++) {
        wire_append_varint(out, wire_zigzag((int32_t)(batch->runs[i].process - previous)));
        previous = batch->runs[i].process;
    }
    wire_end(out, column);

    column = wire_begin(out, FIELD_FILES_RUN_LENGTH);
    for (uint32_t i = 0; i < batch->run_count; i++)
        wire_append_varint(out, batch->runs[i].length);
    wire_end(out, column);
}

/* A counting sort, which uses up the runs' lengths. */
static void order_by_run(struct file_batch *batch)
{
    uint32_t position = 0;
    for (uint32_t i = 0; i < batch->run_count; i++) {
        uint32_t length = batch->runs[i].length;
        batch->runs[i].length = position;
        position += length;
    }
    for (uint32_t i = 0; i < batch->entry_count; i++)
        batch->order[batch->runs[batch->entries[i].run].length++] = i;
}

static void write_entries(struct file_batch *batch, struct wire *out)
{
    uint8_t *kinds = batch->kinds, *paths = batch->paths, *times = batch->times;
    uint8_t *targets = batch->targets;
    struct entry previous = {0};
    for (uint32_t i = 0, count = batch->entry_count; i < count; i++) {
        struct entry entry = batch->entries[batch->order[i]];
        kinds = wire_store_varint(kinds, entry.kind);
        paths = wire_store_varint(paths, wire_zigzag((int32_t)(entry.path - previous.path)));
        times = wire_store_varint(times, wire_zigzag(entry.ts_us - previous.ts_us));
        if (entry.to)
            targets = wire_store_varint(targets, entry.to);
        previous = entry;
    }
    wire_bytes(out, FIELD_FILES_KIND, batch->kinds, kinds - batch->kinds);
    wire_bytes(out, FIELD_FILES_PATH_DELTA, batch->paths, paths - batch->paths);
    wire_bytes(out, FIELD_FILES_TS_DELTA_US, batch->times, times - batch->times);
    wire_bytes(out, FIELD_FILES_TO, batch->targets, targets - batch->targets);
}

void file_batch_write(struct file_batch *batch, struct wire *out, uint32_t field)
{
    size_t record = wire_begin(out, field);
    write_runs(batch, out);
    order_by_run(batch);
    write_entries(batch, out);
    wire_end(out, record);
    batch->entry_count = batch->run_count = 0;
}
