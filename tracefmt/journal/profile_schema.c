#include "tracefmt/journal/profile_schema.h"

#define TABLE(name) offsetof(struct profile, name)
#define COLUMN(row, field)                                                             \
    {                                                                                  \
        offsetof(struct profile_##row, field), sizeof((struct profile_##row){0}.field) \
    }
#define RANGE(row, field) COLUMN(row, field.first), COLUMN(row, field.count)
#define PLAIN(type)     \
    {                   \
        0, sizeof(type) \
    }

const struct schema_table schema_tables[SCHEMA_TABLE_COUNT] = {
    {TABLE(notes), {PLAIN(uint32_t)}},
    {TABLE(functions),
     {COLUMN(function, hash), COLUMN(function, name), RANGE(function, counts),
      RANGE(function, sites), RANGE(function, bitmap)}},
    {TABLE(counts), {PLAIN(uint64_t)}},
    {TABLE(sites), {COLUMN(site, kind), RANGE(site, values)}},
    {TABLE(values), {COLUMN(value, value), COLUMN(value, count), COLUMN(value, name)}},
    {TABLE(bitmaps), {PLAIN(uint8_t)}},
    {TABLE(threads),
     {COLUMN(thread, tid), COLUMN(thread, pid), COLUMN(thread, name),
      COLUMN(thread, process_name)}},
    {TABLE(samples),
     {COLUMN(sample, ts_ns), COLUMN(sample, weight), COLUMN(sample, thread),
      COLUMN(sample, stack)}},
    {TABLE(stacks), {COLUMN(range, first), COLUMN(range, count)}, .implied_rows = 1},
    {TABLE(frames), {PLAIN(uint32_t)}},
    {TABLE(spans),
     {COLUMN(span, start_ns), COLUMN(span, end_ns), COLUMN(span, thread), COLUMN(span, name),
      COLUMN(span, detail), COLUMN(span, location), COLUMN(span, kind), COLUMN(span, category)}},
    {TABLE(totals), {COLUMN(total, duration_ns), COLUMN(total, count), COLUMN(total, name)}},
    {TABLE(heap), {COLUMN(heap_op, op), COLUMN(heap_op, size), COLUMN(heap_op, new_size)}},
    {TABLE(flows), {COLUMN(flow, from), COLUMN(flow, to)}},
    {TABLE(readings), {COLUMN(reading, ts_ns), COLUMN(reading, value), COLUMN(reading, name)}},
};

uint32_t schema_column_count(const struct schema_table *table)
{
    uint32_t count = 0;
    while (table->columns[count].size)
        count++;
    return count;
}

uint64_t schema_get(const void *row, struct schema_column column)
{
    if (column.size == sizeof(uint8_t))
        return G_STRUCT_MEMBER(uint8_t, row, column.offset);
    if (column.size == sizeof(uint32_t))
        return G_STRUCT_MEMBER(uint32_t, row, column.offset);
    uint64_t value; /* which may be the bits of a double */
    memcpy(&value, (const char *)row + column.offset, sizeof value);
    return value;
}

bool schema_set(void *row, struct schema_column column, uint64_t value)
{
    if (column.size == sizeof(uint8_t))
        G_STRUCT_MEMBER(uint8_t, row, column.offset) = value;
    else if (column.size == sizeof(uint32_t))
        G_STRUCT_MEMBER(uint32_t, row, column.offset) = value;
    else
        memcpy((char *)row + column.offset, &value, sizeof value);
    return schema_get(row, column) == value;
}
