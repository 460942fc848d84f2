#include "tracefmt/journal/profile_reader.h"

#include "tracefmt/journal/profile_schema.h"

void profile_reader_abandon(struct profile_reader *reader)
{
    reader->skipping |= reader->open != NULL;
    g_clear_pointer(&reader->open, profile_free);
}

static const char *fail(struct profile_reader *reader, const char *fault)
{
    profile_reader_abandon(reader);
    return fault;
}

static const char *without_start(const struct profile_reader *reader)
{
    return reader->skipping ? NULL : "part of a profile has no start";
}

const char *profile_reader_start(struct profile_reader *reader, const Journal__ProfileStart *in)
{
    const char *fault = reader->open ? fail(reader, "a profile has no end") : NULL;
    reader->skipping = in->format >= PROFILE_FORMAT_COUNT;
    if (reader->skipping) {
        reader->unknown++;
        return fault;
    }
    struct profile *profile = reader->open = profile_new(in->format, NULL);
    profile->source = in->source;
    profile->variant = in->variant;
    profile->flags = in->flags;
    profile->weight_unit = in->weight_unit;
    profile->origin_unix_ns = in->origin_unix_ns;
    profile->process = in->process;
    profile->placement = in->placement;
    profile->offset_ns = in->offset_ns;
    return fault;
}

const char *profile_reader_strings(struct profile_reader *reader, char *const *texts)
{
    if (!reader->open)
        return without_start(reader);
    for (; *texts; texts++) {
        uint32_t next = string_table_end(reader->open->strings);
        if (profile_intern(reader->open, *texts) != next)
            return fail(reader, "a profile has the same string twice");
    }
    return NULL;
}

/* Columns that are missing stay zero. Further ones, and further tables, are a later version's. */
const char *profile_reader_rows(struct profile_reader *reader, const Journal__ProfileRows *in)
{
    if (!reader->open)
        return without_start(reader);
    if (in->table >= SCHEMA_TABLE_COUNT)
        return NULL;
    const struct schema_table *table = &schema_tables[in->table];
    GArray *rows = schema_rows(reader->open, table);
    size_t count = in->columns ? in->n_delta / in->columns : 0, first = rows->len;
    if (count == 0 || count * in->columns != in->n_delta || first + count > INT32_MAX)
        return fail(reader, "the columns of a profile differ in length");

    size_t row_size = g_array_get_element_size(rows);
    g_array_set_size(rows, first + count);
    const int64_t *delta = in->delta;
    for (uint32_t column = 0; column < MIN(in->columns, schema_column_count(table)); column++) {
        uint64_t value = 0;
        for (size_t row = first; row < first + count; row++) {
            value += (uint64_t)*delta++;
            if (!schema_set(rows->data + row * row_size, table->columns[column], value))
                return fail(reader, "a number in a profile is too large");
        }
    }
    return NULL;
}

const char *profile_reader_end(struct profile_reader *reader)
{
    if (!reader->open)
        return without_start(reader);
    if (!profile_validate(reader->open, NULL))
        return fail(reader, "an index or a time in a profile is out of range");
    if (!reader->finished)
        reader->finished = g_ptr_array_new();
    g_ptr_array_add(reader->finished, g_steal_pointer(&reader->open));
    return NULL;
}
