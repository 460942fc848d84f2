/*
 * How the tables of a profile are stored: each as columns of integers. The numbers of the tables
 * and the order of their columns are in files, so both may only grow at the end.
 */
#pragma once

#include "model/profile/profile.h"

enum {
    SCHEMA_TABLE_COUNT = 15,
    SCHEMA_MAX_COLUMNS = 8,
};

struct schema_column {
    uint8_t offset; /* in the row */
    uint8_t size;   /* 1, 4 or 8 bytes; 0 ends the list */
};

struct schema_table {
    size_t offset; /* of its GArray in struct profile */
    struct schema_column columns[SCHEMA_MAX_COLUMNS + 1];
    uint32_t implied_rows; /* so many first rows are in every profile, and not stored */
};

extern const struct schema_table schema_tables[SCHEMA_TABLE_COUNT];

static inline GArray *schema_rows(const struct profile *profile, const struct schema_table *table)
{
    return G_STRUCT_MEMBER(GArray *, profile, table->offset);
}

uint32_t schema_column_count(const struct schema_table *table);
uint64_t schema_get(const void *row, struct schema_column column);

/** Returns false, having stored part of it, if @value does not fit the column. */
bool schema_set(void *row, struct schema_column column, uint64_t value);
