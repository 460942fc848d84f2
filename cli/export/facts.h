/* What several formats say alike: of file accesses, of missing facts, and of the build itself. */
#pragma once

#include "analysis/graph/graph.h"

struct named_bit {
    unsigned bit;
    const char *name;
};

/** What the exports call each enum file_flag and each enum fact. Both end with a NULL name. */
extern const struct named_bit export_flag_names[], export_fact_names[];

/** Returns a checksum of what tells this build from all others, for the caller to go on with. */
GChecksum *export_identity(const struct recording *recording);

/** Returns whether each job is on the critical path, by its id, for the caller to free. */
bool *export_critical_jobs(const struct graph *graph);

const char *export_op_name(enum file_op op, unsigned flags);

/** Returns why @recording lacks @fact, or NULL if it has it. */
const char *export_why_missing(const struct recording *recording, enum fact fact);

/** Return the version that @access read, wrote or moved, and what it found in that place. */
const struct file_state *export_version(const struct recording *recording,
                                        const struct file_access *access);
const struct file_state *export_before(const struct recording *recording,
                                       const struct file_access *access);

struct hash_text {
    char digits[17];
};

/** Returns the hash of @state as xxhsum prints it, kept in @text, or NULL if it has none. */
const char *export_hash(const struct file_state *state, struct hash_text *text);

/** Returns the word for why the file of @state has no hash, or NULL if it has one or is no file. */
const char *export_why_unhashed(const struct file_state *state);
