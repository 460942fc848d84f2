/* What the readers of the raw, indexed and text encodings of an LLVM profile share. */
#pragma once

#include "importers/cursor.h"

/* Each reader adds the records of its file to @profile. The binary ones leave a fault in @in. */
bool profdata_is_raw(struct bytes head);
void profdata_read_raw(struct cursor *in, struct profile *profile);
bool profdata_is_indexed(struct bytes head);
void profdata_read_indexed(struct cursor *in, struct profile *profile);
bool profdata_is_text(struct bytes head);
bool profdata_is_sampling_text(struct bytes head);
bool profdata_read_text(struct byte_stream *text, struct profile *profile, GError **error);

/** Returns the number by which records and call sites refer to a name. */
uint64_t profdata_name_hash(const char *name);

/* Gives a name to the keys from @key to @key + @size - 1: name hashes, or addresses. */
struct name_entry {
    int64_t key; /* signed only for order_count_until() */
    uint64_t size;
    uint64_t hash; /* of the name */
    uint32_t name; /* string; 0 if only its hash is known */
};

/** Returns an empty array of struct name_entry. Fill it, sort it, and then search it. */
GArray *name_map_new(void);
void name_map_add_hash(GArray *map, uint64_t hash, uint32_t name);
void name_map_sort(GArray *map);

/** Returns the entry that covers @key, or one of zeros. */
struct name_entry name_map_find(const GArray *map, uint64_t key);

/** Returns how many bytes of names a file of @size bytes may inflate to. */
uint64_t profdata_inflation_budget(size_t size);

/** Adds all the names in @blob to @map by their hashes, and takes their size off @budget. */
void profdata_read_names(struct cursor *blob, struct profile *profile, GArray *map,
                         uint64_t *budget);

/** Appends the u64 counters in @in to the profile, and returns where they are. */
struct profile_range profdata_read_counts(struct cursor *in, struct profile *profile);

/** Appends the sites of a value block, with the values still unnamed. Returns where they are. */
struct profile_range profdata_read_sites(struct cursor *in, struct profile *profile);

/** Returns the sites from @first to the end of the table, after ordering them by kind. */
struct profile_range profdata_close_sites(struct profile *profile, uint32_t first);

/**
 * Names the call targets and vtables of the sites from @first on. Values that are addresses, which
 * mean nothing outside their run, become name hashes.
 */
void profdata_name_values(struct profile *profile, uint32_t first, const GArray *targets,
                          const GArray *vtables, bool by_address);
