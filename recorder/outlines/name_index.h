/*
 * Which files declare each name. It turns the names in a file into references to other files, so
 * that no name, nor a hash of one, is ever stored.
 */
#pragma once

#include "recorder/outlines/source_scan.h"

typedef struct name_index name_index;

enum file_part_in_build {
    PART_SYSTEM,
    PART_HEADER,
    PART_SOURCE, /* what a compiler was given */
};

struct name_index *name_index_new(void);
void name_index_free(struct name_index *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(name_index, name_index_free)

/** Adds the file with the path id @file. Add all before asking about any. */
void name_index_add(struct name_index *index, uint32_t file, const struct source_scan *scan,
                    enum file_part_in_build part);

/** Returns the `uses` of struct source_outline, as a new array of uint32_t. */
GArray *name_index_uses(const struct name_index *index, const struct source_scan *scan);

/** Likewise the `clashes`, for a PART_SOURCE. */
GArray *name_index_clashes(struct name_index *index, const struct source_scan *scan);
