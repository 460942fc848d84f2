/* Decides which files get a hash. docs/reference/privacy.md tells the rules. */
#pragma once

#include "recorder/states/sighting.h"

#define MAX_HASHED_BYTES (UINT64_C(64) << 20)

struct hash_policy {
    const char *project; /* the canonical folder that the build started in */
    const char *home;    /* that of the build's user, or NULL */
};

/** Whether a file at @path is likely to hold a secret. */
bool hash_policy_is_secret(const char *path);

/** Returns why the file at @path gets no hash, or HASH_NOT_RECORDED if it should get one. */
enum hash_status hash_policy_judge(const struct hash_policy *policy, const char *path,
                                   uint64_t size, bool is_output);
